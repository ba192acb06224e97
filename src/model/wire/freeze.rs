//! Freezes, as operators give and read them.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::model::domain::{freeze, id::FreezeId, time::Timestamp};

#[derive(Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewFreeze {
    /// Agents and reviewers are told this.
    pub reason: String,
    /// Names or globs. Left out, it covers all agents.
    pub agents: Option<Vec<String>>,
    /// Names or globs. Left out, it covers all tools.
    pub tools: Option<Vec<String>>,
    /// A duration such as `2h`. Left out, it lasts until it is lifted.
    #[serde(rename = "for")]
    pub lasts: Option<String>,
}

impl NewFreeze {
    /// Whether words typed after `freeze` ask what is frozen, and are not a reason.
    pub fn is_question(words: &str) -> bool {
        ["", "help", "list", "ls", "show", "status"].contains(&words.trim().to_lowercase().as_str())
    }
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Freeze {
    #[schema(value_type = String)]
    pub id: FreezeId,
    pub reason: String,
    /// Null means all.
    pub agents: Option<Vec<String>>,
    pub tools: Option<Vec<String>>,
    pub by: String,
    pub created_at: Timestamp,
    pub ends_at: Option<Timestamp>,
    /// In the answer to a new freeze: a tool that it names may be mistyped.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
}

impl Freeze {
    pub fn of(freeze: &freeze::Freeze) -> Self {
        let freeze::Freeze { id, reason, agents, tools, by, created_at, ends_at } = freeze.clone();
        let reason = reason.as_str().to_owned();
        Self { id, reason, agents, tools, by, created_at, ends_at, warning: None }
    }
}
