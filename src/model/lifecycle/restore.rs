//! Closing a request that was open in a restored backup, because its later history is lost.

use super::Draft;
use crate::model::domain::call::{CallStatus, Resolution, Via, Withdrawal};

/// The lost history may have used the next few delivery ids, and agents ignore an id they have
/// seen.
const SKIPPED_DELIVERY_IDS: u32 = 100;

impl Draft<'_> {
    /// Closes the request, and returns whether it was open. Call this before [`Draft::apply_due_changes`],
    /// which would report as undecided a call that may have been approved after the backup.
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

        self.settle_pending(Resolution::Cancelled, Via::Restore, None, None);
        // Received approvals are withdrawn too, as they may have been claimed after the backup.
        let cause = Withdrawal::Restored;
        for position in self.withdrawable() {
            self.withdraw_call(position, cause, None, None, Via::Restore);
        }
        // If the agent already has its callback, a second one could resume it twice.
        if is_agent_waiting {
            self.request.delivery.sequence += SKIPPED_DELIVERY_IDS;
            self.announce_withdrawal();
        }
        true
    }
}
