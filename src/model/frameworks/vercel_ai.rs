//! The Vercel AI SDK: a result's content parts, or a UI message.

use super::{Answer, Decided, Format, Pause, PausedCall, shape::object};
use crate::model::domain::{call::Editing, json::Json, request::MAX_CALLS};

const NOT_ASKED: &str = "This answer did not come from a reviewer, so the tool was not run.";

pub struct VercelAi;

fn call(id: String, tool: String, input: Option<Json>, reason: Option<String>) -> PausedCall {
    PausedCall { id, tool, arguments: input, reason, schema: None, editing: Editing::Impossible }
}

fn read_content(parts: &[Json]) -> Result<Vec<PausedCall>, String> {
    let waiting = parts.iter().filter(|part| {
        part.text("type") == Some("tool-approval-request") && !part.is_true("isAutomatic")
    });
    // Take one more than the limit: that is enough to be refused, and it bounds the searches below.
    let calls = waiting.take(MAX_CALLS + 1).map(|request| {
        // In a message history, the request names its call by id.
        let is_its_call = |part: &&Json| {
            matches!(part.text("type"), Some("tool-call" | "tool-input-available"))
                && part.text("toolCallId") == request.text("toolCallId")
        };
        let tool_call = request.get("toolCall").or_else(|| parts.iter().rfind(is_its_call));
        let tool_call = tool_call.ok_or("an approval request has no tool call")?;
        Ok(call(
            request.required_text("approvalId")?,
            tool_call.required_text("toolName")?,
            tool_call.input(),
            request.optional_text("reason"),
        ))
    });
    calls.collect()
}

fn read_ui_part(part: &Json) -> Result<PausedCall, String> {
    let tool = match part.text("type").and_then(|kind| kind.strip_prefix("tool-")) {
        Some(name) => name.to_owned(),
        None => part.required_text("toolName")?,
    };
    let approval = part.get("approval").ok_or("a part has no \"approval\"")?;
    Ok(call(approval.required_text("id")?, tool, part.input(), approval.optional_text("reason")))
}

fn is_waiting(part: &Json) -> bool {
    part.text("state") == Some("approval-requested")
}

fn answered(part: &Json, rejection: Option<&str>) -> Json {
    let approval = part.get("approval").unwrap_or(&Json::Null);
    let approval = approval.with("approved", rejection.is_none()).with("reason", rejection);
    part.with("state", "approval-responded").with("approval", approval)
}

fn answer_ui_message(message: &Json, answers: &[Answer]) -> Json {
    let mut answers = answers.iter();
    let parts = message.list("parts").iter().map(|part| {
        if is_waiting(part) {
            return answered(part, answers.next().map_or(Some(NOT_ASKED), Answer::rejection));
        }
        // A UI message comes from a browser, so its user could have forged this approval.
        let says_yes = part.text("state") == Some("approval-responded")
            && part.get("approval").and_then(|it| it.get("approved")) != Some(&false.into());
        if says_yes { answered(part, Some(NOT_ASKED)) } else { part.clone() }
    });
    message.with("parts", Json::Array(parts.collect()))
}

impl Format for VercelAi {
    fn name(&self) -> &'static str {
        "vercel-ai"
    }

    fn read(&self, pause: &Json) -> Result<Pause, String> {
        let calls = match pause.get("parts") {
            Some(parts) => {
                let waiting = parts.items().iter().filter(|part| is_waiting(part));
                waiting.map(read_ui_part).collect::<Result<_, _>>()?
            }
            None => read_content(pause.items())?,
        };
        if calls.is_empty() {
            return Err("no part is a tool-approval-request, or is approval-requested".into());
        }
        Ok(Pause { calls, ..Pause::default() })
    }

    fn resume(&self, decided: &Decided) -> Json {
        if decided.pause.get("parts").is_some() {
            return answer_ui_message(&decided.pause, &decided.answers);
        }
        let responses = decided.answers.iter().map(|answer| {
            object([
                ("type", "tool-approval-response".into()),
                ("approvalId", answer.id.into()),
                ("approved", answer.rejection().is_none().into()),
                ("reason", answer.rejection().into()),
            ])
        });
        object([("role", "tool".into()), ("content", Json::Array(responses.collect()))])
    }
}
