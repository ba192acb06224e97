//! The life of a tool call: held, decided, then forwarded or answered.
//!
//! A call is forwarded or parked only under the call table's lock, after its cancellation token is
//! checked. Tokens are cancelled under the same lock, so no call runs after its cancellation was
//! read.

use std::{
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use serde::Deserialize;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{
    calls::{CallTable, Open, Run},
    frame::{self, ANSWER_KEY, FromClient, Id, ToolCall},
    lines::{LineFault, Outbox},
    server::{Message, Server},
    tools::{Catalog, Tool},
};
use crate::{
    agent::client::{Approval, Caller, Denial, warn},
    model::{
        domain::{
            call::{Effect, OutcomeStatus},
            id::RequestId,
            json::RawJson,
            request::RequestStatus,
        },
        wire::{Request, SubmittedCall},
    },
};

const MAX_HELD_CALLS: usize = 1000;
const ID_IN_USE: &str = "another open request has this id";

pub struct Settings {
    pub trust_hints: bool,
    /// How long a call is held before the client is told to call again.
    pub wait: Duration,
    /// The thread name was generated for this process, so a stop ends with the process.
    pub has_own_thread: bool,
}

pub struct Gate {
    caller: Arc<Caller>,
    settings: Settings,
    client: Outbox,
    server: Arc<Server>,
    catalog: Catalog,
    calls: Mutex<CallTable>,
    closed: CancellationToken,
    tasks: TaskTracker,
}

/// What the gate needs to know of a tool's result.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct ToolResult {
    result_type: Option<String>,
    request_state: Option<String>,
    is_error: Option<bool>,
    task: Option<RawJson>,
}

impl Gate {
    pub fn new(caller: Caller, settings: Settings, client: Outbox, server: Arc<Server>) -> Self {
        Self {
            caller: Arc::new(caller),
            settings,
            client,
            server,
            catalog: Catalog::default(),
            calls: Mutex::default(),
            closed: CancellationToken::new(),
            tasks: TaskTracker::new(),
        }
    }

    pub async fn on_client_message(self: &Arc<Self>, line: Result<String, LineFault>) {
        let line = line.map_err(|fault| frame::invalid(None, &fault.to_string()));
        match line
            .and_then(|line| Ok(self.route_message(FromClient::parse(&line)?)?.then_some(line)))
        {
            Ok(Some(line)) => self.server.input.send(line).await,
            Ok(None) => {}
            Err(refusal) => self.client.send(refusal).await,
        }
    }

    /// Returns whether to relay the message, or the answer that refuses it.
    fn route_message(self: &Arc<Self>, message: FromClient) -> Result<bool, String> {
        let open = &mut self.calls().open;
        match message {
            FromClient::Call(ToolCall { id, .. }) | FromClient::Request { id, .. }
                if open.contains_key(&id) =>
            {
                Err(frame::invalid(Some(&id), ID_IN_USE))
            }
            FromClient::Call(call) if self.tasks.len() >= MAX_HELD_CALLS => {
                Err(call.not_run(&Denial::because("too many calls are waiting.").message))
            }
            FromClient::Call(call) => {
                let cancelled = self.closed.child_token();
                open.insert(call.id.clone(), Open::Held(cancelled.clone()));
                self.tasks.spawn(self.clone().hold(call, cancelled));
                Ok(false)
            }
            FromClient::Request { id, method } => {
                // Drop the cached tool list, so that it is never older than the client's.
                if method == "tools/list" {
                    self.catalog.forget();
                }
                open.insert(id, Open::Relayed);
                Ok(true)
            }
            FromClient::Cancellation(id) => match open.get(&id) {
                Some(Open::Held(cancelled)) => {
                    cancelled.cancel();
                    Ok(false)
                }
                _ => Ok(true),
            },
            FromClient::Other => Ok(true),
        }
    }

    pub async fn on_server_message(&self, Message { mut line, envelope }: Message) {
        if envelope.method.as_deref() == Some("notifications/tools/list_changed") {
            self.catalog.forget();
        }
        if let Some(run) = envelope.answers().and_then(|id| self.take_answered(&id)) {
            if let Some(edit) = &run.approval.edit {
                let note = format!("{} It ran with: {}", run.approval.message, edit.text());
                line = frame::with_note(&line, &note).unwrap_or(line);
            }
            self.finish(run, envelope.result.as_ref());
        }
        self.client.send(line).await;
    }

    /// From here on no call is forwarded, and every open approval is withdrawn.
    pub fn close(&self) {
        let mut calls = self.calls();
        self.closed.cancel();
        calls.unpark_all().into_iter().for_each(|request| self.withdraw(request.id));
    }

    /// Resolves when all withdrawals and outcomes have been sent.
    pub async fn finished(&self) {
        self.tasks.close();
        self.tasks.wait().await;
    }

    async fn hold(self: Arc<Self>, mut call: ToolCall, cancelled: CancellationToken) {
        let fingerprint = call.fingerprint();
        let resumed = self.calls().resume(&call, &fingerprint);
        let decision = match resumed {
            Some(approval) => Ok(approval),
            None => {
                call.reset();
                self.decide(&call, &fingerprint, &cancelled).await
            }
        };
        let forwarded = match decision {
            Ok(approval) => self.forward(&call, Run { fingerprint, approval }, &cancelled).await,
            Err(denial) => Err(denial),
        };
        if let Err(mut denial) = forwarded {
            if denial.stop && self.settings.has_own_thread {
                denial.message += " Here the conversation is this MCP server's process.";
            }
            if denial.awaits_answer {
                denial.message += &format!(
                    " Here the reason is an extra string argument named {ANSWER_KEY}, which the \
                     tool does not receive."
                );
            }
            self.calls().open.remove(&call.id);
            if !cancelled.is_cancelled() {
                self.client.send(call.not_run(&denial.message)).await;
            }
        }
    }

    async fn decide(
        &self,
        call: &ToolCall,
        fingerprint: &str,
        cancelled: &CancellationToken,
    ) -> Result<Approval, Denial> {
        let deadline = tokio::time::sleep(self.settings.wait);
        let parked = self.calls().unpark(fingerprint);
        let is_retry = parked.is_some();
        let request = match parked {
            Some(request) => request,
            None => {
                let described = cancelled.run_until_cancelled(self.describe(call)).await;
                // A cancellation does not interrupt this, since the request's id is needed to
                // cancel it.
                self.caller.submit(described.ok_or_else(abandoned)?, None, None).await?
            }
        };
        if request.status != RequestStatus::Pending {
            return Approval::of(request);
        }
        let waited = async {
            // A retry must learn of a decision that is already made, however short the wait is.
            if is_retry {
                let current = self.caller.client.get(&request.id, 0).await?;
                if current.status != RequestStatus::Pending {
                    return Ok(Some(current));
                }
            }
            tokio::select! {
                decided = self.caller.client.wait(&request) => decided.map(Some),
                () = deadline => Ok(None),
            }
        };
        match cancelled.run_until_cancelled(waited).await {
            Some(Ok(Some(decided))) if !cancelled.is_cancelled() => {
                self.caller.claim(decided).await
            }
            Some(Ok(None)) => {
                self.park(fingerprint, request, cancelled);
                Err(still_pending(call))
            }
            Some(Err(error)) => {
                if error.is_temporary() {
                    self.park(fingerprint, request, cancelled);
                }
                Err(error.into())
            }
            _ => {
                self.withdraw(request.id);
                Err(abandoned())
            }
        }
    }

    async fn describe(&self, call: &ToolCall) -> SubmittedCall {
        let found = self.catalog.find(&call.tool, &self.server, call.protocol().as_ref()).await;
        let (effect, tool) = match found {
            Ok(tool) => (tool.effect(self.settings.trust_hints), tool),
            Err(fault) => {
                warn(format_args!("a call counts as destructive, because {fault:#}"));
                (Effect::Destructive, Tool::default())
            }
        };
        SubmittedCall {
            tool: call.tool.clone(),
            arguments: Some(call.arguments().to_raw()),
            reason: call.answer.clone(),
            effect: Some(effect),
            annotations: tool.annotations,
            schema: tool.input_schema,
            ..SubmittedCall::default()
        }
    }

    /// Keeps the request for an identical retry.
    fn park(&self, fingerprint: &str, request: Request, cancelled: &CancellationToken) {
        let mut calls = self.calls();
        let dropped = if cancelled.is_cancelled() {
            Some(request)
        } else {
            calls.park(fingerprint.to_owned(), request)
        };
        if let Some(request) = dropped {
            self.withdraw(request.id);
        }
    }

    async fn forward(
        &self,
        call: &ToolCall,
        run: Run,
        cancelled: &CancellationToken,
    ) -> Result<(), Denial> {
        let line = call.to_line(run.approval.edit.as_ref()).map_err(Denial::because)?;
        let place = cancelled.run_until_cancelled(self.server.input.reserve()).await.flatten();
        let mut calls = self.calls();
        let place = if cancelled.is_cancelled() { None } else { place };
        let Some(place) = place else {
            let denial = abandoned();
            self.report(run.approval, OutcomeStatus::Failed, Some(denial.message.clone()));
            return Err(denial);
        };
        calls.open.insert(call.id.clone(), Open::Running(run));
        place.send(line);
        Ok(())
    }

    fn take_answered(&self, id: &Id) -> Option<Run> {
        let open = &mut self.calls().open;
        match open.remove_entry(id)? {
            (_, Open::Running(run)) => return Some(run),
            (_, Open::Relayed) => {}
            (id, held @ Open::Held(_)) => drop(open.insert(id, held)),
        }
        None
    }

    fn finish(&self, run: Run, result: Option<&RawJson>) {
        let result = result.and_then(|raw| serde_json::from_str::<ToolResult>(raw.text()).ok());
        let Some(ToolResult { result_type, request_state, is_error, task }) = result else {
            return self.report(run.approval, OutcomeStatus::Failed, None);
        };
        match (result_type.as_deref(), task, is_error) {
            (Some("input_required"), ..) => self.calls().pause(run, request_state),
            // The call continues as a background task, whose outcome is not tracked.
            (Some("task"), ..) | (_, Some(_), _) => {}
            (.., Some(true)) => self.report(run.approval, OutcomeStatus::Failed, None),
            _ => self.report(run.approval, OutcomeStatus::Succeeded, None),
        }
    }

    fn report(&self, approval: Approval, status: OutcomeStatus, detail: Option<String>) {
        let caller = self.caller.clone();
        self.tasks.spawn(async move { caller.report(&approval, status, detail).await });
    }

    fn withdraw(&self, request: RequestId) {
        let caller = self.caller.clone();
        self.tasks.spawn(async move { caller.withdraw(&request).await });
    }

    fn calls(&self) -> MutexGuard<'_, CallTable> {
        self.calls.lock().expect("no panic under the lock")
    }
}

fn still_pending(call: &ToolCall) -> Denial {
    let message = format!(
        "The tool {} was not run: its approval is still pending. Call it again with exactly the \
         same arguments to keep waiting; nobody is asked twice.",
        call.tool
    );
    Denial { message, stop: false, awaits_answer: false }
}

fn abandoned() -> Denial {
    Denial::because("the MCP client cancelled it, or the connection ended.")
}
