//! StackGen's Genie, and its `POST /approve`.

use std::time::Duration;

use super::{
    Decided, Endpoint, Format, Pause, PausedCall, Reply, ReplyStatus, Settings, shape::object,
};
use crate::model::domain::{call::Editing, json::Json};

/// Genie keeps an approval for 30 minutes, but the sub-agent that waits for it may give up after 2.
const APPROVAL_LIFETIME: Duration = Duration::from_secs(2 * 60);

pub struct Genie;

impl Format for Genie {
    fn name(&self) -> &'static str {
        "genie"
    }

    fn read(&self, pause: &Json) -> Result<Pause, String> {
        if pause.text("type") != Some("TOOL_APPROVAL_REQUEST") {
            return Err("it is not a TOOL_APPROVAL_REQUEST event".into());
        }
        if pause.is_true("autoApproved") {
            return Err("it is autoApproved: only a notice, for which nothing waits".into());
        }
        let call = PausedCall {
            id: pause.required_text("approvalId")?,
            tool: pause.required_text("toolCallName")?,
            // Genie leaves out the content of a call without arguments.
            arguments: pause.arguments(&["content"]).unwrap_or_default(),
            reason: pause.optional_text("justification"),
            schema: None,
            editing: Editing::Impossible,
        };
        Ok(Pause { calls: vec![call], lifetime: Some(APPROVAL_LIFETIME), ..Pause::default() })
    }

    fn resume(&self, decided: &Decided) -> Json {
        let answer = &decided.answers[0];
        let rejection = answer.rejection();
        object([
            ("approvalId", answer.id.into()),
            ("decision", if rejection.is_some() { "rejected" } else { "approved" }.into()),
            // Feedback is sent only with a rejection, since Genie does not run a tool that has any.
            ("feedback", rejection.into()),
        ])
    }

    fn endpoint(&self) -> Option<&dyn Endpoint> {
        Some(self)
    }
}

impl Endpoint for Genie {
    fn body(&self, resume: Json, _: &Decided, _: &Settings) -> Json {
        resume
    }

    fn refuses_repeats(&self) -> bool {
        true
    }

    fn reply_status(&self, reply: &Reply) -> ReplyStatus {
        // Search the text, because Genie's body for this error is not valid JSON.
        if reply.status.is_server_error()
            && String::from_utf8_lossy(reply.body).contains("already resolved")
        {
            return ReplyStatus::AnsweredBefore;
        }
        ReplyStatus::by_status(reply.status, ReplyStatus::Refused)
    }
}
