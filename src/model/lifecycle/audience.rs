//! Which calls a person can act on, and storing an audience that has narrowed.

use super::Draft;
use crate::model::domain::{
    notice::Destination, person::Person, refusal::Refusal, request::AgentTerms,
};

impl Draft<'_> {
    pub fn act_from(&mut self, conversation: Option<&Destination>) {
        self.conversation = conversation.cloned();
    }

    /// Checks that the person may see the call, and that it was sent to the channel they act from.
    pub(super) fn check_call_access(
        &self,
        position: usize,
        person: &Person,
    ) -> Result<(), Refusal> {
        let call = &self.request.calls[position];
        self.request.may_see_call(call, person)?;
        match &self.conversation {
            Some(here) if !self.request.destinations_of(call).contains(here) => {
                Err(Refusal::WrongConversation)
            }
            Some(_) | None => Ok(()),
        }
    }

    /// Narrows each call's stored audience to what the configuration allows. No verdict changes.
    pub fn narrow_audiences(&mut self) {
        let Ok(raw) = self.raw_calls() else { return };
        for (position, parsed) in raw.calls.iter().enumerate() {
            let totals = self.totals_of(position, &raw);
            let call = &self.request.calls[position];
            let subject = self.subject(position, parsed, &totals, &raw.budget);
            let mut rules = self.policy.matching_rules(subject);
            rules.extend(call.matched_rules());
            let audience = self.request.unfilled_audience(call).and(&self.policy.audience(&rules));
            if audience != self.request.stored_audience(call) {
                let call = &mut self.request.calls[position];
                call.narrow_to(&audience);
                call.earlier_rules = rules;
                self.queue_card_updates();
            }
        }
    }

    /// Applies the agent's current settings. The channel is replaced, but the audience only
    /// narrows.
    pub(super) fn apply_agent_terms(&mut self, today: AgentTerms) {
        let stored = &self.request.agent_terms;
        let terms = AgentTerms {
            channel: today.channel,
            viewers: stored.viewers.and(&today.viewers),
            is_private: stored.is_private || today.is_private,
        };
        if terms != *stored {
            self.request.agent_terms = terms;
            self.queue_card_updates();
        }
    }
}
