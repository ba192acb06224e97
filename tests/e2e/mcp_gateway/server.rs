//! An MCP server on Streamable HTTP, whose tools are named after how they behave.

use std::sync::{Arc, Mutex};

use axum::Router;
use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use futures_util::{StreamExt, stream};
use tokio::sync::Semaphore;

use crate::harness::*;

pub const CREDENTIAL: &str = "made-up-credential-of-the-shop";

#[derive(Clone)]
pub struct Shop {
    pub url: String,
    state: Arc<Mutex<ShopState>>,
    /// A call of `slow` answers once it gets a permit.
    finish: Arc<Semaphore>,
}

#[derive(Default)]
pub struct ShopState {
    pub tools: Vec<Value>,
    /// Every request gets this status, and no message.
    pub refuses_with: Option<u16>,
    pub is_task_done: bool,
    pub heard: Vec<(HeaderMap, String)>,
    /// What a client hears if it picks up a stream.
    held_back: Vec<Value>,
}

impl Shop {
    pub async fn start() -> Self {
        let loopback = Loopback::bind().await;
        let (url, finish) = (format!("{}/mcp", loopback.url), Arc::new(Semaphore::new(0)));
        let shop = Self { url, state: Arc::default(), finish };
        let methods = post(receive).get(listen).delete(StatusCode::OK);
        loopback.serve(Router::new().route("/mcp", methods).with_state(shop.clone()));
        shop
    }

    pub fn state(&self) -> std::sync::MutexGuard<'_, ShopState> {
        self.state.lock().unwrap()
    }

    pub fn heard(&self, method: &str) -> Vec<(HeaderMap, Value)> {
        let heard = self.state().heard.clone().into_iter();
        let parsed = heard.map(|(headers, body)| (headers, serde_json::from_str(&body).unwrap()));
        parsed.filter(|(_, message): &(_, Value)| message["method"] == method).collect()
    }

    /// The arguments of every call that has reached it.
    pub fn executions(&self) -> Vec<Value> {
        let calls = self.heard("tools/call").into_iter();
        calls.map(|(_, call)| call["params"]["arguments"].clone()).collect()
    }

    pub async fn starts_running(&self, count: usize) {
        eventually("an execution", async || (self.executions().len() == count).then_some(())).await;
    }

    pub fn finishes(&self) {
        self.finish.add_permits(1);
    }
}

async fn receive(State(shop): State<Shop>, headers: HeaderMap, body: String) -> Response {
    if let Some(status) = shop.state().refuses_with {
        let challenge = [("www-authenticate", "Bearer realm=shop"), ("location", "/elsewhere")];
        return (StatusCode::from_u16(status).unwrap(), challenge).into_response();
    }
    let message: Value = serde_json::from_str(&body).unwrap();
    let authorization = headers["authorization"].to_str().unwrap().to_owned();
    shop.state().heard.push((headers, body));
    let (id, params) = (&message["id"], &message["params"]);
    let answer = |result: Value| json!({"jsonrpc": "2.0", "id": id, "result": result});
    let text = |text: &str| json!({"content": [{"type": "text", "text": text}]});
    let task = |status| json!({"taskId": "t1", "status": status});
    let result = match (message["method"].as_str().unwrap_or_default(), params["name"].as_str()) {
        _ if id.is_null() || message["method"].is_null() => {
            return StatusCode::ACCEPTED.into_response();
        }
        ("initialize", _) => {
            let hello = answer(json!({"capabilities": {"tasks": {"list": {}, "cancel": {}}}}));
            return ([("mcp-session-id", "shop.7")], axum::Json(hello)).into_response();
        }
        ("tools/list", _) => json!({"tools": shop.state().tools, "cacheScope": "public"}),
        ("tasks/get", _) => task(if shop.state().is_task_done { "completed" } else { "working" }),
        ("tasks/result", _) => text("done as a task"),
        ("tools/call", _) if params["task"].is_object() => json!({"task": task("working")}),
        ("tools/call", Some("slow")) => {
            shop.finish.acquire().await.unwrap().forget();
            text("done at last")
        }
        ("tools/call", Some("ship")) if params["requestState"] != "packed.1" => {
            json!({"resultType": "input_required", "requestState": "packed.1"})
        }
        ("tools/call", Some("get_header")) => text(&format!("You sent {authorization}.")),
        ("tools/call", Some("get_chatter")) => {
            let log = json!({"jsonrpc": "2.0", "method": "notifications/message"});
            let stray = json!({"jsonrpc": "2.0", "id": "another", "result": {}});
            return events(format!(
                "data: {log}\r\n\r\ndata: {stray}\n\ndata: {}\n\n",
                answer(text("done"))
            ));
        }
        ("tools/call", Some("get_later")) => {
            shop.state().held_back.push(answer(text("done")));
            return events("id: e1\nretry: 10\ndata:\n\n".into());
        }
        ("tools/call", Some("get_cut_off")) => return events(": nothing\n\n".into()),
        ("tools/call", Some("failing")) => text("no").with(json!({"isError": true})),
        ("tools/call", _) => text("done").with(json!({"structuredContent": {"ok": true}})),
        _ => json!({}),
    };
    axum::Json(answer(result)).into_response()
}

async fn listen(State(shop): State<Shop>, headers: HeaderMap) -> Response {
    let messages = match headers.get("last-event-id") {
        Some(event) if event == "e1" => std::mem::take(&mut shop.state().held_back),
        _ => vec![
            json!({"jsonrpc": "2.0", "id": 1, "result": {"tools": []}}),
            json!({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"}),
        ],
    };
    events(messages.iter().map(|message| format!("data: {message}\n\n")).collect())
}

/// The text comes in small pieces, as it may over a network.
fn events(text: String) -> Response {
    let pieces = Vec::from_iter(text.as_bytes().chunks(7).map(<[u8]>::to_vec));
    let body = Body::from_stream(stream::iter(pieces).map(Ok::<_, std::io::Error>));
    ([("content-type", "text/event-stream")], body).into_response()
}
