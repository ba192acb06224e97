//! The JSON of the public contract, shared by the server and the command line.

mod admin;
pub mod agents;
mod approval;
pub mod claim;
mod context;
mod erasure;
mod freeze;
mod grant;
mod request;
pub mod stats;
mod submission;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::model::domain::id::{CallId, RequestId};

pub use self::{
    admin::*, approval::*, context::*, erasure::*, freeze::*, grant::*, request::*, submission::*,
};

/// An error, sent as `application/problem+json`.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Problem {
    pub title: String,
    pub status: u16,
    /// Stable; match on this.
    pub code: String,
    /// Names the cause, for people.
    pub detail: String,
    /// The ids of the calls still open, when a decision was refused with 409.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Vec<String>>)]
    pub pending: Option<Vec<CallId>>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Page<T> {
    pub items: Vec<T>,
    /// Send as `cursor` for the next page. Null on the last.
    pub next_cursor: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Count {
    pub total: usize,
    /// False when counting stopped at `total`, and more match.
    pub is_exact: bool,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Cancelled {
    /// Request ids.
    #[schema(value_type = Vec<String>)]
    pub cancelled: Vec<RequestId>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Reloaded {
    /// As the audit log names it.
    pub policy_digest: String,
    pub warnings: Vec<String>,
}
