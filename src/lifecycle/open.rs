//! A submission becomes a request, and policy settles what it can at once.

use std::{collections::BTreeSet, time::Duration};

use super::{Draft, Intake, Unsealed};
use crate::{
    domain::{
        audit::sha256_hex,
        call::{Call, CallStatus, Verdict, Via},
        change::Precondition,
        delivery::Delivery,
        job::Task,
        json::RawJson,
        request::{Payload, Request},
        time::Timestamp,
    },
    policy::{Policy, Subject},
};

/// What a new request needs beyond the submission.
pub struct Opening<'a> {
    pub id: String,
    pub salt: String,
    pub agent: &'a str,
    pub agent_channel: Option<&'a String>,
    pub key: &'a str,
    pub body_digest: &'a str,
    pub wants_callback: bool,
    pub pending_limit: i64,
}

pub(super) fn salted_digest(salt: &str, arguments: &RawJson) -> String {
    sha256_hex([salt, arguments.text()].concat())
}

impl<'a> Draft<'a> {
    pub fn open(intake: Intake, opening: Opening, policy: &'a Policy, now: Timestamp) -> Self {
        let Intake { context, callback, calls: submitted, parsed, summary, expires_in, state } =
            intake;
        let tools = submitted.iter().map(|call| call.tool.as_str());
        let Unsealed { calls: parsed, masker } = Unsealed::new(parsed, tools, policy);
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
                let masked = Call {
                    judgement: policy.judge(subject, &masker),
                    id: call.id,
                    tool: call.tool,
                    hints: call.hints,
                    reason: call.raw.reason.as_deref().map(|text| masker.text(text)),
                    annotations: parsed.annotations.as_ref().map(|json| masker.json(json)),
                    arguments: masker.json(&parsed.arguments),
                    digest: salted_digest(&opening.salt, &call.raw.arguments),
                    revision: 1,
                    votes: Vec::new(),
                    settlement: None,
                    withdrawal: None,
                    claim: None,
                };
                (masked, call.raw)
            })
            .unzip();

        let asked = || calls.iter().filter_map(|call| call.judgement.requirement.as_ref());
        let expires = asked().map(|terms| terms.expires).min().unwrap_or(policy.defaults.expires);
        let expires = expires.min(expires_in.map_or(Duration::MAX, Duration::from_secs));
        let valid_for =
            asked().map(|terms| terms.valid_for).min().unwrap_or(policy.defaults.valid_for);
        let destinations: BTreeSet<_> =
            asked().flat_map(|terms| policy.destinations(terms, opening.agent_channel)).collect();

        let request = Request {
            id: opening.id,
            version: 0,
            agent: opening.agent.to_owned(),
            key: opening.key.to_owned(),
            body_digest: opening.body_digest.to_owned(),
            context,
            summary: summary.as_deref().map(|text| masker.text(text)),
            expires_in,
            callback,
            created_at: now,
            expires_at: now + expires,
            decided_at: None,
            valid_for,
            stop: false,
            calls,
            delivery: Delivery { wanted: opening.wants_callback, ..Delivery::default() },
            destinations: destinations.into_iter().collect(),
            payload: Some(Payload {
                salt: opening.salt,
                summary,
                state,
                calls: raw_calls,
                callback_body: None,
            }),
            notices: Vec::new(),
        };
        let mut draft = Self::new(request, policy, now);
        draft.precondition = Precondition::New { pending_limit: opening.pending_limit };
        draft.changed = true;
        draft.apply_verdicts();
        draft
    }

    fn apply_verdicts(&mut self) {
        for position in 0..self.request.calls.len() {
            self.audit.push(self.requested_entry(position));
            let status = match self.request.calls[position].judgement.verdict {
                Verdict::Allow => CallStatus::Approved,
                Verdict::Deny => CallStatus::Rejected,
                Verdict::Ask => continue,
            };
            self.settle(position, status, Via::Policy, Vec::new(), None);
        }
        for destination in self.request.destinations.clone() {
            self.queue(Task::PostCard(destination), self.now);
        }
    }
}
