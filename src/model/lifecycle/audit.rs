//! The audit entries that open and settle a call.

use super::Draft;
use crate::model::domain::{
    audit::{AuditEntry, CallFacts, Detail, Labels, PersonSnapshot, Settled},
    call::{CallStatus, Settlement, Via},
};

impl Draft<'_> {
    pub(super) fn requested_entry(&self, position: usize) -> AuditEntry {
        let call = &self.request.calls[position];
        let detail = Detail::Requested {
            call: self.call_facts(position),
            reason: call.reason.as_ref(),
            notes: &call.judgement.notes,
            labels: Labels::of(&self.request),
        };
        self.entry(Some(position), &detail).by(None, Via::Agent)
    }

    pub(super) fn settling_entry(&self, position: usize, settlement: &Settlement) -> AuditEntry {
        // Votes short of a decision have their own `voted` rows, and do not count here.
        let votes = match settlement.via {
            Via::Person | Via::Grant => &self.request.calls[position].votes[..],
            _ => &[],
        };
        let stopped_on = match &self.request.stopped_by {
            Some(stop) if settlement.via == Via::Stop => Some(stop.request.as_str()),
            _ => None,
        };
        let settled = Settled {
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
        let detail = match settlement.status {
            CallStatus::Approved => Detail::Approved(settled),
            CallStatus::Rejected => Detail::Rejected(settled),
            CallStatus::Expired => Detail::Expired(settled),
            CallStatus::Cancelled | CallStatus::Pending | CallStatus::Withdrawn => {
                Detail::Cancelled(settled)
            }
        };
        let actor = settlement.by.last().map(String::as_str);
        let mut entry = self.entry(Some(position), &detail).by(actor, settlement.via);
        entry.voters.clone_from(&settlement.by);
        entry
    }

    fn call_facts(&self, position: usize) -> CallFacts<'_> {
        CallFacts::of(&self.request, &self.request.calls[position], &self.policy.digest)
    }
}
