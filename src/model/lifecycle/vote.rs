//! Counting a vote that has passed the checks of [`Draft::check_choices`].

use super::{Draft, Voters};
use crate::model::domain::{
    audit::{Detail, PersonSnapshot},
    call::{Resolution, Settlement, Via, Vote},
    mask::MaskedText,
    person::Person,
};

impl Draft<'_> {
    pub(super) fn vote(
        &mut self,
        position: usize,
        voters_now: &Voters,
        comment: Option<MaskedText>,
    ) {
        let requirement = self.requirement(position);
        let viewers = self.request.audience(&self.request.calls[position]).viewers;
        let requester = self.request.context.requested_by.as_deref();
        let call = &mut self.request.calls[position];
        // An earlier vote counts only if its voter could cast it now.
        call.votes.retain_mut(|vote| {
            let same = |now: &&Person| {
                now.identity == vote.person.identity && now.actor == vote.person.actor
            };
            let Some(voter) = voters_now.earlier.iter().find(same) else { return false };
            vote.person = voter.clone();
            viewers.check_member(voter).and(requirement.may_approve(voter, requester)).is_ok()
        });
        let person = &voters_now.person;
        let is_new = call.votes.iter().all(|vote| vote.person.actor != person.actor);
        if is_new {
            call.votes.push(Vote {
                person: person.clone(),
                comment: comment.clone(),
                at: self.now,
                is_in_burst: voters_now.is_in_burst,
            });
        }
        let voters: Vec<&Person> = call.votes.iter().map(|vote| &vote.person).collect();
        if let Some(counted) = requirement.counted(&voters) {
            let by: Vec<String> = counted.iter().map(|voter| voter.actor.clone()).collect();
            call.votes.retain(|vote| by.contains(&vote.person.actor));
            let comment = call.votes.iter().rev().find_map(|vote| vote.comment.clone());
            let votes = call.votes.clone();
            let approvers =
                votes.iter().map(|it| PersonSnapshot::of(&it.person, it.at, it.comment.as_ref()));
            self.request.valid_for = self.request.valid_for.min(requirement.valid_for);
            let settlement = self.settlement(Via::Person, by, comment);
            self.settle_by(position, Resolution::Approved, settlement, approvers.collect());
            let change = self.request.calls[position].tool_change.as_deref();
            self.accepted_tools.extend(change.map(|change| (change.clone(), self.now)));
        } else if is_new {
            let voter = PersonSnapshot::of(person, self.now, comment.as_ref());
            let call = &self.request.calls[position];
            let detail =
                Detail::Voted { arguments_digest: &call.digest, revision: call.revision, voter };
            let entry = self.entry(Some(position), &detail);
            self.audit.push(entry.by(Some(&person.actor), Via::Person));
            self.queue_card_updates();
        }
    }

    /// One rejection settles a call. The approvals so far stay, as a record of what people did.
    pub(super) fn reject(&mut self, position: usize, person: &Person, comment: Option<MaskedText>) {
        let settlement = self.settlement(Via::Person, vec![person.actor.clone()], comment);
        self.settle_rejected(position, person, settlement);
    }

    pub(super) fn ask_back(&mut self, position: usize, person: &Person, question: MaskedText) {
        let settlement = self.settlement(Via::Person, vec![person.actor.clone()], Some(question));
        self.settle_rejected(position, person, Settlement { is_question: true, ..settlement });
    }

    fn settle_rejected(&mut self, position: usize, person: &Person, settlement: Settlement) {
        let comment = settlement.comment.clone();
        let rejecter = PersonSnapshot::of(person, self.now, comment.as_ref());
        self.settle_by(position, Resolution::Rejected, settlement, vec![rejecter]);
    }
}
