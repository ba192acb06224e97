//! LangChain's human-in-the-loop middleware, batched or per call, and a LangGraph server.

use http::StatusCode;
use std::borrow::Cow;

use serde::{Deserialize, de::IgnoredAny};
use serde_json::value::RawValue;

use super::{
    Answer, CallDecision, Decided, Endpoint, Format, Pause, PausedCall, Reply, ReplyStatus,
    Setting, Settings, endpoint::has_items, shape::object,
};
use crate::model::domain::{call::Editing, json::Json};

pub struct LangChain;

/// The keys of a batched interrupt, which differ between Python and JavaScript.
struct Spelling {
    actions: &'static str,
    configs: &'static str,
    allowed: &'static str,
    edited: &'static str,
}

static PYTHON: Spelling = Spelling {
    actions: "action_requests",
    configs: "review_configs",
    allowed: "allowed_decisions",
    edited: "edited_action",
};
static JAVASCRIPT: Spelling = Spelling {
    actions: "actionRequests",
    configs: "reviewConfigs",
    allowed: "allowedDecisions",
    edited: "editedAction",
};

/// The value of a batched interrupt, and how it is spelt.
fn batch(interrupt: &Json) -> Option<(&Json, &'static Spelling)> {
    let value = interrupt.get("value")?;
    let spelling = [&PYTHON, &JAVASCRIPT].into_iter().find(|keys| value.has(keys.actions))?;
    Some((value, spelling))
}

fn read_interrupt(interrupt: &Json) -> Result<Vec<PausedCall>, String> {
    // The id is required, because an answer without it could approve the next turn's call.
    let id = interrupt.text("id").ok_or("an interrupt has no \"id\" to key its answer by")?;
    if let Some((value, keys)) = batch(interrupt) {
        let actions = value.list(keys.actions);
        let configs = value.list(keys.configs);
        if actions.is_empty() || actions.len() != configs.len() {
            return Err(format!("{} and {} must list the same calls", keys.actions, keys.configs));
        }
        let calls = actions.iter().zip(configs).enumerate().map(|(position, (action, config))| {
            let allows = |word: &str| config.list(keys.allowed).contains(&word.into());
            let schema = config.get("args_schema").or(config.get("argsSchema")).cloned();
            call(format!("{id}:{position}"), action, allows, schema)
        });
        return calls.collect();
    }
    let value = interrupt.get("value").filter(|value| value.text("type") == Some("tool_approval"));
    let value = value.ok_or("an interrupt is not a tool approval of HumanInTheLoopMiddleware")?;
    let response = interrupt.get("response_schema").or(interrupt.get("responseSchema"));
    let allows = |word: &str| response.map_or(word != "edit", |schema| names(schema, word));
    Ok(vec![call(id.to_owned(), value, allows, response.and_then(argument_schema))?])
}

/// Whether some `type` in a response schema may be this word.
fn names(schema: &Json, word: &str) -> bool {
    let kind = schema.get("properties").and_then(|properties| properties.get("type"));
    let is_word =
        |kind: &Json| kind.text("const") == Some(word) || kind.list("enum").contains(&word.into());
    let definitions = schema.get("$defs").map_or(&[][..], Json::members).iter();
    // The tool's own arguments are defined here too, and may have a `type` of their own.
    let decisions = definitions.filter(|(name, _)| name.ends_with("Decision")).map(|(_, it)| it);
    let mut choices = decisions.chain(schema.list("oneOf")).chain(schema.list("anyOf"));
    kind.is_some_and(is_word) || choices.any(|choice| names(choice, word))
}

fn argument_schema(response: &Json) -> Option<Json> {
    let definitions = response.get("$defs")?;
    let arguments = definitions.get("EditedAction")?.get("properties")?.get("args")?;
    Some(arguments.with("$defs", definitions.clone()))
}

fn call(
    id: String,
    action: &Json,
    allows: impl Fn(&str) -> bool,
    schema: Option<Json>,
) -> Result<PausedCall, String> {
    // LangChain raises an error on a decision that is not listed, which can break the thread
    // permanently.
    if !allows("approve") || !allows("reject") {
        return Err("each call must allow the decisions \"approve\" and \"reject\"".into());
    }
    let tool = action.required_text("name")?;
    // Drop the default description, which only repeats the call.
    let stock = format!("\n\nTool: {tool}\nArgs: ");
    let reason = action.text("description").map(|text| text.split(&stock).next().unwrap_or(text));
    Ok(PausedCall {
        id,
        arguments: action.arguments(&["args", "arguments"])?,
        reason: reason.filter(|text| *text != "Tool execution requires approval").map(Into::into),
        tool,
        schema,
        editing: if allows("edit") { Editing::Allowed } else { Editing::Impossible },
    })
}

fn decision(answer: &Answer, keys: &Spelling) -> Json {
    let of_type = |word: &str| object([("type", word.into())]);
    match &answer.decision {
        CallDecision::Approve => of_type("approve"),
        CallDecision::Edit(arguments) => of_type("edit")
            .with(keys.edited, object([("name", answer.tool.into()), ("args", arguments.clone())])),
        CallDecision::Reject(message) => of_type("reject").with("message", message.as_str()),
    }
}

impl Format for LangChain {
    fn name(&self) -> &'static str {
        "langchain"
    }

    fn read(&self, pause: &Json) -> Result<Pause, String> {
        if pause.items().is_empty() {
            return Err("expected the result's __interrupt__ list, with at least one entry".into());
        }
        let calls = pause.items().iter().map(read_interrupt).collect::<Result<Vec<_>, _>>()?;
        Ok(Pause { calls: calls.into_iter().flatten().collect(), ..Pause::default() })
    }

    fn resume(&self, decided: &Decided) -> Json {
        let mut answers = decided.answers.iter();
        object(decided.pause.items().iter().map(|interrupt| {
            let value = match batch(interrupt) {
                Some((value, keys)) => {
                    let own = answers.by_ref().take(value.list(keys.actions).len());
                    let decisions = own.map(|answer| decision(answer, keys)).collect();
                    object([("decisions", Json::Array(decisions))])
                }
                None => answers.next().map(|answer| decision(answer, &PYTHON)).into(),
            };
            (interrupt.text("id").unwrap_or_default(), value)
        }))
    }

    fn endpoint(&self) -> Option<&dyn Endpoint> {
        Some(self)
    }
}

impl Endpoint for LangChain {
    fn body(&self, resume: Json, _: &Decided, settings: &Settings) -> Json {
        object([
            ("assistant_id", settings.assistant_id.as_deref().into()),
            ("command", object([("resume", resume)])),
            ("multitask_strategy", "reject".into()),
        ])
    }

    /// LangGraph refuses a resume while the thread is busy, and afterwards the interrupt ids are
    /// unknown.
    fn refuses_repeats(&self) -> bool {
        true
    }

    fn reply_status(&self, reply: &Reply) -> ReplyStatus {
        match reply.read() {
            Ok(Some(Run { error: Some(_), .. })) if reply.status != StatusCode::CONFLICT => {
                ReplyStatus::Unknowable("the run failed")
            }
            _ => ReplyStatus::by_status(reply.status, ReplyStatus::Busy),
        }
    }

    fn needs(&self) -> Option<Setting> {
        Some(Setting::AssistantId)
    }

    fn next_pause<'a>(&self, reply: &Reply<'a>) -> serde_json::Result<Option<Cow<'a, RawValue>>> {
        let interrupts = reply.read::<Run>()?.and_then(|run| run.interrupts);
        Ok(interrupts.filter(|list| has_items(list)).map(Cow::Borrowed))
    }
}

#[derive(Deserialize)]
struct Run<'a> {
    #[serde(rename = "__error__")]
    error: Option<IgnoredAny>,
    #[serde(rename = "__interrupt__", borrow)]
    interrupts: Option<&'a RawValue>,
}
