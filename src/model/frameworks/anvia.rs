//! Anvia, and the runs route of its Studio.

use std::borrow::Cow;

use serde::{Deserialize, de::IgnoredAny};
use serde_json::value::RawValue;

use super::{
    Decided, Endpoint, Format, Pause, PausedCall, Reply, ReplyStatus, Settings, shape::object,
};
use crate::model::domain::{call::Editing, json::Json, text::excerpt};

pub struct Anvia;

impl Format for Anvia {
    fn name(&self) -> &'static str {
        "anvia"
    }

    fn read(&self, pause: &Json) -> Result<Pause, String> {
        let interaction = pause
            .get("interaction")
            .ok_or("it holds no \"interaction\", so the run is not paused")?;
        let kind = interaction.text("type").unwrap_or_default();
        if kind != "tool-approval" {
            return Err(format!(
                "the interaction is a \"{}\", and only a \"tool-approval\" can be approved",
                excerpt(kind, 40)
            ));
        }
        let call = PausedCall {
            id: interaction.required_text("id")?,
            tool: interaction.required_text("toolName")?,
            arguments: interaction.input(),
            reason: interaction.optional_text("reason"),
            schema: None,
            editing: Editing::Impossible,
        };
        Ok(Pause { calls: vec![call], ..Pause::default() })
    }

    fn resume(&self, decided: &Decided) -> Json {
        let rejection = decided.answers[0].rejection();
        object([
            ("type", "tool-approval".into()),
            ("approved", rejection.is_none().into()),
            ("reason", rejection.into()),
        ])
    }

    fn endpoint(&self) -> Option<&dyn Endpoint> {
        Some(self)
    }
}

impl Endpoint for Anvia {
    fn body(&self, resume: Json, decided: &Decided, _: &Settings) -> Json {
        let answer = &decided.answers[0];
        object([
            ("type", "interaction_response".into()),
            ("interactionId", answer.id.into()),
            ("response", resume),
            // Without this, Studio streams its reply if the first run was streamed.
            ("stream", false.into()),
            ("metadata", object([("decidedBy", answer.by.as_deref().into())])),
        ])
    }

    /// Studio claims an interaction before it runs anything.
    fn refuses_repeats(&self) -> bool {
        true
    }

    fn reply_status(&self, reply: &Reply) -> ReplyStatus {
        // Studio aborts a run whose connection closes, and the interaction stays claimed.
        let cause = "the interaction was answered before, and that run may not have finished";
        ReplyStatus::by_status(reply.status, ReplyStatus::Unknowable(cause))
    }

    fn next_pause<'a>(&self, reply: &Reply<'a>) -> serde_json::Result<Option<Cow<'a, RawValue>>> {
        let interaction = reply.read::<Run>()?.and_then(|run| run.interaction);
        Ok(interaction.map_or(Ok(None), |_| reply.read())?.map(Cow::Borrowed))
    }
}

#[derive(Deserialize)]
struct Run {
    interaction: Option<IgnoredAny>,
}
