//! JSON-RPC messages. A client's line passes only if every parser would read it as the gate does.

use serde::Deserialize;

use crate::model::domain::{
    audit::sha256_hex,
    json::{Json, JsonError, RawJson, quote},
};

const PARSE_ERROR: i32 = -32700;
const INVALID_REQUEST: i32 = -32600;
/// Only these exact keys are accepted, because Go's parser would read `Method` as `method`.
const KEYS: [&str; 6] = ["jsonrpc", "id", "method", "params", "result", "error"];
/// What a client adds to answer `input_required`.
const CONTINUATION_KEYS: [&str; 2] = ["requestState", "inputResponses"];
/// The prefix of the `_meta` keys that replace `initialize` from revision 2026-07-28 on.
const PROTOCOL_PREFIX: &str = "io.modelcontextprotocol/";

/// MCP has no field for a call's reason, so a model answers a reviewer's question in this argument.
pub const ANSWER_KEY: &str = "sayso_answer";

/// A string or a number.
pub type Id = Json;

pub enum FromClient {
    Call(ToolCall),
    Request {
        id: Id,
        method: String,
    },
    Cancellation(Id),
    /// Any other notification, or an answer to the server.
    Other,
}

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
            error(id.as_ref(), code, cause)
        };
        match RawJson::new(line).and_then(|raw| raw.parse()) {
            Ok(message) => Self::read(&message).map_err(|cause| refuse(INVALID_REQUEST, cause)),
            Err(fault @ JsonError::Syntax(_)) => Err(refuse(PARSE_ERROR, &fault.to_string())),
            Err(fault) => Err(refuse(INVALID_REQUEST, &fault.to_string())),
        }
    }

    fn read(message: &Json) -> Result<Self, &'static str> {
        let Json::Object(members) = message else {
            return Err("send one JSON object on each line, and no batch");
        };
        if members.iter().any(|(key, _)| !KEYS.contains(&key.as_str())) {
            return Err("a message holds only jsonrpc, id, method, params, result and error");
        }
        let method = match member(message, "method") {
            None => return Ok(Self::Other),
            Some(Json::String(method)) => method.as_str(),
            Some(_) => return Err("method must be a string"),
        };
        let params = member(message, "params").unwrap_or(&Json::Null);
        match (method, member(message, "id").cloned()) {
            (_, Some(id)) if !is_id(&id) => Err("id must be a string or a number"),
            ("tools/call", Some(id)) => ToolCall::read(id, params).map(Self::Call),
            ("tools/call", None) => Err("tools/call needs an id"),
            _ if resembles(method, "tools/call") => Err("write the method exactly as tools/call"),
            (_, Some(id)) => Ok(Self::Request { id, method: method.to_owned() }),
            ("notifications/cancelled", None) => {
                Ok(member(params, "requestId").cloned().map_or(Self::Other, Self::Cancellation))
            }
            (_, None) => Ok(Self::Other),
        }
    }
}

impl ToolCall {
    fn read(id: Id, params: &Json) -> Result<Self, &'static str> {
        let known = ["name", "arguments"].into_iter().chain(CONTINUATION_KEYS);
        let is_misspelt = |key: &str| known.clone().any(|one| key != one && resembles(key, one));
        if params.members().iter().any(|(key, _)| is_misspelt(key)) {
            return Err("a key of params could be taken for another, such as Name for name");
        }
        let Some(Json::String(tool)) = member(params, "name") else {
            return Err("params.name must be a string");
        };
        if !matches!(member(params, "arguments"), None | Some(Json::Null | Json::Object(_))) {
            return Err("params.arguments must be an object");
        }
        let mut params = params.clone();
        let answer = member_mut(&mut params, "arguments").and_then(take_answer);
        Ok(Self { id, tool: tool.clone(), answer, params })
    }

    pub fn arguments(&self) -> Json {
        let members = member(&self.params, "arguments").map(Json::members);
        Json::Object(members.unwrap_or_default().to_vec())
    }

    /// The fingerprint is the same for a retry, which has a new id and may order its keys
    /// differently.
    pub fn fingerprint(&self) -> String {
        sha256_hex(format!("{}{}", quote(&self.tool), self.arguments().sorted()))
    }

    pub fn is_continuation(&self) -> bool {
        CONTINUATION_KEYS.iter().any(|key| member(&self.params, key).is_some())
    }

    pub fn request_state(&self) -> Option<&str> {
        match member(&self.params, "requestState") {
            Some(Json::String(state)) => Some(state),
            _ => None,
        }
    }

    /// Removes continuation state that the server did not issue for this call, since no reviewer
    /// would see it.
    pub fn reset(&mut self) {
        if let Json::Object(members) = &mut self.params {
            members.retain(|(key, _)| !CONTINUATION_KEYS.contains(&key.as_str()));
        }
    }

    /// What each request must carry from 2026-07-28 on; `None` in an older session.
    pub fn protocol(&self) -> Option<Json> {
        let meta = member(&self.params, "_meta")?;
        member(meta, &format!("{PROTOCOL_PREFIX}protocolVersion"))?;
        let members = meta.members().iter().filter(|(key, _)| key.starts_with(PROTOCOL_PREFIX));
        Some(Json::Object(members.cloned().collect()))
    }

    /// The line is written from the parsed call, so that the server reads what the reviewer saw.
    pub fn to_line(&self, edit: Option<&RawJson>) -> Result<String, JsonError> {
        let mut params = self.params.members().to_vec();
        if let Some(edit) = edit {
            params.retain(|(key, _)| key != "arguments");
            params.push(("arguments".to_owned(), edit.object()?));
        }
        Ok(request(&self.id, "tools/call", &Json::Object(params)))
    }

    /// Returns a tool error and not a protocol error, because clients show only tool errors to the
    /// model.
    pub fn not_run(&self, message: &str) -> String {
        let kind = if self.protocol().is_some() { r#""resultType":"complete","# } else { "" };
        let result = format!(r#"{{{kind}"content":[{}],"isError":true}}"#, text_block(message));
        format!(r#"{{"jsonrpc":"2.0","id":{},"result":{result}}}"#, self.id)
    }
}

fn take_answer(arguments: &mut Json) -> Option<String> {
    let Some(Json::String(answer)) = member(arguments, ANSWER_KEY).cloned() else { return None };
    if let Json::Object(members) = arguments {
        members.retain(|(key, _)| key != ANSWER_KEY);
    }
    Some(answer)
}

pub fn request(id: &Id, method: &str, params: &Json) -> String {
    format!(r#"{{"jsonrpc":"2.0","id":{id},"method":{},"params":{params}}}"#, quote(method))
}

pub fn invalid(id: Option<&Id>, cause: &str) -> String {
    error(id, INVALID_REQUEST, cause)
}

fn error(id: Option<&Id>, code: i32, cause: &str) -> String {
    let id = id.unwrap_or(&Json::Null);
    let message = quote(&format!("sayso refused this: {cause}"));
    format!(r#"{{"jsonrpc":"2.0","id":{id},"error":{{"code":{code},"message":{message}}}}}"#)
}

/// Adds a block of text to a tool's result, if the result has content.
pub fn with_note(line: &str, note: &str) -> Option<String> {
    let mut message = RawJson::new(line).ok()?.parse().ok()?;
    let Json::Array(content) = member_mut(member_mut(&mut message, "result")?, "content")? else {
        return None;
    };
    content.push(text_block(note));
    Some(message.to_string())
}

fn text_block(text: &str) -> Json {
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

fn member<'a>(object: &'a Json, key: &str) -> Option<&'a Json> {
    object.members().iter().find(|(name, _)| name == key).map(|(_, value)| value)
}

fn member_mut<'a>(object: &'a mut Json, key: &str) -> Option<&'a mut Json> {
    let Json::Object(members) = object else { return None };
    members.iter_mut().find(|(name, _)| name == key).map(|(_, value)| value)
}
