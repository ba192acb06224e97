//! Where a request is shown, and how people are chased for it.

use std::{collections::BTreeSet, time::Duration};

use serde_json::json;

use super::Draft;
use crate::domain::{
    audit::Event,
    call::Via,
    job::{Remark, Task},
    notice::Destination,
    requirement::Requirement,
};

impl Draft<'_> {
    /// Posts the card wherever a pending call needs it and it is not yet.
    pub fn route(&mut self) {
        let mut wanted = BTreeSet::<Destination>::new();
        for terms in self.request.calls.iter().filter_map(|call| self.request.requirement(call)) {
            wanted.extend(
                self.policy.destinations(&terms, self.request.agent_terms.channel.as_ref()),
            );
            let escalations = terms.escalations().filter(|step| step.is_in_force);
            let channels =
                escalations.filter_map(|step| self.policy.channels.get(step.channel.as_ref()?));
            wanted.extend(channels.flatten().cloned());
        }
        for destination in wanted {
            if !self.request.destinations.contains(&destination) {
                self.request.destinations.push(destination.clone());
                self.queue(Task::first_notice(destination), self.now);
            }
        }
    }

    /// Once on each platform where people were asked. What policy settles alone is no news.
    pub(super) fn tell_requester(&mut self) {
        if self.request.context.requested_by.is_none() {
            return;
        }
        let mut platforms = BTreeSet::new();
        for near in self.request.destinations.clone() {
            if near.platform.is_chat() && platforms.insert(near.platform) {
                self.queue(Task::Tell(near), self.now);
            }
        }
    }

    /// The age at which a reminder or an escalation next falls due.
    pub(super) fn next_chase(&self) -> Option<Duration> {
        let ages = self.waiting_terms().flat_map(|(_, terms)| {
            terms.escalations().map(|step| step.after).chain(terms.remind_after)
        });
        ages.filter(|&age| age > self.request.chased_until).min()
    }

    pub(super) fn chase(&mut self) {
        let (since, age) = (self.request.chased_until, self.now.since(self.request.created_at));
        let mut escalated = Vec::new();
        for (position, terms) in self.waiting_terms() {
            for step in terms.escalations().filter(|step| since < step.after && step.after <= age) {
                let detail = json!({ "channel": step.channel, "groups": step.groups });
                let entry = self.entry(Event::Escalated, Some(position), &detail);
                escalated.push(entry.by(None, Via::Policy));
            }
        }
        (self.request.chased_until, self.changed) = (age, true);
        if escalated.is_empty() {
            if self.request.destinations.contains(&Destination::email()) {
                self.queue(Task::Mail, self.now);
            }
            return self.remark(&Remark::Reminder);
        }
        self.audit.extend(escalated);
        self.remark(&Remark::Escalated);
        self.show_change();
        self.route();
    }

    fn waiting_terms(&self) -> impl Iterator<Item = (usize, &Requirement)> {
        let waiting = self.request.calls.iter().enumerate().filter(|(_, call)| call.is_pending());
        waiting
            .filter_map(|(position, call)| Some((position, call.judgement.requirement.as_ref()?)))
    }
}
