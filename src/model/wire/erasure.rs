//! An order to forget a text, and its result.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewErasure {
    /// The text, in any letter case.
    pub matching: String,
    /// Why, for the audit log. A dry run needs none.
    #[serde(default)]
    pub reason: String,
    /// Only count.
    #[serde(default)]
    pub dry_run: bool,
}

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct ErasureReport {
    pub dry_run: bool,
    /// The decided requests that held the text.
    pub requests: usize,
    /// The standing approvals that held it, and are revoked.
    pub grants: usize,
    /// The requests that hold it and still wait. Decide or cancel them, and erase again.
    pub pending: usize,
    /// Where the text may still be, in sentences.
    pub beyond: Vec<String>,
}
