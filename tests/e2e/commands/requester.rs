//! The direct message that tells the requester the result.

use super::RULES;
use crate::harness::*;

on_every_platform![
    the_requester_is_told_once_and_only_of_what_people_were_asked,
    a_requester_outside_the_configuration_is_found_by_address,
    a_restricted_request_tells_only_how_it_ended,
    a_withdrawal_is_told_too,
];

fn asked_by(person: &str, submission: Value) -> Value {
    submission.with(json!({"requested_by": person}))
}

async fn the_requester_is_told_once_and_only_of_what_people_were_asked(chat: Chat) {
    let app = Sayso::in_chat(&chat, "").await;
    app.agent().asks(asked_by(OTTO, lookup())).await;
    let request = app.agent().asks(asked_by(OTTO, refund())).await;
    let form = chat.person(MIA).opens(&chat.next_card().await.button("Reject")).await;
    assert_eq!(chat.platform().direct_messages(OTTO), []);

    form.fill("Comment", "Ask <!channel> first").submit().await;

    let told = chat.person(OTTO).direct_message(0).await;
    for words in ["Rejected", "issue_refund", MIA, "Ask <!channel> first", request.id()] {
        told.text.assert_contains(words);
    }
    told.text.assert_lacks("amount");
    let card = chat.messages()[0].id.replace('.', "");
    told.links[0].assert_contains(&card);
    app.agent().asks(refund()).await;
    let card = chat.next_message().await.id.replace('.', "");
    let has_link = async || chat.person(ADA).asks("pending").await.links.concat().contains(&card);
    eventually("a link to the card", async || has_link().await.then_some(())).await;
    assert!(told.mentions.is_empty() && told.buttons.is_empty(), "{told:?}");
    a_quiet_moment().await;
    assert_eq!((chat.platform().direct_messages(OTTO).len(), chat.messages().len()), (1, 2));
}

async fn a_requester_outside_the_configuration_is_found_by_address(chat: Chat) {
    let app = Sayso::in_chat(&chat, "").await;
    for requester in ["stranger@customer.example", STRANGER] {
        let request = app.agent().asks(asked_by(requester, refund())).await;
        app.api(MIA).approves(&request).await;
        if requester == STRANGER {
            chat.person(STRANGER).direct_message(0).await.text.assert_contains(request.id());
        }
    }
}

async fn a_restricted_request_tells_only_how_it_ended(chat: Chat) {
    let app = Sayso::in_chat(&chat, RULES).await;
    for (place, tool) in ["set_salary", "close_case"].into_iter().enumerate() {
        let request = app.agent().asks(asked_by(OTTO, call(tool, json!({})))).await;
        let rejection = json!({"rest": {"action": "reject", "comment": "Under review"}});
        let path = format!("/requests/{}/decisions", request.id());
        app.api(MIA).posts(&path, rejection).await.json(200);

        let told = chat.person(OTTO).direct_message(place).await.text;
        told.assert_contains("Rejected");
        for words in [tool, MIA, "Under review"] {
            told.assert_lacks(words);
        }
    }
}

async fn a_withdrawal_is_told_too(chat: Chat) {
    let app = Sayso::in_chat(&chat, "").await;
    let agent = app.agent_named("billing");
    let request = agent.asks(asked_by(OTTO, refund())).await;
    app.api(MIA).approves(&request).await;
    chat.person(OTTO).direct_message(0).await.text.assert_contains("Approved");

    agent.cancels(&request).await.json(200);

    chat.person(OTTO).direct_message(1).await.text.assert_contains("Withdrawn");
}
