//! The agent API, as an agent calls it.

use std::time::Duration;

use http::{Method, header::CONTENT_TYPE};
use serde::de::DeserializeOwned;
use url::Url;

use super::{ClientError, send};
use crate::{
    model::{
        domain::{
            id::{CallId, RequestId},
            json::RawJson,
            request::RequestStatus,
        },
        signing::webhook::{self, WebhookSecret},
        wire::{
            Request, Submission,
            claim::{Claim, Claimed, OutcomeReport},
        },
    },
    services::{clock::Clock, outbound::endpoint},
};

const WAIT_SECONDS: u64 = 30;
const TIMEOUT: Duration = Duration::from_secs(15);
const RETRY_AFTER: Duration = Duration::from_millis(250);

pub struct AgentClient {
    pub http: reqwest::Client,
    pub url: Url,
    pub agent: String,
    pub secret: WebhookSecret,
    /// How long a call is tried again, under its key, while the server is away.
    pub patience: Duration,
}

impl AgentClient {
    pub async fn submit(&self, submission: &Submission) -> Result<Request, ClientError> {
        let key = uuid::Uuid::now_v7().to_string();
        self.post(&["requests"], &key, RawJson::of(submission).text()).await
    }

    /// The reply is held until the request is decided, for `wait_seconds` at most.
    pub async fn get(&self, id: &RequestId, wait_seconds: u64) -> Result<Request, ClientError> {
        let call = self.signed(Method::GET, &["requests", id.as_str()], &format!("get:{id}"), "");
        send(call.query(&[("wait", wait_seconds)]), Duration::from_secs(wait_seconds) + TIMEOUT)
            .await
    }

    /// Waits through restarts and outages of the server, until the request's own deadline.
    pub async fn wait(&self, pending: &Request) -> Result<Request, ClientError> {
        loop {
            match self.get(&pending.id, WAIT_SECONDS).await {
                Ok(current) if current.status == RequestStatus::Pending => {}
                Err(error)
                    if error.is_temporary()
                        && Clock::system().now() < pending.expires_at + TIMEOUT =>
                {
                    tokio::time::sleep(Duration::from_secs(1)).await;
                }
                result => return result,
            }
        }
    }

    /// Succeeds for one attempt to run the call, and for no other.
    pub async fn claim(&self, id: &RequestId, call: &CallId) -> Result<Claimed, ClientError> {
        let claim = Claim { call: call.clone(), claimant: uuid::Uuid::now_v7().to_string() };
        let body = RawJson::of(&claim);
        self.post(&["requests", id.as_str(), "claim"], &format!("claim:{id}"), body.text()).await
    }

    pub async fn report(&self, id: &RequestId, outcome: &OutcomeReport) -> Result<(), ClientError> {
        let body = RawJson::of(outcome);
        self.post(&["requests", id.as_str(), "outcome"], &format!("outcome:{id}"), body.text())
            .await
    }

    pub async fn cancel(&self, id: &RequestId) -> Result<Request, ClientError> {
        self.post(&["requests", id.as_str(), "cancel"], &format!("cancel:{id}"), "").await
    }

    async fn post<T: DeserializeOwned>(
        &self,
        path: &[&str],
        webhook_id: &str,
        body: &str,
    ) -> Result<T, ClientError> {
        let last_try = tokio::time::Instant::now() + self.patience;
        loop {
            let call = self.signed(Method::POST, path, webhook_id, body);
            match send(call.header(CONTENT_TYPE, "application/json"), TIMEOUT).await {
                Err(error) if error.is_temporary() && tokio::time::Instant::now() < last_try => {
                    tokio::time::sleep(RETRY_AFTER).await;
                }
                result => return result,
            }
        }
    }

    fn signed(
        &self,
        method: Method,
        path: &[&str],
        webhook_id: &str,
        body: &str,
    ) -> reqwest::RequestBuilder {
        let url = endpoint(&self.url, &[&["v1", "agents", &self.agent], path].concat());
        let signature = webhook::sign(
            std::slice::from_ref(&self.secret),
            webhook_id,
            body.as_bytes(),
            Clock::system().now(),
        );
        self.http.request(method, url).headers(signature).body(body.to_owned())
    }
}
