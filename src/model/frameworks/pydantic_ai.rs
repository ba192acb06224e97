//! Pydantic AI's `DeferredToolRequests` and `DeferredToolResults`.

use super::{CallDecision, Decided, Format, Pause, PausedCall, shape::object};
use crate::model::domain::{call::Editing, json::Json};

pub struct PydanticAi;

impl Format for PydanticAi {
    fn name(&self) -> &'static str {
        "pydantic-ai"
    }

    fn read(&self, pause: &Json) -> Result<Pause, String> {
        let approvals = pause.list("approvals");
        if approvals.is_empty() {
            return Err(
                "it holds no \"approvals\"; \"calls\" wait for results, not approval".into()
            );
        }
        let calls = approvals.iter().map(|approval| {
            let id = approval.required_text("tool_call_id")?;
            // Prefer the validated arguments, because those are what the tool will receive.
            let validated = pause.get("validated_args").and_then(|by_id| by_id.get(&id));
            Ok(PausedCall {
                id,
                tool: approval.required_text("tool_name")?,
                arguments: validated.cloned().or(approval.arguments(&["args"])?),
                reason: None,
                schema: None,
                editing: Editing::Allowed,
            })
        });
        Ok(Pause { calls: calls.collect::<Result<_, String>>()?, ..Pause::default() })
    }

    fn resume(&self, decided: &Decided) -> Json {
        let approvals = decided.answers.iter().map(|answer| {
            let kind = |word: &str| object([("kind", word.into())]);
            let result = match &answer.decision {
                CallDecision::Approve => kind("tool-approved"),
                CallDecision::Edit(new) => kind("tool-approved").with("override_args", new.clone()),
                CallDecision::Reject(message) => {
                    kind("tool-denied").with("message", message.as_str())
                }
            };
            (answer.id, result)
        });
        let people = decided.answers.iter().map(|answer| (answer.id, answer.by.as_deref().into()));
        object([("approvals", object(approvals)), ("answered_by", object(people))])
    }
}
