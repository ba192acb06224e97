//! An agent's pause becomes a request, once per idempotency key.

use crate::{
    app::{App, AppError, Visibility},
    model::{
        domain::{
            audit::sha256_hex,
            id::RequestId,
            refusal::Refusal,
            request::{AgentTerms, Request},
        },
        lifecycle::{CheckedSubmission, Draft, OpenedCalls, Opening},
        wire::Submission,
    },
    services::{
        blocking,
        config::{Agent, Config},
        store::Committed,
    },
};

pub(super) fn agent_terms(agent: &Agent) -> AgentTerms {
    AgentTerms {
        channel: agent.channel.clone(),
        viewers: agent.audience.viewers.clone(),
        is_private: agent.audience.is_private,
    }
}

pub enum Submitted {
    Created(Request),
    /// The same key and bytes, or the same pause, came before. This is that request as it now stands.
    Repeated(Request),
}

impl App {
    /// `resumed` is the request whose direct resume was answered with this pause.
    pub async fn submit(
        &self,
        config: &Config,
        agent: &Agent,
        key: &str,
        body: &[u8],
        submission: Submission,
        resumed: Option<&Request>,
    ) -> Result<Submitted, AppError> {
        let body_digest = sha256_hex(body);
        let mut pause_digest = None;
        let tenant = submission.tenant.clone();
        let created = async {
            let mut checked = CheckedSubmission::check(submission, agent.profile.as_ref())
                .map_err(Refusal::Invalid)?;
            let inherited = resumed.and_then(Request::masked_context);
            checked.masked_context =
                inherited.map(|it| Box::new(it.continued_by(&checked.context)));
            if checked.pause_digest.is_some() {
                Box::pin(self.disambiguate_pause(agent, &mut checked)).await?;
                pause_digest.clone_from(&checked.pause_digest);
            }
            self.create(config, agent, key, &body_digest, checked).await
        };
        // Repeats are rare, so the key is looked up only after the insert has failed.
        let failure = match created.await {
            Ok(request) => return Ok(Submitted::Created(request)),
            Err(failure @ AppError::Store(_)) => return Err(failure),
            Err(failure) => failure,
        };
        let earlier = match self.store.request_by_key(&agent.name, key).await? {
            Some(earlier) if earlier.body_digest == body_digest => earlier,
            Some(_) => return Err(AppError::KeyReused),
            None => self
                .same_pause(agent, pause_digest.as_deref(), tenant.as_deref())
                .await?
                .ok_or(failure)?,
        };
        Ok(Submitted::Repeated(self.read_as_agent(Visibility::All, &earlier.id).await?))
    }

    pub(super) async fn create(
        &self,
        config: &Config,
        agent: &Agent,
        key: &str,
        body_digest: &str,
        mut checked: CheckedSubmission,
    ) -> Result<Request, AppError> {
        self.find_tool_changes(&agent.name, &mut checked).await?;
        let declines_callback = checked.callback == Some(false);
        let resume = if declines_callback { None } else { agent.resume.as_ref() };
        if let Some(resume) = resume {
            resume.fill(&checked.context, checked.first_call_id()).map_err(Refusal::Invalid)?;
        }
        let pending_limit = config.limits.pending_per_agent.get();
        let opening = Opening {
            id: RequestId::new(format!("req_{}", uuid::Uuid::now_v7().simple())),
            salt: crate::services::random::hex::<16>(),
            agent: &agent.name,
            agent_terms: agent_terms(agent),
            epoch: config.epoch(),
            key,
            body_digest,
            wants_callback: resume.is_some(),
            pending_limit: pending_limit.into(),
        };
        let (state, now) = (self.policy_state(), self.clock.now());
        let (mut draft, mut calls) = Draft::open(checked, opening, &config.policy, state, now);
        loop {
            self.judge_new(config, &mut draft, &mut calls).await?;
            match self.commit_new(config, &mut draft).await? {
                Committed::Yes => return Ok(draft.into_request()),
                Committed::Outdated => draft = draft.unsettled(self.fresh_policy_state().await?),
                // Stops are rare too, so one is looked up only after the store has refused the request.
                Committed::Conflict => {
                    return Box::pin(self.reject_if_stopped(draft))
                        .await?
                        .ok_or(AppError::KeyReused);
                }
                Committed::TooManyPending => return Err(AppError::TooManyPending(pending_limit)),
            }
        }
    }

    async fn judge_new(
        &self,
        config: &Config,
        draft: &mut Draft<'_>,
        calls: &mut OpenedCalls,
    ) -> Result<(), AppError> {
        if !config.policy.readers_of_totals.is_empty() {
            blocking::run(draft.is_costly(), || draft.look_for_sums(calls));
            draft
                .give_sums(self.store.sums(draft.unread_sums(), draft.request().created_at).await?);
        }
        blocking::run(draft.is_costly(), || draft.apply_verdicts(calls));
        self.recall(draft).await
    }

    async fn commit_new(
        &self,
        config: &Config,
        draft: &mut Draft<'_>,
    ) -> Result<Committed, AppError> {
        if let Some(mut granted) = self.with_grants(config, draft).await? {
            granted.route();
            let committed = self.commit(&mut granted).await?;
            // On a conflict, a grant may just have been revoked, so people are asked below.
            if matches!(committed, Committed::Yes | Committed::Outdated) {
                *draft = *granted;
                return Ok(committed);
            }
        }
        draft.route();
        Ok(self.commit(draft).await?)
    }

    async fn recall(&self, draft: &mut Draft<'_>) -> Result<(), AppError> {
        if draft.request().pending().is_empty() {
            return Ok(());
        }
        let mut earlier = self.store.recalled(draft.request()).await?;
        let config = self.config();
        for request in earlier.last.iter_mut().chain(&mut earlier.with_questions) {
            config.prepare_request(request);
        }
        draft.recall_rejections(&earlier.last);
        draft.recall_questions(&earlier.with_questions);
        Ok(())
    }
}
