//! Showing one person more of a call than its card does.

use super::{Draft, RawCalls};
use crate::model::domain::{
    audit::{Detail, PersonSnapshot},
    call::Via,
    json::Json,
    person::Person,
    refusal::Refusal,
};

/// One call, as one person may read it.
pub struct Details {
    pub position: usize,
    pub arguments: Json,
    pub is_revealed: bool,
    /// Why this person cannot approve it, if so.
    pub approval_refusal: Option<Refusal>,
    /// The request's summary is shown only if this is true.
    pub sees_every_call: bool,
}

impl Draft<'_> {
    /// The arguments as Details shows them. Text that a mask concealed is shown to a person who may
    /// decide, and that is audited.
    pub fn details(&mut self, position: usize, person: &Person) -> Json {
        let call = &self.request.calls[position];
        let may_read =
            call.arguments.conceals() && self.requirement(position).may_reject(person).is_ok();
        let Some(Ok(RawCalls { calls, masker, .. })) = may_read.then(|| self.raw_calls()) else {
            return call.arguments.parse();
        };
        self.record_reveal(position, person, "concealed");
        let tool = &self.request.calls[position].tool;
        masker.unconcealed(self.policy.source(tool, &calls[position].arguments))
    }

    /// Returns the unmasked arguments of a pending call to a person who may approve it.
    pub fn reveal(&mut self, position: usize, person: &Person) -> Result<Json, Refusal> {
        if let Some(result_phrase) = self.request.calls[position].result_phrase() {
            return Err(Refusal::Settled(result_phrase));
        }
        self.may_approve(position, person)?;
        let arguments = self.raw_calls()?.calls.swap_remove(position).arguments;
        self.record_reveal(position, person, "secrets");
        Ok(arguments)
    }

    fn record_reveal(&mut self, position: usize, person: &Person, shown: &'static str) {
        let revision = self.request.calls[position].revision;
        let to = PersonSnapshot::of(person, self.now, None);
        let detail = Detail::Revealed { revision, shown, to };
        let entry = self.entry(Some(position), &detail);
        self.audit.push(entry.by(Some(&person.actor), Via::Person));
    }
}
