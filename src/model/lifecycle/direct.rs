//! A resume sent straight to a framework, where a second try could run a tool twice.

use super::{Attempt, Draft};
use crate::model::domain::delivery::DeliveryStatus;

/// Whether a direct try may be sent.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum DirectTry {
    No,
    First,
    /// An earlier try may have arrived.
    Repeat,
}

impl Draft<'_> {
    /// To be committed before the try is sent, so that a crash leaves a trace of it.
    pub fn begin_direct_try(&mut self, delivery: &str, refuses_repeats: bool) -> DirectTry {
        let state = &self.request.delivery;
        if delivery != self.request.delivery_id() || state.status != DeliveryStatus::Pending {
            return DirectTry::No;
        }
        let direct_try = if state.in_doubt { DirectTry::Repeat } else { DirectTry::First };
        let may_repeat = refuses_repeats || state.is_forced;
        if state.in_doubt && (!may_repeat || self.may_send_again().is_err()) {
            let error = state.error.clone().filter(|_| refuses_repeats);
            let error = error.unwrap_or_else(|| "a try was cut off before its answer".to_owned());
            self.record_attempt(delivery, &Attempt::Unknown(error));
            return DirectTry::No;
        }
        (self.request.delivery.in_doubt, self.request.delivery.is_forced) = (true, false);
        self.changed = true;
        direct_try
    }

    /// Lets an identical pause open a request of its own.
    pub fn forget_pause(&mut self) {
        let digest = self.request.framework.as_mut().and_then(|it| it.pause_digest.take());
        self.changed |= digest.is_some();
    }
}
