//! What Claude sends to a hook, and what it reads back.

use anyhow::Context;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{
    agent::client::{Approval, Denial},
    model::{domain::json::RawJson, wire::SubmittedCall},
};

/// A hook gets only the tool's input, and most of Claude's tools have no field for an explanation.
const WHERE_TO_ANSWER: &str =
    " If the tool has neither, give your answer to the user, who can pass it on.";

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub enum Event {
    /// An unreadable event is treated as this one, because a wrong answer to the other only falls
    /// back to Claude's own prompt.
    #[default]
    PreToolUse,
    PermissionRequest,
}

/// Claude keeps adding keys, so unknown ones are ignored.
#[derive(Deserialize)]
pub struct Input {
    #[serde(rename = "hook_event_name")]
    _event: Event,
    pub session_id: Option<String>,
    /// The id of the user's prompt, which Claude and its sub-agents share.
    pub prompt_id: Option<String>,
    cwd: Option<String>,
    agent_type: Option<String>,
    tool_name: String,
    tool_input: RawJson,
    tool_use_id: Option<String>,
}

impl Input {
    pub fn parse(text: &str) -> anyhow::Result<Self> {
        let input: Self = serde_json::from_str(text)?;
        input.tool_input.object().context("tool_input")?;
        Ok(input)
    }

    /// The summary names the working folder, which a reviewer needs to judge relative paths.
    pub fn summary(&self) -> Option<String> {
        let agent = self.agent_type.as_ref().map(|kind| format!(" ({kind})")).unwrap_or_default();
        self.cwd.as_ref().map(|folder| format!("Claude{agent} in {folder}"))
    }

    pub fn into_call(self) -> SubmittedCall {
        SubmittedCall {
            id: self.tool_use_id,
            tool: self.tool_name,
            arguments: Some(self.tool_input),
            ..SubmittedCall::default()
        }
    }
}

impl Event {
    /// Reads only the event's name, which works even if the rest of the input is faulty.
    pub fn of(text: &str) -> Option<Self> {
        #[derive(Deserialize)]
        struct Named {
            hook_event_name: Event,
        }
        serde_json::from_str::<Named>(text).ok().map(|named| named.hook_event_name)
    }

    pub fn allow(self, approval: &Approval) -> String {
        // The answer is built as text, since `json!` would round the numbers in an edit.
        let edit = approval.edit.as_ref().map(|edit| format!(r#","updatedInput":{}"#, edit.text()));
        let edit = edit.unwrap_or_default().replace(['\r', '\n'], "");
        let fields = match self {
            // `allow` would skip Claude's own prompt, which only a person's approval should do.
            Self::PreToolUse if approval.is_by_policy => return "{}".to_owned(),
            Self::PreToolUse => format!(
                r#""permissionDecision":"allow","permissionDecisionReason":{}{edit}"#,
                json!(approval.message)
            ),
            Self::PermissionRequest => format!(r#""decision":{{"behavior":"allow"{edit}}}"#),
        };
        format!(r#"{{"hookSpecificOutput":{{"hookEventName":{},{fields}}}}}"#, json!(self))
    }

    pub fn deny(self, Denial { message, stop, awaits_answer }: &Denial) -> String {
        let message = format!("{message}{}", if *awaits_answer { WHERE_TO_ANSWER } else { "" });
        let mut output = json!({"hookSpecificOutput": match self {
            Self::PreToolUse => json!({
                "hookEventName": self,
                "permissionDecision": "deny",
                "permissionDecisionReason": message,
            }),
            Self::PermissionRequest => json!({
                "hookEventName": self,
                "decision": {"behavior": "deny", "message": message},
            }),
        }});
        match self {
            _ if !stop => {}
            Self::PreToolUse => {
                (output["continue"], output["stopReason"]) = (json!(false), json!(message));
            }
            Self::PermissionRequest => {
                output["hookSpecificOutput"]["decision"]["interrupt"] = json!(true);
            }
        }
        output.to_string()
    }
}
