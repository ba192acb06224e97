//! Who could approve, as far as the file alone can tell.

use crate::{
    config::{Listed, People},
    domain::{
        person::{Person, Surface},
        refusal::Refusal,
        requirement::Requirement,
    },
};

/// The person as a voter, on a surface where approvals are taken.
pub fn voter(
    people: &People,
    listed: &Listed,
    requirement: &Requirement,
    requester: Option<&str>,
) -> Result<Person, Refusal> {
    let surface = requirement.surfaces.iter().flatten().next().copied().unwrap_or(Surface::Api);
    let person = people.as_person(listed, surface);
    requirement.may_approve(&person, requester).map(|()| person)
}
