//! The holder of one admin API token.

use reqwest::Client;
use serde_json::{Value, json};

use super::{Json, Reply, Request, token_of};

pub struct Admin {
    client: Client,
    url: String,
    token: String,
}

impl Admin {
    pub(super) fn new(client: Client, sayso: &str, name: &str) -> Self {
        Self { client, url: format!("{sayso}/admin/v1"), token: token_of(name) }
    }

    pub async fn gets(&self, path: &str) -> Reply {
        Reply::to(self.client.get(format!("{}{path}", self.url)).bearer_auth(&self.token)).await
    }

    pub async fn posts(&self, path: &str, body: Value) -> Reply {
        Reply::to(
            self.client.post(format!("{}{path}", self.url)).bearer_auth(&self.token).json(&body),
        )
        .await
    }

    pub async fn deletes(&self, path: &str) -> Reply {
        Reply::to(self.client.delete(format!("{}{path}", self.url)).bearer_auth(&self.token)).await
    }

    /// Every item of a list, from all of its pages.
    pub async fn lists(&self, path: &str) -> Vec<Value> {
        let mut items = Vec::new();
        let mut cursor: Option<String> = None;
        loop {
            let request =
                self.client.get(format!("{}{path}", self.url)).query(&[("cursor", &cursor)]);
            let page = Reply::to(request.bearer_auth(&self.token)).await.json(200);
            items.extend_from_slice(page["items"].items());
            if page["next_cursor"].is_null() {
                return items;
            }
            let next = Some(page["next_cursor"].text().to_owned());
            assert_ne!(next, cursor, "the cursor does not advance");
            cursor = next;
        }
    }

    pub async fn decides(&self, request: &Request, decisions: Value) -> Reply {
        self.posts(&format!("/requests/{}/decisions", request.id()), decisions).await
    }

    /// Tries to approve every pending call.
    pub async fn tries_to_approve(&self, request: &Request) -> Reply {
        self.decides(request, json!({"rest": {"action": "approve"}})).await
    }

    pub async fn approves(&self, request: &Request) -> Request {
        Request(self.tries_to_approve(request).await.json(200))
    }

    pub async fn approves_call(&self, request: &Request, call: &str) -> Request {
        Request(
            self.decides(request, json!({"decisions": {call: {"action": "approve"}}}))
                .await
                .json(200),
        )
    }

    /// Approves the first call with other arguments, given as text so that no digit is lost.
    pub async fn edits(&self, request: &Request, arguments: &str) -> Request {
        let url = format!("{}/requests/{}/decisions", self.url, request.id());
        let edit =
            format!(r#"{{"decisions":{{"0":{{"action":"edit","arguments":{arguments}}}}}}}"#);
        let post = self.client.post(url).bearer_auth(&self.token);
        Request(
            Reply::to(post.header("content-type", "application/json").body(edit)).await.json(200),
        )
    }

    pub async fn rejects(&self, request: &Request) -> Request {
        Request(self.decides(request, json!({"rest": {"action": "reject"}})).await.json(200))
    }

    pub async fn cancels(&self, request: &Request) -> Reply {
        self.posts(&format!("/requests/{}/cancel", request.id()), json!({})).await
    }
}
