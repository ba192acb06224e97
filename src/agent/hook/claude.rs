//! Claude Code and the Claude Agent SDK.

use std::env;

use anyhow::ensure;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Input, Reply, edit_members, surroundings};
use crate::{
    model::wire::Approval,
    model::{domain::json::RawJson, wire::SubmittedCall},
};

const RACES: &str =
    "Claude asks at its own prompt too, so this call may run whatever is decided here.";

#[derive(Clone, Copy, PartialEq, Deserialize)]
pub enum Event {
    PreToolUse,
    PermissionRequest,
}

/// Claude keeps adding keys, so unknown ones are ignored.
#[derive(Deserialize)]
struct Sent {
    hook_event_name: Event,
    session_id: Option<String>,
    /// Claude and its sub-agents share it.
    prompt_id: Option<String>,
    /// Only Codex sends this.
    turn_id: Option<String>,
    transcript_path: Option<String>,
    cwd: Option<String>,
    agent_type: Option<String>,
    tool_name: String,
    tool_input: RawJson,
    tool_use_id: Option<String>,
}

pub fn read(text: &str) -> anyhow::Result<Input> {
    let sent: Sent = serde_json::from_str(text)?;
    // These two send the same input, and ignore parts of the answer.
    ensure!(sent.turn_id.is_none(), "it is from Codex; run `sayso hook install codex`");
    let is_copilot = env::var_os("COPILOT_PROJECT_DIR").is_some();
    ensure!(!is_copilot, "it is from Copilot; run `sayso hook install copilot`");

    // Under a matcher for Bash, Monitor arrives by that name, and then ignores an edit.
    let arguments = sent.tool_input.parse()?;
    let is_monitor = sent.tool_name == "Bash"
        && ["timeout_ms", "persistent", "ws"].iter().any(|key| arguments.member(key).is_some());
    let agent = sent.agent_type.map(|kind| format!(" ({kind})")).unwrap_or_default();
    let prompt = surroundings::last_prompt(sent.transcript_path, prompt_in);
    Ok(Input {
        summary: surroundings::summary(&format!("Claude{agent}"), sent.cwd.as_deref(), prompt),
        call: SubmittedCall {
            id: sent.tool_use_id,
            tool: if is_monitor { "Monitor".to_owned() } else { sent.tool_name },
            arguments: Some(sent.tool_input),
            reason: (sent.hook_event_name == Event::PermissionRequest).then(|| RACES.to_owned()),
            editable: is_monitor.then_some(false),
            cwd: sent.cwd,
            workspace: surroundings::workspace(env::var("CLAUDE_PROJECT_DIR").ok()),
            ..SubmittedCall::default()
        },
        session: sent.session_id,
        run: sent.prompt_id,
        reply: Box::new(sent.hook_event_name),
    })
}

fn prompt_in(entry: &Value) -> Option<&str> {
    let is_typed =
        entry["type"] == "user" && entry["isMeta"] != true && entry["isSidechain"] != true;
    entry["lastPrompt"].as_str().or(entry["message"]["content"].as_str().filter(|_| is_typed))
}

impl Reply for Event {
    fn allow(&self, approval: &Approval) -> String {
        let edit = edit_members(approval, "updatedInput");
        let fields = match self {
            // `allow` would skip Claude's own prompt, which only a person's approval should do.
            Self::PreToolUse if approval.is_by_policy => return "{}".to_owned(),
            Self::PreToolUse => format!(
                r#""PreToolUse","permissionDecision":"allow","permissionDecisionReason":{}{edit}"#,
                json!(approval.message)
            ),
            Self::PermissionRequest => {
                format!(r#""PermissionRequest","decision":{{"behavior":"allow"{edit}}}"#)
            }
        };
        format!(r#"{{"hookSpecificOutput":{{"hookEventName":{fields}}}}}"#)
    }

    fn deny(&self, message: &str, stop: bool) -> String {
        let mut output = json!({"hookSpecificOutput": match self {
            Self::PreToolUse => json!({
                "hookEventName": "PreToolUse",
                "permissionDecision": "deny",
                "permissionDecisionReason": message,
            }),
            Self::PermissionRequest => json!({
                "hookEventName": "PermissionRequest",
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
