//! Cancelling a request, and withdrawing approvals that the agent has not received.

use super::Draft;
use crate::model::domain::{
    audit::{Denial, Detail},
    call::{Judgement, Resolution, Via, Withdrawal},
    delivery::DeliveryStatus,
};

#[derive(Clone, Copy)]
pub enum Canceller<'a> {
    Agent,
    /// An administrator, with the name that the audit log shows.
    Admin(&'a str),
}

impl Draft<'_> {
    /// Returns whether there was anything left to cancel.
    pub fn cancel(&mut self, canceller: Canceller) -> bool {
        if self.request.delivery.status == DeliveryStatus::Delivered {
            return false;
        }
        let (actor, via) = match canceller {
            Canceller::Agent => (None, Via::Agent),
            Canceller::Admin(actor) => (Some(actor), Via::Admin),
        };
        // Only the agent knows that it has not acted on an approval that it read.
        let is_handed_back = via == Via::Agent && !self.request.delivery.wanted;
        if !self.request.is_pending() && !self.request.delivery.is_unreceived() && !is_handed_back {
            self.record_late_cancel(actor, via);
            return false;
        }
        // An agent that cancels is not waiting to be resumed.
        self.request.delivery.wanted &= via != Via::Agent;
        self.settle_pending(Resolution::Cancelled, via, actor, None);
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

    /// Returns the positions of the approved calls that nobody has claimed. A claimed call may
    /// already be running, so its approval cannot be withdrawn.
    pub(super) fn withdrawable(&self) -> Vec<usize> {
        let calls = self.request.calls.iter().enumerate();
        calls
            .filter(|(_, call)| call.state.is_unused_approval())
            .map(|(position, _)| position)
            .collect()
    }

    pub(super) fn withdraw(&mut self, cause: Withdrawal, actor: Option<&str>, via: Via) {
        let positions = self.withdrawable();
        for &position in &positions {
            self.withdraw_call(position, cause, None, actor, via);
        }
        if !positions.is_empty() {
            self.announce_withdrawal();
        }
    }

    pub(super) fn withdraw_call(
        &mut self,
        position: usize,
        cause: Withdrawal,
        denial: Option<Judgement>,
        actor: Option<&str>,
        via: Via,
    ) {
        let is_unreceived = self.request.is_pending() || self.request.delivery.is_unreceived();
        let call = &mut self.request.calls[position];
        call.state.withdraw(cause, denial).expect("the caller chose a withdrawable call");
        call.withdrawn_at = Some(self.now);
        call.was_received = !is_unreceived || cause == Withdrawal::Restored;
        let denial = self.request.calls[position].state.later_denial();
        let denial =
            denial.map(|it| Denial { policy_digest: &self.policy.digest, rules: &it.rules });
        let detail = Detail::Withdrawn { cause, denial };
        self.audit.push(self.entry(Some(position), &detail).by(actor, via));
        self.queue_card_updates();
    }

    /// Replaces the stored callback, which still says "approved", and tells the requester.
    pub(super) fn announce_withdrawal(&mut self) {
        if !self.request.is_pending() {
            self.start_callback();
            self.tell_requester();
        }
    }

    /// Records a cancellation without withdrawing approvals, as the agent may have acted on them.
    fn record_late_cancel(&mut self, actor: Option<&str>, via: Via) {
        let is_valid = self.request.valid_until().is_some_and(|until| self.now < until);
        let is_first = self.request.delivery.late_cancel.is_none();
        if is_valid && is_first && !self.withdrawable().is_empty() {
            self.request.delivery.late_cancel = Some(via);
            self.audit.push(self.entry(None, &Detail::CancelledLate {}).by(actor, via));
            self.changed = true;
        }
    }
}
