//! What the core needs for one request, over stdio and the agent API.
//!
//! A call is forwarded or parked only under the call table's lock, after its cancellation token is
//! checked. Tokens are cancelled under the same lock, so no call runs after its cancellation was
//! read.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use super::{
    calls::{CallTable, Open, Paused},
    proxy::Proxy,
};
use crate::{
    agent::client::warn,
    model::{
        domain::{
            call::OutcomeStatus,
            id::RequestId,
            json::{Json, RawJson},
            tool::Tool,
        },
        wire::{self, Approval, Denial, SubmittedCall},
    },
    services::{
        clock::Clock,
        mcp::{
            self, Admitted, CANCEL_GRACE, Gate, Lost, Settings, Stage, Task,
            frame::{Id, Request, ToolCall},
            tools::Catalog,
        },
    },
};

pub struct Exchange {
    pub cancelled: CancellationToken,
    proxy: Arc<Proxy>,
    id: Id,
    settings: Settings,
    /// The client may use the id again from then on.
    has_ended: AtomicBool,
}

impl Exchange {
    pub fn open(proxy: Arc<Proxy>, calls: &mut CallTable, id: Id) -> Self {
        let (options, cancelled) = (&proxy.options, proxy.closed.child_token());
        calls.open.insert(id.clone(), Open::Held(cancelled.clone()));
        let settings = Settings {
            clock: Clock::system(),
            stopping: proxy.closed.clone(),
            trust_hints: options.trust_hints,
            wait: options.wait.unwrap_or(mcp::wait_for_client(calls.client_name.as_deref())),
            reach_of_stop: (options.has_own_thread)
                .then_some("Here the conversation is this MCP server's process."),
        };
        Self { cancelled, proxy, id, settings, has_ended: AtomicBool::new(false) }
    }

    fn end(&self) {
        if !self.has_ended.swap(true, Ordering::Relaxed) {
            self.proxy.calls().open.remove(&self.id);
        }
    }

    /// Returns false if the request is a task at another stage.
    fn move_task(&self, request: &RequestId, from: Stage, to: Stage) -> bool {
        let mut calls = self.proxy.calls();
        let Some(task) = calls.task(request) else { return true };
        let is_there = task.stage == from;
        if is_there {
            task.stage = to;
        }
        is_there
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        self.end();
    }
}

impl mcp::Server for Exchange {
    async fn ask(&self, method: &str, params: &Json) -> anyhow::Result<RawJson> {
        self.proxy.server.ask(method, params).await
    }
}

impl Gate for Exchange {
    fn settings(&self) -> &Settings {
        &self.settings
    }

    fn catalog(&self) -> &Catalog {
        &self.proxy.catalog
    }

    fn warn(&self, text: &str) {
        warn(text);
    }

    async fn notify(&self, message: String) {
        self.proxy.client.send(message).await;
    }

    async fn answer(&self, message: String) {
        self.end();
        self.proxy.client.send(message).await;
    }

    async fn forward(&self, request: Request, _: &Tool) -> Result<String, Lost> {
        let reserving = self.cancelled.run_until_cancelled(self.proxy.server.input.reserve());
        let place = reserving.await.flatten();
        let (waiting, answer) = oneshot::channel();
        {
            let mut calls = self.proxy.calls();
            let place = place.filter(|_| !self.cancelled.is_cancelled()).ok_or_else(|| {
                Lost::NotTaken("the MCP client cancelled it, or the connection ended".into())
            })?;
            calls.open.insert(request.id.clone(), Open::Forwarded(self.cancelled.clone(), waiting));
            place.send(request.to_string());
        }
        let given_up = async {
            self.cancelled.cancelled().await;
            self.settings.clock.sleep(CANCEL_GRACE).await;
        };
        let answer = tokio::select! {
            answer = answer => answer.map_err(|_| "the MCP server ended before it answered"),
            () = given_up => Err("the client cancelled it while it ran"),
        };
        if request.id != self.id {
            self.proxy.calls().open.remove(&request.id);
        }
        answer.map_err(|cause| Lost::Unanswered(cause.to_owned()))
    }

    async fn admit(&self, call: &ToolCall, mut it: SubmittedCall) -> Result<Admitted, Denial> {
        let caller = &self.proxy.caller;
        let parked = self.proxy.calls().unpark(call);
        if let Some(parked) = parked {
            let current = caller.client.get(&parked, 0).await;
            if current.as_ref().is_err_and(|error| error.is_temporary()) {
                self.keep(call, parked);
            }
            return Ok(Admitted::Joined(current?));
        }
        // A server could list one thing for the gate and another for the model.
        let shown = self.proxy.calls().shown.get(&call.tool.to_lowercase()).cloned();
        if let Some((shown, definitions)) = shown.zip(it.definitions.as_mut())
            && !definitions.contains(&shown)
        {
            definitions.insert(0, shown);
        }
        Ok(Admitted::New(caller.submit(it, None, None).await?))
    }

    async fn wait(&self, pending: &wire::Request) -> Result<wire::Request, Denial> {
        Ok(self.proxy.caller.client.wait(pending).await?)
    }

    fn keep(&self, call: &ToolCall, request: RequestId) {
        let mut calls = self.proxy.calls();
        let is_cancelled = self.cancelled.is_cancelled();
        let dropped = if is_cancelled { Some(request) } else { calls.park(call, request) };
        dropped.into_iter().for_each(|request| self.proxy.withdraw(request));
    }

    async fn withdraw(&self, request: &RequestId) {
        self.proxy.caller.withdraw(request).await;
    }

    async fn claim(&self, decided: wire::Request) -> Result<Approval, Denial> {
        let id = decided.id.clone();
        if !self.move_task(&id, Stage::Held, Stage::Starting) {
            return Err(Denial::because("another request is starting this task."));
        }
        let claimed = self.proxy.caller.claim(decided).await;
        if claimed.is_err() {
            self.move_task(&id, Stage::Starting, Stage::Held);
        }
        claimed
    }

    async fn report(&self, approval: &Approval, status: OutcomeStatus, detail: Option<String>) {
        self.move_task(&approval.request, Stage::Starting, Stage::Over);
        self.proxy.report(approval.clone(), status, detail);
    }

    async fn pause(
        &self,
        call: &ToolCall,
        approval: Approval,
        state: Option<String>,
    ) -> Option<String> {
        let paused = Paused { fingerprint: call.fingerprint(), state, approval };
        let dropped = self.proxy.calls().pause(paused);
        dropped.into_iter().for_each(|approval| self.proxy.give_up_on_input(approval));
        None
    }

    async fn resume(&self, call: &mut ToolCall) -> Result<Option<Approval>, Denial> {
        Ok(self.proxy.calls().resume(call))
    }

    async fn task(&self, id: &RequestId) -> Result<Option<Task>, Denial> {
        let kept = self.proxy.calls().task(id).map(|it| (it.call.clone(), it.stage.clone()));
        let Some((call, stage)) = kept else { return Ok(None) };
        let request = self.proxy.caller.client.get(id, 0).await;
        let request = request.map_err(|error| Denial::saying(error.to_string()))?;
        Ok(Some(Task { call, request, stage }))
    }

    async fn note_task(&self, approval: &Approval, task: &str) {
        self.move_task(&approval.request, Stage::Starting, Stage::OnServer(task.to_owned()));
    }
}
