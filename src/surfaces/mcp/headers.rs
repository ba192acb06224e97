//! The headers in which a message repeats parts of its body, from 2026-07-28 on. The server gets
//! them built anew, so that nothing behind the gateway can be routed by what no reviewer saw.

use base64::{Engine, prelude::BASE64_STANDARD};
use http::{HeaderMap, HeaderName, HeaderValue};

use crate::{
    model::domain::{json::Json, tool::Tool},
    services::mcp::frame::{self, FromClient, HEADER_MISMATCH, Request},
};

const METHOD: HeaderName = HeaderName::from_static("mcp-method");
const NAME: HeaderName = HeaderName::from_static("mcp-name");
const ENCODED: (&str, &str) = ("=?base64?", "?=");

/// The error is the answer to a client whose headers contradict its message.
pub fn check(sent: &HeaderMap, message: &FromClient) -> Result<(), String> {
    let (id, method, name) = match message {
        FromClient::Call(call) => (Some(&call.id), "tools/call", Some(call.tool.as_str())),
        FromClient::Request(it) => (Some(&it.id), it.method.as_str(), name_in(it)),
        FromClient::Task(asked) => (Some(&asked.id), asked.method.as_str(), None),
        FromClient::Notification(method) => (None, method.as_str(), None),
        FromClient::Cancellation(_) | FromClient::Answer => return Ok(()),
    };
    for (header, expected) in [(METHOD, Some(method)), (NAME, name)] {
        let differs = |value| expected.is_some_and(|text| decode(value).as_deref() != Some(text));
        if sent.get_all(&header).iter().any(differs) {
            let cause = format!("the header {header} differs from the body");
            return Err(frame::refusal(id, HEADER_MISMATCH, &cause));
        }
    }
    Ok(())
}

pub fn of_notice(method: Option<&str>) -> HeaderMap {
    HeaderMap::from_iter(method.map(|method| (METHOD, encode(method))))
}

pub fn of_request(request: &Request, tool: Option<&Tool>) -> HeaderMap {
    let mut headers = of_notice(Some(&request.method));
    headers.extend(name_in(request).map(|name| (NAME, encode(name))));
    let schema = tool.and_then(|tool| tool.input_schema.as_ref()?.parse().ok());
    if let Some((schema, arguments)) = schema.zip(request.params.member("arguments")) {
        add_arguments(&mut headers, &schema, arguments);
    }
    headers
}

fn add_arguments(headers: &mut HeaderMap, schema: &Json, object: &Json) {
    for (key, property) in schema.member("properties").map(Json::members).unwrap_or_default() {
        let Some(value) = object.member(key) else { continue };
        let token = property.member("x-mcp-header").and_then(Json::as_str);
        let name = token.and_then(|token| HeaderName::try_from(format!("mcp-param-{token}")).ok());
        let text = match value {
            Json::String(text) | Json::Number(text) => Some(text.clone()),
            Json::Bool(flag) => Some(flag.to_string()),
            Json::Null | Json::Array(_) | Json::Object(_) => None,
        };
        if let Some((name, text)) = name.zip(text) {
            // A schema can name more headers than a map holds.
            let _ = headers.try_insert(name, encode(&text));
        }
        add_arguments(headers, property, value);
    }
}

fn name_in(Request { method, params, .. }: &Request) -> Option<&str> {
    let key = match method.as_str() {
        "tools/call" | "prompts/get" => "name",
        "resources/read" => "uri",
        _ if method.starts_with("tasks/") => "taskId",
        _ => return None,
    };
    params.member(key)?.as_str()
}

fn encode(text: &str) -> HeaderValue {
    let (start, end) = ENCODED;
    let is_plain = text.bytes().all(|byte| (b' '..=b'~').contains(&byte))
        && text.trim() == text
        && !(text.starts_with(start) && text.ends_with(end));
    let text = if is_plain { text } else { &[start, &BASE64_STANDARD.encode(text), end].concat() };
    HeaderValue::from_str(text).expect("printable ASCII")
}

fn decode(value: &HeaderValue) -> Option<String> {
    let text = value.to_str().ok()?;
    match text.strip_prefix(ENCODED.0).and_then(|rest| rest.strip_suffix(ENCODED.1)) {
        Some(encoded) => String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok(),
        None => Some(text.to_owned()),
    }
}
