//! The Connector's errors and limits.

use super::start;
use crate::harness::*;
use crate::stand_in::teams::{Fault, Operation};

#[tokio::test]
async fn posts_and_updates_outlast_conflicts_and_outages() {
    let (teams, chat, app) = start().await;
    for operation in [Operation::Post, Operation::Update] {
        teams.fails_next(operation, Fault::Error(412, "PreconditionFailed"));
        teams.fails_next(operation, Fault::Error(502, "ServiceError"));
    }
    app.agent().asks(refund()).await;
    let card = chat.next_card().await;

    chat.person(MIA).presses(&card.button("Approve")).await;

    card.settled().await.text.assert_contains(MIA);
    assert_eq!(teams.answers(Operation::Post), [412, 502, 201]);
    assert_eq!(teams.answers(Operation::Update), [412, 502, 200]);
}

#[tokio::test]
async fn retry_after_holds_back_every_post_to_the_channel() {
    let (teams, chat, app) = start().await;
    teams.fails_next(Operation::Post, Fault::Throttled(4));

    app.agent().asks(refund()).await;
    app.agent().asks(refund()).await;

    chat.next_card().await;
    chat.next_card().await;
    assert_eq!(teams.answers(Operation::Post), [429, 201, 201]);
}

#[tokio::test]
async fn a_card_that_teams_finds_too_big_is_followed_by_a_smaller_one() {
    let (teams, chat, app) = start().await;
    teams.limit_messages_to(3_800);
    let arguments: Value = (0..20).map(|key| (format!("key_{key}"), "x".repeat(100))).collect();
    app.agent().asks(call("send_email", arguments)).await;

    let card = chat.next_card().await;

    assert_eq!(teams.answers(Operation::Post)[0], 413);
    assert_eq!(card.labels(), ["Details", "Reject", "Ask back"]);
    chat.person(OTTO).opens(&card.button("Details")).await.submit().await;
    card.settled().await.text.assert_contains(OTTO);
}

#[tokio::test]
async fn a_burst_of_requests_and_decisions_stays_within_the_rate_limits() {
    let (teams, chat, app) = start().await;
    for _ in 0..10 {
        app.agent().asks(refund()).await;
    }

    let mut cards = Vec::new();
    for _ in 0..10 {
        let card = chat.next_card().await;
        chat.person(MIA).presses(&card.button("Approve")).await;
        cards.push(card);
    }
    for card in &cards {
        card.settled().await;
    }

    assert_eq!(teams.answers(Operation::Post), [201; 10]);
    assert_eq!(teams.answers(Operation::Update), [200; 10]);
}

#[tokio::test]
async fn a_click_does_not_wait_for_the_connector() {
    let (teams, chat, app) = start().await;
    teams.fails_next(Operation::Update, Fault::Hang);
    app.agent().asks(refund()).await;

    chat.person(MIA).presses(&chat.next_card().await.button("Approve")).await;

    assert_eq!(app.resume.hears().await.statuses(), ["approved"]);
}
