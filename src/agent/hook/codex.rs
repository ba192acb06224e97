//! Codex. It reads a part of Claude's answers, and ignores one that holds more.

use anyhow::ensure;
use serde::Deserialize;
use serde_json::Value;

use super::{Input, Reply, claude::Event, surroundings};
use crate::{
    model::wire::Approval,
    model::{domain::json::RawJson, wire::SubmittedCall},
};

#[derive(Deserialize)]
struct Sent {
    hook_event_name: String,
    session_id: Option<String>,
    turn_id: Option<String>,
    transcript_path: Option<String>,
    cwd: Option<String>,
    tool_name: String,
    tool_input: RawJson,
    tool_use_id: Option<String>,
}

struct Codex;

pub fn read(text: &str) -> anyhow::Result<Input> {
    let sent: Sent = serde_json::from_str(text)?;
    ensure!(sent.hook_event_name == "PreToolUse", "the event is not PreToolUse");
    // The input's folder is that of the command, while the hook is started in the project.
    let project = std::env::current_dir()?.into_os_string().into_string().ok();
    let prompt = surroundings::last_prompt(sent.transcript_path, prompt_in);
    Ok(Input {
        summary: surroundings::summary("Codex", sent.cwd.as_deref(), prompt),
        call: SubmittedCall {
            id: sent.tool_use_id,
            tool: sent.tool_name,
            arguments: Some(sent.tool_input),
            cwd: sent.cwd,
            workspace: surroundings::workspace(project),
            ..SubmittedCall::default()
        },
        session: sent.session_id,
        run: sent.turn_id,
        reply: Box::new(Codex),
    })
}

fn prompt_in(entry: &Value) -> Option<&str> {
    let item = &entry["payload"]["item"];
    item["content"][0]["text"].as_str().filter(|_| item["type"] == "UserMessage")
}

impl Reply for Codex {
    fn allow(&self, approval: &Approval) -> String {
        if approval.edit.is_some() { Event::PreToolUse.allow(approval) } else { "{}".to_owned() }
    }

    /// Codex has no stop, so the server denies the turn's later calls one by one.
    fn deny(&self, message: &str, _: bool) -> String {
        Event::PreToolUse.deny(message, false)
    }
}
