//! The core of both MCP gates. It takes a tool call from its arrival to its outcome, and a [`Gate`]
//! supplies the transport and the way to sayso.

mod answer;
mod call;
pub mod frame;
mod tasks;
pub mod tools;
mod waits;

use std::time::Duration;

use tokio_util::sync::CancellationToken;

pub use self::{
    call::handle_call,
    tasks::{Stage, Task, handle_task_request},
    waits::wait_for_client,
};
use self::{
    frame::{Request, ToolCall},
    tools::Catalog,
};
use super::clock::Clock;
use crate::model::{
    domain::{
        call::OutcomeStatus,
        id::RequestId,
        json::{Json, RawJson},
        tool::Tool,
    },
    wire::{self, Approval, Denial, SubmittedCall},
};

pub struct Settings {
    pub clock: Clock,
    pub stopping: CancellationToken,
    pub trust_hints: bool,
    /// How long a call is held before the client is told to call again.
    pub wait: Duration,
    /// What a stop covers, as a sentence, if the gate made up the thread.
    pub reach_of_stop: Option<&'static str>,
}

/// How long a server may still answer after its client has cancelled the call.
pub const CANCEL_GRACE: Duration = Duration::from_secs(30);

pub enum Admitted {
    /// Nobody else knows of it yet, so an approval in it needs no further claim.
    New(wire::Request),
    /// An identical call came before, and this is its request as it now stands.
    Joined(wire::Request),
}

/// Why a message to the server got no answer.
pub enum Lost {
    NotTaken(String),
    /// The server may have acted on it.
    Unanswered(String),
}

impl Lost {
    pub fn cause(&self) -> &str {
        let (Self::NotTaken(cause) | Self::Unanswered(cause)) = self;
        cause
    }
}

/// The MCP server, for the gate's own questions. The client never sees them.
pub trait Server: Sync {
    fn ask(
        &self,
        method: &str,
        params: &Json,
    ) -> impl Future<Output = anyhow::Result<RawJson>> + Send;
}

/// A gate, for the length of one request of its client.
pub trait Gate: Server {
    fn settings(&self) -> &Settings;
    fn catalog(&self) -> &Catalog;
    fn warn(&self, text: &str);

    /// Sends the client a notification, ahead of its answer.
    fn notify(&self, message: String) -> impl Future<Output = ()> + Send;
    fn answer(&self, message: String) -> impl Future<Output = ()> + Send;
    /// Sends a request to the server, and returns its answer.
    fn forward(
        &self,
        request: Request,
        tool: &Tool,
    ) -> impl Future<Output = Result<String, Lost>> + Send;

    /// Submits the call, unless an identical one still has a request.
    fn admit(
        &self,
        call: &ToolCall,
        described: SubmittedCall,
    ) -> impl Future<Output = Result<Admitted, Denial>> + Send;
    /// Returns the request once it is decided, or earlier if the gate cannot go on waiting.
    fn wait(
        &self,
        pending: &wire::Request,
    ) -> impl Future<Output = Result<wire::Request, Denial>> + Send;
    /// Keeps the request for an identical call to join.
    fn keep(&self, call: &ToolCall, request: RequestId);
    fn withdraw(&self, request: &RequestId) -> impl Future<Output = ()> + Send;
    /// Takes the one right to run the call of a decided request.
    fn claim(
        &self,
        decided: wire::Request,
    ) -> impl Future<Output = Result<Approval, Denial>> + Send;
    fn report(
        &self,
        approval: &Approval,
        status: OutcomeStatus,
        detail: Option<String>,
    ) -> impl Future<Output = ()> + Send;

    /// Keeps a run for which the server needs input. Returns the state to give the client in place
    /// of the server's, if it needs another.
    fn pause(
        &self,
        call: &ToolCall,
        approval: Approval,
        state: Option<String>,
    ) -> impl Future<Output = Option<String>> + Send;
    /// Takes the paused run that this call continues, if there is one.
    fn resume(
        &self,
        call: &mut ToolCall,
    ) -> impl Future<Output = Result<Option<Approval>, Denial>> + Send;

    fn task(
        &self,
        request: &RequestId,
    ) -> impl Future<Output = Result<Option<Task>, Denial>> + Send;
    /// Records that the server runs the approved call as this task of its own.
    fn note_task(&self, approval: &Approval, task: &str) -> impl Future<Output = ()> + Send;
}
