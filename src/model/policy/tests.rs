mod properties;

use std::{path::Path, time::Duration};

use super::{
    Policy, Subject,
    condition::{Budget, Totals},
};
use crate::{
    model::{
        domain::{
            call::{
                Effect, Hints, Judgement, Risk,
                Verdict::{self, Allow, Ask, Deny},
            },
            json::json,
            mask::Masker,
            request::Context,
            time::Timestamp,
        },
        signing::webhook::WebhookSecret,
    },
    services::config::Config,
};

const DENY_BY_DEFAULT: &str = "defaults.verdict = 'deny'";

/// Each rule is the inside of an inline table, and is named by its position.
fn policy(settings: &str, rules: &[&str]) -> Policy {
    let secret = WebhookSecret::encode(&[7; 32]);
    let rules =
        rules.iter().enumerate().map(|(name, keys)| format!("{{ name = '{name}', {keys} }}"));
    let rules = Vec::from_iter(rules).join(", ");
    let text = format!("agents.Support.secret = '{secret}'\nrules = [{rules}]\n{settings}");
    std::sync::Arc::into_inner(Config::parse(&text, Path::new("sayso.toml")).unwrap().policy)
        .unwrap()
}

fn judge(policy: &Policy, tool: &str, arguments: &str, hints: Hints) -> Judgement {
    let context = &Context::default();
    let arguments = &json(arguments);
    let subject = Subject {
        agent: "Support",
        context,
        tool,
        hints,
        arguments,
        annotations: None,
        now: Timestamp::EPOCH,
        totals: &Totals::new(),
        totals_with_waiting: None,
        facts: &Default::default(),
        budget: &Budget::default(),
    };
    policy.judge(subject, &Masker::new([arguments], [], []))
}

fn pay(policy: &Policy, arguments: &str) -> Judgement {
    judge(policy, "pay", arguments, Hints::default())
}

fn notes(judgement: &Judgement) -> String {
    Vec::from_iter(judgement.notes.iter().map(|note| note.as_str())).join(" ")
}

#[test]
fn deny_beats_ask_beats_allow_beats_the_defaults() {
    let table: [(&[Verdict], Option<Verdict>); 8] = [
        (&[], None),
        (&[Allow], Some(Allow)),
        (&[Ask], Some(Ask)),
        (&[Deny], Some(Deny)),
        (&[Allow, Ask], Some(Ask)),
        (&[Allow, Deny], Some(Deny)),
        (&[Ask, Deny], Some(Deny)),
        (&[Allow, Deny, Ask], Some(Deny)),
    ];
    for (verdicts, winner) in table {
        let rules = Vec::from_iter(verdicts.iter().map(|verdict| format!("verdict = '{verdict}'")));
        let mut rules = Vec::from_iter(rules.iter().map(String::as_str));
        for (settings, default) in [("", Ask), (DENY_BY_DEFAULT, Deny)] {
            for _ in 0..2 {
                rules.reverse();
                let judgement = pay(&policy(settings, &rules), "{}");
                assert_eq!(judgement.verdict, winner.unwrap_or(default), "{rules:?} {settings}");
                assert_eq!(judgement.rules.len(), usize::from(winner.is_some()));
                assert_eq!(judgement.requirement.is_some(), judgement.verdict == Ask);
            }
        }
    }
}

#[test]
fn globs_match_whole_names_in_any_letter_case() {
    for (selector, tool, matches) in [
        ("tools = ['drop_*']", "DROP_Table", true),
        ("tools = ['DROP_*']", "drop_table", true),
        ("tools = ['LÖSCHE_*']", "lösche_alles", true),
        ("tools = ['drop_*']", "drop_db/table", true),
        ("tools = ['drop_*']", "drop_\ntable", true),
        ("tools = ['drop_*']", "undrop_table", false),
        ("tools = ['drop']", "drop_table", false),
        ("tools = ['db.drop']", "db_drop", false),
        ("tools = ['v?', '{Drop,Wipe}_*']", "wipe_disk", true),
        ("tools = ['v?']", "v10", false),
        ("agents = ['sUPPORT']", "pay", true),
        ("agents = ['bill*']", "pay", false),
        ("agents = ['sup*'], tools = ['drop_*']", "pay", false),
    ] {
        let policy = policy("", &[&format!("{selector}, verdict = 'deny'")]);
        let verdict = judge(&policy, tool, "{}", Hints::default()).verdict;
        assert_eq!(verdict == Deny, matches, "{selector} on {tool:?}");
    }
}

#[test]
fn a_failed_condition_never_makes_approval_easier() {
    let faults = [
        ("args.amount > 5", "{}", "\"amount\" is missing"),
        ("args.amount > 5", r#"{"amount":"9"}"#, "a value has the wrong type"),
        ("args.amount", r#"{"amount":9}"#, "it gave neither true nor false"),
        ("9 / args.amount > 5", r#"{"amount":0}"#, "it divides by zero"),
        ("args.to[1] == 5", r#"{"to":[5]}"#, "a list is too short"),
    ];
    for (verdict, settings, expected) in [
        (Allow, "", Ask),
        (Ask, "", Ask),
        (Deny, "", Deny),
        (Allow, DENY_BY_DEFAULT, Deny),
        (Ask, DENY_BY_DEFAULT, Deny),
        (Deny, DENY_BY_DEFAULT, Deny),
    ] {
        for (when, arguments, cause) in faults {
            let rule = format!("when = '{when}', verdict = '{verdict}'");
            let judgement = pay(&policy(settings, &[&rule]), arguments);
            assert_eq!(judgement.verdict, expected, "{rule} on {arguments} {settings}");
            assert!(notes(&judgement).contains(cause), "{judgement:?}");
        }
    }
}

#[test]
fn only_a_failed_allow_yields_to_another_allow() {
    for verdict in [Allow, Ask, Deny] {
        let failing = format!("when = 'args.amount > 5', verdict = '{verdict}'");
        let policy = policy("", &[&failing, "verdict = 'allow'"]);
        assert_eq!(pay(&policy, "{}").verdict, verdict);
    }
}

#[test]
fn a_failed_ask_needs_both_its_own_tier_and_the_default() {
    for (tier, arguments, expected) in [
        ("operator", r#"{"amount":9}"#, "operator"),
        ("operator", "{}", "manager"),
        ("admin", "{}", "admin"),
    ] {
        let rule = format!("when = 'args.amount > 5', verdict = 'ask', tier = '{tier}'");
        let judgement = pay(&policy("defaults.tier = 'manager'", &[&rule]), arguments);
        assert_eq!(judgement.requirement.unwrap().tier.name, expected, "{tier} on {arguments}");
    }
}

#[test]
fn no_rule_allows_a_destructive_call() {
    let hints = Hints { effect: Some(Effect::Destructive), risk: Some(Risk::Low) };
    for (settings, rule, expected) in [
        ("", "verdict = 'allow'", Ask),
        ("", "tools = ['pay'], when = 'effect == \"destructive\"', verdict = 'allow'", Ask),
        (DENY_BY_DEFAULT, "verdict = 'allow'", Deny),
        (DENY_BY_DEFAULT, "verdict = 'ask'", Ask),
    ] {
        let verdict = judge(&policy(settings, &[rule]), "pay", "{}", hints).verdict;
        assert_eq!(verdict, expected, "{rule} {settings}");
    }
}

#[test]
fn the_tools_table_overrides_hints_key_by_key() {
    use Effect::*;
    use Risk::*;
    let harmless = Hints { effect: Some(Read), risk: Some(Low) };
    let alarming = Hints { effect: Some(Destructive), risk: Some(Critical) };
    for (settings, hints, expected) in [
        ("", Hints::default(), (Write, High, Ask)),
        ("", harmless, (Read, Low, Allow)),
        ("tools.PAY.effect = 'destructive'", harmless, (Destructive, Low, Ask)),
        ("tools.pay.risk = 'critical'", harmless, (Read, Critical, Ask)),
        ("tools.pay = { effect = 'read', risk = 'medium' }", alarming, (Read, Medium, Allow)),
        ("tools.other.risk = 'critical'", harmless, (Read, Low, Allow)),
    ] {
        let policy = policy(settings, &["when = 'risk <= MEDIUM', verdict = 'allow'"]);
        let Judgement { effect, risk, verdict, .. } = judge(&policy, "Pay", "{}", hints);
        assert_eq!((effect, risk, verdict), expected, "{settings} with {hints:?}");
    }
}

#[test]
fn ask_rules_combine_to_the_strictest_of_each_term() {
    let people = "people = [{ email = 'a@example.com', groups = ['finance', 'legal'] }]";
    let mut rules = [
        "verdict = 'ask', tier = 'admin', expires = '2h', valid_for = '5m', notify = ['legal']",
        "verdict = 'ask', expires = '1h', self_approval = true, notify = ['Finance']",
        "verdict = 'ask', tools = ['other'], expires = '1s'",
    ];
    for _ in 0..rules.len() {
        rules.rotate_left(1);
        let terms = pay(&policy(people, &rules), "{}").requirement.unwrap();
        assert_eq!((terms.tier.name.as_str(), terms.self_approval), ("admin", false));
        assert_eq!([terms.expires, terms.valid_for], [3600, 300].map(Duration::from_secs));
        assert_eq!(Vec::from_iter(terms.notify), ["finance", "legal"]);
    }
    let lenient = "verdict = 'ask', self_approval = true";
    assert!(pay(&policy("", &[lenient, lenient]), "{}").requirement.unwrap().self_approval);
}

#[test]
fn a_rules_channel_comes_before_the_agents_and_the_agents_before_the_default() {
    let settings = "slack = { bot_token = 'xoxb-test', signing_secret = 'test' }
        defaults.channel = 'general'
        channels.general.slack = 'CGENERAL'
        channels.own.slack = 'COWN'
        channels.finance.slack = 'CFINANCE'
        channels.money.slack = 'CFINANCE'";
    let table: [(&[&str], Option<&str>, &[&str]); 6] = [
        (&[], None, &["CGENERAL"]),
        (&[], Some("own"), &["COWN"]),
        (&["FINANCE"], Some("own"), &["CFINANCE"]),
        (&["general"], Some("own"), &["CGENERAL"]),
        (&["general", "finance"], None, &["CFINANCE", "CGENERAL"]),
        (&["money", "finance"], None, &["CFINANCE"]),
    ];
    for (stated, agents, expected) in table {
        let rules: Vec<_> =
            stated.iter().map(|name| format!("verdict = 'ask', channel = '{name}'")).collect();
        let rules = Vec::from_iter(rules.iter().map(String::as_str).chain(["verdict = 'ask'"]));
        let policy = policy(settings, &rules);
        let terms = pay(&policy, "{}").requirement.unwrap();
        let found = policy.destinations(&terms, agents.map(String::from).as_ref());
        let found = Vec::from_iter(found.iter().map(|destination| destination.address.as_str()));
        assert_eq!(found, expected, "{stated:?} and {agents:?}");
    }
}
