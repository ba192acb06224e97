//! The approvals that take a second, deliberate step.

use crate::{harness::*, stand_in::teams::Teams};

with_any_directory![
    a_destructive_call_is_confirmed_on_every_way_to_approve_it,
    a_grant_is_given_only_once_it_is_confirmed,
    a_confirmation_does_not_approve_a_later_edit,
];

in_own_chats![
    a_destructive_call_is_confirmed_on_every_way_to_approve_it,
    a_grant_is_given_only_once_it_is_confirmed,
    a_confirmation_does_not_approve_a_later_edit,
];

const DESTRUCTIVE: &str = "tools.purge.effect = 'destructive'";

fn purge() -> Value {
    call("purge", json!({"bucket": "invoices"}))
}

async fn a_destructive_call_is_confirmed_on_every_way_to_approve_it(chat: Chat) {
    let app = Sayso::in_chat(&chat, DESTRUCTIVE).await;
    let request = app.agent().asks(purge()).await;
    let (card, otto) = (chat.next_card().await, chat.person(OTTO));

    let details = otto.opens(&card.button("Details")).await;
    details.submit_refused().await.assert_contains("This call is destructive");
    let edit = otto.opens(&card.button("Edit")).await.fill("bucket", "drafts");
    edit.submit_refused().await.assert_contains("Tick the box");
    let confirmation = otto.opens(&card.button("Approve")).await;
    confirmation.page.text.assert_contains(r#"bucket: "invoices""#);
    assert_eq!(app.history(&request).await, ["requested"]);

    confirmation.submit().await;
    app.resume.hears().await.only_call().assert_has(json!({"status": "approved", "by": [OTTO]}));

    app.agent().asks(purge()).await;
    let edit = otto.opens(&chat.next_card().await.button("Edit")).await.fill("bucket", "drafts");
    edit.tick("Yes, approve this destructive call").submit().await;
    assert_eq!(app.resume.hears().await.only_call()["arguments"]["bucket"], "drafts");
}

async fn a_grant_is_given_only_once_it_is_confirmed(chat: Chat) {
    let rule = "rules = [{ name = 'all', verdict = 'ask', grants = ['1h'] }]";
    let app = Sayso::in_chat(&chat, rule).await;
    let request = app.agent().asks(refund()).await;
    let button = chat.next_card().await.button("Approve this exact call for 1h");

    let confirmation = chat.person(MIA).opens(&button).await;
    confirmation.page.text.assert_contains("Nobody is asked about those calls");
    assert_eq!(app.history(&request).await, ["requested"]);
    confirmation.submit().await;

    let calls = json!([refund()["calls"][0], {"tool": "send_email"}]);
    app.agent().asks(json!({"calls": calls})).await;
    let later = chat.next_card().await;
    later.text.assert_contains(&format!("approved by a standing grant from {MIA}"));
    assert_eq!(later.text.matches(MIA).count(), 1, "{}", later.text);
}

async fn a_confirmation_does_not_approve_a_later_edit(chat: Chat) {
    let app = Sayso::in_chat(&chat, &format!("{DESTRUCTIVE}\ndefaults.quorum = 2")).await;
    let request = app.agent().asks(purge()).await;
    let card = chat.next_card().await;
    let confirmation = chat.person(OTTO).opens(&card.button("Approve")).await;

    app.api(MIA).edits(&request, r#"{"bucket":"everything"}"#).await;

    confirmation.submit_refused().await;
    assert_eq!(app.statuses(&request).await, ["pending"]);
}

#[tokio::test]
async fn teams_tells_approve_from_reject_without_styles() {
    let chat = Teams::start().await.chat();
    let app = Sayso::in_chat(&chat, "").await;
    app.agent().asks(refund()).await;

    let card = chat.next_card().await;

    for (label, title, style) in
        [("Approve", "✅ Approve", "positive"), ("Reject", "⛔ Reject", "destructive")]
    {
        card.button(label).handle["action"].assert_has(json!({"title": title, "style": style}));
    }
}
