//! One request shown in both Slack and Teams.

use crate::harness::*;
use crate::stand_in::{slack::Slack, teams::Teams};

async fn start() -> ([Chat; 2], Sayso) {
    let chats = [Slack::start().await.chat(), Teams::start().await.chat()];
    let app = Sayso::in_chats(&chats, "").await;
    (chats, app)
}

#[tokio::test]
async fn a_decision_in_either_settles_both() {
    let (chats, app) = start().await;

    for (here, there) in [(0, 1), (1, 0)] {
        let request = app.agent().asks(refund()).await;
        let cards = [chats[0].next_card().await, chats[1].next_card().await];

        chats[here].person(MIA).presses(&cards[here].button("Approve")).await;

        for card in &cards {
            card.settled().await.text.assert_contains(MIA);
        }
        let late = cards[there].button("Approve");
        chats[there].person(ADA).is_refused(&late).await.assert_contains(MIA);
        app.audited(&request, "approved").await.assert_has(json!([{"actor": MIA}]));
    }
}

#[tokio::test]
async fn the_requester_is_refused_in_both() {
    let (chats, app) = start().await;
    let request = app.agent().asks(refund().with(json!({"requested_by": ADA}))).await;

    for chat in &chats {
        let approve = chat.next_card().await.button("Approve");
        chat.person(ADA).is_refused(&approve).await.assert_says("someone else");
    }

    app.audited(&request, "refused").await.assert_has(json!([{"actor": ADA}, {"actor": ADA}]));
    assert_eq!(app.statuses(&request).await, ["pending"]);
}

#[tokio::test]
async fn one_person_in_both_is_one_vote() {
    let (chats, mut app) = start().await;
    app.reload_with("rules = [{ name = 'two', verdict = 'ask', quorum = 2 }]").await;
    let request = app.agent().asks(refund()).await;
    let cards = [chats[0].next_card().await, chats[1].next_card().await];
    let in_teams = cards[1].button("Approve");

    chats[0].person(MIA).presses(&cards[0].button("Approve")).await;
    chats[1].person(MIA).is_refused(&in_teams).await.assert_says("already approved");

    assert_eq!(app.statuses(&request).await, ["pending"]);
    cards[1].once("shows the vote", |page| page.text.contains(MIA)).await;
    chats[1].person(ADA).presses(&in_teams).await;
    assert_eq!(app.resume.hears().await.only_call()["by"], json!([MIA, ADA]));
}
