//! Properties of every policy, tested on seeded random policies.

use std::{cell::Cell, path::Path};

use proptest::{
    collection::vec,
    prelude::*,
    sample::select,
    test_runner::{self, RngAlgorithm, TestCaseResult, TestRng, TestRunner},
};

use super::judge;
use crate::{
    model::{
        domain::{
            call::{Effect, Hints, Judgement, Verdict},
            quota::Quota,
            requirement::Requirement,
        },
        signing::webhook::WebhookSecret,
    },
    services::config::Config,
};

const PEOPLE: &str = "people = [
    { email = 'a@example.com', tier = 'operator', groups = ['red'] },
    { email = 'b@example.com', tier = 'manager', groups = ['red', 'blue'] },
    { email = 'c@example.com', tier = 'manager', groups = ['blue'] },
    { email = 'd@example.com', tier = 'admin', groups = ['green'] },
    { email = 'e@example.com', tier = 'admin' },
]";
const REQUESTER: &str = "b@example.com";

/// Calls on which each condition is true, is false, and fails.
const ARGUMENTS: [&str; 3] = [r#"{"amount":9}"#, r#"{"amount":1}"#, "{}"];

fn keys(choices: &[&'static [&'static str]]) -> impl Strategy<Value = String> + use<> {
    Vec::from_iter(choices.iter().map(|one_of| select(*one_of))).prop_map(|picked| picked.concat())
}

fn terms() -> impl Strategy<Value = String> {
    keys(&[
        &["", "", ", tier = 'operator'", ", tier = 'manager'"],
        &[
            "",
            ", quorum = 1",
            ", quorum = 2",
            ", groups = ['red']",
            ", groups = ['blue', 'green']",
            ", quorum = 2, groups = ['red', 'green']",
            ", quorum = 2, groups = ['red', 'blue'], one_from_each = true",
        ],
        &["", "", "", ", viewers = ['red', 'blue']", ", viewers = ['blue', 'green']"],
        &["", ", self_approval = true", ", self_approval = false"],
        &["", ", require_comment = true"],
        &["", ", expires = '3h'", ", valid_for = '5m'"],
        &["", "", ", escalate = { after = '1h', groups = ['green'] }"],
    ])
}

fn rule(verdict: Verdict) -> impl Strategy<Value = String> {
    let selector = keys(&[
        &["", "", ", tools = ['p*']", ", tools = ['other']"],
        &["", ", when = 'args.amount > 5'", ", when = 'args.amount <= 5'"],
    ]);
    (selector, terms()).prop_map(move |(selector, terms)| {
        let terms = if verdict == Verdict::Ask { &terms } else { "" };
        format!("verdict = '{verdict}'{selector}{terms}")
    })
}

fn rules() -> impl Strategy<Value = Vec<String>> {
    let one =
        prop_oneof![2 => rule(Verdict::Allow), 4 => rule(Verdict::Ask), 1 => rule(Verdict::Deny)];
    vec(one, 0..4)
}

fn defaults() -> impl Strategy<Value = String> {
    keys(&[
        &["verdict = 'ask'", "verdict = 'deny'"],
        &["", ", tier = 'manager'", ", self_approval = true"],
    ])
}

/// Rules are named by position, so a shuffle also changes the order in which they are sorted.
fn config(defaults: &str, rules: &[String]) -> Config {
    let secret = WebhookSecret::encode(&[7; 32]);
    let rules =
        rules.iter().enumerate().map(|(name, keys)| format!("{{ name = '{name}', {keys} }}"));
    let text = format!(
        "agents.Support.secret = '{secret}'\ndefaults = {{ {defaults} }}\nrules = [{}]\n{PEOPLE}",
        Vec::from_iter(rules).join(", ")
    );
    Config::parse(&text, Path::new("sayso.toml")).unwrap()
}

fn judgements(config: &Config) -> Vec<Judgement> {
    let hints = [None, Some(Effect::Destructive)].map(|effect| Hints { effect, risk: None });
    let calls = ARGUMENTS.iter().flat_map(|arguments| hints.map(|hints| (arguments, hints)));
    calls.map(|(arguments, hints)| judge(&config.policy, "pay", arguments, hints)).collect()
}

/// For each set of people, whether their votes approve the call, before and after escalation.
fn approving_sets(config: &Config, judgement: &Judgement) -> Vec<bool> {
    let people = &config.people;
    let approves = |requirement: &Requirement, set: usize| {
        let chosen = people.by_email.values().enumerate().filter(|(bit, _)| set >> bit & 1 == 1);
        let voters = chosen.flat_map(|(_, one)| people.voter(one, requirement, Some(REQUESTER)));
        requirement.is_met_by(&Vec::from_iter(&Vec::from_iter(voters)))
    };
    let each = (0..1 << people.by_email.len()).flat_map(|set| match &judgement.requirement {
        Some(requirement) => [approves(requirement, set), approves(&requirement.escalated(), set)],
        None => [judgement.verdict == Verdict::Allow; 2],
    });
    each.collect()
}

/// A voter must be in a group that some rule names, so adding a rule with groups also lets more
/// people fill another rule's quorum. To compare fairly, this gives `old` the same groups, with a
/// quorum of zero.
fn with_groups_of(new: &Judgement, old: &Judgement) -> Judgement {
    let mut widened = old.clone();
    if let (Some(old), Some(new)) = (&mut widened.requirement, &new.requirement)
        && !old.groups().is_empty()
        && old.quotas.iter().any(|quota| quota.groups.is_empty() && quota.quorum > 1)
    {
        let without_quorum =
            |quota: &Quota| Quota { quorum: 0, one_from_each: false, ..quota.clone() };
        old.quotas.extend(new.quotas.iter().map(without_quorum));
    }
    widened
}

fn for_all<S: Strategy>(strategy: S, holds: impl Fn(S::Value) -> TestCaseResult) {
    let config =
        test_runner::Config { cases: 128, failure_persistence: None, ..Default::default() };
    let seeded = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    TestRunner::new_with_rng(config, seeded).run(&strategy, holds).unwrap();
}

fn assert_adding_is_never_easier(rules: impl Strategy<Value = Vec<String>>, verdict: Verdict) {
    let harder = Cell::new(0);
    let still_approved = Cell::new(0);
    for_all((defaults(), rules, rule(verdict)), |(defaults, rules, added)| {
        let old = config(&defaults, &rules);
        let new = config(&defaults, &[rules, vec![added]].concat());
        for (before, after) in judgements(&old).iter().zip(&judgements(&new)) {
            prop_assert!(after.verdict >= before.verdict);
            let was = approving_sets(&old, &with_groups_of(after, before));
            let is = approving_sets(&new, after);
            let is_easier = was.iter().zip(&is).any(|(was, is)| *is && !was);
            prop_assert!(!is_easier, "{before:?} became {after:?}");
            harder.update(|count| count + usize::from(was != is));
            still_approved.update(|count| count + usize::from(is.contains(&true)));
            if let (Some(before), Some(after)) = (&before.requirement, &after.requirement) {
                prop_assert!(
                    after.expires <= before.expires && after.valid_for <= before.valid_for
                );
                prop_assert!(after.require_comment >= before.require_comment);
            }
        }
        Ok(())
    });
    assert!(harder.get() > 50 && still_approved.get() > 50, "{harder:?} and {still_approved:?}");
}

#[test]
fn the_order_of_rules_never_changes_a_verdict_or_its_terms() {
    let orders = rules().prop_flat_map(|rules| (Just(rules.clone()), Just(rules).prop_shuffle()));
    for_all((defaults(), orders), |(defaults, (rules, shuffled))| {
        let [one, other] = [rules, shuffled].map(|rules| judgements(&config(&defaults, &rules)));
        for (one, other) in one.into_iter().zip(other) {
            prop_assert_eq!((one.verdict, one.requirement), (other.verdict, other.requirement));
        }
        Ok(())
    });
}

#[test]
fn adding_a_deny_rule_never_makes_approval_easier() {
    assert_adding_is_never_easier(rules(), Verdict::Deny);
}

/// A first ask rule may ask less than the defaults do, so one that matches is always there.
#[test]
fn adding_a_second_ask_rule_never_makes_approval_easier() {
    let with_first = (rules(), terms())
        .prop_map(|(rules, terms)| [rules, vec![format!("verdict = 'ask'{terms}")]].concat());
    assert_adding_is_never_easier(with_first, Verdict::Ask);
}
