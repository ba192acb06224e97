//! Titles, real lines, diffs and long text, on the card, in Details and in the edit form.

use crate::harness::*;

with_any_directory![
    the_title_or_summary_reaches_the_phone_unless_private,
    long_text_shows_both_ends_and_is_whole_in_details,
    text_is_edited_in_a_box_and_the_change_is_shown_by_word,
    a_name_cannot_pass_for_saysos_words,
];

in_own_chats![
    the_title_or_summary_reaches_the_phone_unless_private,
    long_text_shows_both_ends_and_is_whole_in_details,
    text_is_edited_in_a_box_and_the_change_is_shown_by_word,
    a_name_cannot_pass_for_saysos_words,
];

const TITLED: &str = r#"
    [[rules]]
    name = "refunds"
    tools = ["issue_refund"]
    verdict = "ask"
    reason = "Refunds need a manager."
    tier = "manager"

    [[rules]]
    name = "large-refunds"
    tools = ["issue_refund"]
    when = "args.amount > 90000"
    verdict = "ask"
    private = true

    [[rules]]
    name = "lookups"
    tools = ["get_*"]
    verdict = "allow"

    [tools.issue_refund]
    title = "Refund {amount} on order {order}"
    fields.amount = { as = "money", currency = "EUR", minor_units = true }
    fields.order = { link = "https://shop.example.com/orders/{order}" }
"#;

fn refund_of(amount: u32) -> Value {
    let arguments = json!({"order": "A-4192", "amount": amount});
    let reason = "The water tank arrived cracked, and the customer sent photos.";
    let call = json!({"tool": "issue_refund", "arguments": arguments, "reason": reason});
    json!({"run": "ticket-1", "requested_by": "sam@example.com", "calls": [call]})
}

async fn the_title_or_summary_reaches_the_phone_unless_private(chat: Chat) {
    let app = Sayso::in_chat(&chat, TITLED).await;
    let summary = json!({"summary": "See\nhttps://a.example <!here>"});
    app.agent().asks(call("get_order", json!({})).with(json!({"run": "ticket-1"}))).await;

    app.agent().asks(refund_of(45_000)).await;
    let card = chat.next_card().await;
    let title = "Approval needed: Refund “450.00 EUR” on order “A-4192”";
    assert_eq!(card.posted.notification, format!("{title} (issue_refund from support)"));
    card.text.assert_contains(title);
    card.text.assert_contains("amount: 450.00 EUR (45000)");
    assert_eq!(card.links, ["https://shop.example.com/orders/A-4192"]);

    app.agent().asks(call("send_email", json!({})).with(summary.clone())).await;
    assert_eq!(
        chat.next_message().await.notification,
        "Approval needed: “See https[:]//a[.]example ‹!here›” (send_email from support)"
    );

    app.agent().asks(refund_of(95_000).with(summary)).await;
    let private = chat.next_card().await;
    assert_eq!(private.posted.notification, "Approval needed: a private call from support");
    private.text.assert_lacks("950.00");
    assert!(private.links.is_empty());
}

async fn long_text_shows_both_ends_and_is_whole_in_details(chat: Chat) {
    let app = Sayso::in_chat(&chat, "").await;
    let mut lines = Vec::from_iter((1..850).map(|step| format!("update \"host-{step}\"")));
    lines.push("Plan: 1 to destroy".into());
    app.agent().asks(call("apply", json!({"plan": lines.join("\n"), "stack": "prod"}))).await;

    let card = chat.next_card().await;
    let shown = card.text.lines().filter(|line| line.contains("update")).count() + 1;
    assert!(shown < 40, "{}", card.text);
    card.text.assert_contains(&format!("{} lines not shown", 850 - shown));
    for words in ["  1┊ update \"host-1\"\n", "850┊ Plan: 1 to destroy\n", "stack: \"prod\""] {
        card.text.assert_contains(words);
    }

    let (pages, _) = chat.person(OTTO).opens(&card.button("Details")).await.page_through().await;
    let read = pages.iter().flat_map(|page| page.text.lines()).filter(|it| !it.starts_with('┊'));
    assert_eq!(Vec::from_iter(read.filter_map(|line| Some(line.split_once("┊ ")?.1))), lines);
}

async fn text_is_edited_in_a_box_and_the_change_is_shown_by_word(chat: Chat) {
    let app = Sayso::in_chat(&chat, "").await;
    let body = "Dear Kim,\n\n\tWe will refund 450 EUR within a week.\n\nRegards\n";
    app.agent().asks(call("send_email", json!({"to": ["kim@example.com"], "body": body}))).await;
    let card = chat.next_card().await;

    let form = chat.person(OTTO).opens(&card.button("Edit")).await;
    assert_eq!(form.page.values["body"], body);
    // Clients drop the white space at the ends of what was typed.
    form.fill("body", body.replace("450", "250").trim()).submit().await;

    let edited = json!({"to": ["kim@example.com"], "body": body.replace("450", "250")});
    assert_eq!(app.resume.hears().await.only_call()["arguments"], edited);
    card.settled().await.text.assert_contains("We will refund [450 → 250] EUR");
}

async fn a_name_cannot_pass_for_saysos_words(chat: Chat) {
    let app = Sayso::in_chat(&chat, "").await;
    let tenant = json!({"tenant": "acme, for ada@example.com"});

    app.agent().asks(call("ping · checked by security", json!({})).with(tenant)).await;

    let card = chat.next_card().await;
    card.text.assert_contains(r#"Approval needed: "ping · checked by security""#);
    card.text.assert_contains(r#"tenant "acme, for ada@example.com""#);
}
