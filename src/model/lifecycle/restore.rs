//! Closing a request that was open in a backup, since what became of it afterwards is lost.

use super::Draft;
use crate::model::domain::call::{CallStatus, Via, Withdrawal};

/// The lost history may have used the next few delivery ids, and an agent drops an id that it knows.
const SKIPPED_DELIVERY_IDS: u32 = 100;

impl Draft<'_> {
    /// Returns whether anything was open. It must come before [`Draft::catch_up`], which would say
    /// that nobody decided a call that may have been approved after the backup.
    pub fn close_after_restore(&mut self) -> bool {
        let is_agent_waiting = self.is_open();
        let is_valid = self.request.valid_until().is_some_and(|until| self.now < until);
        let has_approval = self.request.calls.iter().any(|it| it.status() == CallStatus::Approved);
        let was_open = is_agent_waiting || (is_valid && has_approval);
        if !was_open || self.request.restored_at.is_some() {
            return false;
        }
        self.request.restored_at = Some(self.now);
        self.changed = true;

        self.settle_pending(CallStatus::Cancelled, Via::Restore, None, None);
        // Received approvals too, since they may have been claimed after the backup.
        let cause = Withdrawal::Restored;
        for position in self.withdrawable() {
            self.withdraw_call(position, cause, None, None, Via::Restore);
        }
        // An agent that has had its callback is not waiting, and another could resume it twice.
        if is_agent_waiting {
            self.request.delivery.sequence += SKIPPED_DELIVERY_IDS;
            self.announce_withdrawal();
        }
        true
    }
}
