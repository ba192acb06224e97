//! Sends a decided request's callback to the agent.

use std::time::Duration;

use super::{AttemptResult, WebhookSender};
use crate::{
    model::{
        domain::{delivery::DeliveryStatus, id::RequestId, request::Request},
        frameworks::Profile,
        lifecycle::Attempt,
    },
    services::{config::Agent, jobs::JobResult},
};

/// The end of a freeze queues the callbacks that it held. This wait is only a backstop.
const WHILE_FROZEN: Duration = Duration::from_secs(300);

impl WebhookSender {
    pub async fn deliver(&self, id: &RequestId, failures: u32) -> anyhow::Result<JobResult> {
        let request = self.app.request_to_deliver(id).await?;
        if request.delivery.status != DeliveryStatus::Pending {
            return Ok(JobResult::default());
        }
        if request.held_by(self.app.clock.now()).is_some() {
            return Ok(JobResult::retry_after(WHILE_FROZEN));
        }
        let mut config = self.app.config();
        if config.agents.get(&request.agent).is_none_or(|agent| agent.resume.is_none()) {
            if self.app.is_rolling().await? {
                return Ok(JobResult::for_another_replica());
            }
            config = self.app.refresh_agents().await?.0;
        }
        let tried = match config.agents.get(&request.agent) {
            None => AttemptResult::unsendable(&request, "the agent is no longer configured".into()),
            Some(agent) => match agent.profile.as_ref().and_then(Profile::endpoint) {
                None => self.call_back(agent, &request).await,
                Some(endpoint) => match self.resume(&config, agent, endpoint, &request).await? {
                    Some(tried) => tried,
                    None => return Ok(JobResult::default()),
                },
            },
        };
        if let Attempt::NextPauseRefused(_) = tried.0 {
            tracing::warn!(
                request = id.as_str(),
                agent = request.agent,
                "the run's next pause was refused"
            );
        } else if let Some(error) = tried.0.error() {
            tracing::warn!(
                request = id.as_str(),
                agent = request.agent,
                "a callback failed: {error}"
            );
        }
        let request = self.app.record_attempt(&request.delivery_id(), &tried.0).await?;
        Ok(match request.delivery.status {
            DeliveryStatus::Pending => tried.retry(failures),
            DeliveryStatus::None
            | DeliveryStatus::Delivered
            | DeliveryStatus::Failed
            | DeliveryStatus::Unknown => JobResult::default(),
        })
    }

    async fn call_back(&self, agent: &Agent, request: &Request) -> AttemptResult {
        #[expect(clippy::disallowed_methods, reason = "this is the agent's callback")]
        let body =
            request.payload.as_ref().and_then(|payload| payload.expose().callback_body.clone());
        let post = match body {
            _ if request.delivery.in_doubt => Err("the agent is no longer resumed directly".into()),
            None => Err("the callback's body has been erased".into()),
            Some(body) => self.post_to(agent, request, body),
        };
        match post {
            Ok(post) => self.send("agent", post).await,
            Err(error) => AttemptResult::unsendable(request, error),
        }
    }

    pub(super) fn post_to(
        &self,
        agent: &Agent,
        request: &Request,
        body: String,
    ) -> Result<reqwest::RequestBuilder, String> {
        let resume = agent.resume.as_ref().ok_or("the agent no longer has a resume_url")?;
        #[expect(
            clippy::disallowed_methods,
            reason = "this is the address of the agent's callback"
        )]
        let (url, headers) = resume.fill(request.raw_context(), &request.calls[0].id)?;
        let post = self.http.post(url).timeout(resume.timeout).headers(headers);
        let secrets = agent.secrets_at(self.app.clock.now());
        Ok(self.signed(post, secrets, &request.delivery_id(), body))
    }
}

impl AttemptResult {
    /// The result when no try can be sent. It is `Unknown` if an earlier try may have arrived.
    pub(super) fn unsendable(request: &Request, error: String) -> Self {
        let attempt = if request.delivery.in_doubt { Attempt::Unknown } else { Attempt::Refused };
        Self(attempt(error), None)
    }
}
