//! The one execution of an approved call.

use serde::{Deserialize, Serialize};

use super::{mask::MaskedText, named::named_enum, time::Timestamp};

named_enum! { OutcomeStatus { Succeeded = "succeeded", Failed = "failed" } }

/// The approval is spent: nobody else may claim it, and it cannot be withdrawn.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Claim {
    /// Of the claimant's name, which lets its holder claim again. Absent when the agent reported an
    /// outcome without claiming.
    pub claimant_digest: Option<String>,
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
