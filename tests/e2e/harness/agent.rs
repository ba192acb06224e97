//! An agent that calls the gateway, signing with the Standard Webhooks reference library.

use std::ops::Deref;

use reqwest::{Client, Method, RequestBuilder};
use serde_json::{Value, json};
use standardwebhooks::Webhook;
use uuid::Uuid;

use super::{Json, Reply, clock, eventually, secret_of};

/// A request as the gateway, the admin API or a callback gave it.
#[derive(Clone, Debug)]
pub struct Request(pub Value);

impl Request {
    pub fn id(&self) -> &str {
        self["id"].text()
    }

    /// The status of each call, in order.
    pub fn statuses(&self) -> Vec<&str> {
        self["calls"].items().iter().map(|call| call["status"].text()).collect()
    }

    #[track_caller]
    pub fn only_call(&self) -> &Value {
        let [call] = self["calls"].items() else { panic!("not one call: {}", self.0) };
        call
    }
}

impl Deref for Request {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.0
    }
}

pub struct Agent {
    client: Client,
    url: String,
    secret: String,
    clock_error: i64,
}

impl Agent {
    pub(super) fn new(client: Client, sayso: &str, name: &str) -> Self {
        Self {
            client,
            url: format!("{sayso}/v1/agents/{name}"),
            secret: secret_of(name),
            clock_error: 0,
        }
    }

    pub fn signing_with(self, secret: String) -> Self {
        Self { secret, ..self }
    }

    pub fn with_clock_off_by(self, seconds: i64) -> Self {
        Self { clock_error: seconds, ..self }
    }

    /// Makes a submission that must be accepted.
    pub async fn asks(&self, submission: impl ToString) -> Request {
        Request(self.submits(submission).await.json(201))
    }

    pub async fn submits(&self, submission: impl ToString) -> Reply {
        self.submits_with_key(&Uuid::now_v7().to_string(), submission).await
    }

    pub async fn submits_with_key(&self, key: &str, submission: impl ToString) -> Reply {
        Reply::to(self.signed(Method::POST, "/requests", key, submission.to_string())).await
    }

    pub async fn gets(&self, id: &str, query: &str) -> Reply {
        Reply::to(self.signed(
            Method::GET,
            &format!("/requests/{id}{query}"),
            &format!("get:{id}"),
            String::new(),
        ))
        .await
    }

    /// The request as it now stands.
    pub async fn reads(&self, request: &Request) -> Request {
        Request(self.gets(request.id(), "").await.json(200))
    }

    /// Polls until the request's `delivery` or `notice` has this status.
    pub async fn awaits(&self, request: &Request, part: &str, status: &str) -> Request {
        let probe = async || {
            Some(self.reads(request).await).filter(|request| request[part]["status"] == status)
        };
        eventually(&format!("{part} to be {status}"), probe).await
    }

    pub async fn cancels(&self, request: &Request) -> Reply {
        let id = request.id();
        Reply::to(self.signed(
            Method::POST,
            &format!("/requests/{id}/cancel"),
            &format!("cancel:{id}"),
            String::new(),
        ))
        .await
    }

    pub async fn cancels_all(&self, scope: Value) -> Reply {
        Reply::to(self.signed(Method::POST, "/cancel", "cancel", scope.to_string())).await
    }

    pub async fn claims(&self, request: &Request, call: &str, claimant: &str) -> Reply {
        self.posts(request, "claim", json!({"call": call, "claimant": claimant})).await
    }

    pub async fn claims_resume(&self, request: &Request, claimant: &str) -> Reply {
        self.posts(request, "resume", json!({"claimant": claimant})).await
    }

    pub async fn reports(&self, request: &Request, outcome: Value) -> Reply {
        self.posts(request, "outcome", outcome).await
    }

    async fn posts(&self, request: &Request, verb: &str, body: Value) -> Reply {
        let id = request.id();
        let (path, webhook_id) = (format!("/requests/{id}/{verb}"), format!("{verb}:{id}"));
        Reply::to(self.signed(Method::POST, &path, &webhook_id, body.to_string())).await
    }

    pub fn signed(&self, method: Method, path: &str, id: &str, body: String) -> RequestBuilder {
        let now = clock::now().timestamp() + self.clock_error;
        let signature = Webhook::new(&self.secret)
            .and_then(|key| key.sign(id, now, body.as_bytes()))
            .expect("a signature");
        self.client
            .request(method, format!("{}{path}", self.url))
            .header("content-type", "application/json")
            .header("webhook-id", id)
            .header("webhook-timestamp", now)
            .header("webhook-signature", signature)
            .body(body)
    }
}
