//! Routes each message between the client and the server, and hands tool calls to the core.

use std::{
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{
    calls::{CallTable, Open},
    exchange::Exchange,
    lines::{LineFault, Outbox},
    server::{Message, Server},
};
use crate::{
    agent::client::Caller,
    model::{
        domain::{call::OutcomeStatus, id::RequestId},
        wire::{Approval, Denial},
    },
    services::mcp::{
        self,
        frame::{self, FromClient, LIST_CHANGED, Request, TaskRequest, ToolCall},
        tools::{Catalog, listed_in},
    },
};

const MAX_HELD_CALLS: usize = 1000;
const ID_IN_USE: &str = "another open request has this id";

pub struct Options {
    pub trust_hints: bool,
    /// `None` leaves it to the client's name.
    pub wait: Option<Duration>,
    /// The thread name was generated for this process, so a stop ends with the process.
    pub has_own_thread: bool,
}

pub struct Proxy {
    pub caller: Arc<Caller>,
    pub options: Options,
    pub client: Outbox,
    pub server: Arc<Server>,
    pub catalog: Catalog,
    pub closed: CancellationToken,
    calls: Mutex<CallTable>,
    work: TaskTracker,
}

impl Proxy {
    pub fn new(caller: Caller, options: Options, client: Outbox, server: Arc<Server>) -> Self {
        Self {
            caller: Arc::new(caller),
            options,
            client,
            server,
            catalog: Catalog::default(),
            closed: CancellationToken::new(),
            calls: Mutex::default(),
            work: TaskTracker::new(),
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
        let mut calls = self.calls();
        match message {
            FromClient::Call(ToolCall { id, .. })
            | FromClient::Task(TaskRequest { id, .. })
            | FromClient::Request(Request { id, .. })
                if calls.open.contains_key(&id) =>
            {
                Err(frame::invalid(Some(&id), ID_IN_USE))
            }
            FromClient::Call(call) if self.work.len() >= MAX_HELD_CALLS => {
                Err(call.not_run(&Denial::because("too many calls are waiting.").message))
            }
            FromClient::Task(asked) if self.work.len() >= MAX_HELD_CALLS => {
                Err(frame::invalid(Some(&asked.id), "too many calls are waiting"))
            }
            FromClient::Call(call) => {
                let name = frame::client_name(call.params()).map(str::to_owned);
                calls.client_name = name.or(calls.client_name.take());
                let exchange = Exchange::open(self.clone(), &mut calls, call.id.clone());
                self.work.spawn(async move {
                    mcp::handle_call(&exchange, call, &exchange.cancelled).await;
                });
                Ok(false)
            }
            FromClient::Task(asked) => {
                let exchange = Exchange::open(self.clone(), &mut calls, asked.id.clone());
                self.work.spawn(async move {
                    mcp::handle_task_request(&exchange, asked, &exchange.cancelled).await;
                });
                Ok(false)
            }
            FromClient::Request(Request { id, method, params }) => {
                if method == "initialize" {
                    calls.client_name = frame::client_name(&params).map(str::to_owned);
                }
                let is_listing = method == "tools/list";
                // Drop the cached tool list, so that it is never older than the client's.
                if is_listing {
                    self.catalog.forget();
                }
                calls.open.insert(id, if is_listing { Open::Listing } else { Open::Relayed });
                Ok(true)
            }
            FromClient::Cancellation(id) => {
                let open = calls.open.get(&id);
                if let Some(Open::Held(cancelled) | Open::Forwarded(cancelled, _)) = open {
                    cancelled.cancel();
                }
                Ok(!matches!(open, Some(Open::Held(_))))
            }
            FromClient::Notification(_) | FromClient::Answer => Ok(true),
        }
    }

    pub async fn on_server_message(&self, message: Message) {
        if message.envelope.method.as_deref() == Some(LIST_CHANGED) {
            self.catalog.forget();
        }
        if let Some(line) = self.route_answer(message) {
            self.client.send(line).await;
        }
    }

    /// Returns the line unless it answers a request that the core waits for.
    fn route_answer(&self, Message { line, envelope }: Message) -> Option<String> {
        let mut calls = self.calls();
        match envelope.answers().and_then(|id| calls.open.remove_entry(&id)) {
            Some((id, Open::Forwarded(cancelled, waiting))) => {
                calls.open.insert(id, Open::Held(cancelled));
                return waiting.send(line).err();
            }
            Some((id, held @ Open::Held(_))) => drop(calls.open.insert(id, held)),
            Some((_, Open::Listing)) => {
                let tools = listed_in(&line).into_iter().flatten();
                let shown = tools.filter_map(|it| Some((it.name.to_lowercase(), it.definition()?)));
                calls.shown.extend(shown);
            }
            Some((_, Open::Relayed)) | None => {}
        }
        Some(line)
    }

    /// From here on no call is forwarded, and every open approval is withdrawn.
    pub fn close(&self) {
        let mut calls = self.calls();
        self.closed.cancel();
        calls.unpark_all().into_iter().for_each(|request| self.withdraw(request));
    }

    /// Gives up on the server's answers, and resolves when all withdrawals and outcomes are sent.
    pub async fn finish(&self) {
        self.calls().open.clear();
        self.work.close();
        self.work.wait().await;
        let paused = self.calls().take_paused();
        paused.into_iter().for_each(|approval| self.give_up_on_input(approval));
        self.work.wait().await;
    }

    pub fn withdraw(&self, request: RequestId) {
        let caller = self.caller.clone();
        self.work.spawn(async move { caller.withdraw(&request).await });
    }

    pub fn report(&self, approval: Approval, status: OutcomeStatus, detail: Option<String>) {
        let caller = self.caller.clone();
        self.work.spawn(async move { caller.report(&approval, status, detail).await });
    }

    pub fn give_up_on_input(&self, approval: Approval) {
        self.report(approval, OutcomeStatus::Unknown, Some(Denial::without_input().message));
    }

    pub fn calls(&self) -> MutexGuard<'_, CallTable> {
        self.calls.lock().expect("no panic under the lock")
    }
}
