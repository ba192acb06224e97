//! Telling the agent: when, where, and what happens when it does not listen.

use crate::harness::*;

#[tokio::test]
async fn a_batch_is_called_back_once_in_its_own_order() {
    let app = Sayso::start().await;
    let request = app
        .agent()
        .asks(batch(&["send_email", "close_ticket", "get_order"]).with(json!({"expires_in": 3600})))
        .await;

    assert_eq!(app.api(OTTO).approves_call(&request, "1").await["status"], "pending");

    app.advance(hours(1)).await;
    app.resume.hears().await["calls"].assert_has(json!([
        {"tool": "send_email", "status": "expired", "via": "expiry"},
        {"tool": "close_ticket", "status": "approved", "via": "person"},
        {"tool": "get_order", "status": "approved", "via": "policy"},
    ]));
    a_quiet_moment().await;
    assert_eq!(app.resume.tries().len(), 1);
}

#[tokio::test]
async fn a_refusal_tells_the_model_that_the_tool_was_not_run() {
    let app = Sayso::start().await;
    let request = app
        .agent()
        .asks(batch(&["a", "b", "c", "drop_table"]).with(json!({"expires_in": 3600})))
        .await;
    let decisions = json!({"0": {"action": "reject", "comment": "ok"}, "1": {"action": "reject"}});

    app.api(OTTO).decides(&request, json!({"decisions": decisions})).await.json(200);

    app.advance(hours(1)).await;
    let decided = app.resume.hears().await;
    assert_eq!(decided.statuses(), ["rejected", "rejected", "expired", "rejected"]);
    for call in decided["calls"].items() {
        call["message"].text().assert_says("not run");
    }
    decided["calls"][1]["message"].text().assert_contains(OTTO);
}

#[tokio::test]
async fn there_is_no_callback_without_an_address_or_when_declined() {
    let app = Sayso::start().await;

    let declined = app.agent().asks(lookup().with(json!({"callback": false}))).await;
    let no_address = app.agent_named("billing").asks(lookup()).await;

    for request in [declined, no_address] {
        request.assert_has(json!({"status": "decided", "delivery": {"status": "none"}}));
    }
    a_quiet_moment().await;
    assert!(app.resume.tries().is_empty());
}

#[tokio::test]
async fn a_failed_try_is_repeated_with_the_same_id_and_body() {
    let app = Sayso::start().await;
    app.resume.answers_from_now_on(Answer::Status(500));
    app.resume.answers_next([Answer::Status(404)]);
    let request = app.agent().asks(lookup()).await;

    let first = app.resume.next_try().await;
    let second = app.fast_forward(seconds(1), app.resume.next_try()).await;
    let delivery = &app.agent().reads(&request).await["delivery"];
    assert!(delivery["status"] == "pending" && delivery["error"].is_string(), "{delivery}");
    app.resume.answers_from_now_on(Answer::Status(204));
    let third = app.fast_forward(seconds(1), app.resume.next_try()).await;

    for repeat in [second, third] {
        assert_eq!((repeat.id(), &repeat.body), (first.id(), &first.body));
        assert_eq!(repeat.request().id(), request.id());
    }
    assert_eq!(first.headers["content-type"], "application/json");
    app.agent().awaits(&request, "delivery", "delivered").await;
    assert_eq!(app.history(&request).await, ["requested", "approved", "delivered"]);
}

#[tokio::test]
async fn retry_after_is_obeyed() {
    let app = Sayso::start().await;
    app.resume.answers_next([Answer::RetryAfter(240)]);

    app.agent().asks(lookup()).await;

    let first = app.resume.next_try().await;
    let second = app.fast_forward(seconds(10), app.resume.next_try()).await;
    assert!(second.at - first.at >= minutes(4));
}

#[tokio::test]
async fn a_redirect_is_a_failure_and_is_not_followed() {
    let app = Sayso::start().await;
    app.resume.answers_next([Answer::Redirect("/elsewhere")]);

    app.agent().awaits(&app.agent().asks(lookup()).await, "delivery", "delivered").await;

    assert_eq!(
        app.resume.tries().iter().map(|callback| &callback.path).collect::<Vec<_>>(),
        ["/support", "/support"]
    );
}

#[tokio::test]
async fn a_try_that_outlasts_resume_timeout_is_repeated() {
    let app = Sayso::start_with("agents.support.resume_timeout = '1s'").await;
    app.resume.answers_next([Answer::Slow(seconds(10))]);

    app.agent().awaits(&app.agent().asks(lookup()).await, "delivery", "delivered").await;

    assert!(app.resume.tries().len() >= 2);
}

#[tokio::test]
async fn gone_ends_the_tries_until_an_operator_retries() {
    let app = Sayso::start().await;
    app.resume.answers_next([Answer::Status(410)]);
    let request = app.agent().asks(lookup()).await;
    let first = app.resume.next_try().await;

    app.agent().awaits(&request, "delivery", "failed").await["delivery"]["error"]
        .text()
        .assert_contains("410");
    a_quiet_moment().await;
    assert_eq!(app.resume.tries().len(), 1);
    let failed = Value::from(app.api("auditor").lists("/deliveries?status=failed").await);
    failed.assert_has(json!([{
        "id": first.id(), "request": request.id(), "agent": "support", "status": "failed",
        "attempts": 1,
    }]));

    let retry = async |holder, id: &str| {
        app.api(holder).posts(&format!("/deliveries/{id}/retry"), json!({})).await
    };
    retry("auditor", first.id()).await.problem(403);
    retry("ops", "unknown").await.problem(404);
    retry("ops", first.id()).await.json(200);

    let second = app.resume.next_try().await;
    assert_eq!((second.id(), &second.body), (first.id(), &first.body));
    app.agent().awaits(&request, "delivery", "delivered").await;
    retry("ops", first.id()).await.problem(409);
    assert!(app.api("auditor").lists("/deliveries?status=failed").await.is_empty());
    assert_eq!(
        app.history(&request).await,
        ["requested", "approved", "delivery_failed", "retried", "delivered"]
    );
}

#[tokio::test]
async fn a_slow_agent_holds_up_only_itself() {
    let app = Sayso::start_with(
        "agents.support.resume_timeout = '90s'\nagents.billing.resume_url = '$RESUME/billing'",
    )
    .await;
    app.resume.answers_from_now_on(Answer::Slow(seconds(90)));
    for thread in 0..100 {
        app.agent().asks(lookup().with(json!({"thread": thread.to_string()}))).await;
    }

    app.agent_named("billing").asks(lookup()).await;

    let reached_billing =
        async || app.resume.tries().into_iter().find(|callback| callback.path == "/billing");
    assert_eq!(
        eventually("the other agent's callback", reached_billing).await.request()["agent"],
        "billing"
    );
}

const PLACEHOLDERS: &str = r#"
    [agents.support]
    resume_url = "$RESUME/t/{tenant}/chat/{thread}/resume?run={run}&call={call}"
    resume_headers = { Authorization = "Bearer resume-key-93b1", X-Acting-User = "{requested_by}" }
"#;

fn filled(changes: Value) -> Value {
    let context =
        json!({"tenant": "acme", "thread": "conv-42", "run": "run-7", "requested_by": OTTO});
    lookup().with(context).with(changes)
}

#[tokio::test]
async fn a_placeholder_fills_one_encoded_segment_or_value() {
    let app = Sayso::start_with(PLACEHOLDERS).await;

    let request = app
        .agent()
        .asks(filled(json!({"tenant": "{run}", "thread": "a/b?c#d", "run": "x&admin=1 é"})))
        .await;

    let callback = app.resume.next_try().await;
    assert_eq!(
        callback.path,
        "/t/%7Brun%7D/chat/a%2Fb%3Fc%23d/resume?run=x%26admin%3D1%20%C3%A9&call=0"
    );
    assert_eq!(callback.headers["authorization"], "Bearer resume-key-93b1");
    assert_eq!(callback.headers["x-acting-user"], OTTO);
    app.agent().awaits(&request, "delivery", "delivered").await;
    app.api("auditor").gets("/audit").await.text.assert_lacks("resume-key-93b1");
    app.log().assert_lacks("resume-key-93b1");
}

#[tokio::test]
async fn a_submission_that_cannot_fill_a_placeholder_is_refused() {
    let app = Sayso::start_with(PLACEHOLDERS).await;

    for (field, value) in [
        ("thread", json!(null)),
        ("thread", json!("")),
        ("thread", json!("..")),
        ("requested_by", json!(null)),
    ] {
        app.agent().submits(filled(json!({field: value}))).await.problem(422)["detail"]
            .text()
            .assert_contains(field);
    }
    app.agent().asks(lookup().with(json!({"callback": false}))).await;
}
