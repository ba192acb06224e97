//! Erasing what a request holds unmasked.

use super::Draft;

impl Draft<'_> {
    /// Does nothing while the payload may still be needed.
    pub fn erase(&mut self) {
        let is_spent = self.request.payload_needed_until().is_some_and(|until| until <= self.now);
        if is_spent && self.request.payload.take().is_some() {
            self.request.erased_at = Some(self.now);
            // These digests have no salt, so they would confirm a guess at a secret.
            self.request.body_digest.clear();
            self.forget_pause();
            self.changed = true;
        }
    }
}
