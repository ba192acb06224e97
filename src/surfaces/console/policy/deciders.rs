//! Who can really decide: the people whose tier, groups and viewers all fit.

use crate::{
    model::domain::{
        person::{Identity, Person, Surface},
        requirement::Requirement,
        tenant,
        text::list,
    },
    services::config::People,
};

const MAX_NAMES: usize = 12;

pub struct Deciders<'a> {
    people: &'a People,
    listed: Vec<Person>,
}

impl<'a> Deciders<'a> {
    pub fn of(people: &'a People) -> Self {
        let listed = people.by_email.values().map(|one| people.as_person(one, Surface::Api));
        Self { people, listed: listed.collect() }
    }

    pub fn named(&self, terms: &Requirement, requester: Option<&str>) -> String {
        let viewers = terms.viewers.lists().iter().flatten();
        let named = Vec::from_iter(terms.named_groups().into_iter().chain(viewers));
        if named.iter().any(|name| name.contains(tenant::PLACEHOLDER)) {
            return "It depends on the tenant. Try a call to see.".to_owned();
        }
        let eligible = self.listed.iter().filter(|it| terms.is_eligible(it, requester).is_ok());
        let eligible = Vec::from_iter(eligible);
        let mut names = Vec::from_iter(eligible.iter().take(MAX_NAMES).map(|it| it.actor.clone()));
        names.extend(
            (eligible.len() > MAX_NAMES).then(|| format!("{} more", eligible.len() - MAX_NAMES)),
        );

        // Only the directory knows the members of its groups.
        let mut is_complete = true;
        for (name, group) in self.people.directory_groups() {
            let member = Person {
                tier: group.tier.clone(),
                groups: vec![name.clone()],
                ..Person::stranger(Identity::new(Surface::Api, name))
            };
            if terms.may_reject(&member).is_ok() {
                names.push(format!("everyone in {name}"));
            } else if named.contains(&name) {
                names.push(format!("those in {name} who also meet the rest"));
            } else {
                continue;
            }
            is_complete = false;
        }
        match list(&names, "and") {
            _ if names.is_empty() => "Nobody".to_owned(),
            names if is_complete && !terms.is_met_by(&eligible) => {
                format!("Only {names}, which is not enough")
            }
            names => names,
        }
    }
}
