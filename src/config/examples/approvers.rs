//! Who could approve, as far as the file alone can tell.

use crate::{
    config::{Listed, People},
    domain::{
        person::{Identity, Person, Surface},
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
    let person = Person {
        actor: listed.email.clone(),
        identity: Identity::new(surface, &listed.email),
        tier: people.highest_tier(listed.tier.as_ref(), &listed.groups),
        groups: listed.groups.clone(),
        is_listed: true,
    };
    requirement.may_approve(&person, requester).map(|()| person)
}
