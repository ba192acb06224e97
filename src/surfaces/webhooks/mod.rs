//! Posts to the outside: callbacks to agents, events to observers, and the audit stream.

mod audit_stream;
mod callback;
mod direct;
mod observer;
mod permits;

use std::{sync::Arc, time::Duration};

use http::{StatusCode, header::CONTENT_TYPE};

use crate::{
    app::App,
    model::{
        lifecycle::Attempt,
        signing::webhook::{self, WebhookSecret},
    },
    services::{
        jobs::{JobResult, backoff},
        outbound,
    },
};

const LONGEST_BACKOFF: Duration = Duration::from_secs(15 * 60);
/// `Retry-After` is capped, so that one reply cannot use up the whole retry window.
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(24 * 3600);

pub struct WebhookSender {
    pub app: Arc<App>,
    pub http: reqwest::Client,
}

/// How a try ended, and the `Retry-After` that came with it.
struct AttemptResult(Attempt, Option<Duration>);

impl AttemptResult {
    fn retry(&self, failures: u32) -> JobResult {
        let asked = self.1.unwrap_or_default().min(LONGEST_RETRY_AFTER);
        JobResult::retry_after(backoff(failures, LONGEST_BACKOFF).max(asked))
    }
}

impl WebhookSender {
    fn signed(
        &self,
        post: reqwest::RequestBuilder,
        secrets: &[WebhookSecret],
        id: &str,
        body: String,
    ) -> reqwest::RequestBuilder {
        let signature = webhook::sign(secrets, id, body.as_bytes(), self.app.clock.now());
        post.headers(signature).header(CONTENT_TYPE, "application/json").body(body)
    }

    /// Sends to a receiver that ignores repeats, so any failure may be retried.
    async fn send(&self, receiver: &str, post: reqwest::RequestBuilder) -> AttemptResult {
        let reply = match post.send().await {
            Ok(reply) => reply,
            Err(error) => return AttemptResult(Attempt::Failed(outbound::describe(error)), None),
        };
        let answered = format!("the {receiver} answered HTTP {}", reply.status());
        let attempt = match reply.status() {
            status if status.is_success() => Attempt::Accepted,
            StatusCode::GONE => Attempt::Refused(answered),
            _ => Attempt::Failed(answered),
        };
        AttemptResult(attempt, outbound::retry_after(reply.headers(), self.app.clock.now()))
    }
}
