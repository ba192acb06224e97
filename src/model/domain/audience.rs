//! Who may see a call. Every surface asks [`Request::may_see_call`].

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{
    call::Call,
    notice::Destination,
    person::{Person, Viewers},
    refusal::Refusal,
    request::Request,
};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Audience {
    pub viewers: Viewers,
    /// None of the agent's text may be shown in a channel.
    pub is_private: bool,
}

impl Audience {
    fn nobody() -> Self {
        Self { viewers: Viewers::only(Some(BTreeSet::new())), is_private: true }
    }

    /// Returns the intersection of the two audiences.
    pub fn and(&self, other: &Self) -> Self {
        Self {
            viewers: self.viewers.and(&other.viewers),
            is_private: self.is_private || other.is_private,
        }
    }

    pub fn for_tenant(self, tenant: Option<&str>) -> Self {
        Self { viewers: self.viewers.for_tenant(tenant), ..self }
    }

    /// Whether the call may go to a reader whose role is not known, such as a webhook.
    pub fn is_open(&self) -> bool {
        !self.is_private && self.viewers.is_everyone()
    }

    /// Whether everyone in this audience is in the other too.
    pub fn is_within(&self, other: &Self) -> bool {
        self.and(other) == *self
    }
}

impl Call {
    /// Every rule that has matched it, at any revision and whether or not it gave the verdict.
    pub fn matched_rules(&self) -> BTreeSet<String> {
        self.judgement.matched_rules().chain(&self.earlier_rules).cloned().collect()
    }

    /// Narrows the stored audience. It never widens, so no denial, edit or reload exposes the call.
    pub fn narrow_to(&mut self, audience: &Audience) {
        self.viewers = self.viewers.and(&audience.viewers);
        self.is_private |= audience.is_private;
    }
}

impl Request {
    pub fn may_see_call(&self, call: &Call, person: &Person) -> Result<(), Refusal> {
        self.audience(call).viewers.check_member(person)
    }

    /// This is required to read the summary, and for any action on the request as a whole.
    pub fn may_see_every_call(&self, person: &Person) -> Result<(), Refusal> {
        self.calls.iter().try_for_each(|call| self.may_see_call(call, person))
    }

    pub fn may_see_some_call(&self, person: &Person) -> Result<(), Refusal> {
        if self.calls.iter().any(|call| self.may_see_call(call, person).is_ok()) {
            return Ok(());
        }
        self.may_see_every_call(person)
    }

    /// Returns the stored audience, narrowed by the current configuration. Nobody may see a request
    /// that has not been through `Config::prepare_request`.
    pub fn audience(&self, call: &Call) -> Audience {
        self.unfilled_audience(call).for_tenant(self.tenant())
    }

    /// The audience with `{tenant}` left in its names, which is how it is stored.
    pub fn unfilled_audience(&self, call: &Call) -> Audience {
        match &call.audience_today {
            Some(today) => self.stored_audience(call).and(today),
            None => Audience::nobody(),
        }
    }

    pub fn stored_audience(&self, call: &Call) -> Audience {
        let shared = Audience {
            viewers: self.agent_terms.viewers.clone(),
            is_private: self.is_private || self.agent_terms.is_private,
        };
        let calls = if self.has_call_audiences { std::slice::from_ref(call) } else { &self.calls };
        calls.iter().fold(shared, |all, call| {
            all.and(&Audience { viewers: call.viewers.clone(), is_private: call.is_private })
        })
    }

    pub fn is_private_call(&self, call: &Call) -> bool {
        self.audience(call).is_private
    }

    /// The channels that show the call.
    pub fn destinations_of<'a>(&'a self, call: &'a Call) -> &'a [Destination] {
        if self.has_call_audiences { &call.destinations } else { &self.destinations }
    }
}
