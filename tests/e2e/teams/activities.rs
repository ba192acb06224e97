//! Activities that carry a good token, and what each may and may not do.

use super::{notice_error, start};
use crate::harness::*;
use crate::stand_in::teams::{OTHER_TENANT, Operation, channel_id, object_id};

#[tokio::test]
async fn a_click_that_no_member_of_the_tenant_made_decides_nothing() {
    let (teams, chat, app) = start().await;
    let request = app.agent().asks(refund()).await;
    let click = teams.click(MIA, &chat.next_card().await.button("Approve"));
    let (host, conversation) = ("/channelData/tenant/id", "/conversation/tenantId");

    for changes in [
        vec![(host, json!(OTHER_TENANT)), (conversation, json!(OTHER_TENANT))],
        vec![(host, json!(OTHER_TENANT))],
        vec![(conversation, json!(OTHER_TENANT))],
        vec![("/channelData", json!({})), (conversation, Value::Null)],
        vec![("/from", json!({"id": "29:mia", "name": MIA}))],
        vec![("/from/aadObjectId", json!(""))],
        vec![("/from", json!({"id": "29:x", "name": MIA, "aadObjectId": object_id(STRANGER)}))],
        vec![("/value/trigger", json!("automatic"))],
        vec![("/channelId", json!("skype"))],
        vec![("/value/action/data", json!({"action": "nonsense"}))],
        vec![("/value", json!([]))],
        vec![("/name", json!("task/fetch"))],
        vec![("/type", json!("messageReaction"))],
    ] {
        let mut altered = click.clone();
        for (pointer, value) in &changes {
            *altered.pointer_mut(pointer).expect("a field of a click") = value.clone();
        }
        assert_ne!(teams.deliver_signed(&altered).await.status, 500, "{changes:?}");
        assert_eq!(app.statuses(&request).await, ["pending"], "{changes:?}");
    }

    // Some clients send no trigger, and a wrong `replyToId`.
    let sparse = json!({"value": {"action": click["value"]["action"]}, "replyToId": "1"});
    teams.deliver(&click.with(sparse)).await;
    let voter = json!({"surface": "teams", "platform_id": object_id(MIA)});
    app.audited(&request, "approved").await.assert_has(json!([{"detail": {"voters": [voter]}}]));
}

#[tokio::test]
async fn a_click_from_another_conversation_is_refused() {
    let (teams, chat, app) = start().await;
    let request = app.agent().asks(refund()).await;
    let mut click = teams.click(MIA, &chat.next_card().await.button("Approve"));
    click["conversation"]["id"] = format!("{};messageid=1", channel_id("elsewhere")).into();
    click["channelData"]["channel"]["id"] = channel_id("elsewhere").into();

    teams.deliver(&click).await.json(200)["value"].text().assert_says("conversation");

    assert_eq!(app.history(&request).await, ["requested", "refused"]);
}

#[tokio::test]
async fn a_repeated_click_decides_once_and_the_first_is_answered_with_the_outcome() {
    let (teams, chat, app) = start().await;
    let request = app.agent().asks(refund()).await;
    let click = teams.click(MIA, &chat.next_card().await.button("Approve"));

    let answer = teams.deliver(&click).await.json(200);
    tokio::join!(teams.deliver(&click), teams.deliver(&click));

    answer.assert_has(json!({"statusCode": 200, "value": {"type": "AdaptiveCard"}}));
    answer.to_string().assert_contains(&format!("approved by {MIA}"));
    a_quiet_moment().await;
    app.audited(&request, "approved").await.assert_has(json!([{"actor": MIA}]));
    assert_eq!(app.resume.tries().len(), 1);
}

#[tokio::test]
async fn a_form_is_seen_by_one_person_and_back_closes_it() {
    let (teams, chat, app) = start().await;
    let request = app.agent().asks(refund()).await;
    let card = chat.next_card().await;

    for label in ["Details", "Reject"] {
        chat.person(MIA).opens(&card.button(label)).await;
        teams.goes_back(MIA).await;
        assert_eq!(chat.platform().open_form(MIA), None);
    }

    assert_eq!(app.statuses(&request).await, ["pending"]);
    assert_eq!((card.now(), teams.answers(Operation::Update)), (card.clone(), vec![]));
}

#[tokio::test]
async fn a_card_waits_out_a_removal_and_is_posted_after_the_next_install() {
    let (teams, chat, app) = start().await;
    teams.deliver(&teams.installation("approvals", "remove")).await;
    let request = app.agent().asks(refund()).await;
    notice_error(&app, &request).await.assert_says("add");

    teams.deliver(&teams.installation("approvals", "add")).await;

    app.agent().awaits(&request, "notice", "posted").await;
    let card = chat.messages().into_iter().find(|message| message.page.offers("Approve"));
    chat.person(MIA).presses(&card.expect("the card").page.button("Approve")).await;
    assert_eq!(app.resume.hears().await.statuses(), ["approved"]);
}

#[tokio::test]
async fn a_mention_is_answered_with_the_id_of_the_channel() {
    let (teams, chat, _app) = start().await;
    teams.installation("finance", "add");
    let mention = teams.mention(STRANGER, "finance");

    teams.deliver(&mention).await;

    let reply = chat.next_message().await;
    assert_eq!((reply.channel.as_str(), reply.thread.as_str()), ("finance", mention["id"].text()));
    reply.page.text.assert_contains(&channel_id("finance"));
    reply.page.text.assert_lacks("messageid");
}
