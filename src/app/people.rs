//! People and the requests that concern them.

use std::{collections::BTreeSet, time::Duration};

use super::{App, AppError};
use crate::{
    model::domain::{
        notice::Destination,
        person::{Identity, Mention, Person, Surface},
        quota::Quota,
        refusal::Refusal,
        request::Request,
    },
    services::config::Config,
};

/// Leaves time to commit and answer within the three seconds that a chat platform waits.
const LOOKUP_TIMEOUT: Duration = Duration::from_millis(1800);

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
        let found =
            tokio::time::timeout(LOOKUP_TIMEOUT, self.directory.person(&config.people, identity));
        found.await.map_err(anyhow::Error::from).flatten().map_err(|error| {
            tracing::warn!("a role look-up failed: {error:#}");
            Refusal::LookupFailed
        })
    }

    /// The id of the person with this address, on the platform of a channel.
    pub async fn account(&self, email: &str, near: &Destination) -> anyhow::Result<Option<String>> {
        self.directory.account(&self.config().people, email, near).await
    }

    /// Whom the rules of the pending calls ask to notify, or have escalated to.
    pub async fn mentions(&self, request: &Request) -> Vec<Mention> {
        let mut names = BTreeSet::new();
        for terms in request.calls.iter().filter_map(|call| request.requirement(call)) {
            names.extend(
                terms.quotas.iter().flat_map(Quota::added_groups).chain(&terms.notify).cloned(),
            );
        }
        self.directory.mentions(&self.config().people, &names).await
    }

    /// Those whose vote is still wanted: listed people, and directory groups as a whole.
    pub async fn deciders(&self, request: &Request) -> Vec<Mention> {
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
        let mut mentions = self.directory.mentions(people, &names).await;
        // `mentions` adds a group's listed members, even those who have voted or may not vote.
        mentions.retain(|mention| names.contains(&mention.name));
        mentions
    }
}
