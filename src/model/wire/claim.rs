//! Claims, outcomes and receipts.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::model::domain::{call::OutcomeStatus, id::CallId, json::RawJson};

/// Asks for the one right to run an approved call.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Claim {
    /// The call's id.
    #[schema(value_type = String)]
    pub call: CallId,
    /// Random for each attempt to run the call, and the same when only the claim is repeated.
    #[schema(min_length = 1, max_length = 256)]
    pub claimant: String,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Claimed {
    /// As approved. Run the call with these.
    pub arguments: RawJson,
    /// An EdDSA JWT for the tool's own server. Absent without `signing_key`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub receipt: Option<String>,
}

/// Asks for the one right to resume the agent after a decision that approves nothing.
#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ResumeClaim {
    /// Random for each attempt to resume, and the same when only the claim is repeated.
    #[schema(min_length = 1, max_length = 256)]
    pub claimant: String,
}

/// What became of an approved call.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = Outcome)]
pub struct OutcomeReport {
    /// The call's id.
    #[schema(value_type = String)]
    pub call: CallId,
    pub status: OutcomeStatus,
    /// Masked, then audited and shown in the thread.
    #[schema(max_length = 2000)]
    pub detail: Option<String>,
}
