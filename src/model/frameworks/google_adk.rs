//! Google's Agent Development Kit: a run's events, and the message that confirms their calls.

use super::{Decided, Format, Pause, PausedCall, shape::object};
use crate::model::domain::{call::Editing, json::Json};

const CONFIRMATION: &str = "adk_request_confirmation";

pub struct GoogleAdk;

fn call(confirmation: &Json) -> Result<PausedCall, String> {
    let asked = |key| confirmation.get("args")?.get(key);
    let original = asked("originalFunctionCall").ok_or("a call has no \"originalFunctionCall\"")?;
    if asked("toolConfirmation").is_some_and(|it| it.get("payload").is_some()) {
        return Err("a confirmation asks for a \"payload\", which no approval can fill in".into());
    }
    Ok(PausedCall {
        id: confirmation.required_text("id")?,
        tool: original.required_text("name")?,
        // ADK leaves out the arguments of a call that has none.
        arguments: original.get("args").cloned(),
        reason: None,
        schema: None,
        editing: Editing::Impossible,
    })
}

impl Format for GoogleAdk {
    fn name(&self) -> &'static str {
        "google-adk"
    }

    fn read(&self, pause: &Json) -> Result<Pause, String> {
        let calls = (pause.items().iter())
            .filter_map(|event| event.get("content"))
            .flat_map(|content| content.list("parts"))
            .filter_map(|part| part.get("functionCall").or(part.get("function_call")))
            .filter(|function| function.text("name") == Some(CONFIRMATION))
            .map(call)
            .collect::<Result<Vec<_>, _>>()?;
        if calls.is_empty() {
            return Err(format!("it is not a list of events with a call to {CONFIRMATION}"));
        }
        Ok(Pause { calls, ..Pause::default() })
    }

    fn resume(&self, decided: &Decided) -> Json {
        let parts = decided.answers.iter().map(|answer| {
            let payload = answer.rejection().map(|message| object([("message", message.into())]));
            let response =
                object([("confirmed", payload.is_none().into()), ("payload", payload.into())]);
            let function =
                [("id", answer.id.into()), ("name", CONFIRMATION.into()), ("response", response)];
            object([("functionResponse", object(function))])
        });
        object([("role", "user".into()), ("parts", Json::Array(parts.collect()))])
    }
}
