//! Whatever happens in whatever order, a call settles once, for a cause that the model accepts.

#![expect(
    clippy::wildcard_enum_match_arm,
    reason = "each check picks out the steps that it is about"
)]

mod database;
mod model;
mod revisions;
mod steps;
mod totals;
mod world;

use std::{cell::RefCell, collections::BTreeSet, time::Duration};

use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};

use self::{
    database::Database,
    model::Model,
    steps::{Edition, Step},
    world::World,
};
use crate::model::domain::{
    audit::{AuditRow, Head},
    request::Request,
};

const HISTORIES: u32 = 32;
const SEED: [u8; 32] = [1; 32];

/// Each outcome must occur in some history, or the test covers too little.
const OUTCOMES: &[&str] = &[
    "approved via policy",
    "approved via person",
    "approved by its requester",
    "approved after a change of policy",
    "rejected via policy",
    "rejected via person",
    "asked back",
    "carried a question",
    "rejected by a later policy",
    "expired via expiry",
    "cancelled via agent",
    "cancelled via admin",
    "withdrawn: cancelled",
    "withdrawn: stopped",
    "withdrawn: undelivered",
    "withdrawn: denied",
    "withdrawn before it was read",
    "read in time",
    "rejected via stop",
    "rejected by a later stop",
    "outlived a stop",
    "refused: no_role",
    "refused: tier_too_low",
    "refused: own_request",
    "refused: stale_revision",
    "refused: already_settled",
    "clicked too late",
    "lost a race",
    "delivery delivered",
    "delivery failed",
    "an inbox of several pages",
];

#[test]
fn each_call_settles_once_and_only_for_a_just_cause() {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let config = Config {
        cases: HISTORIES,
        failure_persistence: None,
        max_shrink_iters: 200,
        ..Config::default()
    };
    let reached = RefCell::new(BTreeSet::new());
    TestRunner::new_with_rng(config, TestRng::from_seed(RngAlgorithm::ChaCha, &SEED))
        .run(&steps::history(), |(edition, steps)| {
            let database = Database::create(&runtime);
            let outcomes = runtime.block_on(play(&database.url, edition, steps));
            reached.borrow_mut().extend(outcomes);
            Ok(())
        })
        .unwrap_or_else(|failure| panic!("{failure}"));

    let mut reached = reached.into_inner();
    for (edition, steps) in steps::rare_histories() {
        let database = Database::create(&runtime);
        reached.extend(runtime.block_on(play(&database.url, edition, steps)));
    }
    let missed: Vec<_> = OUTCOMES.iter().filter(|outcome| !reached.contains(**outcome)).collect();
    assert!(missed.is_empty(), "no history reached {missed:?}");
}

/// Returns the outcomes that the history reached.
async fn play(database: &str, edition: Edition, steps: Vec<Step>) -> BTreeSet<String> {
    let mut model = Model::new(edition);
    let mut world = World::start(database, edition, model.now).await;
    let mut requests = Vec::<Request>::new();
    let mut refusals = 0;
    // The ending leaves nothing pending.
    for step in steps.into_iter().chain([Step::Wait(Duration::from_secs(3600)), Step::Sweep]) {
        model.prepare(&step);
        world.set_time(model.now);
        let mut refused = Vec::new();
        match &step {
            Step::Submit(pause) => world.submit(&requests.len().to_string(), pause).await,
            Step::Act { age, acts } => {
                let Some(target) = model.target(*age) else { continue };
                refused = world.act_at_once(&requests[target], acts).await;
            }
            Step::Sweep => world.sweep().await,
            Step::Restart(_) => world.restart(model.edition).await,
            Step::Wait(_) | Step::WaitForDeadline { .. } => continue,
        }
        let after = world.requests().await;
        model.check(&step, &refused, &requests, &after);
        if world.check_inboxes(&after).await > 3 {
            model.reached.insert("an inbox of several pages".into());
        }
        refusals += refused.len();
        requests = after;
    }

    let (rows, head) = world.audit().await;
    check_chain(&rows, &head);
    check_rows(&rows, &requests);
    if check_carried_questions(&requests) > 0 {
        model.reached.insert("carried a question".into());
    }
    assert_eq!(rows.iter().filter(|row| row.event == "refused").count(), refusals);
    world.stop().await;
    model.reached
}

fn check_chain(rows: &[AuditRow], recorded: &Head) {
    let mut head = Head::empty();
    for row in rows {
        assert!(head.follow(row).is_ok(), "the chain breaks at {row:?}");
    }
    assert_eq!(head, *recorded);
}

/// Refusals apart, a call's rows are its request, its settlement and any withdrawal, in that order.
fn check_rows(rows: &[AuditRow], requests: &[Request]) {
    for request in requests {
        for call in &request.calls {
            let own: Vec<_> = (rows.iter())
                .filter(|row| row.request.as_deref() == Some(request.id.as_str()))
                .filter(|row| {
                    row.call.as_deref() == Some(call.id.as_str()) && row.event != "refused"
                })
                .collect();
            let (resolution, settlement) = call.state.settled().expect("every deadline has passed");
            let mut expected = vec!["requested", resolution.as_str()];
            expected.extend(call.state.withdrawal().map(|_| "withdrawn"));
            assert_eq!(Vec::from_iter(own.iter().map(|row| &row.event)), expected);
            assert_eq!(own[1].via.as_deref(), Some(settlement.via.as_str()));
            assert_eq!(own[1].actor.as_ref(), settlement.by.last());
        }
    }
}

/// A call carries only a question that was asked about its tool earlier in its run. Returns how many
/// calls carry one.
fn check_carried_questions(requests: &[Request]) -> usize {
    let mut carried = 0;
    for (index, request) in requests.iter().enumerate() {
        for call in &request.calls {
            let Some(question) = &call.earlier_question else { continue };
            let source = requests[..index].iter().find(|it| it.id == question.request).unwrap();
            let asked = source.calls.iter().find(|it| it.id == question.call).unwrap();
            assert_eq!((asked.question(), &asked.tool), (Some(&question.text), &call.tool));
            assert!(request.shown_context().run.is_some());
            assert_eq!(source.shown_context().run, request.shown_context().run);
            carried += 1;
        }
    }
    carried
}
