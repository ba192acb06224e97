//! Every transition of a request, as pure functions on a [`Draft`].

mod audience;
mod audit;
mod ballot;
mod callback;
mod cancel;
mod claim;
mod decide;
mod details;
mod edit;
mod erase;
mod gateway;
mod grant;
mod handover;
mod judge;
mod notices;
mod open;
mod pause;
mod recall;
mod remask;
mod restore;
mod stop;
mod submission;
mod totals;
mod vote;

use std::sync::Arc;

use self::totals::{CallTotals, Counting};
pub use self::{
    ballot::{
        Ballot, BallotError, CallRef, Choice, DecisionKind, MAX_COMMENT_CHARS, Rest, SeenOn, Voters,
    },
    callback::{Attempt, DirectTry},
    cancel::Canceller,
    details::Details,
    open::{OpenedCalls, Opening},
    submission::CheckedSubmission,
};
use super::{
    domain::{
        audit::{AuditEntry, Detail, PersonSnapshot},
        call::{Resolution, Settlement, Via, Withdrawal},
        change::{Change, Precondition, RequestWrite},
        grant::Grant,
        job::{Job, Task},
        json::Json,
        mask::{MaskedJson, MaskedText, Masker, Source},
        notice::Destination,
        pin::ToolChange,
        refusal::Refusal,
        request::{Payload, Request},
        tally::Tally,
        time::Timestamp,
    },
    policy::{Policy, Subject, condition::Budget, state::PolicyState},
};
use crate::model::domain::id::GrantId;
use crate::model::facts::LazyFacts;

/// With loops in the policy, a call of this many bytes can take long to judge. Without, it takes this
/// many times more.
const COSTLY_BYTES: usize = 256;
const COSTLY_WITHOUT_LOOPS: usize = 128;

/// A request being changed at one instant, under one policy. Dropping it changes nothing.
#[derive(Clone)]
pub struct Draft<'a> {
    request: Request,
    policy: &'a Policy,
    state: Arc<PolicyState>,
    now: Timestamp,
    /// The channel from which a person acts. They can act only on the calls that it shows.
    conversation: Option<Destination>,
    precondition: Precondition,
    audit: Vec<AuditEntry>,
    jobs: Vec<Job>,
    grants: Vec<Grant>,
    accepted_tools: Vec<(ToolChange, Timestamp)>,
    /// The ids of the grants that approved a call in this draft.
    relies_on: Vec<GrantId>,
    /// What the request has contributed to the stats so far.
    counted: Tally,
    counting: Counting,
    changed: bool,
    /// Whether the cards are out of date.
    redraw: bool,
    stores_stop: bool,
}

impl<'a> Draft<'a> {
    pub fn new(
        mut request: Request,
        policy: &'a Policy,
        state: Arc<PolicyState>,
        now: Timestamp,
    ) -> Self {
        for call in &mut request.calls {
            call.freeze = state.freeze_on(&request.agent, &call.tool, now);
        }
        let precondition = Precondition::Unchanged { was_pending: request.is_pending() };
        let counted = Tally::of(&request);
        Self {
            counting: Counting::of(&request),
            request,
            policy,
            state,
            now,
            conversation: None,
            precondition,
            counted,
            audit: Vec::new(),
            jobs: Vec::new(),
            grants: Vec::new(),
            accepted_tools: Vec::new(),
            relies_on: Vec::new(),
            changed: false,
            redraw: false,
            stores_stop: false,
        }
    }

    pub fn request(&self) -> &Request {
        &self.request
    }

    pub fn into_request(self) -> Request {
        self.request
    }

    /// Whether judging its calls could hold up a thread.
    pub fn is_costly(&self) -> bool {
        let calls = self.payload().into_iter().flat_map(|payload| &payload.calls);
        let values = calls.flat_map(|call| [&call.arguments].into_iter().chain(&call.annotations));
        let bytes: usize = values.map(|raw| raw.text().len()).sum();
        bytes > COSTLY_BYTES * if self.policy.can_be_slow { 1 } else { COSTLY_WITHOUT_LOOPS }
    }

    /// Applies any due expiry, stop, cancellation, reminder or escalation. Returns whether one was
    /// due.
    pub fn apply_due_changes(&mut self) -> bool {
        if self.due_at().is_none_or(|due| self.now < due) {
            return false;
        }
        if self.request.is_pending() && self.now >= self.request.expires_at {
            self.settle_pending(Resolution::Expired, Via::Expiry, None, None);
        } else if let Some(stop) = self.request.incoming_stop.clone() {
            self.apply_stop(&stop);
        } else if let Some(via) = self.request.delivery.late_cancel {
            // The attempt that was in flight when the request was cancelled did not arrive.
            self.withdraw(Withdrawal::Cancelled, None, via);
        } else if self.request.is_pending() {
            self.remind_or_escalate();
        } else {
            self.withdraw_stale_approvals();
        }
        true
    }

    /// Completes the transition. Returns `None` when there is nothing to store.
    pub fn change(&mut self) -> Option<Change<'_>> {
        assert!(self.unread_sums().is_empty(), "a verdict must not rest on a sum that is unread");
        if !self.changed && self.audit.is_empty() {
            return None;
        }
        if self.request.is_pending() && self.request.pending().is_empty() {
            self.request.decided_at = Some(self.now);
            self.start_callback();
            self.tell_requester();
        }
        if let Precondition::New { .. } = self.precondition {
            self.open_at_gateway();
        }
        if self.redraw && matches!(self.precondition, Precondition::Unchanged { .. }) {
            self.queue_later_notices();
        }
        if self.changed && self.request.is_pending() && !self.has_older_policy() {
            self.request.judged_under = self.policy.version.get().cloned();
        }
        self.request.version += i64::from(self.changed);
        let due_at = self.due_at();
        let precondition = self.precondition;
        let before = std::mem::replace(&mut self.counted, Tally::of(&self.request));
        Some(Change {
            totals: self.totals_change(),
            state_version: self.changed.then_some(self.state.version),
            stats: before.steps_to(&self.counted),
            request: self.changed.then_some(RequestWrite {
                request: &self.request,
                due_at,
                precondition,
                stores_stop: self.stores_stop,
            }),
            audit: std::mem::take(&mut self.audit),
            jobs: std::mem::take(&mut self.jobs),
            grants: std::mem::take(&mut self.grants),
            accepted_tools: std::mem::take(&mut self.accepted_tools),
            relies_on: std::mem::take(&mut self.relies_on),
            ..Change::default()
        })
    }

    /// The next instant at which the request changes without anyone acting on it.
    fn due_at(&self) -> Option<Timestamp> {
        if !self.is_open() {
            return None;
        }
        if self.request.incoming_stop.is_some() || self.request.delivery.late_cancel.is_some() {
            return Some(Timestamp::EPOCH);
        }
        if self.request.is_pending() {
            let remind_or_escalate =
                self.next_reminder_age().map(|age| self.request.created_at + age);
            return remind_or_escalate.into_iter().chain([self.request.expires_at]).min();
        }
        self.request.valid_until()
    }

    fn settlement(&self, via: Via, by: Vec<String>, comment: Option<MaskedText>) -> Settlement {
        Settlement { via, by, comment, is_question: false, at: self.now }
    }

    /// Settles a call that neither a person nor a grant decided.
    fn settle(
        &mut self,
        position: usize,
        resolution: Resolution,
        via: Via,
        by: Vec<String>,
        comment: Option<MaskedText>,
    ) {
        self.settle_by(position, resolution, self.settlement(via, by, comment), Vec::new());
    }

    /// `deciders` are the people on whom the result rests, for the audit log.
    fn settle_by(
        &mut self,
        position: usize,
        resolution: Resolution,
        settlement: Settlement,
        deciders: Vec<PersonSnapshot>,
    ) {
        let entry = self.settling_entry(position, resolution, &settlement, deciders);
        self.audit.push(entry);
        let state = &mut self.request.calls[position].state;
        state.settle(resolution, settlement).expect("the caller chose a pending call");
        self.queue_card_updates();
    }

    fn settle_pending(
        &mut self,
        resolution: Resolution,
        via: Via,
        actor: Option<&str>,
        comment: Option<MaskedText>,
    ) {
        for position in self.request.pending() {
            let by = actor.map(str::to_owned).into_iter().collect();
            self.settle(position, resolution, via, by, comment.clone());
        }
    }

    fn queue_card_updates(&mut self) {
        self.changed = true;
        self.redraw = true;
    }

    fn entry(&self, position: Option<usize>, detail: &Detail) -> AuditEntry {
        let call = position.map(|position| &self.request.calls[position]);
        AuditEntry::new(self.now, detail).about(&self.request, call)
    }

    fn queue(&mut self, task: Task, due_at: Timestamp) {
        self.jobs.push(Job::new(&self.request, task, due_at));
    }

    fn payload(&self) -> Result<&Payload, Refusal> {
        self.request.whole_payload().ok_or(Refusal::Erased)
    }

    #[expect(clippy::disallowed_methods, reason = "the lifecycle stores edits and the callback")]
    fn payload_mut(&mut self) -> Result<&mut Payload, Refusal> {
        Ok(self.request.payload.as_mut().ok_or(Refusal::Erased)?.expose_mut())
    }

    /// Reads the raw calls back from the payload.
    fn raw_calls(&self) -> Result<RawCalls, Refusal> {
        RawCalls::of(&self.request, self.policy)
    }

    /// A settled call is judged as of its settlement.
    fn subject<'s>(
        &'s self,
        position: usize,
        parsed: &'s ParsedCall,
        totals: &'s CallTotals,
        budget: &'s Budget,
    ) -> Subject<'s> {
        let call = &self.request.calls[position];
        Subject {
            agent: &self.request.agent,
            context: &self.request.context,
            tool: &call.tool,
            hints: call.hints,
            arguments: &parsed.arguments,
            annotations: parsed.annotations.as_ref(),
            now: call.state.settlement().map_or(self.now, |settlement| settlement.at),
            facts: &parsed.facts,
            totals: &totals.values,
            totals_with_waiting: totals.with_waiting.as_ref(),
            budget,
        }
    }
}

struct ParsedCall {
    arguments: Json,
    annotations: Option<Json>,
    replaced: Vec<Json>,
    facts: LazyFacts,
}

impl ParsedCall {
    /// The raw call, or the masked one once the payload is erased.
    fn of(request: &Request, position: usize) -> Self {
        let Some(payload) = request.whole_payload() else {
            let call = &request.calls[position];
            return Self {
                arguments: call.arguments.parse(),
                annotations: call.annotations.as_ref().map(MaskedJson::parse),
                replaced: call.edit.iter().map(|edit| edit.original.parse()).collect(),
                facts: LazyFacts::new(call.folders.clone()),
            };
        };
        let raw = &payload.calls[position];
        let checked = "it was parsed before it was stored";
        Self {
            arguments: raw.arguments.parse().expect(checked),
            annotations: raw.annotations.as_ref().map(|raw| raw.parse().expect(checked)),
            replaced: raw.replaced.iter().map(|raw| raw.parse().expect(checked)).collect(),
            facts: LazyFacts::new(raw.folders.clone()),
        }
    }
}

/// A request's raw calls, with the masker that knows the secrets of them all.
struct RawCalls {
    calls: Vec<ParsedCall>,
    masker: Masker,
    /// The steps that judging them all may take.
    budget: Budget,
}

impl RawCalls {
    fn of(request: &Request, policy: &Policy) -> Result<Self, Refusal> {
        let payload = request.whole_payload().ok_or(Refusal::Erased)?;
        let calls = (0..request.calls.len()).map(|at| ParsedCall::of(request, at)).collect();
        let tools = request.calls.iter().map(|call| call.tool.as_str());
        let prose = payload.calls.iter().flat_map(|raw| &raw.reason).chain(&payload.summary);
        Ok(Self::new(calls, tools, prose, policy))
    }

    fn new<'t>(
        calls: Vec<ParsedCall>,
        tools: impl Iterator<Item = &'t str> + Clone,
        prose: impl Iterator<Item = &'t String>,
        policy: &Policy,
    ) -> Self {
        let sources = sources(&calls, tools.clone(), policy);
        let masker = Masker::new(sources, prose, redacted_keys(tools, policy));
        Self { masker, calls, budget: Budget::default() }
    }
}

/// Each call's arguments, then its annotations, then the arguments that edits replaced.
fn sources<'a, 't>(
    calls: &'a [ParsedCall],
    tools: impl Iterator<Item = &'t str>,
    policy: &'a Policy,
) -> impl Iterator<Item = Source<'a>> {
    calls.iter().zip(tools).flat_map(move |(call, tool)| {
        let values = [&call.arguments].into_iter().chain(&call.annotations);
        values.chain(&call.replaced).map(move |json| policy.source(tool, json))
    })
}

fn redacted_keys<'t>(
    tools: impl Iterator<Item = &'t str>,
    policy: &Policy,
) -> impl Iterator<Item = &String> {
    tools.filter_map(|tool| policy.tool(tool)).flat_map(|tool| &tool.redact)
}
