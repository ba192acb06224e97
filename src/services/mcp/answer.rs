//! What a server's answer to a call means, and the little that a gate changes in it.

use serde::Deserialize;

use super::frame::{self, Envelope};
use crate::model::{
    domain::{
        call::OutcomeStatus,
        json::{Json, RawJson},
        tool::Tool,
    },
    wire::Approval,
};

/// Some clients show the model only `structuredContent`, if a result has any.
const NOTE_KEY: &str = "sayso_note";

pub enum Answer {
    Done(OutcomeStatus),
    /// The server wants input from the client, and may have handed out a state.
    NeedsInput(Option<String>),
    /// The call goes on as the server's task of this id.
    Task(String),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ToolResult {
    result_type: Option<String>,
    request_state: Option<String>,
    is_error: Option<bool>,
    /// Where a task is named in 2025-11-25.
    task: Option<Task>,
    /// Where it is named from 2026-07-28 on.
    task_id: Option<RawJson>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Task {
    task_id: String,
}

impl Answer {
    pub fn of(message: &str) -> Self {
        let result = Envelope::of(message).result;
        let result = result.and_then(|raw| serde_json::from_str::<ToolResult>(raw.text()).ok());
        let Some(result) = result else { return Self::Done(OutcomeStatus::Failed) };
        let named = result.task_id.and_then(|id| serde_json::from_str(id.text()).ok());
        match (result.result_type.as_deref(), result.task, named) {
            (Some("input_required"), ..) => Self::NeedsInput(result.request_state),
            (Some("task"), _, Some(id)) | (_, Some(Task { task_id: id }), _) => Self::Task(id),
            _ if result.is_error == Some(true) => Self::Done(OutcomeStatus::Failed),
            _ => Self::Done(OutcomeStatus::Succeeded),
        }
    }
}

/// Tells the model of an edit.
pub fn with_note(message: String, approval: &Approval, tool: &Tool) -> String {
    let Some(edit) = &approval.edit else { return message };
    let note = format!("{} It ran with: {}", approval.message, edit.text());
    frame::with_result(message, |result| {
        if let Some(Json::Array(content)) = result.member_mut("content") {
            content.push(frame::text_block(&note));
        }
        if let Some(structured) = result.member_mut("structuredContent")
            && structured.member(NOTE_KEY).is_none()
            && tool.output_takes_any_key()
        {
            structured.set(NOTE_KEY, Json::String(note));
        }
    })
}
