//! Erasing what a request holds unmasked.

use super::Draft;

impl Draft<'_> {
    /// Does nothing while the payload may still be needed.
    pub fn erase(&mut self) {
        let is_spent = self.request.payload_needed_until().is_some_and(|until| until <= self.now);
        if is_spent && self.request.payload.take().is_some() {
            self.request.erased_at = Some(self.now);
            // It has no salt, so it would confirm a guess at the pause.
            self.forget_pause();
            self.changed = true;
        }
    }
}
