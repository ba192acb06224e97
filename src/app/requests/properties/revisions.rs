//! No run of edits, votes and grants approves arguments with fewer or lower votes than policy asks
//! of those arguments.

use std::{collections::BTreeSet, path::Path};

use proptest::{
    prelude::*,
    sample::select,
    test_runner::{RngAlgorithm, TestRng, TestRunner},
};

use crate::{
    model::{
        domain::{
            call::{CallStatus, Via},
            grant::{Grant, Term},
            id::RequestId,
            json::json,
            person::{Identity, Person, Surface},
            request::{AgentTerms, Request},
            time::Timestamp,
        },
        lifecycle::{
            Ballot, CallRef, CheckedSubmission, Choice, DecisionKind, Draft, Opening, SeenOn,
            Voters,
        },
        signing::webhook::WebhookSecret,
    },
    services::config::Config,
};

const RULES: &str = r#"
people = [{ email = "a@x", groups = ["finance", "security"] }]
[[rules]]
name = "any"
verdict = "ask"
grants = ["always"]
grant_scope = "tool"
[[rules]]
name = "medium"
when = "args.amount > 10"
verdict = "ask"
tier = "manager"
grants = ["always"]
[[rules]]
name = "large"
when = "args.amount > 100"
verdict = "ask"
groups = ["finance", "security"]
one_from_each = true
grants = ["always"]
[[rules]]
name = "huge"
when = "args.amount > 1000"
verdict = "deny"
"#;

const AMOUNTS: &[u32] = &[5, 6, 50, 60, 500, 600, 5000];
const REQUESTER: &str = "own@x";

/// Address, tier and groups.
type Role = (&'static str, &'static str, &'static [&'static str]);
const ROLES: &[Role] = &[
    ("low@x", "operator", &["finance", "security"]),
    ("plain@x", "manager", &[]),
    ("finance@x", "manager", &["finance"]),
    ("security@x", "manager", &["security"]),
    ("both@x", "admin", &["finance", "security"]),
    (REQUESTER, "admin", &["finance", "security"]),
];

#[derive(Debug, Clone)]
enum Act {
    Submit(u32),
    /// With whether the person read the current revision.
    Choose(Role, DecisionKind, bool),
}

/// [`RULES`], stated again by hand.
fn suffices(amount: u32, voters: &[Role]) -> bool {
    let is_manager = |role: &Role| role.1 != "operator";
    let in_group =
        |group| voters.iter().filter(move |role| is_manager(role) && role.2.contains(&group));
    voters.iter().all(|role| role.0 != REQUESTER)
        && match amount {
            ..=10 => !voters.is_empty(),
            11..=100 => voters.iter().any(is_manager),
            101..=1000 => {
                in_group("finance").any(|one| in_group("security").any(|other| one != other))
            }
            _ => false,
        }
}

struct Run<'a> {
    config: &'a Config,
    request: Request,
    /// Kept apart from the request: what it holds now, and who approved just that.
    amount: u32,
    voters: Vec<Role>,
    grants: Vec<(Grant, u32)>,
}

fn person(config: &Config, (email, tier, groups): Role) -> Person {
    Person {
        actor: email.to_owned(),
        identity: Identity::new(Surface::Api, email),
        tier: config.people.tier(tier).ok(),
        groups: groups.iter().map(ToString::to_string).collect(),
        is_listed: true,
    }
}

fn open(config: &Config, amount: u32) -> Draft<'_> {
    let body = format!(
        r#"{{"requested_by":"{REQUESTER}","calls":[{{"tool":"pay","arguments":{{"amount":{amount}}}}}]}}"#
    );
    let opening = Opening {
        id: RequestId::new("req_1"),
        salt: String::new(),
        agent: "a",
        agent_terms: AgentTerms::default(),
        epoch: 0,
        key: "",
        body_digest: "",
        wants_callback: false,
        pending_limit: 1,
    };
    let checked = CheckedSubmission::check(serde_json::from_str(&body).unwrap(), None).unwrap();
    let (mut draft, mut calls) =
        Draft::open(checked, opening, &config.policy, Default::default(), Timestamp::EPOCH);
    draft.apply_verdicts(&mut calls);
    draft
}

impl Run<'_> {
    fn submit(&mut self, amount: u32) {
        let mut draft = open(self.config, amount);
        for (position, key) in draft.grant_keys() {
            for (grant, _) in self.grants.iter().filter(|(grant, _)| grant.key == key) {
                draft.use_grant(position, grant, &grant.giver);
            }
        }
        // Only the smallest calls are covered whatever their arguments.
        let covering =
            (self.grants.iter()).filter(|(_, given)| *given == amount || amount.max(*given) <= 10);
        let givers =
            covering.filter_map(|(grant, _)| ROLES.iter().find(|role| role.0 == grant.giver.actor));
        let by_grant = draft.request().calls[0].status() == CallStatus::Approved;
        self.voters = if by_grant { givers.take(1).copied().collect() } else { Vec::new() };
        self.request = draft.into_request();
        self.amount = amount;
    }

    fn choose(&mut self, role: Role, kind: DecisionKind, is_current: bool) {
        let call = &self.request.calls[0];
        let earlier = call.votes.iter().map(|vote| vote.person.clone()).collect();
        let voters_now = Voters { person: person(self.config, role), earlier, is_in_burst: false };
        let revision = Some(call.revision - u32::from(!is_current));
        let choice =
            Choice { call: CallRef::Position(0), revision, kind: kind.clone(), comment: None };
        let ballot = Ballot { choices: vec![choice], seen_on: SeenOn::Whole, ..Ballot::default() };
        let mut draft = Draft::new(
            self.request.clone(),
            &self.config.policy,
            Default::default(),
            Timestamp::EPOCH,
        );
        if draft.cast(&ballot, &voters_now).is_err() {
            return;
        }
        assert!(is_current, "a stale ballot was taken");
        if let DecisionKind::Edit(arguments) = kind {
            let amount = arguments.members()[0].1.to_string().parse().unwrap();
            if std::mem::replace(&mut self.amount, amount) != amount {
                self.voters.clear();
            }
        }
        self.voters.push(role);
        let given = draft.change().into_iter().flat_map(|change| change.grants);
        self.grants.extend(given.map(|grant| (grant, self.amount)));
        self.request = draft.into_request();
    }

    /// Returns how the call was approved, if it was.
    fn check(&self) -> Option<(Via, bool, usize)> {
        let call = &self.request.calls[0];
        #[expect(clippy::disallowed_methods, reason = "the test checks what the agent would run")]
        let raw = &self.request.payload.as_ref().unwrap().expose().calls[0].arguments;
        assert_eq!(raw.text(), format!(r#"{{"amount":{}}}"#, self.amount));
        let is_approved = call.status() == CallStatus::Approved;
        assert_eq!(is_approved, suffices(self.amount, &self.voters), "{:?}", self.voters);
        if !is_approved {
            return None;
        }
        let settlement = call.state.settlement()?;
        Some((settlement.via, call.revision > 1, settlement.by.len()))
    }
}

#[test]
fn no_run_approves_with_less_than_policy_asks_of_the_final_arguments() {
    let text = format!("agents.a.secret = '{}'{RULES}", WebhookSecret::encode(&[7; 32]));
    let config = Config::parse(&text, Path::new("sayso.toml")).unwrap();
    let kind = prop_oneof![
        2 => Just(DecisionKind::Approve),
        1 => Just(DecisionKind::Grant(Term::Always, None)),
        2 => select(AMOUNTS).prop_map(|amount| DecisionKind::Edit(json(&format!(r#"{{"amount":{amount}}}"#)))),
    ];
    let act = prop_oneof![
        1 => select(AMOUNTS).prop_map(Act::Submit),
        4 => (select(ROLES), kind, prop::bool::weighted(0.9))
            .prop_map(|(role, kind, is_current)| Act::Choose(role, kind, is_current)),
    ];
    let settings = ProptestConfig { cases: 100, failure_persistence: None, ..Default::default() };
    let reached = std::cell::RefCell::new(BTreeSet::new());
    TestRunner::new_with_rng(settings, TestRng::from_seed(RngAlgorithm::ChaCha, &super::SEED))
        .run(&prop::collection::vec(act, 30), |acts| {
            let request = open(&config, 500).into_request();
            let mut run =
                Run { config: &config, request, amount: 500, voters: vec![], grants: vec![] };
            for act in acts {
                match act {
                    Act::Submit(amount) => run.submit(amount),
                    Act::Choose(role, kind, is_current) => run.choose(role, kind, is_current),
                }
                reached.borrow_mut().extend(run.check());
            }
            Ok(())
        })
        .unwrap_or_else(|failure| panic!("{failure}"));
    for way in [
        (Via::Grant, false, 1),
        (Via::Person, true, 1),
        (Via::Person, true, 2),
        (Via::Person, false, 2),
    ] {
        assert!(reached.borrow().contains(&way), "no run reached {way:?}");
    }
}
