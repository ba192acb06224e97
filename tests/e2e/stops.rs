//! A stop binds the whole run for a day.

use futures_util::future::join_all;

use crate::harness::*;
use crate::stand_in::slack::Slack;

const REASON: &str = "This customer is under review.";

fn stop() -> Value {
    json!({"rest": {"action": "reject", "comment": REASON}, "stop": true})
}

fn in_run(submission: Value, run: &str) -> Value {
    submission.with(json!({"run": run}))
}

/// A refund that policy allows.
fn small_refund() -> Value {
    call("issue_refund", json!({"order": 4192, "amount": 15_000}))
}

/// Asks for a refund in this context, and stops the run on it.
async fn stopped(app: &Sayso, context: Value) -> Request {
    let request = app.agent().asks(refund().with(context)).await;
    app.api(MIA).decides(&request, stop()).await.json(200);
    request
}

async fn is_stopped(app: &Sayso, context: Value) -> bool {
    let request = app.agent().asks(small_refund().with(context)).await;
    if request.statuses() == ["approved"] {
        return false;
    }
    assert_stopped(&request);
    true
}

#[track_caller]
fn assert_stopped(request: &Request) {
    let call = json!({"status": "rejected", "via": "stop", "by": [MIA], "comment": REASON});
    request.assert_has(json!({"status": "decided", "stop": true, "calls": [call]}));
    request.only_call()["message"].text().assert_contains(REASON);
}

#[tokio::test]
async fn a_stop_denies_the_run_its_parent_and_its_sub_agents_after_a_restart() {
    let mut app = Sayso::start().await;
    app.agent().asks(lookup().with(json!({"run": "parent", "parent_run": "root"}))).await;
    let first = stopped(&app, json!({"run": "own", "parent_run": "parent", "thread": "t"})).await;
    app.restart().await;

    for context in [
        json!({"run": "own"}),
        json!({"run": "parent"}),
        json!({"run": "root"}),
        json!({"parent_run": "own"}),
        json!({"run": "sibling", "parent_run": "parent"}),
        json!({"run": "child", "parent_run": "own"}),
        json!({"run": "grandchild", "parent_run": "child"}),
    ] {
        assert!(is_stopped(&app, context.clone()).await, "{context}");
    }
    for context in [
        json!({}),
        json!({"run": "next", "thread": "t"}),
        json!({"thread": "own"}),
        json!({"run": "own", "tenant": "acme"}),
    ] {
        assert!(!is_stopped(&app, context.clone()).await, "{context}");
    }
    let of_another_agent = app.agent_named("billing").asks(in_run(lookup(), "own")).await;
    assert_eq!(of_another_agent.statuses(), ["approved"]);

    let denied = app.agent().asks(in_run(refund(), "own")).await;
    let repeated = app.agent().submits_with_key("key", in_run(refund(), "own")).await.json(201);
    let again = app.agent().submits_with_key("key", in_run(refund(), "own")).await.json(200);
    assert_eq!(again["id"], repeated["id"]);
    app.agent().awaits(&denied, "delivery", "delivered").await;
    assert_eq!(app.history(&denied).await, ["requested", "rejected", "delivered"]);
    let detail = json!({"stop": true, "stopped_on": first.id(), "comment": REASON, "voters": []});
    let row = json!({"via": "stop", "actor": MIA, "detail": detail});
    app.audited(&denied, "rejected").await.assert_has(json!([row]));
    assert_eq!(app.verify_audit().await["ok"], true);
}

#[tokio::test]
async fn a_stop_closes_what_is_open_in_the_run_and_says_why() {
    let chat = Slack::start().await.chat();
    let app = Sayso::in_chat(&chat, "").await;
    let agent = app.agent();
    let polled = refund().with(json!({"run": "r", "callback": false}));
    let waiting = agent.asks(refund().with(json!({"run": "child", "parent_run": "r"}))).await;
    let card = chat.next_card().await;
    let unread = app.api(MIA).approves(&agent.asks(&polled).await).await;
    let read = agent.reads(&app.api(MIA).approves(&agent.asks(&polled).await).await).await;
    let elsewhere = agent.asks(refund().with(json!({"run": "r", "tenant": "acme"}))).await;
    app.resume.answers_from_now_on(Answer::Status(503));
    let undelivered = agent.asks(in_run(lookup(), "r")).await;

    let (woken, _) =
        tokio::join!(agent.gets(waiting.id(), "?wait=60"), stopped(&app, json!({"run": "r"})));

    assert_stopped(&Request(woken.json(200)));
    let pending = Value::from(app.api("auditor").lists("/requests?status=pending").await);
    pending.assert_has(json!([{"id": elsewhere.id()}]));
    for request in [&unread, &undelivered] {
        let now = agent.reads(request).await;
        now.assert_has(json!({"stop": true, "calls": [{"status": "withdrawn"}]}));
        now.only_call()["message"].text().assert_contains(REASON);
        let row = json!({"actor": MIA, "via": "stop", "detail": {"cause": "stopped"}});
        app.audited(request, "withdrawn").await.assert_has(json!([row]));
    }
    assert_eq!(app.statuses(&read).await, ["approved"]);
    agent.claims(&read, "0", "a").await.problem(409)["detail"].text().assert_contains(REASON);
    agent.reads(&read).await.only_call()["message"].text().assert_contains("must not run now");

    let words = format!("ejected because {MIA} stopped the run");
    let page = app.console(ADA).await.reads(&format!("/requests/{}", waiting.id())).await;
    assert_eq!(page.matches(&words).count(), 2, "in the outcome and the timeline: {page}");
    let card = card.settled().await.text;
    card.assert_contains(&words);
    card.assert_contains(REASON);
}

#[tokio::test]
async fn without_a_run_a_stop_covers_the_conversation_and_says_so() {
    let app = Sayso::start().await;
    let waiting = app.agent().asks(refund().with(json!({"thread": "t"}))).await;
    let unrelated = app.agent().asks(refund()).await;

    let first = stopped(&app, json!({"thread": "t"})).await;
    stopped(&app, json!({})).await;

    for request in [&first, &waiting] {
        let request = app.agent().reads(request).await;
        request.only_call()["message"].text().assert_contains("this whole conversation, until");
    }
    assert!(is_stopped(&app, json!({"thread": "t"})).await);
    assert!(!is_stopped(&app, json!({"thread": "other"})).await);
    assert!(!is_stopped(&app, json!({})).await);
    assert_eq!(app.statuses(&unrelated).await, ["pending"]);
}

#[tokio::test]
async fn no_grant_passes_a_call_of_a_stopped_run() {
    let app = Sayso::start_with("defaults.grants = ['1h']").await;
    let email = || call("send_email", json!({"to": "customer@example.com"}));
    let grant = json!({"decisions": {"0": {"action": "approve", "grant": "1h"}}});
    app.api(MIA).decides(&app.agent().asks(email()).await, grant).await.json(200);

    stopped(&app, json!({"run": "r"})).await;

    assert_stopped(&app.agent().asks(in_run(email(), "r")).await);
    assert_eq!(app.agent().asks(in_run(email(), "next")).await.only_call()["via"], "grant");
}

#[tokio::test]
async fn the_reason_given_on_a_private_request_goes_to_the_agent_alone() {
    let rule = "rules = [{ name = 'hr', tools = ['issue_*'], verdict = 'ask', private = true }]";
    let app = Sayso::start_with(rule).await;
    stopped(&app, json!({"run": "r"})).await;

    let denied = app.agent().asks(in_run(lookup(), "r")).await;

    assert_stopped(&denied);
    for path in ["/requests/", "/audit?request="] {
        let shown = app.api("auditor").gets(&format!("{path}{}", denied.id())).await.json(200);
        shown.to_string().assert_lacks(REASON);
    }
}

/// On PostgreSQL, the stop and its rivals go to different replicas.
#[tokio::test]
async fn nothing_is_approved_or_left_open_behind_a_stop_that_it_raced() {
    let limit = "limits.requests_per_second = 10000";
    let app = Sayso::start_with(limit).await;
    let mut replica = None;
    if !app.database.url.starts_with("sqlite") {
        let shared = format!("database = '{}'\n{limit}", app.database.url);
        replica = Some(Sayso::start_with(&shared).await);
    }
    let other = replica.as_ref().unwrap_or(&app);
    let (agent, approver, stopper) = (other.agent(), other.api(ADA), app.api(MIA));

    for round in 0..5 {
        let context = json!({"run": format!("run-{round}"), "callback": false});
        let ask = |submission: Value| agent.asks(submission.with(context.clone()));
        let first = ask(refund()).await;
        let waiting = join_all((0..6).map(|_| ask(refund()))).await;
        let submit = async |make: fn() -> Value| [ask(make()).await, ask(make()).await];

        let (clicks, _, decided) = tokio::join!(
            join_all(waiting.iter().map(|request| approver.tries_to_approve(request))),
            join_all([refund as fn() -> Value, lookup, refund, lookup].map(submit)),
            stopper.decides(&first, stop()),
        );

        decided.json(200);
        assert!(clicks.iter().all(|reply| reply.status == 200 || reply.status == 409));
        assert_stopped(&ask(lookup()).await);
        for request in app.api("auditor").lists(&format!("/requests?run=run-{round}")).await {
            let call = agent.reads(&Request(request)).await.only_call().clone();
            let is_closed = call["status"] == "rejected" || call["status"] == "withdrawn";
            assert!(is_closed || call["tool"] == "get_order", "{call}");
        }
        let last_approval = app.api("auditor").lists("/audit?event=approved").await.pop();
        let stop_row = app.audited(&first, "rejected").await[0]["seq"].as_i64();
        assert!(last_approval.and_then(|row| row["seq"].as_i64()) < stop_row);
    }
}

#[tokio::test]
async fn the_sweep_closes_the_rest_of_a_large_run_after_a_crash() {
    let mut app = Sayso::start_with("limits.requests_per_second = 10000").await;
    let agent = app.agent_named("billing");
    let waiting = join_all((0..200).map(|_| agent.asks(in_run(refund(), "r")))).await;

    app.api(MIA).decides(&waiting[0], stop()).await.json(200);
    app.restart().await;

    let auditor = app.api("auditor");
    let closed = async || auditor.lists("/requests?status=pending").await.is_empty().then_some(());
    eventually("the run's requests to close", closed).await;
    assert_eq!(auditor.lists("/audit?event=rejected").await.len(), 200);
}
