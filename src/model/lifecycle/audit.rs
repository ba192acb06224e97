//! The audit entries that open and settle a call.

use super::Draft;
use crate::model::domain::{
    audit::{AuditEntry, CallFacts, Detail, Labels, PersonSnapshot, Settled},
    call::{Resolution, Settlement, Via},
};

impl Draft<'_> {
    pub(super) fn requested_entry(&self, position: usize) -> AuditEntry {
        let call = &self.request.calls[position];
        let detail = Detail::Requested {
            call: self.call_facts(position),
            reason: call.reason.as_ref(),
            notes: &call.judgement.notes,
            labels: Labels::of(&self.request),
            observed: &call.observations,
        };
        self.entry(Some(position), &detail).by(None, Via::Agent)
    }

    pub(super) fn settling_entry(
        &self,
        position: usize,
        resolution: Resolution,
        settlement: &Settlement,
        deciders: Vec<PersonSnapshot>,
    ) -> AuditEntry {
        let stopped_on = match &self.request.stopped_by {
            Some(stop) if settlement.via == Via::Stop => Some(&stop.request),
            _ => None,
        };
        let call = &self.request.calls[position];
        let settled = Settled {
            call: self.call_facts(position),
            comment: settlement.comment.as_ref(),
            question: settlement.comment.as_ref().filter(|_| settlement.is_question),
            voters: deciders,
            grant: if settlement.via == Via::Grant { self.relies_on.last() } else { None },
            requested_at: self.request.created_at,
            stop: self.request.stop,
            stopped_on,
            freeze: call.freeze.as_ref().filter(|_| call.judgement.is_frozen).map(|it| &it.id),
        };
        let detail = match resolution {
            Resolution::Approved => Detail::Approved(settled),
            Resolution::Rejected => Detail::Rejected(settled),
            Resolution::Expired => Detail::Expired(settled),
            Resolution::Cancelled => Detail::Cancelled(settled),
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
