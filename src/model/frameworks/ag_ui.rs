//! The AG-UI protocol: a run that ends in interrupts, and the run input that answers them.

use std::{borrow::Cow, collections::HashMap};

use serde::Deserialize;
use serde_json::value::RawValue;

use super::{
    CallDecision, Decided, Endpoint, Format, Pause, PausedCall, Reply, ReplyStatus, Settings,
    shape::object,
};
use crate::model::domain::{audit::sha256_hex, call::Editing, json::Json, text::excerpt};

pub struct AgUi;

fn interrupts(pause: &Json) -> &[Json] {
    let end = pause.list("events").last().filter(|it| it.text("type") == Some("RUN_FINISHED"));
    end.and_then(|end| end.get("outcome")).map_or(&[], |outcome| outcome.list("interrupts"))
}

/// Whether the interrupt's answer may have this member, of this type.
fn takes(interrupt: &Json, member: &str, kind: &str) -> bool {
    let declared = || interrupt.get("responseSchema")?.get("properties")?.get(member)?.text("type");
    declared() == Some(kind)
}

/// The call is read from the messages that are sent back, so people see what the agent will run.
fn call(interrupt: &Json, messages: &[Json]) -> Result<PausedCall, String> {
    let reason = interrupt.text("reason").unwrap_or_default();
    if reason != "tool_call" {
        let reason = excerpt(reason, 40);
        return Err(format!("an interrupt's reason is \"{reason}\", and not \"tool_call\""));
    }
    // An agent that does not read `approved` could take a rejection for a yes.
    let required = interrupt.get("responseSchema").map_or(&[][..], |it| it.list("required"));
    if !takes(interrupt, "approved", "boolean")
        || required.iter().any(|member| member.as_str() != Some("approved"))
    {
        return Err("an interrupt's responseSchema must take \"approved\" by itself".into());
    }
    let id = interrupt.required_text("toolCallId")?;
    let mut named = (messages.iter().flat_map(|message| message.list("toolCalls")))
        .filter(|call| call.text("id") == Some(id.as_str()));
    let (Some(function), None) = (named.next().and_then(|it| it.get("function")), named.next())
    else {
        return Err(format!("the run must hold exactly one tool call \"{}\"", excerpt(&id, 80)));
    };
    let is_editable = takes(interrupt, "editedArgs", "object");
    Ok(PausedCall {
        id: interrupt.required_text("id")?,
        tool: function.required_text("name")?,
        arguments: function.arguments(&["arguments"])?,
        reason: None,
        schema: None,
        editing: if is_editable { Editing::Allowed } else { Editing::Impossible },
    })
}

/// A UUID that stays the same each time that the resume is read.
fn next_run_id(pause: &Json) -> String {
    let hex = sha256_hex(pause.to_string());
    format!("{}-{}-8{}-8{}-{}", &hex[..8], &hex[8..12], &hex[12..15], &hex[15..18], &hex[18..30])
}

impl Format for AgUi {
    fn name(&self) -> &'static str {
        "ag-ui"
    }

    fn read(&self, pause: &Json) -> Result<Pause, String> {
        let thread = pause.get("input").and_then(|input| input.optional_text("threadId"));
        let thread = thread.ok_or("it holds no \"input\" with a \"threadId\"")?;
        if interrupts(pause).is_empty() {
            return Err("its \"events\" do not end in a RUN_FINISHED with interrupts".into());
        }
        let input = input_after(pause)?;
        let calls = interrupts(pause).iter().map(|it| call(it, input.list("messages")));
        let calls = calls.collect::<Result<_, _>>()?;
        Ok(Pause { calls, thread: Some(thread), ..Pause::default() })
    }

    fn resume(&self, decided: &Decided) -> Json {
        let pause = &decided.pause;
        let entries = decided.answers.iter().zip(interrupts(pause)).map(|(answer, interrupt)| {
            let approved = object([("approved", answer.rejection().is_none().into())]);
            let payload = match &answer.decision {
                CallDecision::Edit(arguments) => approved.with("editedArgs", arguments.clone()),
                CallDecision::Reject(message) if takes(interrupt, "reason", "string") => {
                    approved.with("reason", message.as_str())
                }
                CallDecision::Approve | CallDecision::Reject(_) => approved,
            };
            let id = answer.id.into();
            object([("interruptId", id), ("status", "resolved".into()), ("payload", payload)])
        });
        // The pause was read when it was submitted, so this does not fail.
        input_after(pause).map_or(Json::Null, |input| {
            let input = input.with("runId", next_run_id(pause).as_str());
            input.with("resume", Json::Array(entries.collect()))
        })
    }

    fn endpoint(&self) -> Option<&dyn Endpoint> {
        Some(self)
    }
}

/// The run's input, with the messages and the state that its events leave behind.
fn input_after(pause: &Json) -> Result<Json, String> {
    let input = pause.get("input").ok_or("it holds no \"input\"")?;
    let (mut earlier, mut streamed) = (input.list("messages"), Streamed::default());
    let mut state = Ok(input.get("state"));
    for event in pause.list("events") {
        match event.text("type").unwrap_or_default() {
            "STATE_SNAPSHOT" => state = Ok(event.get("snapshot")),
            "STATE_DELTA" => state = Err("a STATE_DELTA needs a STATE_SNAPSHOT after it"),
            "MESSAGES_SNAPSHOT" => {
                (earlier, streamed) = (event.list("messages"), Streamed::default());
            }
            kind => streamed
                .add(kind, event)
                .ok_or_else(|| format!("a {kind} event lacks an id, or has an unknown one"))?,
        }
    }
    let messages = earlier.iter().cloned().chain(streamed.into_messages());
    let input = input.with("messages", Json::Array(messages.collect()));
    Ok(state?.map(|state| input.with("state", state.clone())).unwrap_or(input))
}

/// The messages that a run sends in pieces.
#[derive(Default)]
struct Streamed<'a> {
    /// Each with its id, in the order of their first events.
    messages: Vec<(&'a str, Message<'a>)>,
    positions: HashMap<&'a str, usize>,
    calls: HashMap<&'a str, ToolCall<'a>>,
    /// A chunk without an id continues the one before it.
    last_message: Option<&'a str>,
    last_call: Option<&'a str>,
}

#[derive(Default)]
struct Message<'a> {
    role: &'a str,
    text: String,
    calls: Vec<&'a str>,
    /// A tool's result or an activity, which comes in one event.
    whole: Option<&'a Json>,
    encrypted: Option<&'a str>,
}

struct ToolCall<'a> {
    name: &'a str,
    arguments: String,
    encrypted: Option<&'a str>,
}

impl<'a> Streamed<'a> {
    fn add(&mut self, kind: &str, event: &'a Json) -> Option<()> {
        let delta = event.text("delta").unwrap_or_default();
        match kind {
            "TEXT_MESSAGE_START" | "TEXT_MESSAGE_CONTENT" | "TEXT_MESSAGE_CHUNK" => {
                self.add_text(event, event.text("role").unwrap_or("assistant"), delta)?;
            }
            "REASONING_MESSAGE_START" | "REASONING_MESSAGE_CONTENT" | "REASONING_MESSAGE_CHUNK" => {
                self.add_text(event, "reasoning", delta)?;
            }
            "TOOL_CALL_START" | "TOOL_CALL_ARGS" | "TOOL_CALL_CHUNK" => {
                let id = event.text("toolCallId").or(self.last_call)?;
                self.last_call = Some(id);
                // A second start lists the call twice, so that no interrupt can name it.
                if kind == "TOOL_CALL_START" || !self.calls.contains_key(id) {
                    let name = event.text("toolCallName")?;
                    self.calls
                        .insert(id, ToolCall { name, arguments: String::new(), encrypted: None });
                    let parent = event.text("parentMessageId").unwrap_or(id);
                    self.message(parent, "assistant").calls.push(id);
                }
                self.calls.get_mut(id)?.arguments.push_str(delta);
            }
            "TOOL_CALL_RESULT" => {
                self.message(event.text("messageId")?, "tool").whole = Some(event)
            }
            "ACTIVITY_SNAPSHOT" => {
                self.message(event.text("messageId")?, "activity").whole = Some(event);
            }
            "REASONING_ENCRYPTED_VALUE" => {
                let (id, value) = (event.text("entityId")?, event.text("encryptedValue"));
                if event.text("subtype") == Some("tool-call") {
                    self.calls.entry(id).and_modify(|call| call.encrypted = value);
                } else if let Some(&position) = self.positions.get(id) {
                    self.messages[position].1.encrypted = value;
                }
            }
            _ => {}
        }
        Some(())
    }

    fn add_text(&mut self, event: &'a Json, role: &'a str, delta: &str) -> Option<()> {
        let id = event.text("messageId").or(self.last_message)?;
        self.last_message = Some(id);
        self.message(id, role).text.push_str(delta);
        Some(())
    }

    fn message(&mut self, id: &'a str, role: &'a str) -> &mut Message<'a> {
        let position = *self.positions.entry(id).or_insert(self.messages.len());
        if position == self.messages.len() {
            self.messages.push((id, Message { role, ..Message::default() }));
        }
        &mut self.messages[position].1
    }

    fn into_messages(self) -> impl Iterator<Item = Json> {
        let mut calls = self.calls;
        self.messages.into_iter().map(move |(id, message)| {
            let listed = message.calls.iter().map(|&id| {
                let call = calls.get_mut(id).expect("a listed call was started");
                // Taking the text keeps a call that is listed often from being copied as often.
                let arguments = Json::String(std::mem::take(&mut call.arguments));
                let name = std::mem::take(&mut call.name).into();
                object([
                    ("id", id.into()),
                    ("type", "function".into()),
                    ("function", object([("name", name), ("arguments", arguments)])),
                    ("encryptedValue", call.encrypted.take().into()),
                ])
            });
            let listed = Some(listed.collect::<Vec<_>>()).filter(|it| !it.is_empty());
            let whole = |key| message.whole.and_then(|event| event.get(key)).cloned();
            let text = Some(message.text.as_str()).filter(|it| !it.is_empty() || listed.is_none());
            object([
                ("id", id.into()),
                ("role", message.role.into()),
                ("content", whole("content").unwrap_or_else(|| text.into())),
                ("toolCalls", listed.map(Json::Array).into()),
                ("toolCallId", whole("toolCallId").into()),
                ("activityType", whole("activityType").into()),
                ("encryptedValue", message.encrypted.into()),
            ])
        })
    }
}

impl Endpoint for AgUi {
    fn body(&self, resume: Json, _: &Decided, _: &Settings) -> Json {
        resume
    }

    fn accepts(&self) -> &'static str {
        "text/event-stream"
    }

    /// The agent may keep nothing between runs, and then a repeat runs the tool again.
    fn refuses_repeats(&self) -> bool {
        false
    }

    fn reply_status(&self, reply: &Reply) -> ReplyStatus {
        if !reply.status.is_success() {
            let conflict = ReplyStatus::Unknowable("the interrupts may have been answered before");
            return ReplyStatus::by_status(reply.status, conflict);
        }
        match End::of(reply).as_ref().map(|end| end.kind.as_str()) {
            Some("RUN_FINISHED") => ReplyStatus::Applied,
            Some("RUN_ERROR") => ReplyStatus::Unknowable("the run ended with RUN_ERROR"),
            _ => ReplyStatus::Unknowable("the reply does not end with a RUN_FINISHED event"),
        }
    }

    fn next_pause<'a>(&self, reply: &Reply<'a>) -> serde_json::Result<Option<Cow<'a, RawValue>>> {
        let outcome = End::of(reply).and_then(|end| end.outcome);
        if outcome.is_none_or(|outcome| outcome.kind != "interrupt") {
            return Ok(None);
        }
        let mut pause = format!(r#"{{"input":{},"events":["#, reply.sent);
        for event in events(reply) {
            pause.push_str(serde_json::from_slice::<&RawValue>(&event)?.get());
            pause.push(',');
        }
        pause.pop();
        RawValue::from_string(pause + "]}").map(|pause| Some(Cow::Owned(pause)))
    }
}

/// The last event of a reply.
#[derive(Deserialize)]
struct End {
    #[serde(rename = "type")]
    kind: String,
    outcome: Option<Outcome>,
}

#[derive(Deserialize)]
struct Outcome {
    #[serde(rename = "type")]
    kind: String,
}

impl End {
    fn of(reply: &Reply) -> Option<Self> {
        serde_json::from_slice(&events(reply).last()?).ok()
    }
}

/// The data of each server-sent event, which may take several lines.
fn events(reply: &Reply) -> impl Iterator<Item = Vec<u8>> {
    let body = reply.body.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(reply.body);
    let mut lines = body.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii_end);
    std::iter::from_fn(move || {
        let mut data = Vec::new();
        for line in lines.by_ref() {
            if let Some(more) = line.strip_prefix(b"data:") {
                data.extend_from_slice(more);
                data.push(b'\n');
            } else if line.is_empty() && !data.is_empty() {
                break;
            }
        }
        Some(data).filter(|data| !data.is_empty())
    })
    .filter(|data| !data.trim_ascii().is_empty())
}
