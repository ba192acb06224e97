//! Direct resumes: clearing a try, and opening the pause that its reply holds.

use std::time::Duration;

use crate::{
    app::{App, AppError, Visibility},
    model::{
        domain::{
            delivery::{DeliveryStatus, request_of},
            json::RawJson,
            request::{Context, Request},
        },
        lifecycle::{DirectTry, Draft, Intake},
        wire::Submission,
    },
    services::config::{Agent, Config},
};

/// How long after its decision a pause may still arrive a second time. Models choose call ids and
/// may use them again, so an identical pause that comes later is a new one.
const ECHO_WINDOW: Duration = Duration::from_secs(15 * 60);

impl App {
    pub async fn begin_direct_try(
        &self,
        delivery: &str,
        refuses_repeats: bool,
    ) -> Result<DirectTry, AppError> {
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
        let Context { tenant, thread, run, parent_run, requested_by } = resumed.context.clone();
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
        // No agent can choose a key with a colon.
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
        let holder = self.holder_of(agent, digest).await?;
        Ok(holder.filter(|holder| !holder.context.names_another_tenant(tenant)))
    }

    /// Keeps a pause from being taken for one that is long over, or is another tenant's.
    pub(super) async fn tell_pause_apart(
        &self,
        agent: &Agent,
        intake: &mut Intake,
    ) -> Result<(), AppError> {
        while let Some(holder) = self.holder_of(agent, intake.pause_digest.as_deref()).await? {
            let is_over = holder.delivery.status != DeliveryStatus::Pending
                && holder.decided_at.is_some_and(|at| at + ECHO_WINDOW <= self.clock.now());
            if holder.context.names_another_tenant(intake.context.tenant.as_deref()) {
                intake.name_tenant_in_digest();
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

    async fn holder_of(
        &self,
        agent: &Agent,
        digest: Option<&str>,
    ) -> Result<Option<Request>, AppError> {
        let Some(digest) = digest else { return Ok(None) };
        Ok(self.store.request_by_pause(&agent.name, digest).await?)
    }
}
