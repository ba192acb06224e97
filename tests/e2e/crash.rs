//! `kill -9` at each step between a submission and its callback.

use futures_util::future::join_all;

use crate::harness::*;
use crate::stand_in::slack::{Fault, Slack};

/// A try that a crash cuts off is repeated once its lease, which follows this timeout, runs out.
const SHORT_LEASE: &str = "agents.support.resume_timeout = '3s'";

async fn assert_approved_once(app: &Sayso, request: &Request) {
    app.agent().awaits(request, "delivery", "delivered").await;
    let tries = app.resume.tries();
    assert!(
        tries
            .iter()
            .all(|callback| callback.id() == tries[0].id() && callback.body == tries[0].body),
        "{tries:#?}"
    );
    tries[0]
        .request()
        .assert_has(json!({"id": request.id(), "calls": [{"status": "approved", "by": [MIA]}]}));
    assert_eq!(app.history(request).await, ["requested", "approved", "delivered"]);
    assert_eq!(app.verify_audit().await["ok"], true);
}

#[tokio::test]
async fn an_approval_survives_a_kill_after_every_step() {
    let chat = Slack::start().await.chat();
    let mut app = Sayso::in_chat(&chat, SHORT_LEASE).await;

    let request = Request(app.agent().submits_with_key("key", refund()).await.json(201));
    app.restart().await;
    assert_eq!(app.agent().submits_with_key("key", refund()).await.json(200)["id"], request["id"]);

    app.agent().awaits(&request, "notice", "posted").await;
    let card = chat.next_card().await;
    app.restart().await;

    let form = chat.person(MIA).opens(&card.button("Details")).await;
    app.restart().await;

    app.resume.answers_from_now_on(Answer::Status(503));
    form.submit().await;
    app.restart().await;

    app.resume.next_try().await;
    app.kill().await;
    app.resume.answers_from_now_on(Answer::Status(200));
    app.restart().await;

    assert_approved_once(&app, &request).await;
    card.settled().await.text.assert_contains(MIA);
    let tries = app.resume.tries().len();
    app.restart().await;
    a_quiet_moment().await;
    assert_eq!(app.resume.tries().len(), tries);
}

#[tokio::test]
async fn a_card_posted_just_before_a_kill_works_and_is_corrected() {
    let slack = Slack::start().await;
    let chat = slack.chat();
    let mut app = Sayso::in_chat(&chat, "").await;
    slack.fails_next("chat.postMessage", Fault::Hang);
    let request = app.agent().asks(refund()).await;
    let orphan = chat.next_card().await;

    app.restart().await;
    let duplicate = chat.next_card().await;
    chat.person(MIA).presses(&orphan.button("Approve")).await;

    assert_approved_once(&app, &request).await;
    for card in [orphan, duplicate] {
        card.settled().await.text.assert_contains(MIA);
    }
}

#[tokio::test]
async fn a_click_that_was_acknowledged_is_never_lost() {
    let slack = Slack::start().await;
    let chat = slack.chat();
    let mut app = Sayso::in_chat(&chat, SHORT_LEASE).await;
    let request = app.agent().asks(refund()).await;
    let card = chat.next_card().await;
    slack.fails_next("chat.update", Fault::Status(500));

    chat.person(MIA).presses(&card.button("Approve")).await;
    app.restart().await;

    assert_approved_once(&app, &request).await;
    card.settled().await.text.assert_contains(MIA);
}

#[tokio::test]
async fn a_callback_cut_off_by_a_kill_is_repeated() {
    let mut app = Sayso::start_with(SHORT_LEASE).await;
    app.resume.answers_next([Answer::Slow(seconds(60))]);
    let request = app.api(MIA).approves(&app.agent().asks(refund()).await).await;
    app.resume.next_try().await;

    app.restart().await;

    assert_approved_once(&app, &request).await;
    assert_eq!(app.resume.tries().len(), 2);
}

#[tokio::test]
async fn old_buttons_work_after_downtime_and_what_lapsed_expires_once() {
    let chat = Slack::start().await.chat();
    let mut app = Sayso::in_chat(&chat, "").await;
    let lapsing = app.agent().asks(refund().with(json!({"expires_in": 6}))).await;
    let lapsing_card = chat.next_card().await;
    let lasting = app.agent().awaits(&app.agent().asks(refund()).await, "notice", "posted").await;
    let lasting_card = chat.next_card().await;

    app.kill().await;
    sleep_past(lapsing["expires_at"].time()).await;
    app.restart().await;

    app.resume
        .hears()
        .await
        .assert_has(json!({"id": lapsing.id(), "calls": [{"status": "expired"}]}));
    lapsing_card.settled().await.text.assert_says("expired");
    app.agent().awaits(&lapsing, "delivery", "delivered").await;
    app.restart().await;
    chat.person(MIA).presses(&lasting_card.button("Approve")).await;
    app.resume
        .hears()
        .await
        .assert_has(json!({"id": lasting.id(), "calls": [{"status": "approved"}]}));
    assert_eq!(app.history(&lapsing).await, ["requested", "expired", "delivered"]);
}

#[tokio::test]
async fn every_accepted_submission_survives_a_kill_under_load() {
    let mut app = Sayso::start().await;
    let agent = app.agent_named("billing");
    let submitter = async |name: usize| {
        let mut accepted = Vec::new();
        loop {
            let key = format!("{name}-{}", accepted.len());
            match agent
                .signed(reqwest::Method::POST, "/requests", &key, lookup().to_string())
                .send()
                .await
            {
                Ok(response) if response.status() == 201 => accepted.push(key),
                Ok(response) => assert_eq!(response.status(), 429),
                Err(_killed) => return accepted,
            }
        }
    };

    let (accepted, ()) = tokio::join!(join_all((0..16).map(submitter)), async {
        eventually("some load", async || {
            (app.verify_audit().await["rows"].as_u64() > Some(200)).then_some(())
        })
        .await;
        app.kill().await;
    });
    app.restart_with("limits.requests_per_second = 100000").await;

    let agent = app.agent_named("billing");
    for key in accepted.concat() {
        agent.submits_with_key(&key, lookup()).await.json(200);
    }
    let stored = app.api("auditor").lists("/requests").await.len();
    assert_eq!(app.api("auditor").lists("/audit?event=approved").await.len(), stored);
    assert_eq!(app.verify_audit().await["ok"], true);
}
