//! GitHub Copilot CLI.

use serde::Deserialize;
use serde_json::json;

use super::{Input, Reply, edit_members, surroundings};
use crate::{
    model::wire::Approval,
    model::{domain::json::RawJson, wire::SubmittedCall},
};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Sent {
    session_id: Option<String>,
    cwd: Option<String>,
    tool_name: String,
    tool_args: RawJson,
}

struct Copilot;

pub fn read(text: &str) -> anyhow::Result<Input> {
    let sent: Sent = serde_json::from_str(text)?;
    let project = std::env::var("COPILOT_PROJECT_DIR").ok().or(sent.cwd.clone());
    // A patch comes as bare text. It is named as in Codex, so that one policy serves both.
    let patch = serde_json::from_str::<String>(sent.tool_args.text()).ok();
    let patch = patch.filter(|text| text.starts_with("*** Begin Patch"));
    let arguments = match &patch {
        Some(patch) => RawJson::of(&json!({"command": patch})),
        None => RawJson::arguments(Some(sent.tool_args))?.0,
    };
    Ok(Input {
        summary: surroundings::summary("Copilot", sent.cwd.as_deref(), None),
        call: SubmittedCall {
            tool: sent.tool_name,
            arguments: Some(arguments),
            editable: patch.map(|_| false),
            cwd: sent.cwd,
            workspace: surroundings::workspace(project),
            ..SubmittedCall::default()
        },
        session: sent.session_id,
        run: None,
        reply: Box::new(Copilot),
    })
}

impl Reply for Copilot {
    fn allow(&self, approval: &Approval) -> String {
        // `allow` would skip Copilot's own prompt, which only a person's approval should do.
        if approval.is_by_policy {
            return "{}".to_owned();
        }
        format!(r#"{{"permissionDecision":"allow"{}}}"#, edit_members(approval, "modifiedArgs"))
    }

    /// Copilot has no stop, so the server denies the session's later calls one by one.
    fn deny(&self, message: &str, _: bool) -> String {
        json!({"permissionDecision": "deny", "permissionDecisionReason": message}).to_string()
    }
}
