//! JSON-RPC messages. A client's line passes only if every parser would read it as the gate does.

use std::fmt;

use anyhow::Context;
use serde::{Deserialize, Serialize};

use crate::model::domain::{
    audit::sha256_hex,
    id::RequestId,
    json::{Json, JsonError, RawJson, quote},
    named::named_enum,
    text::excerpt,
};

pub const MAX_SERVER_MESSAGE_BYTES: usize = 64 << 20;
pub const LIST_CHANGED: &str = "notifications/tools/list_changed";

const PARSE_ERROR: i32 = -32700;
const INVALID_REQUEST: i32 = -32600;
pub const METHOD_NOT_FOUND: i32 = -32601;
const INVALID_PARAMS: i32 = -32602;
const INTERNAL_ERROR: i32 = -32603;
pub const HEADER_MISMATCH: i32 = -32020;
/// Only these exact keys are accepted, because Go's parser would read `Method` as `method`.
const KEYS: [&str; 6] = ["jsonrpc", "id", "method", "params", "result", "error"];
/// What a client adds to answer `input_required`.
const CONTINUATION_KEYS: [&str; 2] = ["requestState", "inputResponses"];
/// The prefix of the `_meta` keys that replace `initialize` from revision 2026-07-28 on.
const PROTOCOL_PREFIX: &str = "io.modelcontextprotocol/";

/// MCP has no field for a call's reason, so a model answers a reviewer's question in this argument.
pub const ANSWER_KEY: &str = "sayso_answer";
/// With a request's id, this makes the id of a task of the gate's.
pub const TASK_PREFIX: &str = "sayso-";

/// A string or a number.
pub type Id = Json;

pub enum FromClient {
    Call(ToolCall),
    /// A request about a task of the gate's, which the server does not know by that id.
    Task(TaskRequest),
    Request(Request),
    Cancellation(Id),
    Notification(String),
    /// An answer to a request of the server's.
    Answer,
}

pub struct Request {
    pub id: Id,
    pub method: String,
    /// Null if it has none.
    pub params: Json,
}

named_enum! { TaskMethod { Get = "tasks/get", Result = "tasks/result", Cancel = "tasks/cancel" } }

pub struct TaskRequest {
    pub id: Id,
    pub method: TaskMethod,
    pub request: RequestId,
}

#[derive(Clone)]
pub struct ToolCall {
    pub id: Id,
    pub tool: String,
    /// The text under [`ANSWER_KEY`], which is no longer among the arguments.
    pub answer: Option<String>,
    params: Json,
}

/// Enough of a message to route it, read without a limit on its depth.
#[derive(Default, Deserialize)]
pub struct Envelope {
    id: Option<RawJson>,
    pub method: Option<String>,
    pub result: Option<RawJson>,
    pub error: Option<RawJson>,
}

impl Envelope {
    pub fn of(line: &str) -> Self {
        let object = Some(line).filter(|line| line.starts_with('{'));
        object.and_then(|line| serde_json::from_str(line).ok()).unwrap_or_default()
    }

    fn id(&self) -> Option<Id> {
        self.id.as_ref()?.parse().ok().filter(is_id)
    }

    /// The result of one of the gate's own requests.
    pub fn into_result(self, method: &str) -> anyhow::Result<RawJson> {
        self.result.with_context(|| {
            let error = self.error.as_ref().map_or("no result", RawJson::text);
            format!("the MCP server refused {method}: {}", excerpt(error, 300))
        })
    }

    /// The id of the request that this message answers.
    pub fn answers(&self) -> Option<Id> {
        if self.method.is_none() { self.id() } else { None }
    }
}

impl FromClient {
    /// On failure, the error is the JSON-RPC line to send back.
    pub fn parse(line: &str) -> Result<Self, String> {
        let refuse = |code, cause: &str| {
            let envelope = Envelope::of(line);
            let id = if envelope.method.is_some() { envelope.id() } else { None };
            refusal(id.as_ref(), code, cause)
        };
        match RawJson::new(line).and_then(|raw| raw.parse()) {
            Ok(message) => Self::read(&message).map_err(|cause| refuse(INVALID_REQUEST, cause)),
            Err(fault @ JsonError::Syntax(_)) => Err(refuse(PARSE_ERROR, &fault.to_string())),
            Err(fault) => Err(refuse(INVALID_REQUEST, &fault.to_string())),
        }
    }

    fn read(message: &Json) -> Result<Self, &'static str> {
        let Json::Object(members) = message else {
            return Err("send one JSON object at a time, and no batch");
        };
        if members.iter().any(|(key, _)| !KEYS.contains(&key.as_str())) {
            return Err("a message holds only jsonrpc, id, method, params, result and error");
        }
        let method = match message.member("method") {
            None => return Ok(Self::Answer),
            Some(Json::String(method)) => method.as_str(),
            Some(_) => return Err("method must be a string"),
        };
        let params = message.member("params").unwrap_or(&Json::Null);
        match (method, message.member("id").cloned()) {
            (_, Some(id)) if !is_id(&id) => Err("id must be a string or a number"),
            ("tools/call", Some(id)) => ToolCall::read(id, params).map(Self::Call),
            ("tools/call", None) => Err("tools/call needs an id"),
            _ if resembles(method, "tools/call") => Err("write the method exactly as tools/call"),
            (_, Some(id)) => {
                let request = Request { id, method: method.to_owned(), params: params.clone() };
                Ok(TaskRequest::of(&request).map_or(Self::Request(request), Self::Task))
            }
            ("notifications/cancelled", None) if params.member("requestId").is_some() => {
                Ok(Self::Cancellation(params.member("requestId").cloned().unwrap_or(Json::Null)))
            }
            (_, None) => Ok(Self::Notification(method.to_owned())),
        }
    }
}

impl Request {
    pub fn own(method: &str, params: &Json) -> Self {
        Self { id: new_id(), method: method.to_owned(), params: params.clone() }
    }
}

/// The params of an `initialize` in which sayso is itself the client.
pub fn own_hello() -> Json {
    let client = serde_json::json!({"name": "sayso", "version": env!("CARGO_PKG_VERSION")});
    let hello = serde_json::json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
    RawJson::of(&hello).parse().expect("shallow JSON with no repeated key")
}

impl fmt::Display for Request {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Self { id, method, params } = self;
        write!(formatter, r#"{{"jsonrpc":"2.0","id":{id},"method":{}"#, quote(method))?;
        if *params != Json::Null {
            write!(formatter, r#","params":{params}"#)?;
        }
        formatter.write_str("}")
    }
}

impl TaskRequest {
    fn of(Request { id, method, params }: &Request) -> Option<Self> {
        let method = *TaskMethod::ALL.iter().find(|known| known.as_str() == method)?;
        let request = RequestId::new(params.member("taskId")?.as_str()?.strip_prefix(TASK_PREFIX)?);
        request.is_well_formed().then(|| Self { id: id.clone(), method, request })
    }
}

impl ToolCall {
    fn read(id: Id, params: &Json) -> Result<Self, &'static str> {
        let known = ["name", "arguments"].into_iter().chain(CONTINUATION_KEYS);
        let is_misspelt = |key: &str| known.clone().any(|one| key != one && resembles(key, one));
        if params.members().iter().any(|(key, _)| is_misspelt(key)) {
            return Err("a key of params could be taken for another, such as Name for name");
        }
        let Some(Json::String(tool)) = params.member("name") else {
            return Err("params.name must be a string");
        };
        if !matches!(params.member("arguments"), None | Some(Json::Null | Json::Object(_))) {
            return Err("params.arguments must be an object");
        }
        let mut params = params.clone();
        let answer = params.member_mut("arguments").and_then(take_answer);
        Ok(Self { id, tool: tool.clone(), answer, params })
    }

    /// All of the params but the arguments.
    pub fn envelope(&self) -> RawJson {
        self.without("arguments").params.to_raw()
    }

    /// Puts a call together again from its [`Self::envelope`] and its arguments.
    pub fn of_parts(envelope: &RawJson, arguments: &RawJson) -> Option<Self> {
        let mut params = envelope.object().ok()?;
        params.set("arguments", arguments.object().ok()?);
        Self::read(new_id(), &params).ok()
    }

    pub fn params(&self) -> &Json {
        &self.params
    }

    /// Whether it asks to run as a task, in the manner of 2025-11-25.
    pub fn wants_task(&self) -> bool {
        matches!(self.params.member("task"), Some(Json::Object(_))) && self.protocol().is_none()
    }

    pub fn without_task(&self) -> Self {
        self.without("task")
    }

    fn without(&self, key: &str) -> Self {
        let mut call = self.clone();
        call.params.remove(key);
        call
    }

    pub fn with_new_id(&self) -> Self {
        Self { id: new_id(), ..self.clone() }
    }

    pub fn progress_token(&self) -> Option<&Json> {
        self.params.member("_meta")?.member("progressToken").filter(|token| is_id(token))
    }

    pub fn arguments(&self) -> Json {
        let members = self.params.member("arguments").map(Json::members);
        Json::Object(members.unwrap_or_default().to_vec())
    }

    /// The fingerprint is the same for a retry, which has a new id and may order its keys
    /// differently.
    pub fn fingerprint(&self) -> String {
        sha256_hex(format!("{}{}", quote(&self.tool), self.arguments().sorted()))
    }

    pub fn is_continuation(&self) -> bool {
        CONTINUATION_KEYS.iter().any(|key| self.params.member(key).is_some())
    }

    pub fn request_state(&self) -> Option<&str> {
        match self.params.member("requestState") {
            Some(Json::String(state)) => Some(state),
            _ => None,
        }
    }

    pub fn set_request_state(&mut self, state: Option<&str>) {
        self.params.remove("requestState");
        if let Some(state) = state {
            self.params.set("requestState", Json::String(state.to_owned()));
        }
    }

    /// Removes continuation state that the server did not issue for this call, since no reviewer
    /// would see it.
    pub fn reset(&mut self) {
        CONTINUATION_KEYS.into_iter().for_each(|key| self.params.remove(key));
    }

    /// What each request must carry from 2026-07-28 on; `None` in an older session.
    pub fn protocol(&self) -> Option<Json> {
        let meta = self.params.member("_meta")?;
        meta.member(&format!("{PROTOCOL_PREFIX}protocolVersion"))?;
        let members = meta.members().iter().filter(|(key, _)| key.starts_with(PROTOCOL_PREFIX));
        Some(Json::Object(members.cloned().collect()))
    }

    /// The request is written from the parsed call, so that the server reads what the reviewer saw.
    pub fn to_request(&self, edit: Option<&RawJson>) -> Result<Request, JsonError> {
        let mut params = self.params.clone();
        if let Some(edit) = edit {
            params.set("arguments", edit.object()?);
        }
        Ok(Request { id: self.id.clone(), method: "tools/call".to_owned(), params })
    }

    /// Returns a tool error and not a protocol error, because clients show only tool errors to the
    /// model.
    pub fn not_run(&self, message: &str) -> String {
        tool_error(&self.id, message, self.protocol().is_some())
    }
}

pub fn tool_error(id: &Id, message: &str, is_modern: bool) -> String {
    let kind = if is_modern { r#""resultType":"complete","# } else { "" };
    let result = format!(r#"{{{kind}"content":[{}],"isError":true}}"#, text_block(message));
    format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{result}}}"#)
}

fn take_answer(arguments: &mut Json) -> Option<String> {
    let Some(Json::String(answer)) = arguments.member(ANSWER_KEY).cloned() else { return None };
    arguments.remove(ANSWER_KEY);
    Some(answer)
}

pub fn invalid(id: Option<&Id>, cause: &str) -> String {
    refusal(id, INVALID_REQUEST, cause)
}

pub fn invalid_params(id: &Id, cause: &str) -> String {
    refusal(Some(id), INVALID_PARAMS, cause)
}

pub fn refusal(id: Option<&Id>, code: i32, cause: &str) -> String {
    error(id, code, &format!("sayso refused this: {cause}"))
}

pub fn failure(id: Option<&Id>, message: &str) -> String {
    error(id, INTERNAL_ERROR, message)
}

fn error(id: Option<&Id>, code: i32, message: &str) -> String {
    let (id, message) = (id.unwrap_or(&Json::Null), quote(message));
    format!(r#"{{"jsonrpc":"2.0","id":{id},"error":{{"code":{code},"message":{message}}}}}"#)
}

pub fn result(id: &Id, result: &impl Serialize) -> String {
    format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{}}}"#, RawJson::of(result).text())
}

/// Changes the result in an answer. An error, or an answer that cannot be parsed, stays as it is.
pub fn with_result(message: String, change: impl FnOnce(&mut Json)) -> String {
    rewrite(message, |parsed| parsed.member_mut("result").map(change))
}

pub fn with_id(message: String, id: &Id) -> String {
    rewrite(message, |parsed| parsed.member_mut("id").map(|old| old.clone_from(id)))
}

fn rewrite(message: String, change: impl FnOnce(&mut Json) -> Option<()>) -> String {
    let Ok(mut parsed) = RawJson::new(&message).and_then(|raw| raw.parse()) else { return message };
    change(&mut parsed).map_or(message, |()| parsed.to_string())
}

/// An id that no client uses.
pub fn new_id() -> Id {
    Json::String(format!("sayso-{}", uuid::Uuid::now_v7()))
}

/// The name that a client gives itself, in the params of `initialize` or of any later request.
pub fn client_name(params: &Json) -> Option<&str> {
    let in_meta = || params.member("_meta")?.member(&format!("{PROTOCOL_PREFIX}clientInfo"));
    params.member("clientInfo").or_else(in_meta)?.member("name")?.as_str()
}

pub fn text_block(text: &str) -> Json {
    let members = [("type", "text"), ("text", text)];
    Json::Object(members.map(|(key, value)| (key.into(), Json::String(value.into()))).into())
}

fn is_id(value: &Json) -> bool {
    matches!(value, Json::String(_) | Json::Number(_))
}

/// Whether a parser that ignores letter case, padding or text after a NUL could read `word` as
/// `known`.
fn resembles(word: &str, known: &str) -> bool {
    let letters = |text: &str| {
        let upper = text.chars().take_while(|&one| one != '\0').flat_map(char::to_uppercase);
        upper.filter(|one| one.is_alphanumeric()).collect::<String>()
    };
    letters(word) == letters(known)
}
