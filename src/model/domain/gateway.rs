//! What a request holds if its call came through the MCP gateway, which runs the call itself.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{request::Request, time::Timestamp};

/// A running call that no replica has vouched for in this time has an unknown outcome.
pub const RUN_LEASE: Duration = Duration::from_secs(60);

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Gateway {
    pub server: String,
    /// An identical call joins this request. It finds it by the request's `body_digest`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_joinable: bool,
    /// The client follows it as a task, and so never calls again.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_task: bool,
    /// The digest of the session and JSON-RPC id by which the client can cancel it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub waiter: Option<String>,
    /// Set from the claim until the outcome.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub running_until: Option<Timestamp>,
    /// While the server waits for input, the digest of the call that may continue the run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub continuation: Option<String>,
    /// The id of the task as which the server runs the call.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub server_task: Option<String>,
}

impl Request {
    /// Who claims its calls and reports how they went, as the subject of a sentence.
    pub fn runner(&self) -> &'static str {
        if self.gateway.is_some() { "The gateway" } else { "The agent" }
    }

    /// The key by which a repeat of its pause or call finds it. No two of an agent's are the same.
    pub fn repeat_key(&self) -> Option<&String> {
        match &self.gateway {
            Some(gateway) => gateway.is_joinable.then_some(&self.body_digest),
            None => self.framework.as_ref()?.pause_digest.as_ref(),
        }
    }
}
