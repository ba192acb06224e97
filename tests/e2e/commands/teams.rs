//! Commands typed in a Teams channel, where no answer is private.

use crate::harness::*;
use crate::stand_in::teams::{Fault, Operation, Teams};

#[tokio::test]
async fn a_command_in_a_channel_is_answered_only_in_the_persons_own_chat() {
    let teams = Teams::start().await;
    let chat = teams.chat();
    let app = Sayso::in_chat(&chat, "").await;
    app.agent().asks(refund()).await;
    chat.next_card().await;
    let command =
        || teams.mention(MIA, "approvals").with(json!({"text": "pending&nbsp;<at>sayso</at>\n"}));

    // Once for the person's id in the team, and once for their object id.
    for _ in 0..2 {
        teams.fails_next(Operation::OpenChat, Fault::Error(403, "ForbiddenOperationException"));
    }
    for words in ["add the sayso app", "our own chat"] {
        teams.deliver(&command()).await;
        let reply = chat.next_message().await.page.text;
        reply.assert_says(words);
        reply.assert_lacks("issue_refund");
    }

    chat.person(MIA).direct_message(0).await.text.assert_contains("issue_refund");
}

#[tokio::test]
async fn a_sign_in_link_asked_for_in_a_channel_stays_out_of_it() {
    let teams = Teams::start().await;
    let chat = teams.chat();
    let _app = Sayso::in_chat(&chat, "public_url = 'https://sayso.example.com'").await;
    let command = teams.mention(MIA, "approvals").with(json!({"text": "<at>sayso</at> login"}));

    teams.deliver(&command).await;

    let reply = chat.next_message().await.page;
    reply.text.assert_says("our own chat");
    assert_eq!(reply.links, [""; 0]);
    chat.person(MIA).direct_message(0).await.links[0].assert_contains("/login/");
}

#[tokio::test]
async fn a_cards_button_decides_nothing_from_a_personal_chat() {
    let teams = Teams::start().await;
    let chat = teams.chat();
    let app = Sayso::in_chat(&chat, "").await;
    let request = app.agent().asks(refund()).await;
    let mut click = teams.click(MIA, &chat.next_card().await.button("Approve"));
    click["conversation"] = json!({"id": "a:mia", "conversationType": "personal"});

    teams.deliver(&click).await.text.assert_says("not sent to this conversation");

    assert_eq!(app.statuses(&request).await, ["pending"]);
}
