//! The subset of a request that one reader may see.

use std::ops::Deref;

use super::{call::Call, notice::Destination, person::Person, request::Request};

/// A non-empty subset of a request's calls. It dereferences to a request that holds only those
/// calls, so rendering code cannot show the others. It is never stored.
#[derive(Debug, Clone)]
pub struct Part {
    request: Request,
    /// Each call's position in the whole request. Buttons and forms identify a call by it.
    positions: Vec<usize>,
    is_whole: bool,
    /// The reader may reject every waiting call of the whole request, which a stop does.
    may_reject_all: bool,
}

impl Part {
    pub fn whole(request: Request) -> Self {
        Self {
            positions: (0..request.calls.len()).collect(),
            is_whole: true,
            may_reject_all: true,
            request,
        }
    }

    pub fn seen_by(mut self, person: &Person) -> Option<Self> {
        for call in &self.request.calls {
            if let Some(terms) = self.request.requirement(call) {
                self.may_reject_all &= self.request.may_see_call(call, person).is_ok()
                    && terms.may_reject(person).is_ok();
            }
        }
        self.only(|request, call| request.may_see_call(call, person).is_ok())
    }

    /// Keeps the calls sent to this channel. Private calls are kept, as their card leads to
    /// Details.
    pub fn sent_to(self, channel: &Destination) -> Option<Self> {
        self.only(|request, call| request.destinations_of(call).contains(channel))
    }

    /// The calls that are neither private nor limited by `viewers`.
    pub fn open_to_all(self) -> Option<Self> {
        self.only(|request, call| request.audience(call).is_open())
    }

    fn only(mut self, is_kept: impl Fn(&Request, &Call) -> bool) -> Option<Self> {
        let kept = Vec::from_iter(self.request.calls.iter().map(|it| is_kept(&self.request, it)));
        if !kept.contains(&false) {
            return Some(self);
        }
        let calls = self.positions.into_iter().zip(self.request.calls).zip(kept);
        (self.positions, self.request.calls) =
            calls.filter(|(_, is_kept)| *is_kept).map(|(call, _)| call).unzip();
        self.is_whole = false;
        // The agent's text about the whole request could reveal the calls that were removed.
        self.request.summary = None;
        self.request.payload = None;
        self.request.masked_context = None;
        self.request.context.thread = None;
        self.request.context.run = None;
        self.request.context.parent_run = None;
        (!self.positions.is_empty()).then_some(self)
    }

    /// Whether to offer the reader a stop of the run.
    pub fn can_stop(&self) -> bool {
        self.request.can_stop() && self.may_reject_all
    }

    pub fn is_whole(&self) -> bool {
        self.is_whole
    }

    /// Each call, with its position in the whole request.
    pub fn placed_calls(&self) -> impl Iterator<Item = (usize, &Call)> {
        self.positions.iter().copied().zip(&self.request.calls)
    }
}

impl Deref for Part {
    type Target = Request;

    fn deref(&self) -> &Request {
        &self.request
    }
}
