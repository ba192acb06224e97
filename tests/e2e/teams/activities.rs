//! Activities that carry a good token, and what each may and may not do.

use super::{notice_error, start, start_on};
use crate::harness::*;
use crate::stand_in::teams::{OTHER_TENANT, Teams, channel_id, object_id};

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
async fn a_form_outlasts_an_update_of_its_card() {
    let (_teams, chat, app) = start_on(Teams::start().await, "defaults.quorum = 2").await;
    let request = app.agent().asks(refund()).await;
    let card = chat.next_card().await;
    let form = chat.person(MIA).opens(&card.button("Reject")).await.fill("Comment", "Too much");

    chat.person(ADA).presses(&card.button("Approve")).await;
    card.once("shows the vote", |page| page.text.contains(ADA)).await;
    form.submit().await;

    app.audited(&request, "rejected")
        .await
        .assert_has(json!([{"detail": {"comment": "Too much"}}]));
}

#[tokio::test]
async fn a_button_from_before_dialogs_brings_the_current_card() {
    let (teams, chat, app) = start().await;
    let request = app.agent().asks(refund()).await;
    let mut reject = chat.next_card().await.button("Reject");
    reject.handle["action"]["type"] = "Action.Execute".into();

    let answer = teams.deliver(&teams.click(MIA, &reject)).await.text;

    answer.assert_contains("Press the button again");
    answer.assert_contains("task/fetch");
    assert_eq!(app.statuses(&request).await, ["pending"]);
}

#[tokio::test]
async fn a_private_channel_has_an_installation_of_its_own() {
    let (teams, chat, app) = start().await;
    let mut install = teams.installation("approvals", "add");
    install["channelData"]["channel"]["type"] = "private".into();
    teams.deliver(&install).await;
    teams.deliver(&teams.installation("general", "remove")).await;
    app.agent().asks(refund()).await;

    chat.person(MIA).presses(&chat.next_card().await.button("Approve")).await;

    assert_eq!(app.resume.hears().await.statuses(), ["approved"]);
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
