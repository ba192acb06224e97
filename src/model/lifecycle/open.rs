//! Turning a submission into a request, and settling the calls that policy allows or denies.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use super::{CheckedSubmission, Draft, RawCalls, pause::wait_within, redacted_keys, sources};
use crate::model::{
    domain::{
        audit::sha256_hex,
        call::{Call, CallState, Editing, Judgement, Resolution, Verdict, Via},
        change::Precondition,
        delivery::Delivery,
        id::RequestId,
        json::RawJson,
        mask::{MASKING_VERSION, Masker},
        person::Viewers,
        raw::Raw,
        request::{AgentTerms, Framework, Payload, Request},
        requirement::Requirement,
        time::Timestamp,
    },
    policy::{Policy, condition::Budget, state::PolicyState},
};

/// What a new request needs beyond the submission.
pub struct Opening<'a> {
    pub id: RequestId,
    pub salt: String,
    pub agent: &'a str,
    pub agent_terms: AgentTerms,
    pub epoch: i64,
    pub key: &'a str,
    pub body_digest: &'a str,
    pub wants_callback: bool,
    pub pending_limit: i64,
}

/// The parsed calls of a new request, kept for as long as it may have to be judged again.
pub struct OpenedCalls(RawCalls);

pub(super) fn salted_digest(salt: &str, arguments: &RawJson) -> String {
    sha256_hex([salt, arguments.text()].concat())
}

impl<'a> Draft<'a> {
    /// Creates the request, with its calls masked. [`Draft::apply_verdicts`] judges them, and
    /// [`Draft::route`] has people asked.
    pub fn open(
        checked: CheckedSubmission,
        opening: Opening,
        policy: &'a Policy,
        state: Arc<PolicyState>,
        now: Timestamp,
    ) -> (Self, OpenedCalls) {
        let framework = checked.paused.as_ref().map(|paused| Framework {
            format: paused.format.to_owned(),
            can_stop: paused.can_stop,
            forgotten_at: paused.lifetime.map(|lifetime| now + lifetime),
            pause_digest: checked.pause_digest.clone(),
        });
        let CheckedSubmission {
            context,
            masked_context,
            callback,
            calls: submitted,
            parsed,
            summary,
            expires_in,
            state: agents_state,
            paused,
            gateway,
            ..
        } = checked;
        let mut editing = paused.iter().flat_map(|paused| paused.editing.iter().copied());
        let tools = submitted.iter().map(|call| call.tool.as_str());
        let prose = submitted.iter().flat_map(|call| &call.raw.reason).chain(&summary);
        let redact = redacted_keys(tools.clone(), policy);
        let (masker, masked) = Masker::with_masked(sources(&parsed, tools, policy), prose, redact);
        let mut masked = masked.into_iter();
        let raw = RawCalls { calls: parsed, masker, budget: Budget::default() };
        let masker = &raw.masker;
        let (calls, raw_calls): (Vec<Call>, _) = (submitted.into_iter().zip(&raw.calls))
            .map(|(call, parsed)| {
                let arguments = masked.next().expect("each call has arguments");
                let annotations = parsed.annotations.as_ref().and_then(|_| masked.next());
                let masked = Call {
                    viewers: Viewers::default(),
                    is_private: false,
                    earlier_rules: BTreeSet::new(),
                    audience_today: None,
                    formats: policy.formats(&call.tool),
                    destinations: Vec::new(),
                    judgement: Judgement::denial(Vec::new()),
                    counted_under: None,
                    observations: Vec::new(),
                    totals: None,
                    total_lines: Vec::new(),
                    freeze: None,
                    withdrawn_at: None,
                    was_received: false,
                    is_erased: false,
                    edit: None,
                    earlier_rejection: None,
                    earlier_question: None,
                    granted: None,
                    tool_change: call.tool_change,
                    id: call.id,
                    tool: call.tool,
                    hints: call.hints,
                    reason: call.raw.reason.as_deref().map(|text| masker.text(text)),
                    annotations,
                    arguments,
                    folders: call.raw.folders.masked(masker),
                    digest: salted_digest(&opening.salt, &call.raw.arguments),
                    revision: 1,
                    editing: editing.next().unwrap_or(Editing::of_agent(call.is_editable)),
                    votes: Vec::new(),
                    state: CallState::Pending,
                };
                (masked, call.raw)
            })
            .unzip();

        let masked = masked_context.as_deref().unwrap_or(&context).masked(masker);
        let masked_context = (masked != context).then(|| Box::new(masked));
        let request = Request {
            id: opening.id,
            version: 0,
            agent: opening.agent.to_owned(),
            key: opening.key.to_owned(),
            body_digest: opening.body_digest.to_owned(),
            context,
            masked_context,
            summary: summary.as_deref().map(|text| masker.text(text)),
            expires_in,
            callback,
            created_at: now,
            expires_at: now,
            decided_at: None,
            valid_for: Duration::ZERO,
            stop: false,
            stopped_by: None,
            incoming_stop: None,
            is_run_stopped: false,
            agent_terms: opening.agent_terms,
            framework,
            gateway,
            is_private: false,
            has_call_audiences: true,
            epoch: opening.epoch,
            judged_under: None,
            masking: MASKING_VERSION,
            reminded_until: Duration::ZERO,
            calls,
            delivery: Delivery { wanted: opening.wants_callback, ..Delivery::default() },
            destinations: Vec::new(),
            erased_at: None,
            restored_at: None,
            payload: Some(Raw::new(Payload {
                salt: opening.salt,
                summary,
                state: agents_state,
                pause: paused.map(|paused| paused.raw),
                calls: raw_calls,
                callback_body: None,
            })),
            notices: Vec::new(),
        };
        let mut draft = Self::new(request, policy, state, now);
        draft.precondition = Precondition::New { pending_limit: opening.pending_limit };
        draft.counted.counts.clear();
        draft.changed = true;
        (draft, OpenedCalls(raw))
    }

    /// Takes a new request that the store refused back to where [`Draft::open`] left it.
    pub fn unsettled(self, state: Arc<PolicyState>) -> Self {
        let mut request = self.request;
        request.version = 0;
        request.decided_at = None;
        request.delivery = Delivery { wanted: request.delivery.wanted, ..Delivery::default() };
        request.destinations.clear();
        for call in &mut request.calls {
            call.state = CallState::Pending;
            call.destinations.clear();
        }
        let mut draft = Self::new(request, self.policy, state, self.now);
        draft.precondition = self.precondition;
        draft.counted.counts.clear();
        draft.changed = true;
        draft
    }

    /// Finds the sums that [`Draft::apply_verdicts`] will need.
    pub fn look_for_sums(&mut self, OpenedCalls(raw): &OpenedCalls) {
        for position in 0..self.request.calls.len() {
            self.totals_of(position, raw);
        }
    }

    /// Judges each call in turn, and settles those that nobody need be asked about.
    pub fn apply_verdicts(&mut self, OpenedCalls(raw): &mut OpenedCalls) {
        raw.budget = Budget::default();
        let budget_of_observing = Budget::default();
        for position in 0..self.request.calls.len() {
            self.judge_new(position, raw, &budget_of_observing);
            self.audit.push(self.requested_entry(position));
            let judgement = &self.request.calls[position].judgement;
            let is_observed = self.policy.passes_observed(&self.request.agent, judgement, self.now);
            let (resolution, via) = match judgement.verdict {
                Verdict::Allow => (Resolution::Approved, Via::Policy),
                Verdict::Deny => (Resolution::Rejected, Via::Policy),
                Verdict::Ask if is_observed => (Resolution::Approved, Via::Observe),
                Verdict::Ask => continue,
            };
            let recorded = self.request.calls[position].totals.iter_mut();
            recorded.flat_map(|it| it.values.values_mut()).for_each(|it| it.contributors.clear());
            self.settle(position, resolution, via, Vec::new(), None);
        }
        self.set_deadlines();
    }

    fn judge_new(&mut self, position: usize, raw: &RawCalls, budget_of_observing: &Budget) {
        let totals = self.totals_of(position, raw);
        let subject = self.subject(position, &raw.calls[position], &totals, &raw.budget);
        let judgement = self.policy.judge(subject, &raw.masker);
        let mut judgement = self.with_tool_change(position, judgement, subject, &raw.masker);
        let mut audience = self.policy.audience(judgement.matched_rules());
        if let Some(terms) = &judgement.requirement {
            audience = audience.and(&terms.audience());
        }
        let mut observations = Vec::new();
        if let Some(freeze) = &self.request.calls[position].freeze {
            judgement = Judgement {
                effect: judgement.effect,
                risk: judgement.risk,
                is_frozen: true,
                facts: judgement.facts.clone(),
                overruled: judgement.matched_rules().cloned().collect(),
                ..Judgement::denial(vec![raw.masker.text(&freeze.explanation())])
            };
        } else {
            observations = self.policy.observe(subject, judgement.verdict, budget_of_observing);
        }
        let rules = self.policy.rules_that_gave(&judgement);
        let call = &mut self.request.calls[position];
        call.counted_under =
            (judgement.verdict == Verdict::Ask || rules != judgement.rules).then_some(rules);
        call.viewers = audience.viewers.clone();
        call.is_private = audience.is_private;
        call.audience_today = Some(audience);
        call.observations = observations;
        call.judgement = judgement;
    }

    fn set_deadlines(&mut self) {
        let request = &mut self.request;
        let asked = Vec::from_iter(request.calls.iter().flat_map(|it| &it.judgement.requirement));
        let shortest = |span: fn(&Requirement) -> Duration| {
            asked.iter().map(|terms| span(terms)).min().unwrap_or(span(&self.policy.defaults))
        };
        let of_pause = request.framework.as_ref().and_then(|it| it.forgotten_at);
        let of_pause = of_pause.map(|forgotten_at| wait_within(forgotten_at.since(self.now)));
        let limits = request.expires_in.map(Duration::from_secs).into_iter().chain(of_pause);
        request.expires_at = self.now + limits.fold(shortest(|it| it.expires), Duration::min);
        request.valid_for = shortest(|terms| terms.valid_for);
    }
}
