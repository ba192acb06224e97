//! The state of each of the client's open requests, and of calls that a later one may continue.

use std::collections::{HashMap, VecDeque};

use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use crate::{
    model::{
        domain::{id::RequestId, json::RawJson},
        wire::Approval,
    },
    services::mcp::{
        Stage,
        frame::{Id, ToolCall},
    },
};

/// The limit on parked calls, on paused ones and on tasks. Beyond it the oldest is dropped, and its
/// retry is submitted as a new call.
const MAX_KEPT: usize = 1000;

pub enum Open {
    /// A request that is not gated. It is tracked only so that its answer is not mistaken for a
    /// call's.
    Relayed,
    /// A `tools/list`, whose answer is noted on its way.
    Listing,
    /// The gate has the request, and the server does not.
    Held(CancellationToken),
    Forwarded(CancellationToken, oneshot::Sender<String>),
}

/// A run that the server answered with `input_required`.
pub struct Paused {
    /// The fingerprint of the call as the client sent it, before any edit.
    pub fingerprint: String,
    pub state: Option<String>,
    pub approval: Approval,
}

pub struct KeptTask {
    pub request: RequestId,
    pub call: ToolCall,
    pub stage: Stage,
}

/// Taking an entry removes it, so that one approval serves only one call.
#[derive(Default)]
pub struct CallTable {
    pub open: HashMap<Id, Open>,
    pub client_name: Option<String>,
    /// By lower-cased name, each tool's definition as the client was last shown it.
    pub shown: HashMap<String, RawJson>,
    /// Requests whose call was answered with "call again", by fingerprint.
    parked: VecDeque<(String, RequestId)>,
    paused: VecDeque<Paused>,
    tasks: VecDeque<KeptTask>,
}

impl CallTable {
    /// Returns a request that was dropped to make room, if it still has to be withdrawn.
    pub fn park(&mut self, call: &ToolCall, request: RequestId) -> Option<RequestId> {
        if call.wants_task() {
            let task = KeptTask { request, call: call.clone(), stage: Stage::Held };
            return keep(&mut self.tasks, task).and_then(KeptTask::if_held);
        }
        keep(&mut self.parked, (call.fingerprint(), request)).map(|(_, request)| request)
    }

    pub fn unpark(&mut self, call: &ToolCall) -> Option<RequestId> {
        let fingerprint = Some(call).filter(|call| !call.wants_task())?.fingerprint();
        let position = self.parked.iter().position(|(parked, _)| *parked == fingerprint)?;
        self.parked.remove(position).map(|(_, request)| request)
    }

    pub fn unpark_all(&mut self) -> Vec<RequestId> {
        let tasks = self.tasks.drain(..).filter_map(KeptTask::if_held);
        self.parked.drain(..).map(|(_, request)| request).chain(tasks).collect()
    }

    pub fn task(&mut self, request: &RequestId) -> Option<&mut KeptTask> {
        self.tasks.iter_mut().find(|task| task.request == *request)
    }

    /// Returns a run that was dropped to make room.
    pub fn pause(&mut self, paused: Paused) -> Option<Approval> {
        keep(&mut self.paused, paused).map(|dropped| dropped.approval)
    }

    pub fn resume(&mut self, call: &ToolCall) -> Option<Approval> {
        let fingerprint = Some(call).filter(|call| call.is_continuation())?.fingerprint();
        let position = self.paused.iter().position(|paused| {
            paused.fingerprint == fingerprint && paused.state.as_deref() == call.request_state()
        })?;
        self.paused.remove(position).map(|paused| paused.approval)
    }

    pub fn take_paused(&mut self) -> Vec<Approval> {
        self.paused.drain(..).map(|paused| paused.approval).collect()
    }
}

impl KeptTask {
    fn if_held(self) -> Option<RequestId> {
        (self.stage == Stage::Held).then_some(self.request)
    }
}

fn keep<T>(queue: &mut VecDeque<T>, item: T) -> Option<T> {
    queue.push_back(item);
    (queue.len() > MAX_KEPT).then(|| queue.pop_front()).flatten()
}
