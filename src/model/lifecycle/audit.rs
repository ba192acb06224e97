//! The `detail` of audit rows about a call. A settling row answers an auditor with no join.

use serde::Serialize;

use super::Draft;
use crate::model::domain::{
    audit::{AuditEntry, Event},
    call::{CallStatus, Effect, Risk, Settlement, Verdict, Via},
    json::RawJson,
    mask::MaskedText,
    person::{Person, Surface},
    time::Timestamp,
};

/// A person as they stood when they acted.
#[derive(Serialize)]
pub(super) struct PersonSnapshot<'a> {
    person: &'a str,
    surface: Surface,
    platform_id: &'a str,
    tier: Option<&'a str>,
    groups: &'a [String],
    at: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    comment: Option<&'a MaskedText>,
}

impl<'a> PersonSnapshot<'a> {
    pub fn of(person: &'a Person, at: Timestamp, comment: Option<&'a MaskedText>) -> Self {
        Self {
            person: &person.actor,
            surface: person.identity.surface,
            platform_id: &person.identity.id,
            tier: person.tier.as_ref().map(|tier| tier.name.as_str()),
            groups: &person.groups,
            at,
            comment,
        }
    }
}

#[derive(Serialize)]
struct CallFacts<'a> {
    arguments: &'a RawJson,
    arguments_digest: &'a str,
    revision: u32,
    requested_by: Option<&'a str>,
    effect: Effect,
    risk: Risk,
    verdict: Verdict,
    rules: &'a [String],
    policy_digest: &'a str,
}

#[derive(Serialize)]
struct Requested<'a> {
    #[serde(flatten)]
    call: CallFacts<'a>,
    reason: Option<&'a MaskedText>,
    notes: &'a [MaskedText],
    thread: Option<&'a str>,
    run: Option<&'a str>,
    parent_run: Option<&'a str>,
}

#[derive(Serialize)]
struct Settled<'a> {
    #[serde(flatten)]
    call: CallFacts<'a>,
    comment: Option<&'a MaskedText>,
    voters: Vec<PersonSnapshot<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    grant: Option<&'a String>,
    requested_at: Timestamp,
    stop: bool,
    /// The request on which the run was stopped, if that is what settled this call.
    #[serde(skip_serializing_if = "Option::is_none")]
    stopped_on: Option<&'a str>,
}

impl Draft<'_> {
    pub(super) fn requested_entry(&self, position: usize) -> AuditEntry {
        let (call, context) = (&self.request.calls[position], self.request.shown_context());
        let detail = Requested {
            call: self.call_facts(position),
            reason: call.reason.as_ref(),
            notes: &call.judgement.notes,
            thread: context.thread.as_deref(),
            run: context.run.as_deref(),
            parent_run: context.parent_run.as_deref(),
        };
        self.entry(Event::Requested, Some(position), &detail).by(None, Via::Agent)
    }

    pub(super) fn settling_entry(&self, position: usize, settlement: &Settlement) -> AuditEntry {
        let event = match settlement.status {
            CallStatus::Approved => Event::Approved,
            CallStatus::Rejected => Event::Rejected,
            CallStatus::Expired => Event::Expired,
            _ => Event::Cancelled,
        };
        // Votes short of a decision have their own `voted` rows, and do not count here.
        let votes = match settlement.via {
            Via::Person | Via::Grant => &self.request.calls[position].votes[..],
            _ => &[],
        };
        let stopped_on = match &self.request.stopped_by {
            Some(stop) if settlement.via == Via::Stop => Some(stop.request.as_str()),
            _ => None,
        };
        let detail = Settled {
            call: self.call_facts(position),
            comment: settlement.comment.as_ref(),
            voters: votes
                .iter()
                .map(|vote| PersonSnapshot::of(&vote.person, vote.at, vote.comment.as_ref()))
                .collect(),
            grant: self.relies_on.last().filter(|_| settlement.via == Via::Grant),
            requested_at: self.request.created_at,
            stop: self.request.stop,
            stopped_on,
        };
        let actor = settlement.by.last().map(String::as_str);
        let mut entry = self.entry(event, Some(position), &detail).by(actor, settlement.via);
        entry.voters.clone_from(&settlement.by);
        entry
    }

    fn call_facts(&self, position: usize) -> CallFacts<'_> {
        let call = &self.request.calls[position];
        CallFacts {
            arguments: call.arguments.raw(),
            arguments_digest: &call.digest,
            revision: call.revision,
            requested_by: self.request.context.requested_by.as_deref(),
            effect: call.judgement.effect,
            risk: call.judgement.risk,
            verdict: call.judgement.verdict,
            rules: &call.judgement.rules,
            policy_digest: &self.policy.digest,
        }
    }
}
