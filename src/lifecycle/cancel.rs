//! Cancelling a request, and taking back approvals that were not handed over.

use serde_json::json;

use super::Draft;
use crate::domain::{
    audit::Event,
    call::{CallStatus, Via, Withdrawal},
};

#[derive(Clone, Copy)]
pub enum Canceller<'a> {
    Agent,
    /// With the name that the audit log shows.
    Admin(&'a str),
}

impl Draft<'_> {
    /// Returns whether there was anything left to cancel.
    pub fn cancel(&mut self, canceller: Canceller) -> bool {
        if self.request.delivery.may_have_arrived() {
            return false;
        }
        let (actor, via) = match canceller {
            Canceller::Agent => (None, Via::Agent),
            Canceller::Admin(actor) => (Some(actor), Via::Admin),
        };
        // An agent that cancels is not waiting to be resumed.
        self.request.delivery.wanted &= via != Via::Agent;
        self.settle_pending(CallStatus::Cancelled, via, actor, None);
        self.withdraw(Withdrawal::Cancelled, actor, via);
        if via == Via::Agent {
            self.forget_pause();
        }
        if !self.request.delivery.wanted && self.request.delivery.is_outstanding() {
            self.start_callback();
        }
        self.changed
    }

    pub(super) fn withdraw_stale_approvals(&mut self) {
        self.withdraw(Withdrawal::Undelivered, None, Via::Expiry);
    }

    /// A claimed call may be running already, so it is too late to take it back.
    pub(super) fn withdrawable(&self) -> Vec<usize> {
        let calls = self.request.calls.iter().enumerate();
        calls
            .filter(|(_, call)| call.status() == CallStatus::Approved && call.claim.is_none())
            .map(|(position, _)| position)
            .collect()
    }

    pub(super) fn withdraw(&mut self, cause: Withdrawal, actor: Option<&str>, via: Via) {
        let positions = self.withdrawable();
        for &position in &positions {
            self.request.calls[position].withdrawal = Some(cause);
            let entry = self.entry(Event::Withdrawn, Some(position), &json!({ "cause": cause }));
            self.audit.push(entry.by(actor, via));
            self.show_change();
        }
        // The frozen callback still says yes, so a new one replaces it.
        if !positions.is_empty() && !self.request.is_pending() {
            self.start_callback();
            self.tell_requester();
        }
    }
}
