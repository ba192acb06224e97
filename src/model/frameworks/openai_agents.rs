//! The OpenAI Agents SDK. It has no resume JSON, so the map of decisions is ours.

use super::{Decided, Format, Pause, PausedCall, shape::object};
use crate::model::domain::{call::Editing, json::Json};

pub struct OpenAiAgents;

fn call(interruption: &Json) -> Result<PausedCall, String> {
    if interruption.text("type") != Some("tool_approval_item") {
        return Err("an interruption is not a \"tool_approval_item\"".into());
    }
    let item = interruption.get("raw_item").ok_or("an interruption has no \"raw_item\"")?;
    let is_hosted_mcp = item.text("type") == Some("mcp_approval_request");
    Ok(PausedCall {
        id: item.required_text(if is_hosted_mcp { "id" } else { "call_id" })?,
        tool: interruption.required_text("tool_name").or_else(|_| item.required_text("name"))?,
        // The shell and patch tools have keys of their own.
        arguments: item.arguments(&["arguments", "action", "operation"])?,
        reason: None,
        schema: None,
        editing: Editing::Impossible,
    })
}

impl Format for OpenAiAgents {
    fn name(&self) -> &'static str {
        "openai-agents"
    }

    /// Takes the list, or the `current_step` that holds it.
    fn read(&self, pause: &Json) -> Result<Pause, String> {
        let interruptions = pause.get("data").map_or(pause.items(), |it| it.list("interruptions"));
        if interruptions.is_empty() {
            return Err("expected the list of interruptions, with at least one entry".into());
        }
        Ok(Pause {
            calls: interruptions.iter().map(call).collect::<Result<_, _>>()?,
            ..Pause::default()
        })
    }

    fn resume(&self, decided: &Decided) -> Json {
        object(decided.answers.iter().map(|answer| {
            let rejection = answer.rejection();
            let decision =
                [("approved", rejection.is_none().into()), ("message", rejection.into())];
            (answer.id, object(decision))
        }))
    }
}
