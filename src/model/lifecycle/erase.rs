//! Erasing a request's unmasked payload.

use super::Draft;

impl Draft<'_> {
    /// Does nothing while the payload may still be needed.
    pub fn erase(&mut self) {
        let is_spent = self.request.payload_needed_until().is_some_and(|until| until <= self.now);
        if is_spent && self.request.payload.take().is_some() {
            self.request.erased_at = Some(self.now);
            // These digests are unsalted, so they could be used to confirm a guessed secret.
            self.request.body_digest.clear();
            self.forget_pause();
            self.changed = true;
        }
    }
}
