//! What the core needs for one request, over HTTP and the database.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::anyhow;
use http::StatusCode;
use tokio_util::sync::CancellationToken;

use super::{Gateway, access::Access, cancellation::Waiter, relay, reply::Reply};
use crate::{
    app::{App, AppError, RunStep, Submitted, Visibility},
    model::{
        domain::{
            audit::sha256_hex,
            call::OutcomeStatus,
            gateway::{self, RUN_LEASE},
            id::RequestId,
            json::{Json, RawJson},
            refusal::Refusal,
            request::{Context, Request},
            tool::{Tool, annotations_at},
        },
        lifecycle::Canceller,
        wire::{self, Approval, Denial, Submission, SubmittedCall},
    },
    services::mcp::{
        self, Admitted, CANCEL_GRACE, Gate, Lost, Settings, Stage, Task,
        frame::{self, Envelope, Id, ToolCall},
        tools::Catalog,
    },
    surfaces::http::Problem,
};

/// With a request's id, this leads the state that a client sends back to continue a run.
const STATE_PREFIX: &str = "sayso.";
/// How long a server may still answer after its client has gone without cancelling.
const ORPHAN_GRACE: Duration = Duration::from_secs(300);

pub struct Exchange {
    gateway: Arc<Gateway>,
    access: Access,
    id: Id,
    reply: Reply,
    settings: Settings,
    catalog: Arc<Catalog>,
    waiter: Arc<Waiter>,
    progress: Mutex<Progress>,
}

#[derive(Default)]
struct Progress {
    /// The request whose call this exchange runs.
    running: Option<RequestId>,
    /// The server's status, where the client must know it.
    status: StatusCode,
    /// Why the server takes no requests. Nobody is asked about a call that could not run.
    outage: Option<String>,
}

impl Exchange {
    pub async fn open(
        gateway: &Arc<Gateway>,
        access: Access,
        reply: Reply,
        id: &Id,
        client_name: Option<&str>,
    ) -> Self {
        let session = access.session.as_ref();
        let for_client = session.map_or(mcp::wait_for_client(client_name), |it| it.wait);
        let settings = Settings {
            clock: gateway.app.clock.clone(),
            stopping: gateway.stopping.clone(),
            trust_hints: access.server.trust_hints,
            wait: access.server.wait.unwrap_or(for_client),
            reach_of_stop: (access.has_own_thread && session.is_some())
                .then_some("Here the conversation is this MCP session."),
        };
        let catalog = gateway.catalog(&access).await;
        let waiter = gateway.waiters.add(&access, id);
        let (gateway, progress) = (gateway.clone(), Mutex::default());
        Self { gateway, access, id: id.clone(), reply, settings, catalog, waiter, progress }
    }

    pub fn cancelled(&self) -> &CancellationToken {
        &self.waiter.cancelled
    }

    /// Does the work, and meanwhile vouches for the call that it runs.
    pub async fn supervise(&self, work: impl Future<Output = ()>) {
        let renew = async {
            loop {
                self.settings.clock.sleep(RUN_LEASE / 3).await;
                let running = self.progress().running.clone();
                if let Some(request) = running {
                    self.record(&request, RunStep::Renew).await;
                }
            }
        };
        tokio::select! {
            () = work => {}
            _ = futures_util::future::join(self.client_left(), renew) => {}
        }
        self.gateway.waiters.remove(&self.waiter);
    }

    /// For a call that has to wait, or that runs on a person's approval.
    async fn make_resumable(&self) {
        if self.access.session.as_ref().is_some_and(|session| session.is_resumable) {
            self.reply.make_resumable(&self.id).await;
        }
    }

    async fn client_left(&self) {
        self.reply.closed().await;
        // Without a session, hanging up is how a client cancels.
        if self.access.session.is_none() {
            self.cancelled().cancel();
        }
    }

    fn app(&self) -> &App {
        &self.gateway.app
    }

    fn progress(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The same for two calls only if one may take the other's approval.
    fn digest_of(&self, call: &ToolCall) -> String {
        let Access { server, context, .. } = &self.access;
        sha256_hex(RawJson::of(&("mcp", &server.name, context, call.fingerprint())).text())
    }

    fn continuation(&self, call: &ToolCall, state: Option<&str>) -> String {
        sha256_hex(RawJson::of(&(self.digest_of(call), state)).text())
    }

    #[expect(
        clippy::disallowed_methods,
        reason = "the gateway runs the call with its raw arguments"
    )]
    fn for_agent(&self, request: &Request) -> wire::Request {
        wire::Request::reply_to_agent(request, self.app().clock.now())
    }

    fn run(&self, claimed: &Request) -> Result<Approval, Denial> {
        self.progress().running = Some(claimed.id.clone());
        Approval::of(self.for_agent(claimed))
    }

    async fn record(&self, request: &RequestId, step: RunStep<'_>) {
        if let Err(error) = self.app().record_run(request, step).await {
            tracing::warn!(%request, %error, "could not record a step of a call");
        }
    }

    /// The denial for a call whose approval an identical one has taken.
    async fn already_taken(&self, id: &RequestId) -> Result<Denial, AppError> {
        let request = self.app().look_at_call(&self.access.agent, id).await?;
        Ok(match request.calls[0].state.outcome() {
            None => Denial::in_doubt("an identical call took the approval, and has no outcome yet"),
            Some(OutcomeStatus::Unknown) => {
                self.record(id, RunStep::CloseToRepeats).await;
                Denial::in_doubt("an identical call took the approval, and its outcome is unknown")
            }
            Some(status @ (OutcomeStatus::Succeeded | OutcomeStatus::Failed)) => {
                Denial::saying(format!(
                    "The tool was not run again: an identical call took the approval, and {status}."
                ))
            }
        })
    }

    async fn given_up(&self) -> &'static str {
        tokio::select! {
            biased;
            () = self.cancelled().cancelled() => {
                // Without a session, the server learns of it only when the connection closes.
                if self.access.session.is_some() {
                    self.settings.clock.sleep(CANCEL_GRACE).await;
                }
                "the client cancelled it while it ran"
            }
            () = async {
                self.reply.closed().await;
                self.settings.clock.sleep(ORPHAN_GRACE).await;
            } => "the client left, and the server did not answer in time",
        }
    }
}

impl mcp::Server for Exchange {
    async fn ask(&self, method: &str, params: &Json) -> anyhow::Result<RawJson> {
        let request = frame::Request::own(method, params);
        match self.access.upstream.request(&request, None, async |_, _| ()).await {
            Ok(answered) => Envelope::of(&answered.message).into_result(method),
            Err(failure) => {
                if let Lost::NotTaken(cause) = &failure.lost {
                    let mut progress = self.progress();
                    progress.outage = Some(cause.clone());
                    progress.status = status_for_tool_error(failure.status);
                }
                Err(anyhow!("{}", failure.cause()))
            }
        }
    }
}

impl Gate for Exchange {
    fn settings(&self) -> &Settings {
        &self.settings
    }

    fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    fn warn(&self, text: &str) {
        if self.progress().outage.is_none() {
            tracing::warn!(server = self.access.server.name, "{text}");
        }
    }

    async fn notify(&self, message: String) {
        self.reply.notify(message).await;
    }

    async fn answer(&self, message: String) {
        let status = self.progress().status;
        self.reply.answer(status, message).await;
    }

    async fn forward(&self, request: frame::Request, tool: &Tool) -> Result<String, Lost> {
        if !self.waiter.begin_forwarding() {
            return Err(Lost::NotTaken("the MCP client cancelled it".to_owned()));
        }
        let on_other = async |message, envelope| {
            if relay::pass(&self.gateway, &self.access, &envelope).await {
                self.reply.notify(message).await;
            }
        };
        let answered = tokio::select! {
            answered = Box::pin(self.access.upstream.request(&request, Some(tool), on_other)) => answered,
            cause = self.given_up() => return Err(Lost::Unanswered(cause.to_owned())),
        };
        self.progress().status = match &answered {
            Ok(answered) => answered.status,
            Err(failure) => status_for_tool_error(failure.status),
        };
        answered.map(|answered| answered.message).map_err(|failure| failure.lost)
    }

    async fn admit(&self, call: &ToolCall, mut it: SubmittedCall) -> Result<Admitted, Denial> {
        if let Some(cause) = &self.progress().outage {
            return Err(Denial::because(format_args!("{cause}.")));
        }
        let config = self.access.confirm(self.app()).map_err(denial)?;
        let Access { agent, server, context, .. } = &self.access;
        let Context { thread, tenant, requested_by, .. } = context.clone();
        it.annotations = Some(annotations_at(&server.name, it.annotations.as_ref()).to_raw());
        let submission = Submission {
            calls: vec![it],
            thread,
            tenant,
            requested_by,
            callback: Some(false),
            state: call.wants_task().then(|| call.envelope()),
            ..Submission::default()
        };
        let gateway = gateway::Gateway {
            server: server.name.clone(),
            is_task: call.wants_task(),
            waiter: self.waiter.name.clone(),
            ..gateway::Gateway::default()
        };
        let (agent, digest) = (&config.agents[agent], self.digest_of(call));
        let admitted = self.app().admit_call(&config, agent, &digest, submission, gateway).await;
        Ok(match admitted.map_err(denial)? {
            Submitted::Created(request) => {
                let is_claimed = request.calls[0].state.claim().is_some();
                self.progress().running = is_claimed.then(|| request.id.clone());
                Admitted::New(self.for_agent(&request))
            }
            Submitted::Repeated(request) => Admitted::Joined(self.for_agent(&request)),
        })
    }

    async fn wait(&self, pending: &wire::Request) -> Result<wire::Request, Denial> {
        self.make_resumable().await;
        let stopping = &self.settings.stopping;
        tokio::select! {
            biased;
            () = self.client_left() => Ok(pending.clone()),
            current = self.app().wait_for_call(&self.access.agent, &pending.id, stopping) => {
                Ok(self.for_agent(&current.map_err(denial)?))
            }
        }
    }

    /// The request is in the database, where an identical call finds it.
    fn keep(&self, _: &ToolCall, _: RequestId) {}

    async fn withdraw(&self, request: &RequestId) {
        let visibility = Visibility::Agent(&self.access.agent);
        if let Err(error) = self.app().cancel(visibility, request, Canceller::Agent).await {
            tracing::warn!(%request, %error, "could not cancel a call");
        }
    }

    async fn claim(&self, decided: wire::Request) -> Result<Approval, Denial> {
        if self.reply.is_closed() {
            return Err(Denial::because("the client has left."));
        }
        self.access.confirm(self.app()).map_err(denial)?;
        let id = decided.id.clone();
        let refusal = match Approval::of(decided) {
            Err(refusal) => refusal,
            Ok(_) => match self.app().start_run(&self.access.agent, &id).await {
                Ok(claimed) => {
                    self.make_resumable().await;
                    return self.run(&claimed);
                }
                Err(AppError::Refused(Refusal::AlreadyClaimed, _)) => {
                    return Err(self.already_taken(&id).await.unwrap_or_else(denial));
                }
                // These pass, and the approval may then still be good.
                Err(failure @ (AppError::Store(_) | AppError::Refused(Refusal::Frozen(_), _))) => {
                    return Err(denial(failure));
                }
                Err(failure) => denial(failure),
            },
        };
        self.record(&id, RunStep::CloseToRepeats).await;
        Err(refusal)
    }

    async fn report(&self, approval: &Approval, status: OutcomeStatus, detail: Option<String>) {
        self.record(&approval.request, RunStep::End(status, detail.as_deref())).await;
    }

    async fn pause(
        &self,
        call: &ToolCall,
        Approval { request, .. }: Approval,
        state: Option<String>,
    ) -> Option<String> {
        self.record(&request, RunStep::Pause(&self.continuation(call, state.as_deref()))).await;
        let state = state.map(|state| format!(".{state}")).unwrap_or_default();
        Some(format!("{STATE_PREFIX}{request}{state}"))
    }

    async fn resume(&self, call: &mut ToolCall) -> Result<Option<Approval>, Denial> {
        let ours = call.request_state().and_then(|state| state.strip_prefix(STATE_PREFIX));
        let Some(ours) = ours.map(str::to_owned) else { return Ok(None) };
        let (id, state) = ours.split_once('.').map_or((&*ours, None), |it| (it.0, Some(it.1)));
        call.set_request_state(state);
        let (id, continuation) = (RequestId::new(id), self.continuation(call, state));
        match Box::pin(self.app().continue_run(&self.access.agent, &id, &continuation)).await {
            Ok(Some(claimed)) => self.run(&claimed).map(Some),
            Ok(None) | Err(AppError::NotFound) => Ok(None),
            Err(failure) => {
                let cause = Problem::from(failure).detail;
                Err(Denial::saying(format!("The tool was not continued: {cause}")))
            }
        }
    }

    async fn task(&self, id: &RequestId) -> Result<Option<Task>, Denial> {
        let stored = match self.app().look_at_call(&self.access.agent, id).await {
            Err(AppError::NotFound) => return Ok(None),
            found => found.map_err(|failure| Denial::saying(Problem::from(failure).detail))?,
        };
        let gateway = stored.gateway.as_ref().filter(|it| it.server == self.access.server.name);
        let Some(gateway) = gateway.filter(|it| it.is_task) else { return Ok(None) };
        let stage = match (&gateway.server_task, stored.calls[0].state.claim()) {
            (Some(task), _) => Stage::OnServer(task.clone()),
            (None, Some(claim)) if claim.outcome.is_some() => Stage::Over,
            (None, Some(_)) => Stage::Starting,
            (None, None) => Stage::Held,
        };
        let request = self.for_agent(&stored);
        let arguments = &request.calls[0].arguments;
        let call = request.state.as_ref().and_then(|it| ToolCall::of_parts(it, arguments));
        Ok(call.map(|call| Task { call, request, stage }))
    }

    async fn note_task(&self, approval: &Approval, task: &str) {
        self.record(&approval.request, RunStep::NoteServerTask(task)).await;
    }
}

/// A model reads the error only under 200. A 404 passes, since it makes the client start a new session.
fn status_for_tool_error(status: StatusCode) -> StatusCode {
    if status == StatusCode::NOT_FOUND { status } else { StatusCode::OK }
}

fn denial(failure: impl Into<Problem>) -> Denial {
    Denial::because(failure.into().detail)
}
