//! An approved call runs at most once, and the agent says what became of it.

mod receipts;

use futures_util::future::join_all;
use reqwest::Method;

use crate::harness::*;
use crate::stand_in::slack::Slack;

async fn approved_refund(app: &Sayso) -> Request {
    app.api(MIA).approves(&app.agent().asks(refund()).await).await
}

fn succeeded() -> Value {
    json!({"call": "0", "status": "succeeded"})
}

/// The `detail` of a refusal that must have this status and code.
#[track_caller]
fn refusal(reply: &Reply, status: u16, code: &str) -> String {
    let problem = reply.problem(status);
    assert_eq!(problem["code"], code, "{problem}");
    problem["detail"].text().to_owned()
}

#[tokio::test]
async fn of_a_hundred_claimants_at_once_one_wins_and_stays_the_winner() {
    let mut app = Sayso::start_with("limits.requests_per_second = 1000").await;
    let (request, agent) = (approved_refund(&app).await, app.agent());
    let claimants: Vec<String> = (0..100).map(|number| format!("worker-{number}")).collect();

    let replies = join_all(claimants.iter().map(|name| agent.claims(&request, "0", name))).await;

    let (won, lost): (Vec<_>, Vec<_>) =
        claimants.iter().zip(&replies).partition(|(_, reply)| reply.status == 200);
    let [(winner, reply)] = won[..] else { panic!("{} claimants won", won.len()) };
    assert_eq!(reply.json(200), json!({"arguments": {"order": 4192, "amount": 40_000}}));
    for (_, reply) in &lost {
        refusal(reply, 409, "already_claimed");
    }
    app.restart().await;
    refusal(&app.agent().claims(&request, "0", lost[0].0).await, 409, "already_claimed");
    app.agent().claims(&request, "0", winner).await.json(200);
    app.audited(&request, "claimed").await.assert_has(json!([{"call": "0", "via": "agent"}]));
    assert_eq!(app.verify_audit().await["ok"], true);
}

#[tokio::test]
async fn only_an_approved_call_of_a_decided_request_can_be_claimed() {
    let app = Sayso::start().await;
    let agent = app.agent();
    let request = agent.asks(batch(&["get_order", "send_email", "drop_table"])).await;

    for (call, cause) in [("0", "Other calls"), ("1", "still pending"), ("2", "denied by policy")] {
        refusal(&agent.claims(&request, call, "a").await, 409, "not_approved").assert_says(cause);
    }
    app.api(OTTO).rejects(&request).await;

    refusal(&agent.claims(&request, "1", "a").await, 409, "not_approved").assert_says("rejected");
    refusal(&agent.claims(&request, "3", "a").await, 409, "unknown_call");
    agent.claims(&request, "0", "a").await.json(200);
}

#[tokio::test]
async fn a_withdrawn_call_cannot_be_claimed_or_reported() {
    let app = Sayso::start().await;
    let (agent, tools) = (app.agent(), ["send_email", "close_ticket"]);
    let stopped = app.api(OTTO).approves_call(&agent.asks(batch(&tools)).await, "0").await;
    let cancelled = app.api(OTTO).approves_call(&agent.asks(batch(&tools)).await, "0").await;

    app.api(MIA).decides(&stopped, json!({"stop": true})).await.json(200);
    agent.cancels(&cancelled).await.json(200);

    for request in [stopped, cancelled] {
        for reply in
            [agent.claims(&request, "0", "a").await, agent.reports(&request, succeeded()).await]
        {
            refusal(&reply, 409, "not_approved").assert_says("withdrawn");
        }
    }
}

#[tokio::test]
async fn a_call_that_was_claimed_or_reported_is_not_withdrawn() {
    let app = Sayso::start().await;
    app.resume.answers_from_now_on(Answer::Status(503));
    let request = app.agent().asks(batch(&["get_order", "get_user", "get_invoice"])).await;
    assert_eq!(app.agent().reports(&request, succeeded()).await.status, 204);
    app.agent().claims(&request, "1", "a").await.json(200);

    app.api("ops").cancels(&request).await.json(200);

    assert_eq!(app.statuses(&request).await, ["approved", "approved", "withdrawn"]);
}

#[tokio::test]
async fn past_valid_until_nobody_can_claim_but_the_winner_can_report() {
    let app = Sayso::start_with("defaults.valid_for = '2h'").await;
    app.resume.answers_from_now_on(Answer::Status(503));
    let agent = app.agent();
    let request = agent.asks(batch(&["get_order", "get_user", "drop_table"])).await;
    agent.claims(&request, "0", "winner").await.json(200);

    app.advance_past(request["valid_until"].time()).await;

    for (call, claimant) in [("0", "winner"), ("0", "other"), ("1", "a"), ("2", "a"), ("9", "a")] {
        refusal(&agent.claims(&request, call, claimant).await, 410, "no_longer_valid");
    }
    assert_eq!(app.statuses(&request).await, ["approved", "withdrawn", "rejected"]);
    assert_eq!(agent.reports(&request, succeeded()).await.status, 204);
}

#[tokio::test]
async fn a_deny_rule_added_after_the_approval_refuses_even_the_winner() {
    let mut app = Sayso::start().await;
    let (claimed, unclaimed) = (approved_refund(&app).await, approved_refund(&app).await);
    let small = app.agent().asks(call("issue_refund", json!({"amount": 5}))).await;
    app.agent().claims(&claimed, "0", "a").await.json(200);

    app.restart_with("rules = [{ name = 'freeze', when = 'args.amount > 100', verdict = 'deny' }]")
        .await;

    for request in [&claimed, &unclaimed] {
        let reply = app.agent().claims(request, "0", "a").await;
        refusal(&reply, 409, "not_approved").assert_contains("freeze");
    }
    app.audited(&unclaimed, "claimed").await.assert_has(json!([]));
    app.agent().claims(&small, "0", "a").await.json(200);
}

#[tokio::test]
async fn claims_and_outcomes_need_the_requests_agent_and_their_own_webhook_id() {
    let app = Sayso::start().await;
    let request = app.agent().asks(lookup()).await;
    let id = request.id();

    for (verb, signed_as, body) in [
        ("claim", "outcome", json!({"call": "0", "claimant": "a"})),
        ("outcome", "claim", succeeded()),
    ] {
        let path = format!("/requests/{id}/{verb}");
        let send = |agent: Agent, verb: &str| {
            Reply::to(agent.signed(Method::POST, &path, &format!("{verb}:{id}"), body.to_string()))
        };
        send(app.agent(), signed_as).await.problem(401);
        send(app.agent_named("billing"), verb).await.problem(404);
    }

    app.agent().claims(&request, "0", "b").await.json(200);
}

#[tokio::test]
async fn bad_input_names_its_field_and_spends_nothing() {
    let app = Sayso::start().await;
    let agent = app.agent();
    let request = agent.asks(lookup()).await;

    for claimant in ["", " ", &"x".repeat(257)] {
        let reply = agent.claims(&request, "0", claimant).await;
        refusal(&reply, 422, "invalid").assert_contains("claimant");
    }
    for (field, value) in [("status", "done"), ("detail", &"é".repeat(2001)), ("result", "")] {
        let reply = agent.reports(&request, succeeded().with(json!({field: value}))).await;
        refusal(&reply, 422, "invalid").assert_contains(field);
    }

    agent.claims(&request, "0", &"x".repeat(256)).await.json(200);
    let longest = succeeded().with(json!({"detail": "é".repeat(2000)}));
    assert_eq!(agent.reports(&request, longest).await.status, 204);
}

#[tokio::test]
async fn an_outcome_is_masked_audited_and_posted_in_the_thread_once() {
    let chat = Slack::start().await.chat();
    let app = Sayso::in_chat(&chat, "").await;
    let agent = app.agent();
    let request = agent.asks(call("log_in", json!({"password": "correct-horse-battery"}))).await;
    let card = chat.next_card().await;
    app.api(MIA).approves(&request).await;
    agent.claims(&request, "0", "a").await.json(200);
    let detail = "<!channel> The bank refused correct-horse-battery";
    let failed = json!({"call": "0", "status": "failed", "detail": detail});

    for _ in 0..2 {
        assert_eq!(agent.reports(&request, failed.clone()).await.status, 204);
    }
    for other in [json!({"status": "succeeded"}), json!({"detail": "Something else"})] {
        let reply = agent.reports(&request, failed.clone().with(other)).await;
        refusal(&reply, 409, "outcome_reported");
    }

    let reply = chat.next_message().await;
    assert_eq!(reply.thread, card.posted.thread);
    for words in ["failed", "log_in", "The bank refused"] {
        reply.page.text.assert_contains(words);
    }
    assert!(reply.page.mentions.is_empty(), "{:?}", reply.page.mentions);
    let rows = app.audited(&request, "executed").await;
    rows.assert_has(json!([{"call": "0", "detail": {"status": "failed", "claimed": true}}]));
    rows[0]["detail"]["detail"].text().assert_contains("The bank refused");
    format!("{rows} {} {}", reply.page.text, app.log()).assert_lacks("correct-horse");
    a_quiet_moment().await;
    assert_eq!(chat.messages().len(), 2);
}

#[tokio::test]
async fn an_outcome_without_a_claim_is_recorded_and_spends_the_approval() {
    let app = Sayso::start().await;
    let request = app.agent().asks(refund()).await;
    refusal(&app.agent().reports(&request, succeeded()).await, 409, "not_approved");
    app.api(MIA).approves(&request).await;

    assert_eq!(app.agent().reports(&request, succeeded()).await.status, 204);

    refusal(&app.agent().claims(&request, "0", "a").await, 409, "already_claimed");
    app.audited(&request, "executed").await.assert_has(json!([{"detail": {"claimed": false}}]));
    app.audited(&request, "claimed").await.assert_has(json!([]));
}

#[tokio::test]
async fn one_claimant_resumes_a_request_that_approves_nothing() {
    let mut app = Sayso::start().await;
    let agent = app.agent();
    let request = app.api(MIA).rejects(&agent.asks(refund()).await).await;
    let names = ["a", "b", "c", "d"];

    let replies = join_all(names.map(|name| agent.claims_resume(&request, name))).await;

    let won = names.iter().zip(&replies).filter(|(_, reply)| reply.status == 204);
    let [(winner, _)] = won.collect::<Vec<_>>()[..] else { panic!("not one winner") };
    app.restart().await;
    app.advance_past(request["valid_until"].time()).await;
    refusal(&app.agent().claims_resume(&request, "e").await, 409, "already_claimed");
    assert_eq!(app.agent().claims_resume(&request, winner).await.status, 204);
}

#[tokio::test]
async fn a_resume_cannot_be_claimed_while_a_call_is_pending_or_approved() {
    let app = Sayso::start().await;
    let agent = app.agent();
    let request = agent.asks(refund()).await;

    agent.claims_resume(&request, "a").await.problem(422);
    app.api(MIA).approves(&request).await;
    agent.claims_resume(&request, "a").await.problem(422);

    agent.claims(&request, "0", "b").await.json(200);
}
