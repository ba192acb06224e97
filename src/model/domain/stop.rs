//! A reviewer's order to end a run, which also applies to the run's other requests.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{
    audit::sha256_hex,
    call::{Call, Withdrawal},
    id::RequestId,
    json::RawJson,
    mask::MaskedText,
    named::named_enum,
    request::Request,
    time::Timestamp,
};

pub const STOP_LIFETIME: Duration = Duration::from_secs(24 * 3600);

named_enum! {
    /// What a stop covers, within one agent and tenant.
    StopScope {
        Run = "run",
        Conversation = "conversation",
        Request = "request",
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Stop {
    /// The request on which it was given.
    pub request: RequestId,
    pub by: String,
    pub comment: Option<MaskedText>,
    /// That request has a limited audience, so other requests show the comment only to the agent.
    pub is_private: bool,
    pub scope: StopScope,
    pub expires_at: Timestamp,
}

impl Stop {
    /// The comment, if the people who see the run's other requests may read it.
    pub fn public_comment(&self) -> Option<MaskedText> {
        if self.is_private { None } else { self.comment.clone() }
    }
}

impl Request {
    /// What a stop given on this request covers. A framework that takes a stop ends the turn
    /// itself, so the next pause in its thread belongs to the user's next prompt.
    pub fn stop_scope(&self) -> StopScope {
        if self.context.run.is_some() || self.context.parent_run.is_some() {
            StopScope::Run
        } else if self.context.thread.is_some() && self.framework.is_none() {
            StopScope::Conversation
        } else {
            StopScope::Request
        }
    }

    /// Returns the key under which a stop of this run or conversation is stored.
    pub fn stop_key(&self, scope: StopScope, name: &str) -> String {
        sha256_hex(RawJson::of(&(&self.agent, &self.context.tenant, scope, name)).text())
    }

    /// The keys of its run and of that run's parent.
    pub fn run_stop_keys(&self) -> Vec<String> {
        let runs = self.context.run.iter().chain(&self.context.parent_run);
        runs.map(|run| self.stop_key(StopScope::Run, run)).collect()
    }

    /// The keys of every stop that would cover this request.
    pub fn stop_keys(&self) -> Vec<String> {
        let mut keys = self.run_stop_keys();
        if let Some(thread) = &self.context.thread {
            keys.push(self.stop_key(StopScope::Conversation, thread));
        }
        keys
    }

    /// The call's message, which agrees with what a claim would be told after a stop or a cancel.
    pub fn message(&self, call: &Call) -> Option<String> {
        let later = if self.stop || self.is_run_stopped {
            Some(Withdrawal::Stopped)
        } else if self.delivery.late_cancel.is_some() && call.state.claim().is_none() {
            Some(Withdrawal::Cancelled)
        } else {
            None
        };
        call.message(self.stop, later)
    }

    /// The call's message, with the reason and the reach of any stop.
    pub fn message_for_agent(&self, call: &Call) -> Option<String> {
        let mut message = self.message(call)?;
        let Some(stop) = &self.stopped_by else { return Some(message) };
        if let Some(reason) = &stop.comment
            && call.state.settlement()?.comment.as_ref() != Some(reason)
        {
            message += &format!(" The reviewer's reason: \"{}\"", reason.as_str());
        }
        if stop.scope == StopScope::Conversation {
            message += &format!(
                " The stop covers this whole conversation, until {}.",
                stop.expires_at.to_minute()
            );
        }
        Some(message)
    }
}
