//! The state of each of the client's open requests, and of calls that a retry may continue.

use std::collections::{HashMap, VecDeque};

use tokio_util::sync::CancellationToken;

use super::frame::{Id, ToolCall};
use crate::{agent::client::Approval, model::wire::Request};

/// The limit on parked calls, and on paused ones. Beyond it the oldest is dropped, and its retry is
/// submitted as a new call.
const MAX_KEPT: usize = 1000;

pub enum Open {
    /// A request other than a tool call. It is tracked only so that its answer is not mistaken for
    /// a call's.
    Relayed,
    /// The call waits for sayso's decision, and the server has not seen it.
    Held(CancellationToken),
    Running(Run),
}

pub struct Run {
    /// The fingerprint of the call as the client sent it, before any edit.
    pub fingerprint: String,
    pub approval: Approval,
}

/// Taking an entry removes it, so that one approval serves only one call.
#[derive(Default)]
pub struct CallTable {
    pub open: HashMap<Id, Open>,
    /// Requests whose call was answered with "call again", by fingerprint.
    parked: VecDeque<(String, Request)>,
    /// Runs that the server answered with `input_required`, and the state that it handed out.
    paused: VecDeque<(Run, Option<String>)>,
}

impl CallTable {
    /// Returns the oldest request if it was dropped to make room.
    pub fn park(&mut self, fingerprint: String, request: Request) -> Option<Request> {
        keep(&mut self.parked, (fingerprint, request)).map(|(_, request)| request)
    }

    pub fn unpark(&mut self, fingerprint: &str) -> Option<Request> {
        let position = self.parked.iter().position(|(parked, _)| parked == fingerprint)?;
        self.parked.remove(position).map(|(_, request)| request)
    }

    pub fn unpark_all(&mut self) -> Vec<Request> {
        self.parked.drain(..).map(|(_, request)| request).collect()
    }

    pub fn pause(&mut self, run: Run, state: Option<String>) {
        keep(&mut self.paused, (run, state));
    }

    pub fn resume(&mut self, call: &ToolCall, fingerprint: &str) -> Option<Approval> {
        let position = self.paused.iter().position(|(run, state)| {
            call.is_continuation()
                && run.fingerprint == fingerprint
                && state.as_deref() == call.request_state()
        })?;
        self.paused.remove(position).map(|(run, _)| run.approval)
    }
}

fn keep<T>(queue: &mut VecDeque<T>, item: T) -> Option<T> {
    queue.push_back(item);
    (queue.len() > MAX_KEPT).then(|| queue.pop_front()).flatten()
}
