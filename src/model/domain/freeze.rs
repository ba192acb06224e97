//! An order that holds up every call of some agents or tools. The serde form is the stored format.

use serde::{Deserialize, Serialize};

use super::{id::FreezeId, mask::MaskedText, text::list, time::Timestamp};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Freeze {
    pub id: FreezeId,
    pub reason: MaskedText,
    /// Globs. `None` means all.
    pub agents: Option<Vec<String>>,
    pub tools: Option<Vec<String>>,
    pub by: String,
    pub created_at: Timestamp,
    pub ends_at: Option<Timestamp>,
}

/// What has happened to a freeze.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FreezeEvent {
    Began,
    Lifted { by: String },
    RanOut,
}

impl Freeze {
    pub fn is_in_force(&self, now: Timestamp) -> bool {
        self.ends_at.is_none_or(|end| now < end)
    }

    pub fn scope(&self) -> String {
        scope(self.agents.as_deref(), self.tools.as_deref())
    }

    /// A sentence for the agent or the reviewer of a call that it covers.
    pub fn explanation(&self) -> String {
        let until = self.ends_at.map(|end| format!(" until {}", end.to_minute()));
        let reason = self.reason.as_str();
        let stop = if reason.ends_with(['.', '!', '?']) { "" } else { "." };
        format!(
            "A freeze covers this call{}. Its reason: \"{reason}\"{stop}",
            until.unwrap_or_default()
        )
    }
}

/// Such as `all calls of issue_refund by support`.
pub fn scope(agents: Option<&[String]>, tools: Option<&[String]>) -> String {
    let named = |lead, names: Option<&[String]>| {
        names.map(|names| format!(" {lead} {}", list(names, "or"))).unwrap_or_default()
    };
    format!("all calls{}{}", named("of", tools), named("by", agents))
}
