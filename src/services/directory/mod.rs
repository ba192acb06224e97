//! Finds the person and role behind an identity that a surface has authenticated.

mod cache;
mod slack;
mod source;
mod teams;

use std::collections::{BTreeMap, BTreeSet};

use futures_util::future::join_all;

pub use self::source::Found;
use self::{
    slack::SlackDirectory,
    source::{Sought, Source},
    teams::TeamsDirectory,
};
use super::{
    apis::{PlatformError, Platforms},
    config::{Config, Listed, People},
};
use crate::model::domain::{
    notice::{Destination, Platform},
    person::{Identity, Person},
};

#[derive(Default)]
pub struct Directory {
    sources: BTreeMap<Platform, Box<dyn Source>>,
}

pub struct Role {
    pub person: Person,
    /// A sentence for each thing that may have cost the person a role, with its fix.
    pub obstacles: Vec<String>,
}

/// The groups of one platform that hold a person.
#[derive(Default)]
struct Held {
    names: Vec<String>,
    obstacles: Vec<String>,
}

impl Directory {
    pub fn new(platforms: &Platforms) -> Self {
        let mut sources = BTreeMap::<_, Box<dyn Source>>::new();
        if let Some(api) = &platforms.slack {
            sources.insert(Platform::Slack, Box::new(SlackDirectory::new(api.clone())));
        }
        if let Some(api) = &platforms.teams {
            sources.insert(Platform::Teams, Box::new(TeamsDirectory::new(api.clone())));
        }
        Self { sources }
    }

    pub fn platforms(&self) -> impl Iterator<Item = Platform> {
        self.sources.keys().copied()
    }

    /// Groups only ever add to a role. So a directory that refuses to tell of them costs those
    /// roles alone, and fails the look-up only for someone who has no other.
    pub async fn role(&self, config: &Config, identity: &Identity) -> Result<Role, PlatformError> {
        let people = &config.people;
        let stranger =
            |obstacles| Ok(Role { person: Person::stranger(identity.clone()), obstacles });
        let address = match self.address(people, identity).await? {
            Found::Member(address) => address,
            Found::Barred(why) => return stranger(vec![barred(identity, why)]),
            Found::Nobody => return stranger(Vec::new()),
        };
        let listed = people.by_email.get(&address);
        let mut groups = BTreeSet::from_iter(listed.iter().flat_map(|it| it.groups.clone()));
        let (mut obstacles, mut refusal) = (Vec::new(), None);
        let each = self.platforms().map(|platform| self.groups(config, platform, identity, listed));
        for held in join_all(Vec::from_iter(each)).await {
            match held {
                Ok(held) => {
                    groups.extend(held.names);
                    obstacles.extend(held.obstacles);
                }
                Err(error) if error.is_temporary() => return Err(error),
                Err(error) => {
                    obstacles.push(format!("Groups could not be read: {error}."));
                    refusal = Some(error);
                }
            }
        }
        let groups = Vec::from_iter(groups);
        let tier = people.highest_tier(listed.and_then(|listed| listed.tier.as_ref()), &groups);
        if let (Some(error), None) = (refusal, &tier) {
            return Err(error);
        }
        if listed.is_none() && groups.is_empty() {
            obstacles.push(format!("{address} is not in [[people]], nor in any of [groups]."));
            return stranger(obstacles);
        }
        let (identity, is_listed) = (identity.clone(), listed.is_some());
        Ok(Role { person: Person { actor: address, identity, tier, groups, is_listed }, obstacles })
    }

    /// The account of the person with this address. `near` are the channels to look in.
    pub async fn account(
        &self,
        people: &People,
        platform: Platform,
        email: &str,
        near: &[String],
    ) -> Result<Found<Identity>, PlatformError> {
        let Some(source) = self.sources.get(&platform) else { return Ok(Found::Nobody) };
        source.account_of(sought(people, platform, email, near)).await
    }

    /// What the platform itself says of an account's address, whatever the configuration lists.
    pub async fn address_of(&self, identity: &Identity) -> Result<Found<String>, PlatformError> {
        let source = Platform::of(identity.surface).and_then(|it| self.sources.get(&it));
        let Some(source) = source else { return Ok(Found::Nobody) };
        source.address_of(identity).await
    }

    /// The id that notifies a person or a group in the channel, if there is one.
    pub async fn mention(
        &self,
        people: &People,
        name: &str,
        to: &Destination,
    ) -> Result<Option<String>, PlatformError> {
        let Some(source) = self.sources.get(&to.platform) else { return Ok(None) };
        if let Some(group) = people.groups.get(name) {
            return Ok(group.ids.get(&to.platform).filter(|_| source.can_notify_groups()).cloned());
        }
        source
            .mention_of(sought(people, to.platform, name, std::slice::from_ref(&to.address)))
            .await
    }

    /// The addresses of the first members of the group with this id.
    pub async fn members(
        &self,
        platform: Platform,
        id: &str,
        limit: usize,
    ) -> Result<Vec<String>, PlatformError> {
        let Some(source) = self.sources.get(&platform) else { return Ok(Vec::new()) };
        source.members_of(id, limit).await
    }

    /// Asks the platform only when its answer could give the person a role.
    async fn address(
        &self,
        people: &People,
        identity: &Identity,
    ) -> Result<Found<String>, PlatformError> {
        if let Some(listed) = people.by_id(identity.surface, &identity.id) {
            return Ok(Found::Member(listed.email.clone()));
        }
        let Some(platform) = &Platform::of(identity.surface) else { return Ok(Found::Nobody) };
        let has_id = |listed: &Listed| listed.ids.contains_key(platform);
        let has_groups = people.groups.values().any(|group| group.ids.contains_key(platform));
        if people.by_email.values().all(has_id) && !has_groups {
            return Ok(Found::Nobody);
        }
        Ok(match self.address_of(identity).await? {
            Found::Member(address) if people.by_email.get(&address).is_some_and(has_id) => {
                Found::Barred("has the address of someone who is listed with another id")
            }
            found => found,
        })
    }

    /// A listed person has their groups on every surface. Anyone else has a group only on that
    /// group's platform.
    async fn groups(
        &self,
        config: &Config,
        platform: Platform,
        identity: &Identity,
        listed: Option<&Listed>,
    ) -> Result<Held, PlatformError> {
        let (source, people) = (&self.sources[&platform], &config.people);
        let groups = people.groups.iter();
        let groups =
            Vec::from_iter(groups.filter_map(|(name, it)| Some((name, it.ids.get(&platform)?))));
        let near = Vec::from_iter(config.channels_on(platform).map(|(_, to)| to.address.clone()));
        let user = match listed {
            _ if groups.is_empty() => None,
            _ if Platform::of(identity.surface) == Some(platform) => Some(identity.id.clone()),
            Some(it) => source.name_in_groups(sought(people, platform, &it.email, &near)).await?,
            None => None,
        };
        let Some(user) = user else { return Ok(Held::default()) };
        let ids = Vec::from_iter(groups.iter().map(|(_, id)| (*id).clone()));
        let membership = source.membership(&user, &ids).await?;
        let mut held = Held::default();
        for (name, id) in groups {
            if membership.held.contains(id) {
                held.names.push(name.clone());
            } else if membership.missing.contains(id) {
                held.obstacles
                    .push(format!("The group {id} does not exist. Correct groups.{name}."));
            }
        }
        Ok(held)
    }
}

fn sought<'a>(
    people: &'a People,
    platform: Platform,
    email: &'a str,
    near: &'a [String],
) -> Sought<'a> {
    let id = people.by_email.get(email).and_then(|listed| listed.ids.get(&platform));
    Sought { email, id: id.map(String::as_str), near }
}

fn barred(Identity { surface, id, .. }: &Identity, why: &str) -> String {
    format!("The account {why}. To give it a role, set {surface} = \"{id}\" in [[people]].")
}
