//! Recording the results of notices and callbacks, retrying them, and resuming frameworks directly.

use std::time::Duration;

use crate::{
    app::{App, AppError, Visibility},
    model::{
        domain::{
            call::Via,
            change::Change,
            delivery::{DeliveryStatus, request_of},
            id::RequestId,
            json::RawJson,
            notice::Notice,
            request::{Context, Request},
        },
        lifecycle::{Attempt, CheckedSubmission, DirectTry, Draft},
        wire::Submission,
    },
    services::{
        config::{Agent, Config},
        jobs::LEASE_TERM,
        store::StoreError,
    },
};

impl App {
    pub async fn save_notice(&self, id: &RequestId, notice: Notice) -> Result<(), StoreError> {
        let change = Change { notice: Some((id, notice)), ..Change::default() };
        self.store.commit(change).await.map(drop)
    }

    /// The request to call back with. It holds no approval that has lapsed.
    pub async fn request_to_deliver(&self, id: &RequestId) -> Result<Request, AppError> {
        Ok(self.hand_over(Visibility::All, id, |_| Ok(())).await?.0)
    }

    pub async fn record_attempt(
        &self,
        delivery: &str,
        attempt: &Attempt,
    ) -> Result<Request, AppError> {
        let step = |draft: &mut Draft| {
            draft.record_attempt(delivery, attempt);
            Ok(())
        };
        Ok(self.update(Visibility::All, &request_of(delivery), step).await?.0)
    }

    pub async fn retry_delivery(
        &self,
        visibility: Visibility<'_>,
        delivery: &str,
        actor: &str,
        force: bool,
    ) -> Result<Request, AppError> {
        let step = |draft: &mut Draft| draft.retry_callback(actor, Via::Admin, force);
        Ok(self.update(visibility, &request_of(delivery), step).await?.0)
    }
}

/// How long after its decision a duplicate of a pause may still arrive. Models can reuse call ids,
/// so an identical pause that arrives later is treated as new.
const DUPLICATE_WINDOW: Duration = Duration::from_secs(15 * 60);

impl App {
    pub async fn begin_direct_try(
        &self,
        delivery: &str,
        refuses_repeats: bool,
        timeout: Duration,
    ) -> Result<DirectTry, AppError> {
        // No other resume of the thread may start while this one could still be running.
        self.store.extend_lease(self.clock.now() + timeout + LEASE_TERM).await?;
        let step = |draft: &mut Draft| Ok(draft.begin_direct_try(delivery, refuses_repeats));
        Ok(self.hand_over(Visibility::All, &request_of(delivery), step).await?.1)
    }

    /// Submits the pause that came in the reply to `resumed`.
    pub async fn open_next_pause(
        &self,
        config: &Config,
        agent: &Agent,
        resumed: &Request,
        pause: RawJson,
    ) -> Result<(), AppError> {
        #[expect(
            clippy::disallowed_methods,
            reason = "the next pause is submitted as the agent would"
        )]
        let Context { tenant, thread, run, parent_run, requested_by } =
            resumed.raw_context().clone();
        let body = pause.text().to_owned();
        let submission = Submission {
            pause: Some(pause),
            tenant,
            thread,
            run,
            parent_run,
            requested_by,
            ..Submission::default()
        };
        // Agents' keys cannot contain a colon, so this key cannot collide with one.
        let key = format!("after:{}:{}", resumed.delivery_id(), resumed.delivery.attempts);
        self.submit(config, agent, &key, body.as_bytes(), submission, Some(resumed)).await.map(drop)
    }

    /// The request that holds this pause, unless it is another tenant's.
    pub(super) async fn same_pause(
        &self,
        agent: &Agent,
        digest: Option<&str>,
        tenant: Option<&str>,
    ) -> Result<Option<Request>, AppError> {
        let holder = self.request_with_pause(agent, digest).await?;
        Ok(holder.filter(|holder| !holder.shown_context().names_another_tenant(tenant)))
    }

    /// Ensures that the pause is not treated as a duplicate of an old one, or of another tenant's.
    pub(super) async fn disambiguate_pause(
        &self,
        agent: &Agent,
        checked: &mut CheckedSubmission,
    ) -> Result<(), AppError> {
        while let Some(holder) =
            self.request_with_pause(agent, checked.pause_digest.as_deref()).await?
        {
            let is_over = holder.delivery.status != DeliveryStatus::Pending
                && holder.decided_at.is_some_and(|at| at + DUPLICATE_WINDOW <= self.clock.now());
            if holder.shown_context().names_another_tenant(checked.context.tenant.as_deref()) {
                checked.name_tenant_in_digest();
            } else if is_over {
                let step = |draft: &mut Draft| {
                    draft.forget_pause();
                    Ok(())
                };
                self.update(Visibility::All, &holder.id, step).await?;
            } else {
                break;
            }
        }
        Ok(())
    }

    async fn request_with_pause(
        &self,
        agent: &Agent,
        digest: Option<&str>,
    ) -> Result<Option<Request>, AppError> {
        let Some(digest) = digest else { return Ok(None) };
        Ok(self.store.request_by_pause(&agent.name, digest).await?)
    }
}
