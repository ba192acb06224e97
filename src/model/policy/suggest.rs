//! Allow rules that history speaks for. A suggestion is only text; nothing here changes the policy.
//!
//! Only masked arguments are read, so no secret can end up in a rule.

mod shape;

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use self::shape::Shape;
use super::{
    Policy,
    condition::{Budget, Condition, Scope, Totals},
    trial::TrialCall,
};
use crate::model::domain::{
    call::{Call, CallStatus, Effect, Verdict, Via, Withdrawal},
    id::RequestId,
    json::Json,
    mask::{MaskedJson, Masker},
    presentation::counted,
    request::Request,
    text::list,
    time::Timestamp,
};
use crate::model::facts::LazyFacts;

/// Fewer approvals than this say too little.
pub const MIN_APPROVALS: usize = 5;
/// The newest approvals of each tool that are looked at.
const MAX_APPROVALS: usize = 2000;
/// A tool that needs more steps than this to steer clear of its rejections is not routine.
const MAX_NARROWINGS: usize = 20;
const EXAMPLES: usize = 3;

/// How people decided, by agent and lower-cased tool.
#[derive(Default)]
pub struct Evidence(BTreeMap<(String, String), Decisions>);

#[derive(Default)]
struct Decisions {
    approvals: Vec<Approval>,
    /// The calls that no suggestion may cover.
    objections: Vec<TrialCall>,
}

struct Approval {
    call: TrialCall,
    totals: Totals,
    request: RequestId,
    by: Vec<String>,
}

#[derive(Serialize)]
pub struct Suggestion {
    pub agent: String,
    pub tool: String,
    /// The text to add to the file.
    pub rule: String,
    /// The prompts that the rule would have saved, of `prompts` that the defaults gave and people
    /// approved.
    pub saved: usize,
    pub prompts: usize,
    pub approvers: BTreeSet<String>,
    pub first_at: Timestamp,
    pub last_at: Timestamp,
    pub examples: Vec<RequestId>,
    /// The arguments that may have any value.
    pub open_arguments: Vec<String>,
    /// The rule bounds an amount for each call, and nothing bounds how many calls there are.
    pub wants_a_total: bool,
}

impl Evidence {
    /// Takes the call as an approval, if people passed it as it was and today's defaults would ask.
    pub fn add_approval(&mut self, policy: &Policy, request: &Request, call: &Call) {
        let Some(approval) = call.state.settlement().filter(|it| it.via == Via::Person) else {
            return;
        };
        if call.status() != CallStatus::Approved || call.is_erased || is_objected_to(call) {
            return;
        }
        let trial = trial(request, call, &call.arguments);
        let recorded = policy.totals.iter().filter_map(|(name, total)| {
            let value = call.totals.as_ref()?.values.get(&total.digest)?;
            Some((name.clone(), Ok(value.amount.clone())))
        });
        let (totals, by) = (recorded.collect(), approval.by.clone());
        let approval = Approval { call: trial, totals, request: request.id.clone(), by };
        if approval.is_asked_by_default(policy) {
            let approvals = &mut self.of(request, call).approvals;
            approvals.extend((approvals.len() < MAX_APPROVALS).then_some(approval));
        }
    }

    /// Takes the call as an objection, if it is one. Every call of all time must come through here.
    pub fn add_objection(&mut self, request: &Request, call: &Call) {
        if is_objected_to(call) && call.is_erased {
            // Nothing shows any more which rules would cover it.
            self.rule_out(&request.agent, &call.tool);
        } else if is_objected_to(call) {
            let versions =
                [&call.arguments].into_iter().chain(call.edit.iter().map(|it| &it.original));
            let trials = versions.map(|arguments| trial(request, call, arguments));
            self.of(request, call).objections.extend(trials);
        }
    }

    /// Whether there are enough approvals of this tool for its objections to matter.
    pub fn is_candidate(&self, agent: &str, tool: &str) -> bool {
        self.0.get(&key(agent, tool)).is_some_and(|it| it.approvals.len() >= MIN_APPROVALS)
    }

    /// For a tool whose objections cannot all be read.
    pub fn rule_out(&mut self, agent: &str, tool: &str) {
        self.0.remove(&key(agent, tool));
    }

    /// The rules that would have saved the most prompts come first.
    pub fn suggest(&self, policy: &Policy) -> Vec<Suggestion> {
        let each = self.0.iter().filter_map(|((agent, tool), it)| it.suggest(policy, agent, tool));
        let mut suggestions = Vec::from_iter(each);
        suggestions.sort_by_key(|suggestion| std::cmp::Reverse(suggestion.saved));
        suggestions
    }

    fn of(&mut self, request: &Request, call: &Call) -> &mut Decisions {
        self.0.entry(key(&request.agent, &call.tool)).or_default()
    }
}

/// Rules match tools in any letter case, so all spellings must share their objections.
fn key(agent: &str, tool: &str) -> (String, String) {
    (agent.to_lowercase(), tool.trim().to_lowercase())
}

fn is_objected_to(call: &Call) -> bool {
    let via = call.state.settlement().map(|settlement| settlement.via);
    call.edit.is_some()
        || (call.status() == CallStatus::Rejected && via == Some(Via::Person))
        || call.state.withdrawal() == Some(Withdrawal::Stopped)
        || (call.judgement.effect == Effect::Destructive && call.judgement.verdict == Verdict::Ask)
}

fn trial(request: &Request, call: &Call, arguments: &MaskedJson) -> TrialCall {
    TrialCall {
        agent: request.agent.clone(),
        context: request.shown_context().clone(),
        tool: call.tool.clone(),
        hints: call.hints,
        arguments: arguments.parse(),
        annotations: call.annotations.as_ref().map(MaskedJson::parse),
        facts: LazyFacts::new(call.folders.clone()),
        now: request.created_at,
        totals: BTreeMap::new(),
    }
}

impl Approval {
    /// An allow rule can take over only from the defaults, and must not get around a total.
    fn is_asked_by_default(&self, policy: &Policy) -> bool {
        let budget = Budget::default();
        let judgement = policy.judge(self.call.subject(&self.totals, &budget), &Masker::default());
        judgement.verdict == Verdict::Ask
            && judgement.effect != Effect::Destructive
            && judgement.rules.is_empty()
            && policy.totals_behind(&[], &self.call.agent, &self.call.tool).is_empty()
    }
}

impl Decisions {
    fn suggest(&self, policy: &Policy, agent: &str, tool: &str) -> Option<Suggestion> {
        let is_plain = tool.chars().all(|it| it.is_ascii_alphanumeric() || "_-.:/".contains(it));
        if !is_plain || self.approvals.len() < MIN_APPROVALS {
            return None;
        }
        let mut kept: Vec<&Json> = self.approvals.iter().map(|it| &it.call.arguments).collect();
        for _ in 0..MAX_NARROWINGS {
            let shape = Shape::of(&mut kept)?;
            let condition = Condition::compile(&shape.condition()).ok()?;
            let covers = |call: &TrialCall| {
                let (totals, budget) = (Totals::new(), Budget::default());
                let variables = policy.variables(call.subject(&totals, &budget));
                condition.holds(&Scope::new(&condition, &variables)) == Ok(true)
            };
            let Some(objection) = self.objections.iter().find(|call| covers(call)) else {
                let saved = Vec::from_iter(self.approvals.iter().filter(|it| covers(&it.call)));
                return self.describe(policy, agent, &shape, &saved);
            };
            kept = shape.without(&objection.arguments, &kept)?;
        }
        None
    }

    fn describe(
        &self,
        policy: &Policy,
        agent: &str,
        shape: &Shape,
        saved: &[&Approval],
    ) -> Option<Suggestion> {
        let tool = saved.get(MIN_APPROVALS - 1)?.call.tool.trim();
        let mut name = format!("{agent}-{tool}");
        while policy.rule(&name).is_some() {
            name += "-more";
        }
        let [name, when] = [name, shape.condition()].map(toml::Value::String);
        let mut examples = Vec::from_iter(saved.iter().map(|it| it.request.clone()));
        examples.dedup();
        examples.truncate(EXAMPLES);
        Some(Suggestion {
            rule: format!(
                "[[rules]]\nname = {name}\nagents = [\"{agent}\"]\ntools = [\"{tool}\"]\nwhen = {when}\nverdict = \"allow\"\n"
            ),
            saved: saved.len(),
            prompts: self.approvals.len(),
            approvers: saved.iter().flat_map(|it| &it.by).cloned().collect(),
            first_at: saved.iter().map(|it| it.call.now).min()?,
            last_at: saved.iter().map(|it| it.call.now).max()?,
            examples,
            open_arguments: shape.open_keys(),
            wants_a_total: shape.has_range() && policy.totals_read(agent, tool).is_empty(),
            agent: saved[0].call.agent.clone(),
            tool: tool.to_owned(),
        })
    }
}

impl Suggestion {
    pub fn effect(&self) -> String {
        format!("Would have saved {} of {}", self.saved, counted(self.prompts, "prompt"))
    }

    /// What speaks for the rule, and what to weigh before adding it.
    pub fn sentences(&self) -> Vec<String> {
        let approvers = match Vec::from_iter(&self.approvers) {
            many if many.len() > 3 => format!("{} people", many.len()),
            few => list(&few, "and"),
        };
        let mut sentences = vec![format!(
            "Each was approved unchanged, by {approvers}, from {} to {}. It covers no call that anyone rejected or edited.",
            self.first_at.to_minute(),
            self.last_at.to_minute()
        )];
        if !self.open_arguments.is_empty() {
            sentences.push(format!("It allows any {}.", list(&self.open_arguments, "and")));
        }
        if self.wants_a_total {
            sentences
                .push("It limits each call and not how many there are, so add a total.".into());
        }
        sentences
    }
}
