//! How totals bear on a verdict.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use super::{Policy, Rule, Subject, condition::Totals};
use crate::model::domain::{
    amount::Amount,
    call::{Judgement, Verdict},
    mask::Masker,
};

const WOULD_BE_DENIED: &str =
    "Policy would deny this call once the calls that wait before it in its batch were approved.";

impl Policy {
    /// The totals that the rules for this agent and tool read. Each comes with the values at which
    /// a verdict can change, or `None` if any change can matter.
    pub fn totals_read(&self, agent: &str, tool: &str) -> BTreeMap<&str, Option<Vec<&Amount>>> {
        let mut read: BTreeMap<&str, Option<Vec<&Amount>>> = BTreeMap::new();
        for rule in self.rules_reading_totals(agent, tool) {
            for (name, thresholds) in rule.when.iter().flat_map(|when| &when.totals) {
                let all = read.entry(name).or_insert(Some(Vec::new()));
                match (all.as_mut(), thresholds) {
                    _ if rule.is_observing => {}
                    (Some(all), Some(thresholds)) => all.extend(thresholds),
                    (None, _) | (_, None) => *all = None,
                }
            }
        }
        read
    }

    /// The totals that are a reason to ask: those of the rules that ask, or if the defaults ask,
    /// those of the rules that might have allowed the call.
    pub fn totals_behind(&self, deciding: &[String], agent: &str, tool: &str) -> BTreeSet<&String> {
        let asks = |rule: &Rule| rule.verdict == Verdict::Ask && deciding.contains(&rule.name);
        let is_by_default = !deciding.iter().filter_map(|name| self.rule(name)).any(asks);
        let is_cause = |rule: &&Rule| {
            asks(rule) || (is_by_default && rule.verdict == Verdict::Allow && !rule.is_observing)
        };
        let rules = self.rules_reading_totals(agent, tool).filter(is_cause);
        rules.flat_map(|rule| &rule.when).flat_map(|when| when.totals.keys()).collect()
    }

    /// The totals as they would be if this call were the only one, or as `given` says.
    pub fn supposed_totals(&self, subject: Subject, given: &BTreeMap<String, Amount>) -> Totals {
        let variables = self.variables(subject);
        let suppose = |name: &str| {
            let own = self.totals[name].share(&variables, "")?.amount;
            Ok(given.get(name).cloned().or(own).unwrap_or_default())
        };
        let read = self.totals_read(subject.agent, subject.tool);
        read.into_keys().map(|name| (name.to_owned(), suppose(name))).collect()
    }

    /// How long after its approval a call can still be judged again.
    pub fn longest_approval(&self) -> Duration {
        let terms = self.rules.iter().map(|rule| &rule.requirement).chain([&self.defaults]);
        terms.map(|terms| terms.expires + terms.valid_for).max().unwrap_or_default()
    }

    /// Makes a judgement ask if the call would not pass once its batch's waiting calls are approved.
    /// It never denies for their sake, since they may be rejected.
    pub(super) fn allow_for_waiting(
        &self,
        alone: Judgement,
        subject: Subject,
        masker: &Masker,
    ) -> Judgement {
        let Some(totals) = subject.totals_with_waiting.filter(|_| alone.verdict != Verdict::Deny)
        else {
            return alone;
        };
        let later = self.judge_on_totals(Subject { totals, ..subject }, masker);
        let matched =
            BTreeSet::from_iter(alone.matched_rules().chain(later.matched_rules()).cloned());
        let mut judgement = match (alone.verdict, later.verdict) {
            (Verdict::Deny, _) | (_, Verdict::Allow) => return alone,
            (Verdict::Allow, Verdict::Ask) => later,
            (Verdict::Ask, Verdict::Ask) => both_asking(alone, later),
            (Verdict::Allow | Verdict::Ask, Verdict::Deny) => {
                let mut asked = self.ask_instead_of_allowing(alone, subject);
                asked.notes.push(masker.text(WOULD_BE_DENIED));
                asked.requirement.iter_mut().for_each(|terms| terms.grants.clear());
                asked
            }
        };
        judgement.overruled =
            matched.into_iter().filter(|it| !judgement.rules.contains(it)).collect();
        judgement
    }

    fn rules_reading_totals(&self, agent: &str, tool: &str) -> impl Iterator<Item = &Rule> {
        let reading = self.readers_of_totals.iter().map(|&index| &self.rules[index]);
        reading.filter(move |rule| rule.covers(agent, tool))
    }
}

fn both_asking(mut one: Judgement, other: Judgement) -> Judgement {
    one.rules = BTreeSet::from_iter(one.rules.into_iter().chain(other.rules)).into_iter().collect();
    for note in other.notes {
        if !one.notes.contains(&note) {
            one.notes.push(note);
        }
    }
    one.requirement = one.requirement.zip(other.requirement).map(|(one, other)| one.and(&other));
    one
}
