//! Gemini CLI.

use std::path::Path;

use anyhow::ensure;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Input, Reply, edit_members, surroundings};
use crate::{
    model::wire::Approval,
    model::{
        domain::json::{Json, RawJson},
        wire::SubmittedCall,
    },
};

const SHELL: &str = "run_shell_command";
/// The folder that the shell runs in, which the input's `cwd` does not follow.
const FOLDER: &str = "dir_path";

#[derive(Deserialize)]
struct Sent {
    hook_event_name: String,
    session_id: Option<String>,
    transcript_path: Option<String>,
    cwd: Option<String>,
    tool_name: String,
    tool_input: RawJson,
}

struct Gemini {
    arguments: Json,
    is_shell: bool,
}

pub fn read(text: &str) -> anyhow::Result<Input> {
    let sent: Sent = serde_json::from_str(text)?;
    ensure!(sent.hook_event_name == "BeforeTool", "the event is not BeforeTool");
    let (arguments, is_shell) = (sent.tool_input.parse()?, sent.tool_name == SHELL);
    let project = std::env::var("GEMINI_PROJECT_DIR").ok().or(sent.cwd.clone());
    let folder = arguments.member(FOLDER).and_then(Json::as_str).filter(|_| is_shell);
    let cwd = sent.cwd.map(|cwd| match folder {
        Some(folder) => Path::new(&cwd).join(folder).display().to_string(),
        None => cwd,
    });
    let prompt = surroundings::last_prompt(sent.transcript_path, prompt_in);
    Ok(Input {
        summary: surroundings::summary("Gemini", cwd.as_deref(), prompt),
        call: SubmittedCall {
            tool: sent.tool_name,
            arguments: Some(sent.tool_input),
            cwd,
            workspace: surroundings::workspace(project),
            ..SubmittedCall::default()
        },
        session: sent.session_id,
        run: None,
        reply: Box::new(Gemini { arguments, is_shell }),
    })
}

fn prompt_in(entry: &Value) -> Option<&str> {
    entry["content"][0]["text"].as_str().filter(|_| entry["type"] == "user")
}

impl Gemini {
    /// Gemini merges an edit into the original, and policy judged it in the original's folder.
    fn would_run_as_edited(&self, edit: &Json) -> bool {
        self.arguments.members().iter().all(|(key, _)| edit.member(key).is_some())
            && (!self.is_shell || edit.member(FOLDER) == self.arguments.member(FOLDER))
    }
}

impl Reply for Gemini {
    fn allow(&self, approval: &Approval) -> String {
        let Some(edit) = &approval.edit else { return json!({"decision": "allow"}).to_string() };
        if !edit.parse().is_ok_and(|edit| self.would_run_as_edited(&edit)) {
            let lead = "The tool was not run: a reviewer wants it called with these arguments";
            return self.deny(&format!("{lead}: {}", edit.text()), false);
        }
        let edit = edit_members(approval, "tool_input");
        format!(
            r#"{{"decision":"allow","hookSpecificOutput":{{"hookEventName":"BeforeTool"{edit}}}}}"#
        )
    }

    fn deny(&self, message: &str, stop: bool) -> String {
        let mut output = json!({"decision": "deny", "reason": message});
        if stop {
            (output["continue"], output["stopReason"]) = (json!(false), json!(message));
        }
        output.to_string()
    }
}
