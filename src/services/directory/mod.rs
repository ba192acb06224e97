//! Finds the person and role behind an identity that a surface has authenticated.

mod cache;
mod slack;
mod teams;

use std::{collections::BTreeSet, time::Duration};

use futures_util::future::{join_all, try_join_all};

use self::{slack::SlackDirectory, teams::TeamsDirectory};
use super::{
    apis::Platforms,
    config::{Listed, People},
};
use crate::model::domain::{
    notice::{Destination, Platform},
    person::{Identity, Mention, Person, Surface},
};

const MAX_MENTIONS: usize = 15;
/// A card is not held up for longer than this to find whom it mentions.
const MENTION_TIMEOUT: Duration = Duration::from_millis(700);

#[derive(Default)]
pub struct Directory {
    slack: Option<SlackDirectory>,
    teams: Option<TeamsDirectory>,
}

impl Directory {
    pub fn new(platforms: &Platforms) -> Self {
        Self {
            slack: platforms.slack.clone().map(SlackDirectory::new),
            teams: platforms.teams.clone().map(TeamsDirectory::new),
        }
    }

    pub async fn person(&self, people: &People, identity: &Identity) -> anyhow::Result<Person> {
        let stranger = || Ok(Person::stranger(identity.clone()));
        let Some(address) = self.address(people, identity).await? else { return stranger() };
        let listed = people.by_email.get(&address);
        let (in_slack, in_entra) = tokio::try_join!(
            self.slack_groups(people, identity, listed),
            self.entra_groups(people, identity, listed)
        )?;
        let own = listed.iter().flat_map(|listed| &listed.groups).cloned();
        let groups = Vec::from_iter(own.chain(in_slack).chain(in_entra).collect::<BTreeSet<_>>());
        if listed.is_none() && groups.is_empty() {
            return stranger();
        }
        let tier = people.highest_tier(listed.and_then(|listed| listed.tier.as_ref()), &groups);
        Ok(Person {
            actor: address,
            identity: identity.clone(),
            tier,
            groups,
            is_listed: listed.is_some(),
        })
    }

    /// `names` are groups and addresses. Someone who cannot be looked up is named without a ping.
    pub async fn mentions(&self, people: &People, names: &BTreeSet<String>) -> Vec<Mention> {
        let groups = names.iter().filter_map(|name| {
            let group = people.groups.get(name)?;
            let mention = Mention { name: name.clone(), slack: group.slack.clone(), teams: None };
            group.is_in_directory().then_some(mention)
        });
        let is_named = |listed: &&Listed| {
            names.contains(&listed.email) || listed.groups.iter().any(|group| names.contains(group))
        };
        let each =
            people.by_email.values().filter(is_named).take(MAX_MENTIONS).map(async |listed| {
                let slack = tokio::time::timeout(MENTION_TIMEOUT, self.slack_id(listed)).await;
                Mention {
                    name: listed.email.clone(),
                    slack: slack.ok().and_then(Result::ok).flatten(),
                    teams: Some(listed.teams.as_ref().unwrap_or(&listed.email).clone()),
                }
            });
        let each: Vec<_> = each.collect();
        join_all(each).await.into_iter().chain(groups).collect()
    }

    /// Returns the id listed in the configuration, or else the id of the full member with this
    /// address.
    pub async fn account(
        &self,
        people: &People,
        email: &str,
        near: &Destination,
    ) -> anyhow::Result<Option<String>> {
        let listed = people.by_email.get(email).and_then(|listed| match near.platform {
            Platform::Slack => listed.slack.clone(),
            Platform::Teams => listed.teams.clone(),
            Platform::Webhook | Platform::Email => None,
        });
        match (listed, near.platform, &self.slack, &self.teams) {
            (None, Platform::Slack, Some(slack), _) => slack.id_of(email).await,
            (None, Platform::Teams, _, Some(teams)) => teams.id_of(email, &near.address).await,
            (listed, ..) => Ok(listed),
        }
    }

    /// Asks the platform only when its answer could give the person a role.
    async fn address(
        &self,
        people: &People,
        identity: &Identity,
    ) -> anyhow::Result<Option<String>> {
        let surface = identity.surface;
        if let Some(listed) = people.by_id(surface, &identity.id) {
            return Ok(Some(listed.email.clone()));
        }
        let lacks_id = |listed: &Listed| listed.id_on(surface).is_none();
        let any_by_email = people.by_email.values().any(lacks_id);
        let mut groups = people.groups.values();
        let address = match (surface, &self.slack, &self.teams) {
            (Surface::Slack, Some(slack), _)
                if any_by_email || groups.any(|group| group.slack.is_some()) =>
            {
                slack.email_of(&identity.id).await?
            }
            (Surface::Teams, _, Some(teams))
                if any_by_email || groups.any(|group| group.entra.is_some()) =>
            {
                teams.email_of(identity).await?
            }
            _ => None,
        };
        // If a person's id is listed, another account with the same address is not that person.
        Ok(address.filter(|address| people.by_email.get(address).is_none_or(lacks_id)))
    }

    async fn slack_id(&self, listed: &Listed) -> anyhow::Result<Option<String>> {
        match (&listed.slack, &self.slack) {
            (None, Some(slack)) => slack.id_of(&listed.email).await,
            (id, _) => Ok(id.clone()),
        }
    }

    /// A listed person has their groups on every surface. Anyone else has a group only on that
    /// group's platform.
    async fn slack_groups(
        &self,
        people: &People,
        identity: &Identity,
        listed: Option<&Listed>,
    ) -> anyhow::Result<Vec<String>> {
        let groups: Vec<(&String, &String)> = people
            .groups
            .iter()
            .filter_map(|(name, group)| Some((name, group.slack.as_ref()?)))
            .collect();
        let Some(slack) = self.slack.as_ref().filter(|_| !groups.is_empty()) else {
            return Ok(Vec::new());
        };
        let user = match listed {
            _ if identity.surface == Surface::Slack => Some(identity.id.clone()),
            Some(listed) => self.slack_id(listed).await?,
            None => None,
        };
        let Some(user) = user else { return Ok(Vec::new()) };
        let lookups: Vec<_> = groups.iter().map(|(_, id)| slack.members_of(id)).collect();
        let members = try_join_all(lookups).await?;
        let held = groups.into_iter().zip(members).filter(|(_, members)| members.contains(&user));
        Ok(held.map(|((name, _), _)| name.clone()).collect())
    }

    async fn entra_groups(
        &self,
        people: &People,
        identity: &Identity,
        listed: Option<&Listed>,
    ) -> anyhow::Result<Vec<String>> {
        let ids: Vec<String> =
            people.groups.values().filter_map(|group| group.entra.clone()).collect();
        let user = match identity.surface {
            Surface::Teams => Some(&identity.id),
            _ => listed.map(|listed| listed.teams.as_ref().unwrap_or(&listed.email)),
        };
        let (Some(teams), Some(user), false) = (&self.teams, user, ids.is_empty()) else {
            return Ok(Vec::new());
        };
        let held = teams.groups_of(user, ids).await?;
        let groups = people.groups.iter();
        let groups =
            groups.filter(|(_, group)| group.entra.as_ref().is_some_and(|id| held.contains(id)));
        Ok(groups.map(|(name, _)| name.clone()).collect())
    }
}
