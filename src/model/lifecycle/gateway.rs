//! The steps of a call that the MCP gateway holds and runs. Such a request has one call.

use std::time::Duration;

use super::Draft;
use crate::model::{
    domain::{
        audit::sha256_hex,
        call::OutcomeStatus,
        gateway::{Gateway, RUN_LEASE},
        refusal::Refusal,
        stop::Stop,
    },
    wire::Denial,
};

/// Every replica claims under this name, and [`Draft::start_run`] lets only the first through.
const CLAIMANT: &str = "gateway";
/// How long a person may take over the input that a server asks its client for.
const INPUT_WAIT: Duration = Duration::from_secs(15 * 60);

impl Draft<'_> {
    /// Claims a call that needs nobody's approval in the commit that stores it.
    pub(super) fn open_at_gateway(&mut self) {
        let is_pending = self.request.is_pending();
        let is_approved = self.request.calls[0].state.is_unused_approval();
        let Some(gateway) = &mut self.request.gateway else { return };
        gateway.is_joinable = is_pending && !gateway.is_task;
        gateway.running_until = is_approved.then(|| self.now + RUN_LEASE);
        if is_approved {
            gateway.waiter = None;
            self.take_claim(0, Some(sha256_hex(CLAIMANT))).expect("the approval is unused");
        }
    }

    /// Lets an identical call wait in place of the earlier one, unless the decision is stale.
    pub fn join(&mut self, waiter: Option<&String>) -> bool {
        let is_stale = self.request.valid_until().is_some_and(|until| until <= self.now);
        if is_stale && self.request.calls[0].state.claim().is_none() {
            self.close_to_repeats();
        }
        let joinable = self.request.gateway.as_mut().filter(|gateway| gateway.is_joinable);
        let Some(gateway) = joinable else { return false };
        self.changed |= gateway.waiter.as_ref() != waiter;
        gateway.waiter = waiter.cloned();
        true
    }

    /// From now on, an identical call is a new one.
    pub fn close_to_repeats(&mut self) {
        if let Some(gateway) = &mut self.request.gateway {
            self.changed |= std::mem::take(&mut gateway.is_joinable);
        }
    }

    pub fn start_run(&mut self, stop: Option<&Stop>) -> Result<(), Refusal> {
        if self.request.calls[0].state.claim().is_some() {
            return Err(Refusal::AlreadyClaimed);
        }
        self.claim_for_gateway(stop)?;
        self.request.delivery.is_unread = false;
        Ok(())
    }

    pub fn renew_run(&mut self) {
        let until = self.now + RUN_LEASE;
        self.change_run(|gateway| gateway.running_until = gateway.running_until.max(Some(until)));
    }

    pub fn note_server_task(&mut self, task: &str) {
        self.change_run(|gateway| gateway.server_task = Some(task.to_owned()));
    }

    pub fn pause_run(&mut self, continuation: &str) {
        let until = self.now + INPUT_WAIT;
        self.change_run(|gateway| {
            gateway.continuation = Some(continuation.to_owned());
            gateway.running_until = Some(until);
        });
        self.close_to_repeats();
    }

    /// Returns whether this is the continuation that the run waits for. It passes only once.
    pub fn continue_run(
        &mut self,
        continuation: &str,
        stop: Option<&Stop>,
    ) -> Result<bool, Refusal> {
        let gateway = self.request.gateway.as_mut();
        if gateway.and_then(|it| it.continuation.take_if(|it| it == continuation)).is_none() {
            return Ok(false);
        }
        self.claim_for_gateway(stop).map(|()| true)
    }

    pub fn end_run(&mut self, status: OutcomeStatus, detail: Option<&str>) {
        self.finish_run(status, detail);
        self.close_to_repeats();
    }

    /// Gives up on a run whose replica has gone. An identical call can still join, to be warned.
    pub fn abandon_run(&mut self) {
        let Some(gateway) = &self.request.gateway else { return };
        if gateway.running_until.is_some_and(|until| until <= self.now) {
            let doubt = match gateway.continuation {
                Some(_) => Denial::without_input(),
                None => Denial::in_doubt("sayso stopped before the server answered"),
            };
            self.finish_run(OutcomeStatus::Unknown, Some(&doubt.message));
        }
    }

    fn finish_run(&mut self, status: OutcomeStatus, detail: Option<&str>) {
        self.change_run(|gateway| (gateway.running_until, gateway.continuation) = (None, None));
        // Without the payload, the detail could not be masked.
        let detail = detail.filter(|_| self.payload().is_ok());
        // This fails only if the call already has an outcome, which then stands.
        let _ = self.report(&self.request.calls[0].id.clone(), status, detail);
    }

    fn claim_for_gateway(&mut self, stop: Option<&Stop>) -> Result<(), Refusal> {
        self.claim(&self.request.calls[0].id.clone(), CLAIMANT, stop)?;
        let Some(gateway) = &mut self.request.gateway else { return Ok(()) };
        gateway.running_until = Some(self.now + RUN_LEASE);
        self.changed = true;
        Ok(())
    }

    fn change_run(&mut self, change: impl FnOnce(&mut Gateway)) {
        if let Some(gateway) = self.request.gateway.as_mut().filter(|it| it.running_until.is_some())
        {
            change(gateway);
            self.changed = true;
        }
    }
}
