//! What a search of the audit log gives.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::model::domain::{audit::AuditRow, named::named_enum};

named_enum! { ExportFormat { Csv = "csv", JsonLines = "jsonl" } }

#[derive(Debug, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Export {
    /// Streams every match as a file, in place of a page.
    #[param(inline)]
    pub format: Option<ExportFormat>,
}

#[derive(Debug, Default, Serialize, ToSchema)]
pub struct AuditPage {
    pub items: Vec<AuditRow>,
    /// Send as `cursor` for the next page, even if this one is empty. Null on the last.
    pub next_cursor: Option<String>,
    /// The items that are listed because `when` failed to evaluate on them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub when_errors: Vec<WhenError>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct WhenError {
    pub seq: i64,
    pub error: String,
}

impl AuditPage {
    pub fn when_error(&self, row: &AuditRow) -> Option<&str> {
        self.when_errors.iter().find(|it| it.seq == row.seq).map(|it| it.error.as_str())
    }
}
