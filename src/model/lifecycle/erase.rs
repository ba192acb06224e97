//! Erasing a request's unmasked payload, or all of its text.

use super::Draft;
use crate::model::domain::{
    call::{Via, Withdrawal},
    delivery::DeliveryStatus,
    erasure::Eraser,
    raw::Raw,
    request::{Payload, Request},
    time::Timestamp,
};

impl Draft<'_> {
    /// Does nothing while the payload may still be needed.
    pub fn erase_payload(&mut self) {
        if self.request.is_spent(self.now) && self.request.payload.is_some() {
            self.request.drop_payload(self.now);
            self.changed = true;
        }
    }

    /// Withdraws each approval that could still be used, since its arguments are about to go.
    pub fn withdraw_for_erasure(&mut self, actor: &str) {
        if self.request.is_pending() || self.request.is_spent(self.now) {
            return;
        }
        if self.request.delivery.is_unreceived() {
            return self.withdraw(Withdrawal::Erased, Some(actor), Via::Admin);
        }
        // The agent may have had its callback, and a second one could resume it twice.
        for position in self.withdrawable() {
            self.withdraw_call(position, Withdrawal::Erased, None, Some(actor), Via::Admin);
        }
    }
}

impl Request {
    /// Erases a decided request. A callback that is still owed goes out without the text.
    pub fn erase(&mut self, eraser: &mut Eraser, now: Timestamp) {
        eraser.erase_request(self);
        self.drop_payload(now);
        self.version += 1;
        if self.delivery.status == DeliveryStatus::Pending {
            let callback_body = Some(self.callback_body(now));
            self.payload = Some(Raw::new(Payload { callback_body, ..Payload::default() }));
        }
    }

    fn drop_payload(&mut self, now: Timestamp) {
        self.payload = None;
        self.erased_at = Some(now);
        // These digests are unsalted, so they could be used to confirm a guessed secret.
        self.body_digest.clear();
        self.framework.iter_mut().for_each(|framework| framework.pause_digest = None);
        self.gateway.iter_mut().for_each(|gateway| gateway.is_joinable = false);
    }

    /// The payload with the agent's calls. After an erasure it can hold only a callback.
    #[expect(clippy::disallowed_methods, reason = "the lifecycle judges and masks the raw calls")]
    pub(super) fn whole_payload(&self) -> Option<&Payload> {
        Some(self.payload.as_ref().filter(|_| self.erased_at.is_none())?.expose())
    }
}
