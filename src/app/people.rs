//! People and the requests that concern them.

use std::{collections::BTreeSet, time::Duration};

use futures_util::future::join_all;

use super::{App, AppError};
use crate::{
    model::domain::{
        notice::{Destination, Platform},
        person::{Identity, Mention, Person, Surface},
        refusal::Refusal,
        request::Request,
    },
    services::{
        apis::PlatformError,
        config::{Config, Listed},
        directory::{Found, Role},
    },
};

/// A cold look-up is several calls in a row. Each chat surface keeps its own deadline meanwhile.
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(8);
/// A card is not held up for longer than this to find whom it mentions.
const MENTION_TIMEOUT: Duration = Duration::from_secs(4);
const MAX_MENTIONS: usize = 15;
/// The teams that are searched for a person, beyond those of the configured channels.
const MAX_INSTALLS: usize = 10;

#[derive(Default)]
pub struct Mentions {
    pub all: Vec<Mention>,
    /// A look-up failed, so a later one may find an id that this lacks.
    pub is_incomplete: bool,
}

impl App {
    /// The person with the role that they hold now.
    pub async fn resolve(&self, identity: &Identity) -> Result<Person, AppError> {
        Ok(self.look_up(&self.config(), identity).await?)
    }

    pub(super) async fn look_up(
        &self,
        config: &Config,
        identity: &Identity,
    ) -> Result<Person, Refusal> {
        Ok(self.role(config, identity).await.map_err(|_| Refusal::LookupFailed)?.person)
    }

    /// Logs whatever stands between the person and a role.
    pub async fn role(&self, config: &Config, identity: &Identity) -> Result<Role, PlatformError> {
        let user = format!("{}:{}", identity.surface, identity.id);
        let role = within(LOOKUP_TIMEOUT, self.directory.role(config, identity)).await;
        let role =
            role.inspect_err(|error| tracing::warn!(user, "a role look-up failed: {error}"))?;
        for obstacle in &role.obstacles {
            if self.repeats.count(format!("{user} {obstacle}")).await == 1 {
                tracing::warn!(user, "{obstacle}");
            }
        }
        Ok(role)
    }

    /// The account of the person with this address.
    pub async fn account(
        &self,
        platform: Platform,
        email: &str,
    ) -> Result<Found<Identity>, PlatformError> {
        let config = self.config();
        let mut near =
            Vec::from_iter(config.channels_on(platform).map(|(_, to)| to.address.clone()));
        if platform == Platform::Teams {
            let installed = self.store.installed_channels(MAX_INSTALLS).await;
            near.extend(installed.map_err(|error| PlatformError::Transient(error.to_string()))?);
        }
        within(LOOKUP_TIMEOUT, self.directory.account(&config.people, platform, email, &near)).await
    }

    /// Whom the rules of the pending calls ask to notify, or have escalated to.
    pub async fn mentions(&self, request: &Request, to: &Destination) -> Mentions {
        let mut names = request.names_to_notify();
        let people = &self.config().people;
        let is_member = |listed: &&Listed| listed.groups.iter().any(|group| names.contains(group));
        let members =
            Vec::from_iter(people.by_email.values().filter(is_member).map(|it| it.email.clone()));
        names.extend(members);
        self.find_mentions(&names, to).await
    }

    /// Those whose vote is still wanted: listed people, and directory groups as a whole.
    pub async fn deciders(&self, request: &Request, to: &Destination) -> Vec<Mention> {
        let people = &self.config().people;
        let listed = people.by_email.values().map(|listed| people.as_person(listed, Surface::Api));
        let groups = people.directory_groups().map(|(name, group)| Person {
            actor: name.clone(),
            tier: group.tier.clone(),
            groups: vec![name.clone()],
            ..Person::stranger(Identity::new(Surface::Api, name))
        });
        let wanted = listed.chain(groups).filter(|person| request.waits_for(person));
        let mut names: BTreeSet<String> = wanted.map(|person| person.actor).collect();
        // A named group is included even if it has no tier, as its members may get one elsewhere.
        for terms in request.calls.iter().filter_map(|call| request.requirement(call)) {
            let named = terms.named_groups();
            let in_directory = people.directory_groups();
            names.extend(in_directory.map(|it| it.0).filter(|it| named.contains(it)).cloned());
        }
        self.find_mentions(&names, to).await.all
    }

    /// Keeps the listed people and the directory groups. A person's own chat needs no mention.
    async fn find_mentions(&self, names: &BTreeSet<String>, to: &Destination) -> Mentions {
        let (people, mut mentions) = (&self.config().people, Mentions::default());
        if to.person().is_some() {
            return mentions;
        }
        let listed = names.iter().filter(|name| people.by_email.contains_key(*name));
        let groups =
            people.directory_groups().map(|(name, _)| name).filter(|it| names.contains(*it));
        let names = Vec::from_iter(listed.take(MAX_MENTIONS).chain(groups));
        let look_up = |name| within(MENTION_TIMEOUT, self.directory.mention(people, name, to));
        let ids = join_all(Vec::from_iter(names.iter().map(|name| look_up(name.as_str())))).await;
        for (name, id) in names.into_iter().zip(ids) {
            let id = id.unwrap_or_else(|error| {
                tracing::warn!("could not look up {name} for a mention: {error}");
                mentions.is_incomplete |= error.is_temporary();
                None
            });
            mentions.all.push(Mention { name: name.clone(), id });
        }
        mentions
    }
}

async fn within<T>(
    limit: Duration,
    look_up: impl Future<Output = Result<T, PlatformError>>,
) -> Result<T, PlatformError> {
    let late = |_| PlatformError::Transient(format!("no answer within {} s", limit.as_secs()));
    tokio::time::timeout(limit, look_up).await.map_err(late)?
}
