//! Claiming an approved call so that only one claimant runs it, and reporting its outcome.

use super::Draft;
use crate::model::domain::{
    audit::{Detail, sha256_hex},
    call::{CallState, CallStatus, Claim, Judgement, Outcome, OutcomeStatus, Verdict, Via},
    id::CallId,
    job::ThreadReply,
    refusal::Refusal,
    stop::Stop,
    text::excerpt,
};

const MAX_CLAIMANT_BYTES: usize = 256;
const MAX_DETAIL_CHARS: usize = 2000;

fn digest_of(claimant: &str) -> Result<String, Refusal> {
    if claimant.trim().is_empty() || claimant.len() > MAX_CLAIMANT_BYTES {
        return Err(Refusal::Invalid(format!(
            "claimant: must hold 1 to {MAX_CLAIMANT_BYTES} bytes"
        )));
    }
    Ok(sha256_hex(claimant))
}

impl Draft<'_> {
    /// Claims the call and returns its position. A repeat by the same claimant goes through every
    /// check again, because each success issues a new receipt.
    pub fn claim(
        &mut self,
        call_id: &CallId,
        claimant: &str,
        stop: Option<&Stop>,
    ) -> Result<usize, Refusal> {
        if self.request.valid_until().is_some_and(|until| self.now >= until) {
            return Err(Refusal::NoLongerValid);
        }
        let claimant_digest = Some(digest_of(claimant)?);
        let position = self.approved(call_id)?;
        if self.request.is_pending() {
            return Err(Refusal::NotApproved(
                "Other calls of the request are still pending. Claim once it is decided.".into(),
            ));
        }
        if self.request.restored_at.is_some() {
            return Err(Refusal::NotApproved(
                "This call was claimed before the database was restored from a backup, and may have run."
                    .into(),
            ));
        }
        self.require_not_denied(position)?;
        if let Some(stop) = stop {
            let reason = stop.comment.as_ref().map(|it| format!(" Comment: \"{}\"", it.as_str()));
            return Err(Refusal::NotApproved(format!(
                "A reviewer stopped the run, so do not run this call.{}",
                reason.unwrap_or_default()
            )));
        }
        if self.request.delivery.late_cancel.is_some()
            && self.request.calls[position].state.claim().is_none()
        {
            return Err(Refusal::NotApproved(
                "The request was cancelled after its approval, so do not run this call.".into(),
            ));
        }

        if let Some(freeze) = &self.request.calls[position].freeze {
            return Err(Refusal::Frozen(freeze.explanation()));
        }

        let earlier = self.request.calls[position].state.claim();
        if earlier.is_none_or(|claim| claim.claimant_digest != claimant_digest) {
            self.take_claim(position, claimant_digest)?;
        }
        Ok(position)
    }

    pub(super) fn take_claim(
        &mut self,
        position: usize,
        claimant_digest: Option<String>,
    ) -> Result<(), Refusal> {
        let claim = Claim { claimant_digest, at: self.now, outcome: None };
        let state = &mut self.request.calls[position].state;
        state.take_claim(claim).map_err(|_| Refusal::AlreadyClaimed)?;
        let call = &self.request.calls[position];
        let detail = Detail::Claimed {
            arguments_digest: &call.digest,
            policy_digest: &self.policy.digest,
            revision: call.revision,
        };
        self.audit.push(self.entry(Some(position), &detail).by(None, Via::Agent));
        self.changed = true;
        Ok(())
    }

    /// Picks the one claimant who resumes the agent after a decision that approves nothing. It
    /// lets no tool run, so it has no deadline and is not audited.
    pub fn claim_resume(&mut self, claimant: &str) -> Result<(), Refusal> {
        let digest = digest_of(claimant)?;
        let has_approval = self.request.calls.iter().any(|it| it.status() == CallStatus::Approved);
        if self.request.is_pending() || has_approval {
            return Err(Refusal::Invalid(
                "A call is pending or approved. Claim the approved calls once all are decided."
                    .into(),
            ));
        }
        let winner = &mut self.request.delivery.resumer_digest;
        self.changed |= winner.is_none();
        if *winner.get_or_insert_with(|| digest.clone()) != digest {
            return Err(Refusal::AlreadyResumed);
        }
        Ok(())
    }

    /// Records the call's outcome. The call has already run, so neither `valid_until` nor the
    /// current policy can refuse the report.
    pub fn report(
        &mut self,
        call_id: &CallId,
        status: OutcomeStatus,
        detail: Option<&str>,
    ) -> Result<(), Refusal> {
        if detail.is_some_and(|text| text.chars().count() > MAX_DETAIL_CHARS) {
            return Err(Refusal::Invalid(format!(
                "detail: holds at most {MAX_DETAIL_CHARS} characters"
            )));
        }
        let position = self.approved(call_id)?;
        let detail = match detail.map(str::trim).filter(|text| !text.is_empty()) {
            Some(text) => Some(self.raw_calls()?.masker.text(text)),
            None => None,
        };
        let call = &mut self.request.calls[position];
        let at = self.now;
        if call.state.is_unused_approval() {
            let unnamed = Claim { claimant_digest: None, at, outcome: None };
            call.state.take_claim(unnamed).expect("the approval is unused");
        }
        let CallState::Claimed { claim, .. } = &mut call.state else {
            unreachable!("an approved call is either unused or claimed");
        };
        match &claim.outcome {
            Some(known) if known.status == status && known.detail == detail => return Ok(()),
            Some(known) if known.status != OutcomeStatus::Unknown || known.status == status => {
                return Err(Refusal::OutcomeReported);
            }
            Some(_) | None => claim.outcome = Some(Outcome { status, detail: detail.clone(), at }),
        }
        let claimed = claim.claimant_digest.is_some();
        let call = &self.request.calls[position];
        let facts = Detail::Executed {
            arguments_digest: &call.digest,
            claimed,
            detail: detail.as_ref(),
            revision: call.revision,
            status,
        };
        self.audit.push(self.entry(Some(position), &facts).by(None, Via::Agent));
        self.changed = true;
        self.reply_in_thread(&[position], &ThreadReply::Outcome { position });
        Ok(())
    }

    fn approved(&self, call_id: &CallId) -> Result<usize, Refusal> {
        let position = (self.request.position_of(call_id))
            .ok_or_else(|| Refusal::UnknownCall(excerpt(call_id.as_str(), 80)))?;
        let call = &self.request.calls[position];
        if call.status() == CallStatus::Approved {
            return Ok(position);
        }
        let result_phrase = call.result_phrase().unwrap_or_else(|| "is still pending".to_owned());
        let rules = call.state.later_denial().map(Judgement::explanation).unwrap_or_default();
        Err(Refusal::NotApproved(format!("This call {result_phrase}.{rules}")))
    }

    /// A deny rule added since the approval still stops the call.
    fn require_not_denied(&mut self, position: usize) -> Result<(), Refusal> {
        let judgement = self.judge(position, &self.raw_calls()?);
        if judgement.verdict != Verdict::Deny {
            return Ok(());
        }
        let why =
            format!("Policy now denies this call, so do not run it.{}", judgement.explanation());
        Err(Refusal::NotApproved(why))
    }
}
