//! Routing a request to channels, and sending its reminders and escalations.

use std::{collections::BTreeSet, time::Duration};

use super::Draft;
use crate::model::domain::{
    audit::Detail,
    call::{Call, Settlement, Via},
    job::{Job, Priority, Task, ThreadReply},
    notice::{Destination, Platform},
    requirement::Requirement,
};

impl Draft<'_> {
    /// Sends each call to its channels, and posts a card wherever a pending call has none yet.
    pub fn route(&mut self) {
        if self.request.pending().is_empty() {
            return;
        }
        let mut asked = BTreeSet::<Destination>::new();
        for position in 0..self.request.calls.len() {
            let call = &self.request.calls[position];
            // A settled call stays where it was sent, whatever its rules say later.
            if !call.is_pending() && !self.request.destinations.is_empty() {
                continue;
            }
            let wanted = self.channels_for(call);
            if call.is_pending() {
                asked.extend(wanted.iter().cloned());
            }
            self.send_call(position, wanted);
        }
        self.queue_first_notices(asked);
    }

    /// Sends calls, by position, to the places that their direct messages turned out to need.
    pub fn send_on(&mut self, places: &[(usize, Destination)]) {
        let mut asked = BTreeSet::new();
        for (position, to) in places {
            let call = &self.request.calls[*position];
            if call.is_pending() {
                asked.insert(to.clone());
            }
            // Only those who may see a call get it in their own chat. A channel has other readers.
            if to.person().is_none() && !self.request.destinations_of(call).contains(to) {
                self.hide_from_new_channel(*position);
            }
            self.add_destination(*position, to.clone());
        }
        self.queue_first_notices(asked);
    }

    /// A change of roles can leave a call with nobody who has its card and may decide it.
    pub fn find_recipients_again(&mut self) {
        let is_direct = self.request.destinations.iter().any(|to| to.platform == Platform::Direct);
        if is_direct && self.request.is_pending() {
            self.queue(Task::FindRecipients, self.now);
            self.changed = true;
        }
    }

    fn queue_first_notices(&mut self, asked: BTreeSet<Destination>) {
        for destination in asked {
            if !self.request.destinations.contains(&destination) {
                self.request.destinations.push(destination.clone());
                self.queue(Task::first_notice(destination), self.now);
                self.changed = true;
            }
        }
    }

    pub(super) fn queue_later_notices(&mut self) {
        let is_expired = self.now >= self.request.expires_at;
        for to in &self.request.destinations {
            if to.platform == Platform::Direct && !self.request.is_pending() {
                continue;
            }
            let flood = self.request.notice(to).and_then(|it| it.flood.as_ref());
            // Whoever clicked is watching that card. Nobody is likely to be watching an expiry.
            let priority = match &self.conversation {
                Some(here) if here == to => Priority::Click,
                _ if is_expired || flood.is_some() || to.platform == Platform::Direct => {
                    Priority::Normal
                }
                _ => Priority::High,
            };
            let job = match flood {
                Some(flood) => Job::of_flood(flood, &self.request.agent, to, self.now),
                None => Job::new(&self.request, Task::later_notice(to.clone()), self.now),
            };
            self.jobs.push(Job { priority, ..job });
        }
    }

    fn channels_for(&self, call: &Call) -> BTreeSet<Destination> {
        let agent_channel = self.request.agent_terms.channel.as_ref();
        let Some(terms) = self.request.requirement(call) else {
            // A call that policy settled is shown only in the channels that would have been asked.
            let rules = call.judgement.matched_rules().filter_map(|name| self.policy.rule(name));
            let channels = rules.flat_map(|rule| &rule.requirement.channels).cloned().collect();
            let terms = Requirement { channels, ..self.policy.defaults.clone() };
            return self.policy.destinations(&terms, agent_channel);
        };
        let mut wanted = self.policy.destinations(&terms, agent_channel);
        let escalations = terms.escalations().filter(|step| step.is_in_force);
        let channels =
            escalations.filter_map(|step| self.policy.channels.get(step.channel.as_ref()?));
        wanted.extend(channels.flatten().cloned());
        wanted
    }

    fn send_call(&mut self, position: usize, wanted: BTreeSet<Destination>) {
        let sent = self.request.destinations_of(&self.request.calls[position]);
        if sent.iter().any(|it| it.person().is_none() && !wanted.contains(it)) {
            self.hide_from_new_channel(position);
        }
        for destination in wanted {
            self.add_destination(position, destination);
        }
    }

    /// `private = false` applied to the old channel, and must not expose the call in a new one.
    fn hide_from_new_channel(&mut self, position: usize) {
        let audience = self.request.audience(&self.request.calls[position]);
        if !audience.is_private && !audience.viewers.is_everyone() {
            self.request.calls[position].is_private = true;
            self.queue_card_updates();
        }
    }

    fn add_destination(&mut self, position: usize, destination: Destination) {
        let destinations = &mut self.request.calls[position].destinations;
        if self.request.has_call_audiences && !destinations.contains(&destination) {
            destinations.push(destination);
            self.queue_card_updates();
        }
    }

    /// Replies in the thread of each card that shows one of these calls. A channel gets one reply
    /// for each change, so the first reply is the one kept.
    pub(super) fn reply_in_thread(&mut self, positions: &[usize], reply: &ThreadReply) {
        for destination in self.request.destinations.clone() {
            let shows = |&position: &usize| {
                self.request.destinations_of(&self.request.calls[position]).contains(&destination)
            };
            let has_reply = self
                .jobs
                .iter()
                .any(|job| matches!(&job.task, Task::Say(to, _) if *to == destination));
            let has_thread = destination.platform.is_chat()
                && self.request.notice(&destination).is_none_or(|it| it.flood.is_none());
            if has_thread && positions.iter().any(shows) && !has_reply {
                self.queue(Task::Say(destination, reply.clone()), self.now);
            }
        }
    }

    /// Queues the result for the requester, once on each chat platform where people were asked. A
    /// request that policy settled alone has no destinations, so nothing is sent. Nor is anyone told
    /// what they decided themselves.
    pub(super) fn tell_requester(&mut self) {
        let Some(requester) = self.request.requested_by() else { return };
        let is_news = |call: &Call| {
            let settlement = call.state.settlement().filter(|it| it.via != Via::Policy);
            let is_theirs = |it: &Settlement| it.via == Via::Person && it.by == [requester];
            call.state.withdrawal().is_some() || settlement.is_some_and(|it| !is_theirs(it))
        };
        if self.request.is_decided_by_a_person() && !self.request.calls.iter().any(is_news) {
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
    pub(super) fn next_reminder_age(&self) -> Option<Duration> {
        let ages = self.waiting_terms().flat_map(|(_, terms)| {
            terms.escalations().map(|step| step.after).chain(terms.remind_after)
        });
        ages.filter(|&age| age > self.request.reminded_until).min()
    }

    pub(super) fn remind_or_escalate(&mut self) {
        let since = self.request.reminded_until;
        let age = self.now.since(self.request.created_at);
        let mut escalated = Vec::new();
        let mut chased = Vec::new();
        let mut reminded = Vec::new();
        for (position, terms) in self.waiting_terms() {
            if terms.remind_after.is_some_and(|after| since < after && after <= age) {
                reminded.push(position);
            }
            for step in terms.escalations().filter(|step| since < step.after && step.after <= age) {
                let detail =
                    Detail::Escalated { channel: step.channel.as_deref(), groups: &step.groups };
                let entry = self.entry(Some(position), &detail);
                escalated.push(entry.by(None, Via::Policy));
                chased.push(position);
            }
        }
        self.request.reminded_until = age;
        self.changed = true;
        if escalated.is_empty() {
            if self.request.destinations.contains(&Destination::email()) {
                self.queue(Task::Mail, self.now);
            }
            return self.reply_in_thread(&reminded, &ThreadReply::Reminder);
        }
        self.audit.extend(escalated);
        self.reply_in_thread(&chased, &ThreadReply::Escalated);
        self.reply_in_thread(&reminded, &ThreadReply::Reminder);
        self.queue_card_updates();
        self.route();
    }

    fn waiting_terms(&self) -> impl Iterator<Item = (usize, &Requirement)> {
        let waiting = self.request.calls.iter().enumerate().filter(|(_, call)| call.is_pending());
        waiting
            .filter_map(|(position, call)| Some((position, call.judgement.requirement.as_ref()?)))
    }
}
