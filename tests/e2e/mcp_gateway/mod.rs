//! `/mcp/{name}`, with the test as the client and a stand-in as the server.

mod access;
mod calls;
mod faults;
mod server;
mod tasks;
mod tools;

use reqwest::{Method, RequestBuilder};
use tokio::task::JoinHandle;

use self::server::{CREDENTIAL, Shop};
use crate::cli::the_pending_request;
use crate::harness::*;
use crate::mcp::{large_refund, outcome, tool_call, with_params};

const TOKEN: &str = "made-up-token-of-the-support-agent";
const MODERN: &str = "2026-07-28";

async fn start(changes: &str) -> (Sayso, Shop) {
    let shop = Shop::start().await;
    let mut config: toml::Table = format!(
        "agents.support.token = '{TOKEN}'
        agents.billing.token = 'made-up-token-of-the-billing-agent'
        [mcp.shop]
        url = '{}'
        headers = {{ Authorization = 'Bearer {CREDENTIAL}', X-Region = 'europe-west' }}
        agents = ['support']",
        shop.url
    )
    .parse()
    .unwrap();
    merge(&mut config, changes.parse().unwrap());
    (Sayso::start_with(&config.to_string()).await, shop)
}

#[derive(Clone)]
struct Client {
    url: String,
    headers: Vec<(&'static str, String)>,
    /// What each request carries from 2026-07-28 on.
    meta: Option<Value>,
}

impl Client {
    fn bare(app: &Sayso) -> Self {
        let headers = vec![("authorization", format!("Bearer {TOKEN}"))];
        Self { url: format!("{}/mcp/shop", app.url()), headers, meta: None }
    }

    fn modern(app: &Sayso) -> Self {
        let meta = Some(json!({"io.modelcontextprotocol/protocolVersion": MODERN}));
        Self { meta, ..Self::bare(app) }.with("mcp-protocol-version", MODERN)
    }

    async fn legacy(app: &Sayso) -> Self {
        Self::named(app, "a client").await
    }

    async fn named(app: &Sayso, name: &str) -> Self {
        let client = Self::bare(app);
        let hello = client
            .sends(request(
                "initialize",
                json!({"clientInfo": {"name": name}, "protocolVersion": "2025-11-25"}),
            ))
            .await;
        let session = hello.headers["mcp-session-id"].to_str().unwrap();
        client.with("mcp-session-id", session).with("mcp-protocol-version", "2025-11-25")
    }

    fn with(mut self, header: &'static str, value: &str) -> Self {
        self.headers.retain(|(name, _)| *name != header);
        self.headers.push((header, value.to_owned()));
        self
    }

    /// The same client and session, at a server that has restarted or at another replica.
    fn at(&self, app: &Sayso) -> Self {
        Self { url: format!("{}/mcp/shop", app.url()), ..self.clone() }
    }

    fn start(&self, method: Method) -> RequestBuilder {
        let start = http_client().request(method, &self.url);
        let start = start.header("accept", "application/json, text/event-stream");
        self.headers.iter().fold(start, |start, (name, value)| start.header(*name, value))
    }

    fn post(&self, mut message: Value) -> RequestBuilder {
        if let Some(meta) = &self.meta {
            message["params"]["_meta"] = message["params"]["_meta"].take().with(meta.clone());
        }
        self.start(Method::POST).json(&message)
    }

    async fn sends(&self, message: Value) -> Reply {
        Reply::to(self.post(message)).await
    }

    async fn asks(&self, message: Value) -> Value {
        let reply = self.sends(message).await;
        assert_eq!(reply.status, 200, "{}", reply.text);
        messages(&reply.text).pop().expect("an answer")
    }

    /// Sends it in the background. There are no messages if the connection breaks.
    fn begins(&self, message: Value) -> JoinHandle<Vec<Value>> {
        let post = self.post(message);
        tokio::spawn(async move {
            let text = async { post.send().await?.text().await }.await;
            text.map_or(Vec::new(), |text| messages(&text))
        })
    }

    async fn cancels(&self, id: u32) {
        let cancel = json!({"method": "notifications/cancelled", "params": {"requestId": id}});
        assert_eq!(self.sends(cancel).await.status, 202);
    }
}

fn request(method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
}

fn messages(body: &str) -> Vec<Value> {
    let lines = body.lines().map(|line| line.trim_start_matches("data: "));
    lines.filter_map(|line| serde_json::from_str(line).ok()).collect()
}

async fn answer_to(call: JoinHandle<Vec<Value>>) -> Value {
    call.await.unwrap().pop().expect("an answer")
}

#[track_caller]
fn refusal(answer: &Value) -> String {
    answer.assert_has(json!({"result": {"isError": true}}));
    text_of(answer)
}

#[track_caller]
fn text_of(answer: &Value) -> String {
    assert!(answer["result"]["content"].is_array(), "{answer}");
    answer["result"]["content"][0]["text"].text().to_owned()
}

async fn requests(app: &Sayso) -> Vec<Request> {
    app.api("auditor").lists("/requests?order=asc").await.into_iter().map(Request).collect()
}
