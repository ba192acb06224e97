//! From the identity that a surface vouches for to a person and their role.

use crate::{
    config::People,
    domain::person::{Identity, Person, Surface},
};

pub struct Directory;

impl Directory {
    pub async fn person(&self, people: &People, identity: &Identity) -> anyhow::Result<Person> {
        let listed = match identity.surface {
            Surface::Slack => {
                people.by_email.values().find(|listed| listed.slack.as_ref() == Some(&identity.id))
            }
            Surface::Api => people.by_email.get(&identity.id),
        };
        Ok(match listed {
            Some(listed) => Person {
                actor: listed.email.clone(),
                identity: identity.clone(),
                tier: listed.tier.clone(),
                groups: listed.groups.clone(),
            },
            None => Person::stranger(identity.clone()),
        })
    }
}
