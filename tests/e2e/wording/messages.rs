//! What a model is told, what the API says when it refuses, and mail.

use super::*;
use crate::stand_in::smtp::MailServer;

#[tokio::test]
async fn messages_for_the_model() {
    let app = Sayso::start_with(&policy_without_chat()).await;
    let agent = app.agent_named("billing");
    let mia = app.api(MIA);
    let mut requests = vec![("Denied", agent.asks(batch(&["drop_table"])).await)];
    let edit = json!({"action": "edit", "arguments": {"order": "A-4192", "amount": 25_000}});
    for (heading, decisions) in [
        ("Rejected", json!({"rest": {"action": "reject"}})),
        ("With a comment", json!({"rest": {"action": "reject", "comment": "Offer a voucher."}})),
        ("Asked back", json!({"rest": {"action": "ask", "comment": "Why the full amount?"}})),
        ("Stopped", json!({"stop": true})),
        ("Edited", json!({"decisions": {"0": edit}})),
    ] {
        let request = agent.asks(damaged_order_refund()).await;
        mia.decides(&request, decisions).await.json(200);
        requests.push((heading, agent.reads(&request).await));
    }
    let cancelled = agent.asks(deploy()).await;
    app.api("ops").cancels(&cancelled).await.json(200);
    requests.push(("Cancelled", cancelled));
    requests.push(("Never read", mia.approves(&agent.asks(damaged_order_refund()).await).await));
    requests.push(("Expired", agent.asks(deploy()).await));

    app.advance(days(2)).await;

    let mut seen = Transcript::default();
    for (heading, request) in requests {
        let request = agent.reads(&request).await;
        seen.add(heading, request.only_call()["message"].as_str().unwrap_or("(no message)"));
    }
    seen.assert_matches("model");
}

#[tokio::test]
async fn refusals_of_the_api() {
    let app = Sayso::start_with(&policy_without_chat()).await;
    let mut seen = Transcript::default();
    let mut add = |heading: &str, reply: Reply| {
        let problem = reply.problem(reply.status);
        let code = problem["code"].text();
        let detail = problem["detail"].text();
        seen.add(heading, &format!("{} {code}: {detail}", reply.status));
    };
    let agent = app.agent();
    let request = agent.asks(damaged_order_refund().with(json!({"requested_by": ADA}))).await;

    let wrong_secret = app.agent().signing_with(secret_of("another agent"));
    add("A wrong secret", wrong_secret.submits(deploy()).await);
    add("No calls", agent.submits(json!({"calls": []})).await);
    add("A claim before the decision", agent.claims(&request, "0", "worker-1").await);
    add("A token that only reads", app.api("auditor").tries_to_approve(&request).await);
    add("Too low a tier", app.api(OTTO).tries_to_approve(&request).await);
    add("One's own request", app.api(ADA).tries_to_approve(&request).await);
    app.api(MIA).approves(&request).await;
    add("Already decided", app.api(MIA).tries_to_approve(&request).await);
    agent.claims(&request, "0", "worker-1").await.json(200);
    add("A second claim", agent.claims(&request, "0", "worker-2").await);
    app.advance(days(2)).await;
    add("A late claim", agent.claims(&request, "0", "worker-1").await);

    seen.assert_matches("api_refusals");
}

#[tokio::test]
async fn mail() {
    let server = MailServer::start().await;
    let app = Sayso::start_with(&format!(
        "public_url = 'https://sayso.example.com'
         smtp = {{ url = 'smtp://{}', from = 'sayso@example.com' }}
         channels.mailed.email = true
         defaults.channel = 'mailed'
         {}",
        server.address,
        policy_without_chat()
    ))
    .await;
    let mut seen = Transcript::default();

    app.agent().asks(damaged_order_refund()).await;

    seen.add("To an approver", &server.first_mail_to(MIA).await);
    seen.assert_matches("mail");
}
