//! Judging a call, and judging a pending request again under the current policy.

use super::{Draft, RawCalls};
use crate::model::{
    domain::{
        call::{Judgement, Resolution, Verdict, Via},
        mask::Masker,
        request::AgentTerms,
    },
    policy::Subject,
};

impl Draft<'_> {
    pub(super) fn judge(&mut self, position: usize, raw: &RawCalls) -> Judgement {
        let totals = self.totals_of(position, raw);
        let subject = self.subject(position, &raw.calls[position], &totals, &raw.budget);
        self.policy.judge(subject, &raw.masker)
    }

    /// Judges a call that people were asked about, which a new `allow` does not approve.
    pub(super) fn judge_waiting(&mut self, position: usize, raw: &RawCalls) -> Judgement {
        let totals = self.totals_of(position, raw);
        let subject = self.subject(position, &raw.calls[position], &totals, &raw.budget);
        let ours = self.policy.judge_again(subject, &raw.masker);
        let ours = self.with_tool_change(position, ours, subject, &raw.masker);
        if !self.has_older_policy() {
            return ours;
        }
        // The newer terms stand. Only a total can have made them too loose since they were set.
        let call = &self.request.calls[position];
        let stored = call.judgement.clone();
        if self.policy.totals_read(&self.request.agent, &call.tool).is_empty() {
            return stored;
        }
        match (stored.requirement.clone(), &ours.requirement) {
            (Some(newer), Some(older)) => {
                Judgement { requirement: Some(newer.and(older)), ..stored }
            }
            (None, _) | (_, None) => ours,
        }
    }

    /// No rule or grant passes a call of a tool that has changed.
    pub(super) fn with_tool_change(
        &self,
        position: usize,
        judgement: Judgement,
        subject: Subject,
        masker: &Masker,
    ) -> Judgement {
        let change = self.request.calls[position].tool_change.as_ref();
        let Some(change) = change.filter(|_| judgement.verdict != Verdict::Deny) else {
            return judgement;
        };
        let mut asked = self.policy.ask_instead_of_allowing(judgement, subject);
        asked.notes.insert(0, masker.text(&change.note));
        asked.requirement.iter_mut().for_each(|terms| terms.grants.clear());
        asked
    }

    /// Whether another replica has judged the request under a policy that came after this one.
    pub(super) fn has_older_policy(&self) -> bool {
        let both = self.policy.version.get().zip(self.request.judged_under.as_ref());
        both.is_some_and(|(ours, theirs)| ours.seq < theirs.seq && ours.digest != theirs.digest)
    }

    /// Evaluates policy again for the pending calls, and rejects those that it now denies.
    /// Returns whether anything changed.
    pub fn judge_again(&mut self, agent_terms: Option<AgentTerms>) -> bool {
        if let Some(terms) = agent_terms.filter(|_| !self.has_older_policy()) {
            self.apply_agent_terms(terms);
        }
        let pending = self.request.pending();
        let Some(Ok(raw)) = (!pending.is_empty()).then(|| self.raw_calls()) else {
            return self.changed;
        };
        for position in pending {
            let judgement = self.judge_waiting(position, &raw);
            if judgement != self.request.calls[position].judgement {
                let is_denied = judgement.verdict == Verdict::Deny;
                self.set_judgement(position, judgement);
                if is_denied {
                    self.settle(position, Resolution::Rejected, Via::Policy, Vec::new(), None);
                }
            }
        }
        if self.changed {
            self.route();
        }
        self.changed
    }

    /// Judges again the pending calls for which policy now asks other people or asks more, so that
    /// these find them and every replica keeps to it. A denial waits until someone acts, so a
    /// short-lived rule does not reject all that waits.
    pub fn update_deciders(&mut self) {
        let Ok(raw) = self.raw_calls() else { return };
        let mut has_changed = false;
        for position in self.request.pending() {
            self.keep_asking_rules(position);
            let judgement = self.judge_waiting(position, &raw);
            let stored = self.request.calls[position].judgement.requirement.as_ref();
            let both = judgement.requirement.as_ref().zip(stored);
            if both.is_some_and(|(today, stored)| {
                !today.asks_the_same_people(stored) || today.is_stricter_than(stored)
            }) {
                self.set_judgement(position, judgement);
                has_changed = true;
            }
        }
        if has_changed {
            self.route();
        }
    }

    /// Stores a new judgement. It can move the deadline earlier, but never into the past.
    pub(super) fn set_judgement(&mut self, position: usize, judgement: Judgement) {
        self.keep_asking_rules(position);
        let call = &mut self.request.calls[position];
        if judgement.verdict == Verdict::Deny {
            call.counted_under = Some(self.policy.rules_that_gave(&judgement));
        }
        call.narrow_to(&self.policy.audience(judgement.matched_rules()));
        let mut earlier_rules = call.matched_rules();
        earlier_rules.retain(|name| !judgement.matched_rules().any(|current| current == name));
        call.earlier_rules = earlier_rules;
        if let Some(terms) = &judgement.requirement {
            call.narrow_to(&terms.audience());
            self.request.expires_at = self.request.expires_at.min(self.now + terms.expires);
        }
        call.judgement = judgement;
        self.queue_card_updates();
    }

    /// A waiting call stays with the rules that asked, whatever an edit makes of it.
    fn keep_asking_rules(&mut self, position: usize) {
        let call = &mut self.request.calls[position];
        if call.counted_under.is_none() {
            call.counted_under = Some(self.policy.rules_that_gave(&call.judgement));
            self.changed = true;
        }
    }
}
