//! Rules and agents on trial: what would have happened, without letting it happen.

use super::{Match, Policy, Subject, condition::Budget};
use crate::model::domain::{
    call::{Effect, Judgement, Observation, Verdict},
    time::Timestamp,
};

impl Policy {
    /// What each observing rule that matches would have made of the call. `budget` must not be that
    /// of the verdict, which a costly rule on trial could otherwise change.
    pub fn observe(&self, subject: Subject, verdict: Verdict, budget: &Budget) -> Vec<Observation> {
        let subject = Subject { budget, ..subject };
        let observing = self.matches_among(subject, |rule| rule.is_observing);
        if observing.is_empty() {
            return Vec::new();
        }
        let effect = self.variables(subject).effect;
        let mut matches = self.matches(subject);
        // A schema or a freeze can deny a call whatever the rules say.
        let is_by_rules =
            verdict != Verdict::Deny || self.finding_for(&matches, effect).verdict == verdict;
        let observe = |found| {
            let Match { rule, .. } = found;
            let rule = rule.name.clone();
            matches.push(found);
            let would = self.finding_for(&matches, effect).verdict;
            matches.pop();
            Observation { rule, would: (is_by_rules && would != verdict).then_some(would) }
        };
        observing.into_iter().map(observe).collect()
    }

    /// Whether the call passes unasked, because its agent is observed.
    pub fn passes_observed(&self, agent: &str, judgement: &Judgement, now: Timestamp) -> bool {
        judgement.verdict == Verdict::Ask
            && judgement.effect != Effect::Destructive
            && self.observed_agents.get(agent).is_some_and(|until| now < *until)
    }
}
