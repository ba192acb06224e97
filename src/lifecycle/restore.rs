//! Closing a request that was open in a backup, since what became of it afterwards is lost.

use serde_json::json;

use super::Draft;
use crate::domain::{
    audit::Event,
    call::{CallStatus, Via, Withdrawal},
};

/// The lost history may have used the next few delivery ids, and an agent drops an id that it knows.
const SKIPPED_DELIVERY_IDS: u32 = 100;

impl Draft<'_> {
    /// Returns whether anything was open. It must come before [`Draft::catch_up`], which would say
    /// that nobody decided a call that may have been approved after the backup.
    pub fn close_after_restore(&mut self) -> bool {
        let was_pending = self.request.is_pending();
        let is_valid = self.request.valid_until().is_none_or(|until| self.now < until);
        if self.request.restored_at.is_some() || !(is_valid || self.due_at().is_some()) {
            return false;
        }
        let has_approval = self.request.calls.iter().any(|it| it.status() == CallStatus::Approved);
        if !was_pending && !has_approval {
            return false;
        }
        self.request.restored_at = Some(self.now);
        self.changed = true;

        self.settle_pending(CallStatus::Cancelled, Via::Restore, None, None);
        let has_withdrawn = self.withdraw_unclaimed();
        if was_pending {
            self.request.delivery.sequence += SKIPPED_DELIVERY_IDS;
        } else if has_withdrawn && self.request.delivery.is_outstanding() {
            // An agent that has had its callback is not waiting, and another could resume it twice.
            self.request.delivery.sequence += SKIPPED_DELIVERY_IDS;
            self.start_callback();
            self.tell_requester();
        }
        true
    }

    /// Also an approval that the agent has received, since it may have been claimed after the backup.
    fn withdraw_unclaimed(&mut self) -> bool {
        let mut has_withdrawn = false;
        for position in 0..self.request.calls.len() {
            let call = &mut self.request.calls[position];
            if call.status() != CallStatus::Approved || call.claim.is_some() {
                continue;
            }
            call.withdrawal = Some(Withdrawal::Restored);
            let detail = json!({ "cause": Withdrawal::Restored });
            let entry = self.entry(Event::Withdrawn, Some(position), &detail);
            self.audit.push(entry.by(None, Via::Restore));
            self.show_change();
            has_withdrawn = true;
        }
        has_withdrawn
    }
}
