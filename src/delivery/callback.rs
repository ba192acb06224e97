//! Sends a decided request's callback to the agent.

use super::{Courier, Tried};
use crate::{
    approvals::Reach,
    domain::{delivery::DeliveryStatus, request::Request},
    jobs::Outcome,
    lifecycle::Attempt,
};

impl Courier {
    pub async fn deliver(&self, id: &str, failures: u32) -> anyhow::Result<Outcome> {
        // Loading it withdraws an approval that is past `valid_until`, so a stale yes is never sent.
        let request = self.approvals.request(Reach::All, id).await?;
        if request.delivery.status != DeliveryStatus::Pending {
            return Ok(Outcome::default());
        }
        let tried = match self.prepare(&request) {
            Ok(post) => self.send("agent", post).await,
            Err(error) => Tried(Attempt::Refused(error), None),
        };
        if let Attempt::Failed(error) | Attempt::Refused(error) = &tried.0 {
            tracing::warn!(request = id, agent = request.agent, "a callback failed: {error}");
        }
        let request = self.approvals.record_attempt(&request.delivery_id(), &tried.0).await?;
        Ok(match request.delivery.status {
            DeliveryStatus::Pending => tried.retry(failures),
            _ => Outcome::default(),
        })
    }

    fn prepare(&self, request: &Request) -> Result<reqwest::RequestBuilder, String> {
        let config = self.approvals.config();
        let agent = config.agents.get(&request.agent).ok_or("the agent is no longer configured")?;
        let resume = agent.resume.as_ref().ok_or("the agent no longer has a resume_url")?;
        let body = request.payload.as_ref().and_then(|payload| payload.callback_body.clone());
        let body = body.ok_or("the callback's body has been erased")?;
        let (url, headers) = resume.fill(&request.context, &request.calls[0].id)?;
        let post = self.http.post(url).timeout(resume.timeout).headers(headers);
        let secrets = agent.secrets_at(self.approvals.clock.now());
        Ok(self.signed(post, secrets, &request.delivery_id(), body))
    }
}
