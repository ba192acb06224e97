//! Approvals that the agent has not received yet, and which can therefore still be withdrawn.

use super::Draft;
use crate::model::domain::{
    call::{Judgement, Verdict, Via, Withdrawal},
    refusal::Refusal,
};

impl Draft<'_> {
    /// Whether a call is pending, or has an approval that the agent is known not to have received.
    pub(super) fn is_open(&self) -> bool {
        self.request.is_pending()
            || (self.request.delivery.is_unreceived() && !self.withdrawable().is_empty())
    }

    /// Withdraws the unreceived approvals that policy now denies. Returns whether there were any.
    pub fn withdraw_denied(&mut self) -> bool {
        if !self.is_open() {
            return false;
        }
        let denied = self.denied_approvals();
        if denied.is_empty() {
            return false;
        }
        for (position, judgement) in denied {
            self.withdraw_call(position, Withdrawal::Denied, Some(judgement), None, Via::Policy);
        }
        self.announce_withdrawal();
        true
    }

    /// Records that the agent is about to read the request, so its approvals count as received.
    pub fn mark_read(&mut self) {
        if self.request.delivery.is_unread && self.request.held_by(self.now).is_none() {
            self.request.delivery.is_unread = false;
            self.changed = true;
        }
    }

    /// Checks that approvals may be sent again. They may have arrived, so they cannot be withdrawn.
    pub(super) fn may_send_again(&mut self) -> Result<(), Refusal> {
        if self.withdrawable().is_empty() {
            return Ok(());
        }
        if self.request.valid_until().is_some_and(|until| until <= self.now) {
            return Err(Refusal::NoLongerValid);
        }
        let cause = if self.request.incoming_stop.is_some() {
            "A reviewer has stopped the run"
        } else if self.request.delivery.late_cancel.is_some() {
            "The request has been cancelled"
        } else if !self.denied_approvals().is_empty() {
            "Policy now denies an approved call"
        } else {
            return Ok(());
        };
        Err(Refusal::NotApproved(format!("{cause}, so the approval is not sent again.")))
    }

    fn denied_approvals(&mut self) -> Vec<(usize, Judgement)> {
        let approved = self.withdrawable();
        if approved.is_empty() {
            return Vec::new();
        }
        // A payload is erased only after `valid_until`, when no approval can be delivered anyway.
        let Ok(raw) = self.raw_calls() else { return Vec::new() };
        let judged = approved.into_iter().map(|position| (position, self.judge(position, &raw)));
        judged.filter(|(_, judgement)| judgement.verdict == Verdict::Deny).collect()
    }
}
