//! One pause of one agent. The serde form of these types is the stored format.

use std::{fmt, time::Duration};

use serde::{Deserialize, Deserializer, Serialize};

use super::{
    call::{Call, CallStatus, Via},
    delivery::{Delivery, DeliveryStatus},
    folders::Folders,
    freeze::Freeze,
    gateway::Gateway,
    id::{CallId, RequestId},
    is_default,
    json::RawJson,
    mask::{MaskedText, Masker},
    named::named_enum,
    notice::{Destination, Notice},
    person::{Person, Viewers},
    raw::Raw,
    requirement::Requirement,
    stop::Stop,
    time::Timestamp,
};

pub const MAX_CALLS: usize = 50;

named_enum! { RequestStatus { Pending = "pending", Decided = "decided" } }

/// An approval request. Everything but `context` and `payload` is masked.
#[derive(Clone, Serialize, Deserialize)]
// This derives plain functions in place of the traits, so that only the store serialises `context`.
#[serde(remote = "Self")]
pub struct Request {
    /// `req_` and 32 hex digits, in order of creation.
    pub id: RequestId,
    /// Increases with each commit, so that a commit based on a stale read is refused.
    pub version: i64,
    pub agent: String,
    /// The agent's idempotency key, and the digest of the bytes that came with it.
    pub key: String,
    pub body_digest: String,
    pub(in crate::model) context: Context,
    /// The context that people see, if the real one contains a secret.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(in crate::model) masked_context: Option<Box<Context>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub summary: Option<MaskedText>,
    /// The value that the agent submitted, kept so that responses can echo it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expires_in: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub callback: Option<bool>,
    pub created_at: Timestamp,
    pub expires_at: Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub decided_at: Option<Timestamp>,
    pub valid_for: Duration,
    #[serde(default, skip_serializing_if = "is_default")]
    pub stop: bool,
    /// Who stopped the run and why. A request that an older release stopped has only `stop`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stopped_by: Option<Stop>,
    /// A stop of the run that was stored while this request was open. List queries do not load it.
    #[serde(skip)]
    pub incoming_stop: Option<Stop>,
    /// It has an approval, and a stop of its run refuses claims.
    #[serde(skip)]
    pub is_run_stopped: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub agent_terms: AgentTerms,
    /// Present when the agent sent its framework's own pause.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub framework: Option<Framework>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gateway: Option<Box<Gateway>>,
    /// If true, every call is private, whatever its own `is_private` says.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_private: bool,
    /// Each call has its own audience and channels. In a record without this, all calls share
    /// those of the whole request.
    #[serde(default)]
    pub has_call_audiences: bool,
    /// The epoch of restrictions in which it was submitted. It keeps to all later ones too.
    #[serde(default, skip_serializing_if = "is_default")]
    pub epoch: i64,
    /// The newest policy under which it has waited.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub judged_under: Option<PolicyVersion>,
    /// The version of masking that its text has been through.
    #[serde(default)]
    pub masking: u32,
    /// The age up to which reminders and escalations have been applied.
    #[serde(rename = "chased_until", default, skip_serializing_if = "is_default")]
    pub reminded_until: Duration,
    pub calls: Vec<Call>,
    pub delivery: Delivery,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub destinations: Vec<Destination>,
    /// When the payload was erased.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub erased_at: Option<Timestamp>,
    /// When it was closed because it was open in a restored backup.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub restored_at: Option<Timestamp>,
    /// This is absent in the results of list queries, and after erasure.
    #[serde(skip)]
    pub payload: Option<Raw<Payload>>,
    /// One for each destination that has been tried.
    #[serde(skip)]
    pub notices: Vec<Notice>,
}

impl<'de> Deserialize<'de> for Request {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::deserialize(deserializer)
    }
}

impl fmt::Debug for Request {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let mut fields = formatter.debug_struct("Request");
        fields.field("id", &self.id).field("calls", &self.calls).finish_non_exhaustive()
    }
}

/// Tells which of two replicas has the newer policy.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PolicyVersion {
    /// The audit row that records it coming into force.
    pub seq: i64,
    pub digest: String,
}

/// The settings from the agent's configuration that apply to its requests.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct AgentTerms {
    pub channel: Option<String>,
    pub viewers: Viewers,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_private: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Framework {
    pub format: String,
    pub can_stop: bool,
    /// When the framework stops waiting, if it does.
    pub forgotten_at: Option<Timestamp>,
    /// The digest of a directly resumed pause, which can arrive twice: in a reply and by webhook.
    /// It is unique among an agent's requests.
    pub pause_digest: Option<String>,
}

/// The tenant, thread, run and requester that a request belongs to.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Context {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tenant: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub thread: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent_run: Option<String>,
    /// A lower-cased email address.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub requested_by: Option<String>,
}

impl Context {
    /// Masks the labels. The tenant and requester stay, as they determine who may see and decide.
    pub fn masked(&self, masker: &Masker) -> Self {
        let mask = |label: &Option<String>| Some(masker.text(label.as_ref()?).as_str().to_owned());
        Self {
            thread: mask(&self.thread),
            run: mask(&self.run),
            parent_run: mask(&self.parent_run),
            tenant: self.tenant.clone(),
            requested_by: self.requested_by.clone(),
        }
    }

    /// The next pause of a run inherits every field, and may name a thread where there was none.
    pub fn continued_by(&self, next: &Self) -> Self {
        Self { thread: self.thread.clone().or_else(|| next.thread.clone()), ..self.clone() }
    }

    /// Whether both tenants are given and differ. An absent tenant matches any.
    pub fn names_another_tenant(&self, tenant: Option<&str>) -> bool {
        self.tenant.as_deref().zip(tenant).is_some_and(|(ours, theirs)| ours != theirs)
    }
}

/// The unmasked data of a request, which is returned only to the agent.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Payload {
    pub salt: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub summary: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub state: Option<RawJson>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pause: Option<RawJson>,
    /// In the order of the request's calls.
    pub calls: Vec<RawCall>,
    /// The current delivery's body, frozen so that every try sends the same bytes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub callback_body: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct RawCall {
    pub arguments: RawJson,
    /// The arguments of earlier revisions, kept so that their secrets are still masked.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub replaced: Vec<RawJson>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub annotations: Option<RawJson>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub schema: Option<RawJson>,
    #[serde(default, skip_serializing_if = "Folders::is_empty")]
    pub folders: Folders,
}

/// What another request's run is to that of a request.
#[derive(Debug, Clone, Copy)]
pub enum Relation {
    SameRun,
    ParentRun,
    SubAgent,
}

impl Request {
    pub fn status(&self) -> RequestStatus {
        match self.decided_at {
            Some(_) => RequestStatus::Decided,
            None => RequestStatus::Pending,
        }
    }

    pub fn tenant(&self) -> Option<&str> {
        self.context.tenant.as_deref()
    }

    pub fn requested_by(&self) -> Option<&str> {
        self.context.requested_by.as_deref()
    }

    /// As the agent sent it, so its thread and runs may repeat a secret.
    pub fn raw_context(&self) -> &Context {
        &self.context
    }

    /// `None` when the context needed no mask.
    pub fn masked_context(&self) -> Option<&Context> {
        self.masked_context.as_deref()
    }

    pub fn shown_context(&self) -> &Context {
        self.masked_context.as_deref().unwrap_or(&self.context)
    }

    /// `related` must be known to be related in one of these ways.
    pub fn relation_of(&self, related: &Self) -> Relation {
        let run = &related.context.run;
        if run.is_some() && *run == self.context.run {
            Relation::SameRun
        } else if run.is_some() && *run == self.context.parent_run {
            Relation::ParentRun
        } else {
            Relation::SubAgent
        }
    }

    pub fn is_pending(&self) -> bool {
        self.decided_at.is_none()
    }

    /// Whether a person settled any of its calls.
    pub fn is_decided_by_a_person(&self) -> bool {
        self.calls
            .iter()
            .any(|call| call.state.settlement().is_some_and(|it| it.via == Via::Person))
    }

    pub fn can_stop(&self) -> bool {
        self.framework.as_ref().is_none_or(|framework| framework.can_stop)
    }

    pub fn valid_until(&self) -> Option<Timestamp> {
        let until = self.decided_at? + self.valid_for;
        let forgotten_at = self.framework.as_ref().and_then(|framework| framework.forgotten_at);
        Some(forgotten_at.map_or(until, |forgotten| forgotten.min(until)))
    }

    /// Until when a claim or a callback could need the payload. `None` while no end is known.
    pub fn payload_needed_until(&self) -> Option<Timestamp> {
        let has_approval = self.calls.iter().any(|call| call.status() == CallStatus::Approved);
        let has_unused_approval = self.calls.iter().any(|call| call.state.is_unused_approval());
        if self.delivery.is_unreceived() && has_unused_approval {
            // It may yet be withdrawn, and the callback that says so needs the payload.
            return None;
        }
        match self.delivery.status {
            DeliveryStatus::Pending => None,
            DeliveryStatus::Failed | DeliveryStatus::Unknown => self.valid_until(),
            DeliveryStatus::None | DeliveryStatus::Delivered if has_approval => self.valid_until(),
            DeliveryStatus::None | DeliveryStatus::Delivered => self.decided_at,
        }
    }

    /// Whether it is decided, and neither a claim nor a callback can follow.
    pub fn is_spent(&self, now: Timestamp) -> bool {
        self.payload_needed_until().is_some_and(|until| until <= now)
    }

    /// How many bytes its masked arguments hold.
    pub fn size(&self) -> usize {
        self.calls.iter().map(|call| call.arguments.raw().text().len()).sum()
    }

    /// Positions of the calls that still wait.
    pub fn pending(&self) -> Vec<usize> {
        (0..self.calls.len()).filter(|&position| self.calls[position].is_pending()).collect()
    }

    pub fn position_of(&self, call_id: &CallId) -> Option<usize> {
        self.calls.iter().position(|call| call.id == *call_id)
    }

    /// Returns a pending call's requirement, including the escalations applied so far.
    pub fn requirement(&self, call: &Call) -> Option<Requirement> {
        if !call.is_pending() {
            return None;
        }
        call.judgement.requirement.as_ref().map(|terms| terms.after(self.reminded_until))
    }

    /// What a pending call's next approval must meet, given the votes so far.
    pub fn requirement_of_next_vote(&self, call: &Call) -> Option<Requirement> {
        Some(self.requirement(call)?.of_next_vote(call.votes.len()))
    }

    /// The freeze that keeps this call's approval from the agent.
    pub fn freeze_holding<'c>(&self, call: &'c Call, now: Timestamp) -> Option<&'c Freeze> {
        let has_run = call.state.outcome().is_some();
        let is_usable = self.valid_until().is_none_or(|until| now < until)
            || self.delivery.status == DeliveryStatus::Pending;
        let is_held = call.status() == CallStatus::Approved && !has_run && is_usable;
        call.freeze.as_deref().filter(|_| is_held)
    }

    /// A freeze that keeps the decision from the agent. A request is answered whole or not at all.
    pub fn held_by(&self, now: Timestamp) -> Option<&Freeze> {
        self.calls.iter().find_map(|call| self.freeze_holding(call, now))
    }

    /// Who may decide a pending call, in words. Only those who may see it can.
    pub fn who_decides(&self, call: &Call) -> Option<String> {
        let terms = self.requirement(call)?;
        let viewers = terms.viewers.and(&self.audience(call).viewers);
        Some(Requirement { viewers, ..terms }.describe())
    }

    /// Whether some call lacks a vote that this person could give.
    pub fn waits_for(&self, person: &Person) -> bool {
        self.calls.iter().any(|call| self.call_waits_for(call, person))
    }

    pub fn call_waits_for(&self, call: &Call, person: &Person) -> bool {
        let requester = self.context.requested_by.as_deref();
        self.may_see_call(call, person).is_ok()
            && call.votes.iter().all(|vote| vote.person.actor != person.actor)
            && self
                .requirement_of_next_vote(call)
                .is_some_and(|terms| terms.is_eligible(person, requester).is_ok())
    }

    pub fn notice(&self, destination: &Destination) -> Option<&Notice> {
        self.notices.iter().find(|notice| notice.destination == *destination)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_inherited_mask_outlasts_a_newly_named_thread() {
        let context = |thread: Option<&str>, run: &str| Context {
            thread: thread.map(str::to_owned),
            run: Some(run.to_owned()),
            ..Context::default()
        };
        let next = context(Some("conv-1"), "job-51c8e7f2a9");

        let shown = context(None, "job-[hidden]").continued_by(&next);

        assert_eq!(shown, context(Some("conv-1"), "job-[hidden]"));
    }
}
