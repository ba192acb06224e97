//! An approval that the agent has not yet been handed can be taken back.

use crate::harness::*;

/// A request whose first call is approved while the other two still wait.
async fn half_approved(app: &Sayso) -> Request {
    let request = app.agent().asks(batch(&["send_email", "close_ticket", "add_note"])).await;
    app.api(OTTO).approves_call(&request, "0").await
}

/// Waits for a callback whose id is not `stale`, lets the endpoint recover, and returns what it was
/// handed.
async fn replacement(app: &Sayso, stale: &str) -> Request {
    let replaced = async || app.resume.tries().into_iter().find(|callback| callback.id() != stale);
    let callback = eventually("a callback under a new id", replaced).await;
    app.resume.answers_from_now_on(Answer::Status(200));
    app.agent().awaits(&callback.request(), "delivery", "delivered").await;
    a_quiet_moment().await;
    let mut later = app.resume.tries().into_iter().filter(|other| other.at >= callback.at);
    assert!(later.all(|other| other.id() == callback.id()), "the stale approval was sent again");
    callback.request()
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
    let app = Sayso::start_with("defaults.valid_for = '3s'").await;
    app.resume.answers_from_now_on(Answer::Status(503));
    let request = app.api(MIA).approves(&app.agent().asks(refund()).await).await;
    let approving = app.resume.next_try().await;
    assert_eq!(approving.request().statuses(), ["approved"]);

    assert_eq!(replacement(&app, approving.id()).await.statuses(), ["withdrawn"]);

    assert_eq!(app.history(&request).await, ["requested", "approved", "withdrawn", "delivered"]);
}

#[tokio::test]
async fn a_retry_after_valid_until_does_not_hand_over_a_stale_approval() {
    let app = Sayso::start_with("defaults.valid_for = '3s'").await;
    app.resume.answers_next([Answer::Status(410)]);
    let request = app.api(MIA).approves(&app.agent().asks(refund()).await).await;
    let approving = app.resume.next_try().await;
    sleep_past(request["valid_until"].time()).await;

    app.api("ops").posts(&format!("/deliveries/{}/retry", approving.id()), json!({})).await;

    assert_eq!(app.resume.hears().await.statuses(), ["withdrawn"]);
}

#[tokio::test]
async fn a_delivered_approval_stands() {
    let app = Sayso::start_with("defaults.valid_for = '3s'").await;
    let request = app.api(MIA).approves(&app.agent().asks(refund()).await).await;
    app.agent().awaits(&request, "delivery", "delivered").await;

    app.agent().cancels(&request).await.json(200);
    app.api("ops").cancels(&request).await.json(200);
    sleep_past(request["valid_until"].time()).await;
    a_quiet_moment().await;

    assert_eq!(app.statuses(&request).await, ["approved"]);
    assert_eq!(app.resume.tries().len(), 1);
}
