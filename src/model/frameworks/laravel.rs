//! The Laravel AI SDK, and the chat route that its documentation shows.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::{
    CallDecision, Decided, Endpoint, Format, Pause, PausedCall, Reply, ReplyStatus, Settings,
    endpoint::has_items, shape::object,
};
use crate::model::domain::{call::Editing, json::Json};

pub struct Laravel;

impl Format for Laravel {
    fn name(&self) -> &'static str {
        "laravel"
    }

    fn read(&self, pause: &Json) -> Result<Pause, String> {
        let approvals = pause.list("approvals");
        if approvals.is_empty() {
            return Err("it holds no \"approvals\", so nothing waits for a decision".into());
        }
        let calls = approvals.iter().map(|approval| {
            let id = approval.required_text("id")?;
            if id == "*" {
                return Err("the id \"*\" would decide whatever is pending on arrival".into());
            }
            Ok(PausedCall {
                id,
                tool: approval.required_text("tool")?,
                arguments: approval.arguments(&["arguments"])?,
                reason: approval.optional_text("reason"),
                schema: None,
                editing: Editing::Allowed,
            })
        });
        Ok(Pause {
            calls: calls.collect::<Result<_, String>>()?,
            thread: pause.optional_text("conversation_id"),
            can_stop: true,
            lifetime: None,
        })
    }

    fn resume(&self, decided: &Decided) -> Json {
        let decisions = decided.answers.iter().map(|answer| {
            let action = |word: &str| object([("action", word.into())]);
            let decision = match &answer.decision {
                CallDecision::Approve => action("approve"),
                CallDecision::Edit(arguments) => {
                    action("edit").with("arguments", arguments.clone())
                }
                // A rejection without a result ends the turn.
                CallDecision::Reject(_) if decided.stop => action("reject"),
                CallDecision::Reject(message) => action("reject").with("result", message.as_str()),
            };
            (answer.id, decision)
        });
        object([("decisions", object(decisions))])
    }

    fn endpoint(&self) -> Option<&dyn Endpoint> {
        Some(self)
    }

    fn edit_is_opt_in(&self) -> bool {
        true
    }
}

impl Endpoint for Laravel {
    fn body(&self, resume: Json, _: &Decided, _: &Settings) -> Json {
        resume
    }

    /// A resume that overlaps another can run the tool twice.
    fn refuses_repeats(&self) -> bool {
        false
    }

    fn reply_status(&self, reply: &Reply) -> ReplyStatus {
        let conflict = ReplyStatus::Unknowable("these calls were no longer the pending ones");
        ReplyStatus::by_status(reply.status, conflict)
    }

    fn next_pause<'a>(&self, reply: &Reply<'a>) -> serde_json::Result<Option<Cow<'a, RawValue>>> {
        let approvals = reply.read::<Turn>()?.and_then(|turn| turn.approvals);
        let pause = if approvals.is_some_and(has_items) { reply.read()? } else { None };
        Ok(pause.map(Cow::Borrowed))
    }
}

#[derive(Deserialize)]
struct Turn<'a> {
    #[serde(borrow)]
    approvals: Option<&'a RawValue>,
}
