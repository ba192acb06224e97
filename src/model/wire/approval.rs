//! A decided request of one call, as the program that runs the call reads it.

use super::{Call, Request};
use crate::model::domain::{
    call::{CallStatus, Via},
    id::{CallId, RequestId},
    json::RawJson,
};

/// The right to run a call once.
#[derive(Clone)]
pub struct Approval {
    pub request: RequestId,
    pub call: CallId,
    pub is_by_policy: bool,
    /// The arguments to run with, if a reviewer changed them.
    pub edit: Option<RawJson>,
    pub message: String,
}

pub struct Denial {
    /// The sentence to give to the model.
    pub message: String,
    /// A reviewer ended the run.
    pub stop: bool,
    /// A reviewer sent the call back with a question.
    pub awaits_answer: bool,
}

impl Denial {
    pub fn because(cause: impl std::fmt::Display) -> Self {
        Self::saying(format!("The tool was not run: {cause:#}"))
    }

    pub fn in_doubt(cause: &str) -> Self {
        Self::saying(format!("The tool may have run: {cause}. Check before you call it again."))
    }

    pub fn without_input() -> Self {
        Self::in_doubt("the client never sent the input that the server asked for")
    }

    pub fn saying(message: String) -> Self {
        Self { message, stop: false, awaits_answer: false }
    }
}

impl Approval {
    /// Reads the approval of a request that was decided on submission. Nothing can have changed
    /// since, and nobody else knows its id, so it needs no claim.
    pub fn of(request: Request) -> Result<Self, Denial> {
        let call = request.calls.into_iter().next();
        let call = call.ok_or_else(|| Denial::because("sayso's answer holds no call"))?;
        let message = call.message.unwrap_or_else(|| format!("The call is {}.", call.status));
        if call.status != CallStatus::Approved {
            let awaits_answer = call.question.is_some() && !request.stop;
            return Err(Denial { message, stop: request.stop, awaits_answer });
        }
        Ok(Self {
            request: request.id,
            call: call.id,
            is_by_policy: matches!(call.via, Some(Via::Policy | Via::Observe)),
            edit: call.edited.then_some(call.arguments),
            message,
        })
    }
}

impl Call {
    /// Whether it was cancelled, before or after its approval.
    pub fn is_taken_back(&self) -> bool {
        matches!(self.status, CallStatus::Cancelled | CallStatus::Withdrawn)
    }
}
