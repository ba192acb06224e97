//! The one execution of an approved call.

use serde::{Deserialize, Serialize};

use super::{mask::MaskedText, named::named_enum, time::Timestamp};

named_enum! { OutcomeStatus { Succeeded = "succeeded", Failed = "failed" } }

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Claim {
    /// Of the claimant's name, which lets its holder claim again.
    pub claimant_digest: String,
    pub at: Timestamp,
    pub outcome: Option<Outcome>,
}

/// What the agent says became of the execution.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Outcome {
    pub status: OutcomeStatus,
    pub detail: Option<MaskedText>,
    pub at: Timestamp,
}
