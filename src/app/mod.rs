//! The use cases that change a request. Each loads it, gathers outside facts, runs a pure
//! transition and commits the result. It starts again if a concurrent commit came first.

mod agents;
mod archive;
mod audit_stream;
mod chat;
mod context;
mod erasure;
mod floods;
mod freezes;
mod grants;
mod mail;
mod people;
mod personal_keys;
mod pins;
mod policy_state;
pub mod queries;
mod recipients;
mod reload;
mod repeats;
mod replica;
mod requests;
mod restore;
mod retention;
mod revocation;
mod sessions;
mod test_cards;
mod totals;
mod upkeep;

use std::{sync::Arc, time::Duration};

use tokio::sync::Notify;

pub use self::{
    agents::AgentError,
    context::ContextReader,
    freezes::{Freezer, MAX_FREEZE_REASON_CHARS},
    grants::Revoker,
    people::Mentions,
    reload::RefusedReload,
    requests::{decide::Actor, gateway::RunStep, submit::Submitted, visibility::Visibility},
    revocation::Revocation,
};
use self::{
    policy_state::CurrentState,
    reload::CurrentConfig,
    repeats::Repeats,
    requests::{bursts::LastApprovals, claim::ClaimLocks},
};
use crate::{
    model::{
        domain::{
            id::{CallId, RequestId},
            refusal::Refusal,
            request::Request,
            time::Timestamp,
            total::StoredSums,
        },
        lifecycle::Draft,
        policy::{Policy, state::PolicyState},
    },
    services::{
        blocking,
        clock::Clock,
        config::Config,
        directory::Directory,
        random,
        store::{Committed, Store, StoreError},
    },
};

/// The same person's same act within this time of the first counts as a double click.
const DOUBLE_CLICK: Duration = Duration::from_secs(60);

pub struct App {
    config: CurrentConfig,
    state: CurrentState,
    last_approvals: LastApprovals,
    repeats: Repeats,
    claim_locks: ClaimLocks,
    /// Names this process among the replicas.
    replica_id: String,
    /// Wakes the task that gives the space of erased text back.
    has_erased: Notify,
    /// Private, so that nothing outside this layer can commit.
    store: Store,
    pub clock: Clock,
    directory: Directory,
}

#[derive(Debug, thiserror::Error)]
pub enum AppError {
    #[error("There is no such request.")]
    NotFound,
    #[error("There is no such grant. It may have lapsed or been revoked.")]
    NoSuchGrant,
    #[error("There is no such freeze. It may have ended.")]
    NoSuchFreeze,
    /// The refusal, and the ids of the calls that are still pending.
    #[error("{0}")]
    Refused(Refusal, Vec<CallId>),
    #[error("This idempotency key was already used with a different body.")]
    KeyReused,
    #[error("The agent already has {0} requests pending, which is its limit.")]
    TooManyPending(u32),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl From<Refusal> for AppError {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal, Vec::new())
    }
}

impl App {
    pub fn new(config: Config, store: Store, directory: Directory, clock: Clock) -> Self {
        Self {
            config: CurrentConfig::new(config),
            state: CurrentState::default(),
            last_approvals: LastApprovals::default(),
            repeats: Repeats::default(),
            claim_locks: ClaimLocks::default(),
            replica_id: random::hex::<8>(),
            has_erased: Notify::new(),
            store,
            clock,
            directory,
        }
    }

    /// Whether this is the first, tenth, hundredth or so on time that this has happened lately.
    pub async fn is_worth_logging(&self, what: String) -> bool {
        let times = self.repeats.count(what).await;
        times == 10_u64.pow(times.ilog10())
    }

    pub async fn close(&self) {
        self.store.close().await;
    }

    /// The request as it stands now. If its deadline has passed, that is committed first.
    pub async fn request(
        &self,
        visibility: Visibility<'_>,
        id: &RequestId,
    ) -> Result<Request, AppError> {
        // Boxed, so that a caller who then waits does not hold the memory of an update.
        Ok(Box::pin(self.update(visibility, id, |_| Ok(()))).await?.0)
    }

    async fn update<T>(
        &self,
        visibility: Visibility<'_>,
        id: &RequestId,
        step: impl Fn(&mut Draft) -> Result<T, Refusal>,
    ) -> Result<(Request, T), AppError> {
        self.update_after(visibility, id, |draft| draft.apply_due_changes(), step).await
    }

    /// Runs a step that gives approvals to the agent, after withdrawing any that policy now denies.
    async fn hand_over<T>(
        &self,
        visibility: Visibility<'_>,
        id: &RequestId,
        step: impl Fn(&mut Draft) -> Result<T, Refusal>,
    ) -> Result<(Request, T), AppError> {
        let prepare = |draft: &mut Draft| draft.apply_due_changes() || draft.withdraw_denied();
        Box::pin(self.update_after(visibility, id, prepare, step)).await
    }

    /// What `prepare` changes is committed by itself, so that it stays even if `step` refuses.
    async fn update_after<T>(
        &self,
        visibility: Visibility<'_>,
        id: &RequestId,
        prepare: fn(&mut Draft) -> bool,
        step: impl Fn(&mut Draft) -> Result<T, Refusal>,
    ) -> Result<(Request, T), AppError> {
        let config = self.config();
        loop {
            let (request, state) = self.load_with_state(visibility, id).await?;
            let transition =
                |draft: &mut Draft| if prepare(draft) { None } else { Some(step(draft)) };
            let (mut draft, outcome) = self
                .transition(request, &config.policy, state, self.clock.now(), transition)
                .await?;
            let outcome = outcome.transpose()?;
            if let (Committed::Yes, Some(outcome)) = (self.commit(&mut draft).await?, outcome) {
                return Ok((draft.into_request(), outcome));
            }
        }
    }

    /// Runs a transition, and runs it again with any sums of totals that it turns out to need.
    async fn transition<'a, T>(
        &self,
        request: Request,
        policy: &'a Policy,
        state: Arc<PolicyState>,
        now: Timestamp,
        step: impl Fn(&mut Draft) -> T,
    ) -> Result<(Draft<'a>, T), StoreError> {
        let mut draft = Draft::new(request, policy, state, now);
        let mut sums = StoredSums::new();
        loop {
            let untouched = (!policy.readers_of_totals.is_empty()).then(|| Box::new(draft.clone()));
            let outcome = blocking::run(draft.is_costly(), || step(&mut draft));
            let Some(untouched) = untouched.filter(|_| !draft.unread_sums().is_empty()) else {
                return Ok((draft, outcome));
            };
            sums.extend(self.store.sums(draft.unread_sums(), now).await?);
            draft = *untouched;
            draft.give_sums(sums.clone());
        }
    }

    /// The state is read afresh, because some transitions hand out an approval and commit nothing.
    async fn load_with_state(
        &self,
        visibility: Visibility<'_>,
        id: &RequestId,
    ) -> Result<(Request, Arc<PolicyState>), AppError> {
        Ok((self.load(visibility, id).await?, self.fresh_policy_state().await?))
    }

    async fn load(&self, visibility: Visibility<'_>, id: &RequestId) -> Result<Request, AppError> {
        let found = if id.is_well_formed() { self.store.request(id).await? } else { None };
        let mut request =
            found.filter(|request| visibility.covers(request)).ok_or(AppError::NotFound)?;
        self.config().prepare_request(&mut request);
        visibility.limit_totals(&mut request);
        Ok(request)
    }

    async fn commit(&self, draft: &mut Draft<'_>) -> Result<Committed, StoreError> {
        let is_costly = draft.is_costly() && !self.policy_state().ledgers.is_empty();
        let Some(change) = blocking::run(is_costly, || draft.change()) else {
            return Ok(Committed::Yes);
        };
        let committed = self.store.commit(change).await?;
        if committed == Committed::Yes {
            tracing::Span::current().record("request", draft.request().id.as_str());
        }
        Ok(committed)
    }
}
