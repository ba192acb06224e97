//! The gateway, as an agent calls it.

use std::time::Duration;

use http::{Method, header::CONTENT_TYPE};
use serde::de::DeserializeOwned;
use url::Url;

use super::{ClientError, send};
use crate::{
    clock::Clock,
    domain::{json::RawJson, request::RequestStatus},
    outbound::endpoint,
    signing::webhook::{self, WebhookSecret},
    wire::{Request, Submission},
};

const WAIT_SECONDS: u64 = 30;
const TIMEOUT: Duration = Duration::from_secs(15);

pub struct AgentClient {
    pub http: reqwest::Client,
    pub url: Url,
    pub agent: String,
    pub secret: WebhookSecret,
}

impl AgentClient {
    pub async fn submit(&self, submission: &Submission) -> Result<Request, ClientError> {
        let key = uuid::Uuid::now_v7().to_string();
        self.post(&["requests"], &key, RawJson::of(submission).text()).await
    }

    /// Waits through restarts and outages of the server, until the request's own deadline.
    pub async fn wait(&self, mut request: Request) -> Result<Request, ClientError> {
        while request.status == RequestStatus::Pending {
            let call = self.signed(
                Method::GET,
                &["requests", &request.id],
                &format!("get:{}", request.id),
                "",
            );
            match send(
                call.query(&[("wait", WAIT_SECONDS)]),
                Duration::from_secs(WAIT_SECONDS) + TIMEOUT,
            )
            .await
            {
                Ok(current) => request = current,
                Err(error)
                    if error.is_passing()
                        && Clock::system().now() < request.expires_at + TIMEOUT =>
                {
                    tokio::time::sleep(Duration::from_secs(1)).await;
                }
                Err(error) => return Err(error),
            }
        }
        Ok(request)
    }

    pub async fn cancel(&self, id: &str) -> Result<Request, ClientError> {
        self.post(&["requests", id, "cancel"], &format!("cancel:{id}"), "").await
    }

    async fn post<T: DeserializeOwned>(
        &self,
        path: &[&str],
        webhook_id: &str,
        body: &str,
    ) -> Result<T, ClientError> {
        send(
            self.signed(Method::POST, path, webhook_id, body)
                .header(CONTENT_TYPE, "application/json"),
            TIMEOUT,
        )
        .await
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
