//! What an agent sends.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::model::domain::{
    call::{Effect, Risk},
    json::RawJson,
};

/// One pause of an agent.
#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Submission {
    /// 1 to 50, unless `pause` is given.
    #[serde(default)]
    #[schema(max_items = 50)]
    pub calls: Vec<SubmittedCall>,
    /// In place of `calls`, for an agent with a `format`: its framework's own JSON.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pause: Option<RawJson>,
    /// For each call that has none of its own, such as those of a `pause`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub annotations: Option<RawJson>,
    /// By the id of such a call, the annotations to give it in place of those.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub call_annotations: BTreeMap<String, RawJson>,
    pub summary: Option<String>,
    /// The agent's conversation. Its requests share a chat thread.
    pub thread: Option<String>,
    pub run: Option<String>,
    pub parent_run: Option<String>,
    pub tenant: Option<String>,
    /// The email address of the person the agent acts for, who may not approve.
    pub requested_by: Option<String>,
    /// Seconds. Can only shorten what policy allows.
    #[schema(minimum = 1)]
    pub expires_in: Option<u64>,
    /// False when the agent waits for the decision itself.
    pub callback: Option<bool>,
    /// Any JSON. Returned to the agent and never shown.
    pub state: Option<RawJson>,
}

#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SubmittedCall {
    /// Defaults to the call's position.
    pub id: Option<String>,
    pub tool: String,
    /// An object, or a string that holds one.
    pub arguments: Option<RawJson>,
    pub reason: Option<String>,
    pub effect: Option<Effect>,
    pub risk: Option<Risk>,
    pub annotations: Option<RawJson>,
    /// A JSON Schema that an edit must pass.
    pub schema: Option<RawJson>,
    /// False when the agent would run its own arguments whatever a person changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub editable: Option<bool>,
    /// The absolute path of the folder that the call runs in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cwd: Option<String>,
    /// The absolute path of the project that the agent works on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workspace: Option<String>,
    /// For an MCP tool: its definitions as the server has listed them, two at most. The first ever
    /// seen is pinned, and the call is asked about while a later one is not accepted.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(max_items = 2)]
    pub definitions: Option<Vec<RawJson>>,
}

/// Exactly one of the two.
#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CancelScope {
    pub run: Option<String>,
    pub thread: Option<String>,
}
