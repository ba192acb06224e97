//! Sends a decided request's callback to the agent.

use std::{sync::Arc, time::Duration};

use http::{StatusCode, header::CONTENT_TYPE};

use crate::{
    approvals::{Approvals, Reach},
    domain::{delivery::DeliveryStatus, request::Request},
    jobs::{Outcome, backoff},
    lifecycle::Attempt,
    outbound,
    signing::webhook,
};

const LONGEST_BACKOFF: Duration = Duration::from_secs(15 * 60);
/// So that one odd reply cannot use up the whole retry window.
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(24 * 3600);

pub struct Courier {
    pub approvals: Arc<Approvals>,
    pub http: reqwest::Client,
}

impl Courier {
    pub async fn deliver(&self, id: &str, failures: u32) -> anyhow::Result<Outcome> {
        // Loading it withdraws an approval that is past `valid_until`, so a stale yes is never sent.
        let request = self.approvals.request(Reach::All, id).await?;
        if request.delivery.status != DeliveryStatus::Pending {
            return Ok(Outcome::default());
        }
        let (attempt, asked_to_wait) = self.send(&request).await;
        if let Attempt::Failed(error) | Attempt::Refused(error) = &attempt {
            tracing::warn!(request = id, agent = request.agent, "a callback failed: {error}");
        }
        let request = self.approvals.record_attempt(&request.delivery_id(), &attempt).await?;
        Ok(match request.delivery.status {
            DeliveryStatus::Pending => Outcome::retry_after(
                backoff(failures, LONGEST_BACKOFF)
                    .max(asked_to_wait.unwrap_or_default().min(LONGEST_RETRY_AFTER)),
            ),
            _ => Outcome::default(),
        })
    }

    async fn send(&self, request: &Request) -> (Attempt, Option<Duration>) {
        let post = match self.prepare(request) {
            Ok(post) => post,
            Err(error) => return (Attempt::Refused(error), None),
        };
        let reply = match post.send().await {
            Ok(reply) => reply,
            Err(error) => return (Attempt::Failed(outbound::describe(error)), None),
        };
        let answered = format!("the agent answered HTTP {}", reply.status());
        let attempt = match reply.status() {
            status if status.is_success() => Attempt::Accepted,
            StatusCode::GONE => Attempt::Refused(answered),
            _ => Attempt::Failed(answered),
        };
        (attempt, outbound::retry_after(reply.headers(), self.approvals.clock.now()))
    }

    fn prepare(&self, request: &Request) -> Result<reqwest::RequestBuilder, String> {
        let config = self.approvals.config();
        let agent = config.agents.get(&request.agent).ok_or("the agent is no longer configured")?;
        let resume = agent.resume.as_ref().ok_or("the agent no longer has a resume_url")?;
        let body = request.payload.as_ref().and_then(|payload| payload.callback_body.clone());
        let body = body.ok_or("the callback's body has been erased")?;
        let (url, headers) = resume.fill(&request.context, &request.calls[0].id)?;
        let signature = webhook::sign(
            &agent.secrets,
            &request.delivery_id(),
            body.as_bytes(),
            self.approvals.clock.now(),
        );
        let post = self.http.post(url).timeout(resume.timeout).headers(headers).headers(signature);
        Ok(post.header(CONTENT_TYPE, "application/json").body(body))
    }
}
