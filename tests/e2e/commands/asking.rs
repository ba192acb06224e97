//! `pending`, `grants`, `whoami` and `help`.

use super::{RULES, grant};
use crate::harness::*;

on_every_platform![
    pending_lists_what_the_asker_can_decide_and_leads_to_a_decision,
    a_listed_button_is_checked_like_any_other,
    viewers_and_private_hold_in_both_lists,
    a_grant_is_listed_and_revoked,
    whoami_and_help_answer_anyone,
    a_long_list_of_long_calls_fits_and_stays_text,
];

async fn pending_lists_what_the_asker_can_decide_and_leads_to_a_decision(chat: Chat) {
    let app = Sayso::in_chat(&chat, "").await;
    app.agent().asks(refund()).await;
    let card = chat.next_card().await;
    app.agent().asks(call("send_email", json!({})).with(json!({"requested_by": MIA}))).await;

    let ottos = chat.person(OTTO).asks("pending").await;
    ottos.text.assert_contains("send_email");
    ottos.text.assert_lacks("issue_refund");
    chat.person(VIC).asks("pending").await.text.assert_says("nothing waits");
    let mias = chat.person(MIA).asks("  Pending ").await;
    mias.text.assert_contains("amount: 40000");
    mias.text.assert_lacks("send_email");
    assert_eq!(mias.labels(), ["Details", "Reject"]);

    chat.person(MIA).opens(&mias.button("Details")).await.submit().await;

    app.resume.hears().await.only_call().assert_has(json!({"status": "approved", "by": [MIA]}));
    card.settled().await.text.assert_contains(MIA);
    chat.person(MIA).asks("pending").await.text.assert_says("nothing waits");
}

async fn a_listed_button_is_checked_like_any_other(chat: Chat) {
    let mut app = Sayso::in_chat(&chat, "").await;
    let request = app.agent().asks(refund()).await;
    app.agent().awaits(&request, "notice", "posted").await;
    let reject = chat.person(MIA).asks("pending").await.button("Reject");

    app.restart_with("people = [{ email = 'mia@example.com', tier = 'operator' }]").await;

    chat.person(MIA).is_refused(&reject).await.assert_contains("manager");
    app.audited(&request, "refused").await.assert_has(json!([{"actor": MIA}]));
    assert_eq!(app.statuses(&request).await, ["pending"]);
}

async fn viewers_and_private_hold_in_both_lists(chat: Chat) {
    let app = Sayso::in_chat(&chat, RULES).await;
    for tool in ["set_salary", "close_case"] {
        let asking = |name: &str| call(tool, json!({"name": format!("{name} for {tool}")}));
        grant(&chat, &app, asking("first").with(json!({"tenant": tool}))).await;
        app.agent().asks(asking("second").with(json!({"tenant": tool}))).await;
        chat.next_card().await;
    }

    for (command, button) in [("pending", "Details"), ("grants", "Revoke")] {
        for (person, listed) in [(MIA, 2), (ADA, 1)] {
            let page = chat.person(person).asks(command).await;
            assert_eq!(page.labels().iter().filter(|label| **label == button).count(), listed);
            page.text.assert_contains("a private call");
            page.text.assert_lacks("set_salary");
            assert!(person == MIA || !page.text.contains("close_case"), "{}", page.text);
        }
    }
    let details = chat.person(ADA).asks("pending").await.button("Details");
    chat.person(ADA).opens(&details).await.page.text.assert_contains("second for set_salary");
}

async fn a_grant_is_listed_and_revoked(chat: Chat) {
    let app = Sayso::in_chat(&chat, RULES).await;
    grant(&chat, &app, refund()).await;
    assert_eq!(app.agent().asks(refund()).await.statuses(), ["approved"]);

    chat.person(OTTO).asks("grants").await.text.assert_says("no grant");
    let listed = chat.person(ADA).asks("grants").await;
    for words in ["issue_refund", "this exact call for 1h", "amount: 40000", MIA] {
        listed.text.assert_contains(words);
    }
    chat.person(OTTO).is_refused(&listed.button("Revoke")).await.assert_says("only its giver");
    chat.person(ADA).opens(&listed.button("Revoke")).await.page.text.assert_says("revoked");

    assert_eq!(app.agent().asks(refund()).await.statuses(), ["pending"]);
    json!(app.api("auditor").lists("/audit?event=revoked").await)
        .assert_has(json!([{"actor": ADA}]));
    chat.person(ADA).is_refused(&listed.button("Revoke")).await.assert_says("no such grant");
}

async fn whoami_and_help_answer_anyone(chat: Chat) {
    let app = Sayso::in_chat(&chat, "").await;
    app.agent().asks(refund()).await;

    let mia = chat.person(MIA).asks("whoami").await;
    mia.text.assert_contains(MIA);
    mia.text.assert_contains("Tier: manager");
    for command in ["whoami", "pending", "grants"] {
        let answer = chat.person(STRANGER).asks(command).await.text;
        answer.assert_says("no role");
        answer.assert_contains(&chat.platform().stranger_name(STRANGER));
        answer.assert_lacks("issue_refund");
    }
    let help = chat.person(VIC).asks("help").await;
    for command in ["pending", "grants", "login", "whoami", "help"] {
        help.text.assert_contains(command);
    }
    for unknown in ["", "approve <!channel>"] {
        assert_eq!(chat.person(VIC).asks(unknown).await, help);
    }
}

async fn a_long_list_of_long_calls_fits_and_stays_text(chat: Chat) {
    let app = Sayso::in_chat(&chat, "").await;
    let text = format!("<!channel> <at>x</at> {}", "{{\\\"".repeat(500));
    app.agent().asks(batch(&["send_email", "close_ticket"])).await;
    for _ in 0..11 {
        let tenant = json!({"tenant": "t".repeat(100)});
        app.agent().asks(call(&"a".repeat(100), json!({"text": text})).with(tenant)).await;
    }

    let page = chat.person(OTTO).asks("pending").await;

    page.text.assert_contains("<!channel> <at>x</at>");
    page.text.assert_says("more may be waiting");
    assert!(page.mentions.is_empty(), "{:?}", page.mentions);
    let calls = chat.person(OTTO).opens(&page.button("All calls")).await;
    calls.page.text.assert_contains("close_ticket");
}
