//! Queueing a request's callback, recording its attempts, and retrying it.

use std::time::Duration;

use super::Draft;
use crate::model::{
    domain::{
        audit::{DeliveryFacts, Detail},
        call::Via,
        change::Precondition,
        delivery::{Delivery, DeliveryStatus},
        job::{Task, ThreadReply},
        person::Person,
        refusal::Refusal,
        request::Request,
        time::Timestamp,
    },
    wire,
};

const RETRY_WINDOW: Duration = Duration::from_secs(72 * 3600);

/// The result of one delivery attempt.
#[derive(Debug, Clone)]
pub enum Attempt {
    Accepted,
    /// The agent accepted it, but the run paused again and that pause could not become a request.
    NextPauseRefused(String),
    Failed(String),
    /// The attempt failed, and a retry cannot succeed.
    Refused(String),
    /// The tool may have run. The receiver refuses duplicates, so the callback is retried.
    UnknownRetryable(String),
    /// The tool may have run. The callback is retried only if an operator forces it.
    Unknown(String),
}

impl Attempt {
    pub fn error(&self) -> Option<&str> {
        match self {
            Self::Accepted => None,
            Self::NextPauseRefused(error)
            | Self::Failed(error)
            | Self::Refused(error)
            | Self::UnknownRetryable(error)
            | Self::Unknown(error) => Some(error),
        }
    }
}

impl Request {
    pub(super) fn callback_body(&self, timestamp: Timestamp) -> String {
        #[expect(clippy::disallowed_methods, reason = "this is the agent's callback")]
        let data = wire::Request::for_agent(self);
        let callback = wire::Callback { kind: "request.decided".into(), timestamp, data };
        serde_json::to_string(&callback).expect("a callback has only string keys")
    }
}

impl Draft<'_> {
    /// Replaces any earlier callback with one that carries the request's current state.
    pub(super) fn start_callback(&mut self) {
        let Delivery { wanted, sequence, .. } = self.request.delivery;
        self.request.delivery = Delivery { wanted, sequence: sequence + 1, ..Delivery::default() };
        self.changed = true;
        if wanted {
            self.queue_callback();
        } else if let Precondition::Unchanged { .. } = self.precondition {
            // A new request is never unread, because the reply to its submission holds the
            // decision.
            self.request.delivery.is_unread = !self.withdrawable().is_empty();
        }
        let body = wanted.then(|| self.request.callback_body(self.now));
        if let Ok(payload) = self.payload_mut() {
            payload.callback_body = body;
        }
    }

    /// Records an attempt to send `delivery`, an id that a withdrawal may have replaced since.
    pub fn record_attempt(&mut self, delivery: &str, attempt: &Attempt) {
        if delivery != self.request.delivery_id() {
            if let Attempt::Accepted | Attempt::NextPauseRefused(_) = attempt {
                let detail = Detail::ReplacedDelivered { delivery, replaced: true };
                self.audit.push(self.entry(None, &detail));
            }
            return;
        }
        let state = &mut self.request.delivery;
        let is_over = state.started_at.is_some_and(|started| self.now >= started + RETRY_WINDOW);
        state.attempts += 1;
        self.changed = true;
        state.error = attempt.error().map(str::to_owned);
        state.in_doubt = match attempt {
            Attempt::UnknownRetryable(_) | Attempt::Unknown(_) => true,
            Attempt::Accepted
            | Attempt::NextPauseRefused(_)
            | Attempt::Failed(_)
            | Attempt::Refused(_) => false,
        };
        state.status = match attempt {
            Attempt::Accepted | Attempt::NextPauseRefused(_) => DeliveryStatus::Delivered,
            Attempt::Failed(_) | Attempt::UnknownRetryable(_) if !is_over => {
                DeliveryStatus::Pending
            }
            Attempt::Failed(_) | Attempt::Refused(_) => DeliveryStatus::Failed,
            Attempt::UnknownRetryable(_) | Attempt::Unknown(_) => DeliveryStatus::Unknown,
        };
        let Delivery { status, error, .. } = state.clone();
        // It is never sent again, and it repeats the arguments.
        if let (DeliveryStatus::Delivered, Ok(payload)) = (status, self.payload_mut()) {
            payload.callback_body = None;
        }
        let facts = DeliveryFacts::of(delivery, &self.request.delivery);
        self.audit.push(match status {
            DeliveryStatus::Pending => return,
            DeliveryStatus::Delivered => {
                self.entry(None, &Detail::Delivered(facts)).by(None, Via::Agent)
            }
            DeliveryStatus::None | DeliveryStatus::Failed | DeliveryStatus::Unknown => {
                self.entry(None, &Detail::DeliveryFailed(facts))
            }
        });
        let Some(error) = error else { return };
        let delivery = delivery.to_owned();
        self.reply_in_all_threads(&match status {
            DeliveryStatus::Delivered => ThreadReply::NextPauseRefused { error },
            DeliveryStatus::Unknown => ThreadReply::DeliveryUnknown { delivery, error },
            DeliveryStatus::None | DeliveryStatus::Pending | DeliveryStatus::Failed => {
                ThreadReply::DeliveryFailed { delivery, error }
            }
        });
    }

    pub fn may_retry(&self, person: &Person) -> Result<(), Refusal> {
        self.request.may_see_every_call(person)?;
        (0..self.request.calls.len()).try_for_each(|at| self.requirement(at).may_reject(person))
    }

    /// Sends the same id and body again, with a new retry window, and records who asked.
    pub fn retry_callback(&mut self, actor: &str, via: Via, force: bool) -> Result<(), Refusal> {
        match self.request.delivery.status {
            DeliveryStatus::Pending | DeliveryStatus::Failed => {}
            DeliveryStatus::Unknown if !force => return Err(Refusal::NeedsForce),
            DeliveryStatus::Unknown => {
                self.may_send_again()?;
                self.request.delivery.is_forced = true;
            }
            status @ (DeliveryStatus::None | DeliveryStatus::Delivered) => {
                return Err(Refusal::NothingToRetry(status.as_str()));
            }
        }
        self.payload()?;
        let (id, state) = (self.request.delivery_id(), &self.request.delivery);
        let forced = state.status == DeliveryStatus::Unknown;
        let detail = Detail::Retried { delivery: DeliveryFacts::of(&id, state), forced };
        self.audit.push(self.entry(None, &detail).by(Some(actor), via));
        self.queue_callback();
        Ok(())
    }

    fn queue_callback(&mut self) {
        self.request.delivery.status = DeliveryStatus::Pending;
        self.request.delivery.started_at = Some(self.now);
        self.changed = true;
        self.queue(Task::Deliver, self.now);
    }

    pub(super) fn reply_in_all_threads(&mut self, reply: &ThreadReply) {
        for destination in self.request.destinations.clone() {
            if destination.platform.is_chat() {
                self.queue(Task::Say(destination, reply.clone()), self.now);
            }
        }
    }
}

/// Whether an attempt to resume the framework directly may be sent.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum DirectTry {
    No,
    First,
    /// It may be sent, but an earlier attempt may already have arrived.
    Repeat,
}

impl Draft<'_> {
    /// Marks an attempt as started. Commit this before sending, so that a crash leaves a record.
    pub fn begin_direct_try(&mut self, delivery: &str, refuses_repeats: bool) -> DirectTry {
        let state = self.request.delivery.clone();
        let is_due =
            state.status == DeliveryStatus::Pending && self.request.held_by(self.now).is_none();
        if delivery != self.request.delivery_id() || !is_due {
            return DirectTry::No;
        }
        let direct_try = if state.in_doubt { DirectTry::Repeat } else { DirectTry::First };
        let may_repeat = refuses_repeats || state.is_forced;
        if state.in_doubt && (!may_repeat || self.may_send_again().is_err()) {
            let error = if refuses_repeats { state.error } else { None };
            let error = error.unwrap_or_else(|| "a try was cut off before its answer".to_owned());
            self.record_attempt(delivery, &Attempt::Unknown(error));
            return DirectTry::No;
        }
        self.request.delivery.in_doubt = true;
        self.request.delivery.is_forced = false;
        self.changed = true;
        direct_try
    }

    /// Clears the pause's digest, so that an identical pause opens a new request.
    pub fn forget_pause(&mut self) {
        let digest = self.request.framework.as_mut().and_then(|it| it.pause_digest.take());
        self.changed |= digest.is_some();
        self.close_to_repeats();
    }
}
