//! Stopping a run, and what that does to the run's other requests.

use std::sync::Arc;

use super::Draft;
use crate::model::domain::{
    audience::Audience,
    call::{Resolution, Via, Withdrawal},
    mask::MaskedText,
    person::Person,
    stop::{STOP_LIFETIME, Stop},
};
use crate::model::policy::state::PolicyState;

impl Draft<'_> {
    /// The stop is stored in the same commit as this request. `readers` is the audience of the call
    /// on which the comment was written.
    pub(super) fn stop_run(
        &mut self,
        person: &Person,
        comment: Option<MaskedText>,
        readers: &Audience,
    ) {
        let is_open = self.request.calls.iter().all(|call| self.request.audience(call).is_open());
        let stop = Stop {
            request: self.request.id.clone(),
            by: person.actor.clone(),
            comment: comment.clone(),
            is_private: !is_open,
            scope: self.request.stop_scope(),
            expires_at: self.now + STOP_LIFETIME,
        };
        self.request.stopped_by = Some(stop);
        self.store_stop();
        for position in self.request.pending() {
            // The comment may quote the call it was written on, so no wider audience may see it.
            let audience = self.request.audience(&self.request.calls[position]);
            let shown = if audience.is_within(readers) { comment.clone() } else { None };
            self.reject(position, person, shown);
        }
        self.withdraw(Withdrawal::Stopped, Some(&person.actor), Via::Person);
    }

    /// Makes the commit store this request's stop for its own run and every related run.
    pub fn store_stop(&mut self) {
        self.stores_stop = true;
    }

    /// Applies a stop that was given on another request.
    pub(super) fn apply_stop(&mut self, stop: &Stop) {
        self.request.stop = true;
        self.request.stopped_by = Some(stop.clone());
        self.settle_pending(Resolution::Rejected, Via::Stop, Some(&stop.by), stop.public_comment());
        self.withdraw(Withdrawal::Stopped, Some(&stop.by), Via::Stop);
    }

    /// Rebuilds a new request that the store refused because of a stop, with every call rejected.
    pub fn into_stopped(self, stop: &Stop, state: Arc<PolicyState>) -> Self {
        let mut draft = self.unsettled(state);
        for position in 0..draft.request.calls.len() {
            draft.audit.push(draft.requested_entry(position));
        }
        draft.apply_stop(stop);
        draft
    }
}
