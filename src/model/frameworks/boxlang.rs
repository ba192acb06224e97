//! BoxLang AI 3.4 and later: a suspended agent, or an interaction of its HTTP gateway.

use std::time::Duration;

use secrecy::ExposeSecret;

use super::{
    Answer, CallDecision, Decided, Endpoint, Format, Pause, PausedCall, Reply, ReplyStatus,
    Setting, Settings, shape::object,
};
use crate::model::{
    domain::{call::Editing, json::Json, time::Timestamp},
    signing,
};

const CHECKPOINT_LIFETIME: Duration = Duration::from_secs(30 * 60);
const INTERACTION_LIFETIME: Duration = Duration::from_secs(15 * 60);

pub struct BoxLang;

fn call(id: String, action: &Json, editing: Editing) -> Result<PausedCall, String> {
    Ok(PausedCall {
        id,
        tool: action.required_text("toolName")?,
        arguments: action.arguments(&["arguments", "toolArgs"])?,
        reason: None,
        schema: None,
        editing,
    })
}

fn thread(pause: &Json) -> Option<&str> {
    pause.text("threadId").or(pause.text("threadID"))
}

fn is_interaction(pause: &Json) -> bool {
    pause.has("requestID")
}

fn read_interaction(pause: &Json) -> Result<Pause, String> {
    if pause.text("interactionType") != Some("tool_approval") {
        return Err("its interactionType is not \"tool_approval\"".into());
    }
    if pause.text("status").is_some_and(|status| status != "pending") {
        return Err("the interaction is already resolved".into());
    }
    let allows = |word: &str| pause.list("allowedDecisions").contains(&word.into());
    let editing = if allows("edit") { Editing::UnlessEmptied } else { Editing::Impossible };
    let action = pause.get("pendingAction").ok_or("it holds no \"pendingAction\"")?;
    Ok(Pause {
        calls: vec![call(pause.required_text("requestID")?, action, editing)?],
        thread: thread(pause).map(str::to_owned),
        can_stop: allows("cancel"),
        lifetime: Some(INTERACTION_LIFETIME),
    })
}

fn decision(answer: &Answer, stop: bool) -> Json {
    let (word, edited) = match &answer.decision {
        CallDecision::Approve => ("approve", None),
        // The arguments are always wrapped, so that a tool's own `correctedArgs` cannot be misread.
        CallDecision::Edit(arguments) => {
            ("edit", Some(object([("correctedArgs", arguments.clone())])))
        }
        CallDecision::Reject(_) if stop => ("cancel", None),
        CallDecision::Reject(_) => ("reject", None),
    };
    object([
        ("decision", word.into()),
        ("editedData", edited.into()),
        ("decidedBy", answer.by.as_deref().into()),
        ("reason", answer.rejection().into()),
    ])
}

impl Format for BoxLang {
    fn name(&self) -> &'static str {
        "boxlang"
    }

    fn read(&self, pause: &Json) -> Result<Pause, String> {
        if is_interaction(pause) {
            return read_interaction(pause);
        }
        let actions = pause.list("pendingActions");
        if actions.is_empty() {
            return Err("it holds no \"pendingActions\", and is no gateway interaction".into());
        }
        let calls = (actions.iter().enumerate())
            .map(|(position, action)| call(position.to_string(), action, Editing::UnlessEmptied));
        Ok(Pause {
            calls: calls.collect::<Result<_, _>>()?,
            thread: thread(pause).map(str::to_owned),
            can_stop: true,
            lifetime: Some(CHECKPOINT_LIFETIME),
        })
    }

    fn resume(&self, decided: &Decided) -> Json {
        let decide = |answer| decision(answer, decided.stop);
        let arguments = match decided.answers.as_slice() {
            // BoxLang throws if a checkpoint with one call is sent a list.
            [only] => decide(only),
            answers => object([("decision", Json::Array(answers.iter().map(decide).collect()))]),
        };
        arguments.with("threadId", thread(&decided.pause).or(decided.thread))
    }

    fn endpoint(&self) -> Option<&dyn Endpoint> {
        Some(self)
    }
}

impl Endpoint for BoxLang {
    fn body(&self, _: Json, decided: &Decided, _: &Settings) -> Json {
        decision(&decided.answers[0], decided.stop)
    }

    /// The gateway keeps the first decision and refuses later ones.
    fn refuses_repeats(&self) -> bool {
        true
    }

    fn reply_status(&self, reply: &Reply) -> ReplyStatus {
        ReplyStatus::by_status(reply.status, ReplyStatus::AnsweredBefore)
    }

    fn needs(&self) -> Option<Setting> {
        Some(Setting::GatewaySecret)
    }

    fn takes(&self, pause: &Json) -> Result<(), &'static str> {
        is_interaction(pause)
            .then_some(())
            .ok_or("the gateway takes only its own interactions, and this has no \"requestID\"")
    }

    fn headers(
        &self,
        body: &str,
        settings: &Settings,
        now: Timestamp,
        nonce: &str,
    ) -> Vec<(&'static str, String)> {
        let secret = settings.gateway_secret.as_ref().map_or("", ExposeSecret::expose_secret);
        let timestamp = now.seconds().to_string();
        let signature = signing::hex_hmac(secret, &format!("{timestamp}.{nonce}.{body}"));
        vec![("x-timestamp", timestamp), ("x-nonce", nonce.to_owned()), ("x-signature", signature)]
    }
}
