//! Warns of a rule that nobody could meet.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use super::{Listed, People, place::Place};
use crate::model::domain::{
    person::{Person, Surface},
    quota::Quota,
    requirement::Requirement,
    tenant,
};

/// Assumes that each directory group holds everyone listed, and as many more people as needed.
pub(super) struct Feasibility<'a> {
    people: &'a People,
    in_directory: BTreeSet<&'a String>,
    /// Highest tier first, so that a search among them ends early.
    everyone: Vec<Person>,
    /// Positions in `everyone`, by the name of a group or by address.
    named: BTreeMap<String, Vec<usize>>,
    /// Stands for a member of the directory's groups who is not listed.
    unlisted: Person,
}

impl<'a> Feasibility<'a> {
    pub fn of(people: &'a People) -> Self {
        let in_directory = BTreeSet::from_iter(people.directory_groups().map(|(name, _)| name));
        let groups = Vec::from_iter(in_directory.iter().copied().cloned());
        let unlisted = Listed { email: String::new(), tier: None, groups, ids: BTreeMap::new() };
        let unlisted = Person { groups: Vec::new(), ..people.as_person(&unlisted, Surface::Api) };
        let mut everyone = Vec::from_iter(people.by_email.values().map(|listed| {
            let person = people.as_person(listed, Surface::Api);
            Person { tier: person.tier.clone().max(unlisted.tier.clone()), ..person }
        }));
        everyone.sort_by_key(|person| Reverse(person.tier.clone()));
        let mut named: BTreeMap<String, Vec<usize>> = BTreeMap::new();
        for (position, person) in everyone.iter().enumerate() {
            for name in person.groups.iter().chain([&person.actor]) {
                named.entry(name.clone()).or_default().push(position);
            }
        }
        Self { people, in_directory, everyone, named, unlisted }
    }

    pub fn check(&self, requirement: &Requirement, place: &Place) {
        let requirement = requirement.escalated();
        let viewers = requirement.viewers.lists().iter().flatten();
        let names = BTreeSet::from_iter(requirement.named_groups().into_iter().chain(viewers));
        let is_per_tenant = names.iter().any(|name| name.contains(tenant::PLACEHOLDER));
        // `sayso check` warns once that there are no people, which is clearer than a warning for
        // each rule.
        let has_nobody = self.people.by_email.is_empty() && self.in_directory.is_empty();
        if !has_nobody && !is_per_tenant && !self.could_meet(&requirement, &names) {
            place.warn(format!(
                "the people in this file could never approve, since it needs {}",
                requirement.after(Default::default()).describe()
            ));
        }
    }

    /// A few people for each name are as good as all of them, so a long list is not searched.
    fn could_meet(&self, requirement: &Requirement, names: &BTreeSet<&String>) -> bool {
        let needed = requirement.quotas.iter().map(Quota::fewest_voters).max().unwrap_or(1);
        let hoped_for = names.iter().filter(|name| self.in_directory.contains(**name));
        let hoped_for = Vec::from_iter(hoped_for.map(|name| (*name).clone()));
        let hopeful = |person: &Person| Person {
            groups: [&person.groups[..], &hoped_for].concat(),
            ..person.clone()
        };
        let mut voters = BTreeMap::new();
        let mut take = |positions: &mut dyn Iterator<Item = usize>| {
            let people = positions.map(|position| &self.everyone[position]);
            let ranked = people.take_while(|it| it.tier.as_ref() >= Some(&requirement.tier));
            let eligible = ranked.map(hopeful).filter(|it| requirement.may_reject(it).is_ok());
            voters.extend(eligible.take(needed).map(|person| (person.actor.clone(), person)));
        };
        for members in names.iter().filter_map(|name| self.named.get(*name)) {
            take(&mut members.iter().copied());
        }
        if names.is_empty() || !hoped_for.is_empty() {
            take(&mut (0..self.everyone.len()));
        }
        let other = hopeful(&self.unlisted);
        let others = requirement.may_reject(&other).is_ok().then(|| vec![&other; needed]);
        requirement.is_met_by(&Vec::from_iter(voters.values().chain(others.into_iter().flatten())))
    }
}
