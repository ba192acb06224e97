//! An approval that the agent has not yet been handed can be taken back.

use crate::harness::*;
use crate::stand_in::slack::Slack;

/// A request whose first call is approved while the other two still wait.
async fn half_approved(app: &Sayso) -> Request {
    let request = app.agent().asks(batch(&["send_email", "close_ticket", "add_note"])).await;
    app.api(OTTO).approves_call(&request, "0").await
}

/// Waits for a callback whose id is not `stale`, lets the endpoint recover, and returns what it was
/// handed.
async fn replacement(app: &Sayso, stale: &str) -> Request {
    let replaced = async || app.resume.tries().into_iter().find(|callback| callback.id() != stale);
    let callback =
        app.fast_forward(seconds(1), eventually("a callback under a new id", replaced)).await;
    app.resume.answers_from_now_on(Answer::Status(200));
    let request = callback.request();
    app.fast_forward(seconds(1), app.agent().awaits(&request, "delivery", "delivered")).await;
    a_quiet_moment().await;
    let mut later = app.resume.tries().into_iter().filter(|other| other.at >= callback.at);
    assert!(later.all(|other| other.id() == callback.id()), "the stale approval was sent again");
    request
}

#[tokio::test]
async fn stopping_the_run_withdraws_earlier_approvals_and_rejects_the_rest() {
    let app = Sayso::start().await;
    let request = half_approved(&app).await;

    app.api(MIA)
        .decides(&request, json!({"decisions": {"1": {"action": "reject"}}, "stop": true}))
        .await
        .json(200);

    let stopped = app.resume.hears().await;
    assert_eq!(stopped.statuses(), ["withdrawn", "rejected", "rejected"]);
    assert_eq!(stopped["stop"], true);
    stopped["calls"][0]["message"].text().assert_says("not run");
    app.audited(&request, "approved").await.assert_has(json!([{"call": "0"}]));
    app.audited(&request, "withdrawn").await.assert_has(json!([{"call": "0"}]));
}

#[tokio::test]
async fn an_agents_cancel_withdraws_earlier_approvals() {
    let app = Sayso::start().await;
    let request = half_approved(&app).await;

    let cancelled = Request(app.agent().cancels(&request).await.json(200));

    assert_eq!(cancelled.statuses(), ["withdrawn", "cancelled", "cancelled"]);
}

#[tokio::test]
async fn an_operators_cancel_withdraws_earlier_approvals_and_tells_the_agent() {
    let app = Sayso::start().await;
    let request = half_approved(&app).await;

    app.api("ops").cancels(&request).await.json(200);

    let cancelled = app.resume.hears().await;
    assert_eq!(cancelled.statuses(), ["withdrawn", "cancelled", "cancelled"]);
    assert_eq!(cancelled["calls"][1]["via"], "admin");
}

#[tokio::test]
async fn cancelling_an_undelivered_approval_replaces_its_callback() {
    let app = Sayso::start().await;
    app.resume.answers_from_now_on(Answer::Status(503));
    let request = app.api(MIA).approves(&app.agent().asks(refund()).await).await;
    let approving = app.resume.next_try().await;

    app.api("ops").cancels(&request).await.json(200);

    assert_eq!(replacement(&app, approving.id()).await.statuses(), ["withdrawn"]);
}

#[tokio::test]
async fn an_approval_still_undelivered_at_valid_until_is_replaced() {
    let app = Sayso::start_with("defaults.valid_for = '2h'").await;
    app.resume.answers_from_now_on(Answer::Status(503));
    let request = app.api(MIA).approves(&app.agent().asks(refund()).await).await;
    let approving = app.resume.next_try().await;
    assert_eq!(approving.request().statuses(), ["approved"]);

    app.advance_past(request["valid_until"].time()).await;

    assert_eq!(replacement(&app, approving.id()).await.statuses(), ["withdrawn"]);
    assert_eq!(app.history(&request).await, ["requested", "approved", "withdrawn", "delivered"]);
}

#[tokio::test]
async fn a_retry_after_valid_until_does_not_hand_over_a_stale_approval() {
    let app = Sayso::start_with("defaults.valid_for = '2h'").await;
    app.resume.answers_next([Answer::Status(410)]);
    let request = app.api(MIA).approves(&app.agent().asks(refund()).await).await;
    let approving = app.resume.next_try().await;
    app.agent().awaits(&request, "delivery", "failed").await;
    app.advance_past(request["valid_until"].time()).await;

    app.api("ops").posts(&format!("/deliveries/{}/retry", approving.id()), json!({})).await;

    assert_eq!(app.resume.hears().await.statuses(), ["withdrawn"]);
}

#[tokio::test]
async fn a_delivered_approval_stands() {
    let app = Sayso::start_with("defaults.valid_for = '2h'").await;
    let request = app.api(MIA).approves(&app.agent().asks(refund()).await).await;
    app.agent().awaits(&request, "delivery", "delivered").await;

    app.agent().cancels(&request).await.json(200);
    app.api("ops").cancels(&request).await.json(200);
    app.advance_past(request["valid_until"].time()).await;
    a_quiet_moment().await;

    assert_eq!(app.statuses(&request).await, ["approved"]);
    assert_eq!(app.resume.tries().len(), 1);
}

const NO_REFUNDS: &str = "rules = [{ name = 'no-refunds', tools = ['issue_refund'], \
                          verdict = 'deny', reason = 'Refunds are paused.' }]";

fn polled_refund() -> Value {
    refund().with(json!({"callback": false, "run": "r", "thread": "t"}))
}

/// Approved, and not yet read by the agent.
async fn unread(app: &Sayso) -> Request {
    app.api(MIA).approves(&app.agent().asks(polled_refund()).await).await
}

#[tokio::test]
async fn a_deny_rule_loaded_while_the_endpoint_is_down_replaces_the_callback() {
    let chat = Slack::start().await.chat();
    let mut app = Sayso::in_chat(&chat, "").await;
    app.resume.answers_from_now_on(Answer::Status(503));
    let calls = json!([refund()["calls"][0], {"tool": "send_email"}]);
    let request = app.agent().asks(json!({"calls": calls})).await;
    let card = chat.next_card().await;
    app.api(MIA).approves(&request).await;
    let approving = app.resume.next_try().await;

    app.reload_with(NO_REFUNDS).await;

    let heard = replacement(&app, approving.id()).await;
    assert_eq!(heard.statuses(), ["withdrawn", "approved"]);
    heard["calls"][0]["message"].text().assert_contains("Refunds are paused.");
    let row = json!({"via": "policy", "detail": {"cause": "denied", "rules": ["no-refunds"]}});
    app.audited(&request, "withdrawn").await.assert_has(json!([row]));
    let words = "withdrawn because a later policy denied it";
    let card = card.once("the withdrawal", |page| page.text.contains(words)).await;
    card.text.assert_contains("(no-refunds)");
    let page = app.console(ADA).await.reads(&format!("/requests/{}", request.id())).await;
    page.assert_contains(&format!("Approval {words}"));
    page.assert_contains("Refunds are paused.");
}

#[tokio::test]
async fn a_deny_rule_withdraws_an_unread_approval_however_the_agent_comes_for_it() {
    let mut app = Sayso::start().await;
    let (polled, claimed) = (unread(&app).await, unread(&app).await);
    let repeated = Request(app.agent().submits_with_key("key", polled_refund()).await.json(201));
    app.api(MIA).approves(&repeated).await;
    let read = app.agent().reads(&unread(&app).await).await;

    app.reload_with(NO_REFUNDS).await;

    let agent = app.agent();
    let withdrawn = json!({"calls": [{"status": "withdrawn"}]});
    agent.gets(polled.id(), "?wait=30").await.json(200).assert_has(withdrawn.clone());
    agent.submits_with_key("key", polled_refund()).await.json(200).assert_has(withdrawn);
    let refusal = agent.claims(&claimed, "0", "a").await.problem(409);
    refusal["detail"].text().assert_contains("no-refunds");
    assert_eq!(app.history(&claimed).await, ["requested", "approved", "withdrawn"]);
    assert_eq!(app.statuses(&read).await, ["approved"]);
}

#[tokio::test]
async fn at_valid_until_only_an_approval_that_the_agent_has_not_read_is_withdrawn() {
    let app = Sayso::start_with("defaults.valid_for = '2h'").await;
    let agent = app.agent();
    let allowed = agent.asks(lookup().with(json!({"callback": false}))).await;
    let read = agent.reads(&unread(&app).await).await;
    let repeated = Request(agent.submits_with_key("key", polled_refund()).await.json(201));
    app.api(MIA).approves(&repeated).await;
    agent.submits_with_key("key", polled_refund()).await.json(200);
    let late = unread(&app).await;
    // An operator's read does not count as the agent receiving the approval.
    app.api("auditor").gets(&format!("/requests/{}", late.id())).await.json(200);

    app.advance_past(late["valid_until"].time()).await;

    assert_eq!(app.statuses(&late).await, ["withdrawn"]);
    app.audited(&late, "withdrawn").await.assert_has(json!([{"detail": {"cause": "undelivered"}}]));
    for request in [&allowed, &read, &repeated] {
        assert_eq!(app.statuses(request).await, ["approved"]);
    }
}

#[tokio::test]
async fn a_cancel_by_filter_withdraws_only_what_the_agent_has_not_read() {
    let app = Sayso::start().await;
    let read = app.agent().reads(&unread(&app).await).await;

    for by in ["run", "thread", "operator"] {
        let request = unread(&app).await;
        let reply = match by {
            "run" => app.agent().cancels_all(json!({"run": "r"})).await,
            "thread" => app.agent().cancels_all(json!({"thread": "t"})).await,
            _ => app.api("ops").posts("/requests/cancel", json!({"agent": "support"})).await,
        };

        assert_eq!(reply.json(200)["cancelled"], json!([request.id()]), "{by}");
        assert_eq!(app.statuses(&request).await, ["withdrawn"]);
    }
    app.agent().claims(&read, "0", "a").await.json(200);
}

#[tokio::test]
async fn an_operators_cancel_after_the_agent_has_read_the_approval_only_refuses_claims() {
    let app = Sayso::start().await;
    let read = app.agent().reads(&unread(&app).await).await;

    app.api("ops").cancels(&read).await.json(200);

    assert_eq!(app.statuses(&read).await, ["approved"]);
    let refusal = app.agent().claims(&read, "0", "a").await.problem(409);
    refusal["detail"].text().assert_contains("cancelled");
    let after = app.agent().reads(&read).await;
    after.only_call()["message"].text().assert_contains("must not run now");
    assert_eq!(app.history(&read).await, ["requested", "approved", "cancelled_late"]);
}

#[tokio::test]
async fn an_agent_can_hand_back_an_approval_that_it_has_read() {
    let app = Sayso::start().await;
    let read = app.agent().reads(&unread(&app).await).await;

    app.agent().cancels(&read).await.json(200);

    assert_eq!(app.statuses(&read).await, ["withdrawn"]);
    app.agent().claims(&read, "0", "a").await.problem(409);
}

#[tokio::test]
async fn an_approval_from_a_release_that_did_not_note_reads_stands() {
    let mut app = Sayso::start().await;
    let request = unread(&app).await;
    let older =
        r#"UPDATE requests SET due_at = NULL, record = replace(record, ',"is_unread":true', '')"#;
    app.database.execute(older).await.unwrap();

    app.restart_with(NO_REFUNDS).await;
    app.agent().cancels_all(json!({"run": "r"})).await.json(200);

    assert_eq!(app.statuses(&request).await, ["approved"]);
}
