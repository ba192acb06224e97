//! What policy makes of a tool before any call of it.

use super::{
    Fit, Policy, Rule, Subject,
    condition::{Budget, Condition, Totals},
};
use crate::model::{
    domain::{
        call::{Effect, Hints, Verdict},
        folders::Folders,
        json::Json,
        request::Context,
        time::Timestamp,
    },
    facts::LazyFacts,
};

impl Policy {
    /// Whether every call of the tool is denied, whatever its arguments, time and totals.
    pub fn always_denies(&self, agent: &str, tool: &str, effect: Effect, hints: &Json) -> bool {
        let subject = Subject {
            agent,
            context: &Context::default(),
            tool,
            hints: Hints { effect: Some(effect), risk: None },
            arguments: &Json::Object(Vec::new()),
            annotations: Some(hints),
            now: Timestamp::EPOCH,
            totals: &Totals::new(),
            totals_with_waiting: None,
            facts: &LazyFacts::new(Folders::default()),
            budget: &Budget::default(),
        };
        let fixed = self.trace_among(subject, |rule| !rule.is_observing && is_fixed(rule));
        let holding = fixed.into_iter().filter(|(_, fit)| *fit == Fit::Holds);
        let holding = Vec::from_iter(holding.map(|(rule, _)| rule));
        if holding.iter().any(|rule| rule.verdict == Verdict::Deny) {
            return true;
        }
        let varying = self.rules.iter().filter(|rule| !rule.is_observing && !is_fixed(rule));
        let mut possible = holding.into_iter().chain(varying.filter(|it| it.covers(agent, tool)));
        let is_destructive = self.variables(subject).effect == Effect::Destructive;
        self.default_verdict == Verdict::Deny
            && !possible.any(|rule| match rule.verdict {
                Verdict::Allow => !is_destructive,
                Verdict::Ask => true,
                Verdict::Deny => false,
            })
    }
}

fn is_fixed(rule: &Rule) -> bool {
    rule.when.as_ref().is_none_or(Condition::reads_only_the_tool)
}
