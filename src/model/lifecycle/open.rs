//! Turning a submission into a request, and settling the calls that policy allows or denies.

use std::{collections::BTreeSet, time::Duration};

use super::{CheckedSubmission, Draft, RawCalls};
use crate::model::{
    domain::{
        audit::sha256_hex,
        call::{Call, CallState, Editing, Resolution, Verdict, Via},
        change::Precondition,
        delivery::Delivery,
        id::RequestId,
        json::RawJson,
        mask::MASKING_VERSION,
        raw::Raw,
        request::{AgentTerms, Framework, Payload, Request},
        time::Timestamp,
    },
    policy::{Policy, Subject},
};

/// What a new request needs beyond the submission.
pub struct Opening<'a> {
    pub id: RequestId,
    pub salt: String,
    pub agent: &'a str,
    pub agent_terms: AgentTerms,
    pub epoch: i64,
    pub key: &'a str,
    pub body_digest: &'a str,
    pub wants_callback: bool,
    pub pending_limit: i64,
}

pub(super) fn salted_digest(salt: &str, arguments: &RawJson) -> String {
    sha256_hex([salt, arguments.text()].concat())
}

impl<'a> Draft<'a> {
    /// Creates the request. Nobody is notified until [`Draft::route`] is called.
    pub fn open(
        checked: CheckedSubmission,
        opening: Opening,
        policy: &'a Policy,
        now: Timestamp,
    ) -> Self {
        let framework = checked.paused.as_ref().map(|paused| Framework {
            format: paused.format.to_owned(),
            can_stop: paused.can_stop,
            forgotten_at: paused.lifetime.map(|lifetime| now + lifetime),
            pause_digest: checked.pause_digest.clone(),
        });
        let CheckedSubmission {
            context,
            masked_context,
            callback,
            calls: submitted,
            parsed,
            summary,
            expires_in,
            state,
            paused,
            ..
        } = checked;
        let mut editing = paused.iter().flat_map(|paused| paused.editing.iter().copied());
        let tools = submitted.iter().map(|call| call.tool.as_str());
        let prose = submitted.iter().flat_map(|call| &call.raw.reason).chain(&summary);
        let RawCalls { calls: parsed, masker } = RawCalls::new(parsed, tools, prose, policy);
        let (calls, raw_calls): (Vec<Call>, _) = (submitted.into_iter().zip(&parsed))
            .map(|(call, parsed)| {
                let subject = Subject {
                    agent: opening.agent,
                    context: &context,
                    tool: &call.tool,
                    hints: call.hints,
                    arguments: &parsed.arguments,
                    annotations: parsed.annotations.as_ref(),
                };
                let judgement = policy.judge(subject, &masker);
                let mask = |json| masker.json(policy.source(&call.tool, json));
                let annotations = parsed.annotations.as_ref().map(mask);
                let arguments = mask(&parsed.arguments);
                let audience = match &judgement.requirement {
                    Some(terms) => terms.audience(),
                    None => policy.audience(judgement.matched_rules()),
                };
                let masked = Call {
                    viewers: audience.viewers.clone(),
                    is_private: audience.is_private,
                    earlier_rules: BTreeSet::new(),
                    audience_today: Some(audience),
                    formats: policy.formats(&call.tool),
                    destinations: Vec::new(),
                    judgement,
                    edit: None,
                    earlier_rejection: None,
                    earlier_question: None,
                    granted: None,
                    id: call.id,
                    tool: call.tool,
                    hints: call.hints,
                    reason: call.raw.reason.as_deref().map(|text| masker.text(text)),
                    annotations,
                    arguments,
                    digest: salted_digest(&opening.salt, &call.raw.arguments),
                    revision: 1,
                    editing: editing.next().unwrap_or(Editing::of_agent(call.is_editable)),
                    votes: Vec::new(),
                    state: CallState::Pending,
                };
                (masked, call.raw)
            })
            .unzip();

        let asked = || calls.iter().filter_map(|call| call.judgement.requirement.as_ref());
        let expires = asked().map(|terms| terms.expires).min().unwrap_or(policy.defaults.expires);
        let limits =
            [expires_in.map(Duration::from_secs), paused.as_ref().and_then(|it| it.expires)];
        let expires = limits.into_iter().flatten().fold(expires, Duration::min);
        let valid_for =
            asked().map(|terms| terms.valid_for).min().unwrap_or(policy.defaults.valid_for);

        let masked = masked_context.as_deref().unwrap_or(&context).masked(&masker);
        let masked_context = (masked != context).then(|| Box::new(masked));
        let request = Request {
            id: opening.id,
            version: 0,
            agent: opening.agent.to_owned(),
            key: opening.key.to_owned(),
            body_digest: opening.body_digest.to_owned(),
            context,
            masked_context,
            summary: summary.as_deref().map(|text| masker.text(text)),
            expires_in,
            callback,
            created_at: now,
            expires_at: now + expires,
            decided_at: None,
            valid_for,
            stop: false,
            stopped_by: None,
            incoming_stop: None,
            is_run_stopped: false,
            agent_terms: opening.agent_terms,
            framework,
            is_private: false,
            has_call_audiences: true,
            epoch: opening.epoch,
            masking: MASKING_VERSION,
            reminded_until: Duration::ZERO,
            calls,
            delivery: Delivery { wanted: opening.wants_callback, ..Delivery::default() },
            destinations: Vec::new(),
            erased_at: None,
            restored_at: None,
            payload: Some(Raw::new(Payload {
                salt: opening.salt,
                summary,
                state,
                pause: paused.map(|paused| paused.raw),
                calls: raw_calls,
                callback_body: None,
            })),
            notices: Vec::new(),
        };
        let mut draft = Self::new(request, policy, now);
        draft.precondition = Precondition::New { pending_limit: opening.pending_limit };
        draft.counted.counts.clear();
        draft.changed = true;
        draft.apply_verdicts();
        draft
    }

    fn apply_verdicts(&mut self) {
        for position in 0..self.request.calls.len() {
            self.audit.push(self.requested_entry(position));
            let resolution = match self.request.calls[position].judgement.verdict {
                Verdict::Allow => Resolution::Approved,
                Verdict::Deny => Resolution::Rejected,
                Verdict::Ask => continue,
            };
            self.settle(position, resolution, Via::Policy, Vec::new(), None);
        }
    }
}
