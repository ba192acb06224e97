//! A channel's `webhook`.

use serde_json::{Value, json};

use crate::harness::*;

async fn observed(rules: &str) -> Sayso {
    let secret = secret_of("pager");
    let channel =
        format!(r#"channels.pager.webhook = {{ url = "$RESUME/pager", secret = "{secret}" }}"#);
    Sayso::start_with(&format!("{channel}\n{rules}")).await
}

async fn next_event(app: &Sayso) -> (String, Value) {
    let event = app.resume.next_try().await;
    assert_eq!(event.path, "/pager");
    assert!(event.is_signed_with(&secret_of("pager")));
    (event.id().to_owned(), serde_json::from_str(&event.body).unwrap())
}

#[tokio::test]
async fn an_observer_hears_once_of_a_masked_request_and_once_of_each_outcome() {
    let app = observed("defaults.quorum = 2").await;
    let agent = app.agent_named("billing");
    agent.asks(lookup()).await;
    let mut submission = call("rotate", json!({"token": "hunter2-hunter2"}));
    submission["state"] = json!("for the agent alone");
    let request = agent.asks(submission).await;

    let (pending_id, pending) = next_event(&app).await;
    let data = json!({"id": request.id(), "calls": [{"arguments": {"token": "[hidden]"}}]});
    pending.assert_has(json!({"type": "request.pending", "data": data}));
    pending.to_string().assert_lacks("for the agent alone");
    agent.awaits(&request, "notice", "posted").await;

    app.api(MIA).approves(&request).await;
    app.api(ADA).approves(&request).await;
    let (decided_id, decided) = next_event(&app).await;
    decided.assert_has(
        json!({"type": "request.decided", "data": {"calls": [{"status": "approved"}]}}),
    );

    agent.cancels(&request).await.json(200);
    let (withdrawn_id, withdrawn) = next_event(&app).await;
    withdrawn.assert_has(json!({"data": {"calls": [{"status": "withdrawn"}]}}));
    assert!(pending_id != decided_id && decided_id != withdrawn_id);
}

#[tokio::test]
async fn an_observer_learns_nothing_of_a_private_or_restricted_call() {
    for defaults in ["defaults.private = true", r#"defaults.viewers = ["ada@example.com"]"#] {
        let app = observed(defaults).await;
        let request = app.agent_named("billing").asks(call("fire", json!({"who": "sam"}))).await;

        let (_, event) = next_event(&app).await;
        event.assert_has(json!({"data": {"id": request.id(), "status": "pending"}}));
        event.to_string().assert_lacks("fire");
        event.to_string().assert_lacks("sam");
    }
}

#[tokio::test]
async fn a_failed_event_is_retried_under_its_id_until_a_410() {
    let app = observed("").await;
    app.resume.answers_next([Answer::Status(500), Answer::Status(410)]);
    let agent = app.agent_named("billing");
    let request = agent.asks(refund()).await;

    assert_eq!(next_event(&app).await.0, next_event(&app).await.0);
    let failed = agent.awaits(&request, "notice", "failed").await;
    failed["notice"]["error"].text().assert_contains("410");
    assert_eq!(failed.statuses(), ["pending"]);
}

#[tokio::test]
async fn an_observer_that_an_escalation_brings_in_hears_of_the_request() {
    let secret = secret_of("desk");
    let app = observed(&format!(
        "channels.desk.webhook = {{ url = '$RESUME/desk', secret = '{secret}' }}\n\
         defaults = {{ channel = 'desk', escalate = {{ after = '2h', channel = 'pager' }} }}"
    ))
    .await;
    let request = app.agent_named("billing").asks(refund()).await;

    app.advance(hours(2)).await;
    while app.resume.next_try().await.path != "/pager" {}

    assert_eq!(app.api(MIA).approves(&request).await["status"], "decided");
}
