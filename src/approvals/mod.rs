//! The use cases that change a request. Each loads it, gathers outside facts, runs a pure
//! transition and commits the result; when someone else was first, it starts again.

mod cancel;
mod decide;
mod deliveries;
#[cfg(test)]
mod properties;
mod submit;
mod sweep;
mod wait;

use std::sync::Arc;

use arc_swap::ArcSwap;

pub use self::{
    decide::{Actor, Details},
    submit::Submitted,
};
use crate::{
    clock::Clock,
    config::Config,
    directory::Directory,
    domain::{
        audit::{AuditEntry, Event},
        change::Change,
        json::RawJson,
        person::Mention,
        refusal::Refusal,
        request::{Request, is_request_id},
    },
    lifecycle::Draft,
    store::{AuditQuery, Committed, Store, StoreError, Window},
    wire::{AuditFilter, Order},
};

pub struct Approvals {
    config: ArcSwap<Config>,
    pub store: Store,
    pub clock: Clock,
    directory: Directory,
}

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("There is no such request.")]
    NotFound,
    /// With the ids of the calls still pending.
    #[error("{0}")]
    Refused(Refusal, Vec<String>),
    #[error("This idempotency key was already used with a different body.")]
    KeyReused,
    #[error("The agent already has {0} requests pending, which is its limit.")]
    TooManyPending(u32),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal, Vec::new())
    }
}

/// The requests that a caller may know of. Any other is "not found".
#[derive(Debug, Clone, Copy)]
pub enum Reach<'a> {
    All,
    Agent(&'a str),
}

impl Reach<'_> {
    fn covers(self, request: &Request) -> bool {
        match self {
            Self::All => true,
            Self::Agent(name) => request.agent == name,
        }
    }
}

#[derive(serde::Serialize, serde::Deserialize)]
struct Configured {
    policy_digest: String,
    policy: RawJson,
}

impl Approvals {
    pub fn new(config: Config, store: Store, directory: Directory, clock: Clock) -> Self {
        Self { config: ArcSwap::from_pointee(config), store, clock, directory }
    }

    /// A use case takes one snapshot and keeps to it.
    pub fn config(&self) -> Arc<Config> {
        self.config.load_full()
    }

    /// Audits the policy unless it is the one last audited, so that each digest in the log can be
    /// looked up there.
    pub async fn record_policy(&self, config: &Config) -> Result<(), StoreError> {
        let filter = AuditFilter { event: Some(Event::Configured), ..AuditFilter::default() };
        let newest = Window { after: None, order: Order::Descending, limit: 1 };
        let last =
            self.store.audit(&AuditQuery { filter, ..AuditQuery::default() }, &newest).await?.pop();
        let last = last.and_then(|row| serde_json::from_str::<Configured>(row.detail.text()).ok());
        if last.is_some_and(|last| last.policy_digest == config.policy.digest) {
            return Ok(());
        }
        let detail = Configured {
            policy_digest: config.policy.digest.clone(),
            policy: config.policy_text.clone(),
        };
        let audit = vec![AuditEntry::new(Event::Configured, self.clock.now(), &detail)];
        self.store.commit(Change { audit, ..Change::default() }).await.map(drop)
    }

    /// The request as it stands now. If its deadline has passed, that is committed first.
    pub async fn request(&self, reach: Reach<'_>, id: &str) -> Result<Request, Failure> {
        Ok(self.update(reach, id, |_| Ok(())).await?.0)
    }

    /// Whom the rules of the pending calls ask to notify.
    pub async fn mentions(&self, request: &Request) -> Vec<Mention> {
        let pending = request.calls.iter().filter(|call| call.is_pending());
        let requirements = pending.flat_map(|call| &call.judgement.requirement);
        let names = requirements.flat_map(|requirement| &requirement.notify).cloned().collect();
        self.directory.mentions(&self.config().people, &names).await
    }

    async fn update<T>(
        &self,
        reach: Reach<'_>,
        id: &str,
        step: impl Fn(&mut Draft) -> Result<T, Refusal>,
    ) -> Result<(Request, T), Failure> {
        let config = self.config();
        loop {
            let mut draft =
                Draft::new(self.load(reach, id).await?, &config.policy, self.clock.now());
            let outcome = if draft.catch_up() { None } else { Some(step(&mut draft)?) };
            if let (Committed::Yes, Some(outcome)) = (self.commit(&mut draft).await?, outcome) {
                return Ok((draft.into_request(), outcome));
            }
        }
    }

    async fn load(&self, reach: Reach<'_>, id: &str) -> Result<Request, Failure> {
        let found = if is_request_id(id) { self.store.request(id).await? } else { None };
        found.filter(|request| reach.covers(request)).ok_or(Failure::NotFound)
    }

    async fn commit(&self, draft: &mut Draft<'_>) -> Result<Committed, StoreError> {
        match draft.change() {
            Some(change) => self.store.commit(change).await,
            None => Ok(Committed::Yes),
        }
    }
}
