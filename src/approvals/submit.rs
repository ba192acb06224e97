//! An agent's pause becomes a request, once per idempotency key.

use super::{Approvals, Failure, Reach};
use crate::{
    config::{Agent, Config},
    domain::{audit::sha256_hex, refusal::Refusal, request::Request},
    lifecycle::{Draft, Intake, Opening},
    store::Committed,
    wire::Submission,
};

pub enum Submitted {
    Created(Request),
    /// The same key and bytes came before. This is that request as it now stands.
    Repeated(Request),
}

impl Approvals {
    pub async fn submit(
        &self,
        config: &Config,
        agent: &Agent,
        key: &str,
        body: &[u8],
        submission: Submission,
    ) -> Result<Submitted, Failure> {
        let body_digest = sha256_hex(body);
        // Repeats are rare, so the key is looked up only after the insert has failed.
        let failure = match self.create(config, agent, key, &body_digest, submission).await {
            Ok(request) => return Ok(Submitted::Created(request)),
            Err(failure @ Failure::Store(_)) => return Err(failure),
            Err(failure) => failure,
        };
        match self.store.request_by_key(&agent.name, key).await? {
            Some(earlier) if earlier.body_digest == body_digest => {
                Ok(Submitted::Repeated(self.request(Reach::All, &earlier.id).await?))
            }
            Some(_) => Err(Failure::KeyReused),
            None => Err(failure),
        }
    }

    async fn create(
        &self,
        config: &Config,
        agent: &Agent,
        key: &str,
        body_digest: &str,
        submission: Submission,
    ) -> Result<Request, Failure> {
        let intake = Intake::check(submission).map_err(Refusal::Invalid)?;
        let resume = agent.resume.as_ref().filter(|_| intake.callback != Some(false));
        if let Some(resume) = resume {
            resume.fill(&intake.context, intake.first_call_id()).map_err(Refusal::Invalid)?;
        }
        let pending_limit = config.limits.pending_per_agent.get();
        let opening = Opening {
            id: format!("req_{}", uuid::Uuid::now_v7().simple()),
            salt: hex::encode(rand::random::<[u8; 16]>()),
            agent: &agent.name,
            agent_channel: agent.channel.as_ref(),
            key,
            body_digest,
            wants_callback: resume.is_some(),
            pending_limit: pending_limit.into(),
        };
        let mut draft = Draft::open(intake, opening, &config.policy, self.clock.now());
        match self.commit(&mut draft).await? {
            Committed::Yes => Ok(draft.into_request()),
            Committed::Conflict => Err(Failure::KeyReused),
            Committed::TooManyPending => Err(Failure::TooManyPending(pending_limit)),
        }
    }
}
