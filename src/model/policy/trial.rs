//! Trying the policy on a call that no agent has made.

use std::collections::BTreeMap;

use super::{
    Fit, Policy, Rule, Subject,
    condition::{Budget, Totals},
};
use crate::model::domain::{
    amount::Amount,
    call::{Hints, Judgement, Observation, Verdict},
    json::Json,
    mask::Masker,
    request::Context,
    text::unknown,
    time::Timestamp,
};
use crate::model::facts::LazyFacts;

pub struct TrialCall {
    pub agent: String,
    pub context: Context,
    pub tool: String,
    pub hints: Hints,
    pub arguments: Json,
    pub annotations: Option<Json>,
    pub facts: LazyFacts,
    pub now: Timestamp,
    /// What conditions read as `totals`. A total that is left out counts this call alone.
    pub totals: BTreeMap<String, Amount>,
}

/// A verdict, with what each rule made of the call.
pub struct Trial<'a> {
    pub judgement: Judgement,
    pub rules: Vec<TriedRule<'a>>,
    pub totals: Totals,
    pub observations: Vec<Observation>,
    /// Nobody would be asked, since the agent is observed.
    pub passes_observed: bool,
}

pub struct TriedRule<'a> {
    pub rule: &'a Rule,
    pub matches: bool,
    pub decides: bool,
    pub why: String,
}

impl TrialCall {
    pub fn subject<'a>(&'a self, totals: &'a Totals, budget: &'a Budget) -> Subject<'a> {
        Subject {
            agent: &self.agent,
            context: &self.context,
            tool: &self.tool,
            hints: self.hints,
            arguments: &self.arguments,
            annotations: self.annotations.as_ref(),
            now: self.now,
            totals,
            totals_with_waiting: None,
            facts: &self.facts,
            budget,
        }
    }
}

impl Policy {
    pub fn try_call(&self, call: &TrialCall) -> Trial<'_> {
        let totals =
            self.supposed_totals(call.subject(&Totals::new(), &Budget::default()), &call.totals);
        let masker = self.masker(call);
        let judgement = self.judge(call.subject(&totals, &Budget::default()), &masker);
        let budget = Budget::default();
        let subject = call.subject(&totals, &budget);
        let tried = |(rule, fit)| TriedRule::of(rule, fit, &judgement.rules, &masker);
        Trial {
            rules: self.trace(subject).into_iter().map(tried).collect(),
            observations: self.observe(subject, judgement.verdict, &Budget::default()),
            passes_observed: self.passes_observed(&call.agent, &judgement, call.now),
            judgement,
            totals,
        }
    }

    pub fn masker(&self, call: &TrialCall) -> Masker {
        let redact = self.tool(&call.tool).into_iter().flat_map(|tool| &tool.redact);
        let values = [&call.arguments].into_iter().chain(&call.annotations);
        Masker::new(values.map(|json| self.source(&call.tool, json)), [], redact)
    }

    /// Reads the values to suppose for totals: a JSON object, or `name=value` with commas between.
    pub fn read_totals(&self, text: &str) -> Result<BTreeMap<String, Amount>, String> {
        let pairs =
            text.trim().trim_matches(['{', '}']).split(',').filter(|it| !it.trim().is_empty());
        let read = pairs.map(|pair| {
            let (name, value) = pair.split_once(['=', ':']).ok_or("expected name=value")?;
            self.read_total(name.trim().trim_matches('"'), value.trim())
        });
        read.collect()
    }

    pub fn read_total(&self, name: &str, value: &str) -> Result<(String, Amount), String> {
        if !self.totals.contains_key(name) {
            return Err(unknown("total", name, self.totals.keys()));
        }
        Ok((name.to_owned(), value.parse().map_err(|fault| format!("{name}: {fault}"))?))
    }
}

impl Trial<'_> {
    /// The sentences that explain the verdict.
    pub fn notes(&self) -> Vec<String> {
        let notes = self.judgement.notes.iter().map(|note| note.as_str().to_owned());
        let totals = self.totals.iter().filter_map(|(name, amount)| {
            Some(format!("This takes totals.{name} to be {}.", amount.as_ref().ok()?))
        });
        let observed = "The agent is observed, so the call would be approved with nobody asked.";
        let facts = self.judgement.facts.iter().map(|fact| format!("{}.", fact.as_str()));
        (facts.chain(notes).chain(totals))
            .chain(self.observations.iter().map(Observation::describe))
            .chain(self.passes_observed.then(|| observed.to_owned()))
            .collect()
    }
}

impl<'a> TriedRule<'a> {
    fn of(rule: &'a Rule, fit: Fit, deciding: &[String], masker: &Masker) -> Self {
        let (matches, why) = match fit {
            Fit::OtherTool => (false, "it is for other tools".to_owned()),
            Fit::OtherAgent => (false, "it is for other agents".to_owned()),
            Fit::False => (false, "its condition is false".to_owned()),
            Fit::NotUnderstood => {
                (false, "it allows by facts, and the call is not understood".to_owned())
            }
            Fit::Holds if rule.when.is_some() => (true, "its condition is true".to_owned()),
            Fit::Holds => (true, "it covers the call, with no condition".to_owned()),
            Fit::Failed(failure) => {
                let why = format!("its condition failed: {}", masker.text(&failure).as_str());
                (rule.verdict != Verdict::Allow, why)
            }
        };
        Self { rule, matches, decides: deciding.contains(&rule.name), why }
    }

    /// Whether it matches, in a word.
    pub fn result(&self) -> &'static str {
        if !self.matches {
            "no"
        } else if self.rule.is_observing {
            "observing"
        } else if self.decides {
            "yes"
        } else {
            "overruled"
        }
    }
}
