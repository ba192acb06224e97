//! The use cases of the MCP gateway. All of a call's state is in its request, so any replica can
//! take the next step.

use std::time::Duration;

use tokio_util::sync::CancellationToken;

use crate::{
    app::{App, AppError, Submitted, Visibility},
    model::{
        domain::{
            call::OutcomeStatus, gateway::Gateway, id::RequestId, refusal::Refusal,
            request::Request,
        },
        lifecycle::{Canceller, CheckedSubmission, Draft},
        wire::{RequestFilter, Submission},
    },
    services::config::{Agent, Config},
};

const LOOK_FOR_LOST_RUNS: Duration = Duration::from_secs(5);
/// The caller ends a wait by its own deadline. This only has to be later.
const LONGEST_WAIT: Duration = Duration::from_secs(30 * 24 * 3600);
const READ_AT_ONCE: usize = 256;

/// A step that nothing can refuse.
#[derive(Clone, Copy)]
pub enum RunStep<'a> {
    Renew,
    NoteServerTask(&'a str),
    /// Holds the digest of the call that may continue it.
    Pause(&'a str),
    End(OutcomeStatus, Option<&'a str>),
    CloseToRepeats,
}

impl App {
    /// Submits a call, unless an earlier one with the same `digest` can be joined.
    pub async fn admit_call(
        &self,
        config: &Config,
        agent: &Agent,
        digest: &str,
        submission: Submission,
        gateway: Gateway,
    ) -> Result<Submitted, AppError> {
        if let Some(joined) = self.join_call(agent, digest, &gateway).await? {
            return Ok(Submitted::Repeated(joined));
        }
        let mut checked = CheckedSubmission::check(submission, None).map_err(Refusal::Invalid)?;
        checked.gateway = Some(Box::new(gateway.clone()));
        // Agents' own keys cannot hold a colon.
        let key = format!("mcp:{}", uuid::Uuid::now_v7().simple());
        match self.create(config, agent, &key, digest, checked).await {
            // An identical call was stored at the same moment.
            Err(AppError::KeyReused) => {
                let joined = self.join_call(agent, digest, &gateway).await?;
                joined.map(Submitted::Repeated).ok_or(AppError::KeyReused)
            }
            created => created.map(Submitted::Created),
        }
    }

    async fn join_call(
        &self,
        agent: &Agent,
        digest: &str,
        gateway: &Gateway,
    ) -> Result<Option<Request>, AppError> {
        if gateway.is_task {
            return Ok(None);
        }
        let Some(earlier) = self.store.request_by_pause(&agent.name, digest).await? else {
            return Ok(None);
        };
        let join = |draft: &mut Draft| Ok(draft.join(gateway.waiter.as_ref()));
        let (request, has_joined) = self.hand_over(Visibility::All, &earlier.id, join).await?;
        Ok(has_joined.then_some(request))
    }

    /// Reads a request without counting its approval as received, which only a claim does.
    pub async fn look_at_call(&self, agent: &str, id: &RequestId) -> Result<Request, AppError> {
        Ok(self.hand_over(Visibility::Agent(agent), id, |_| Ok(())).await?.0)
    }

    pub async fn wait_for_call(
        &self,
        agent: &str,
        id: &RequestId,
        stopping: &CancellationToken,
    ) -> Result<Request, AppError> {
        self.wait_by(|| self.look_at_call(agent, id), id, LONGEST_WAIT, stopping).await
    }

    pub async fn start_run(&self, agent: &str, id: &RequestId) -> Result<Request, AppError> {
        let visibility = Visibility::Agent(agent);
        let stop = self.stop_covering(visibility, id).await?;
        Ok(self.hand_over(visibility, id, |draft| draft.start_run(stop.as_ref())).await?.0)
    }

    /// Returns `None` unless the request's run waits for just this continuation.
    pub async fn continue_run(
        &self,
        agent: &str,
        id: &RequestId,
        continuation: &str,
    ) -> Result<Option<Request>, AppError> {
        let visibility = Visibility::Agent(agent);
        let stop = self.stop_covering(visibility, id).await?;
        let step = |draft: &mut Draft| draft.continue_run(continuation, stop.as_ref());
        let (request, is_awaited) = self.hand_over(visibility, id, step).await?;
        Ok(is_awaited.then_some(request))
    }

    pub async fn record_run(&self, id: &RequestId, step: RunStep<'_>) -> Result<(), AppError> {
        let step = |draft: &mut Draft| {
            match step {
                RunStep::Renew => draft.renew_run(),
                RunStep::NoteServerTask(task) => draft.note_server_task(task),
                RunStep::Pause(continuation) => draft.pause_run(continuation),
                RunStep::End(status, detail) => draft.end_run(status, detail),
                RunStep::CloseToRepeats => draft.close_to_repeats(),
            }
            Ok(())
        };
        Box::pin(self.update(Visibility::All, id, step)).await.map(drop)
    }

    /// Cancels the thread's open calls that `is_meant`, and returns whether there were any.
    pub async fn cancel_calls(
        &self,
        agent: &str,
        thread: &str,
        is_meant: impl Fn(&Gateway) -> bool,
    ) -> Result<bool, AppError> {
        let visibility = Visibility::Agent(agent);
        let filter = RequestFilter { thread: Some(thread.to_owned()), ..RequestFilter::default() };
        let mut has_cancelled = false;
        for ids in
            self.store.open_requests(&visibility.bounds(), &filter).await?.chunks(READ_AT_ONCE)
        {
            for request in self.store.outlines(&ids.iter().collect()).await? {
                if request.gateway.as_deref().is_some_and(&is_meant) {
                    let cancelled = self.cancel(visibility, &request.id, Canceller::Agent).await?;
                    has_cancelled |= cancelled.calls[0].state.claim().is_none();
                }
            }
        }
        Ok(has_cancelled)
    }

    pub(crate) async fn abandon_runs_forever(&self) {
        loop {
            self.clock.sleep(LOOK_FOR_LOST_RUNS).await;
            if let Err(error) = self.abandon_runs().await {
                tracing::warn!(%error, "could not close the calls that a replica left running");
            }
        }
    }

    async fn abandon_runs(&self) -> Result<(), AppError> {
        let abandon = |draft: &mut Draft| {
            draft.abandon_run();
            Ok(())
        };
        let mut result = Ok(());
        for id in self.store.overdue_runs(self.clock.now()).await? {
            result = result.and(self.update(Visibility::All, &id, abandon).await.map(drop));
        }
        result
    }
}
