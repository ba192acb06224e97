//! Asking back, and what a card says of the calls around its own.

use crate::harness::*;

with_any_directory![
    a_question_returns_beside_the_new_reason,
    a_private_question_stays_off_the_card,
    a_card_gives_the_context_that_its_channel_may_see,
    an_approval_stays_on_the_card_after_a_rejection,
];

in_own_chats![an_approval_stays_on_the_card_after_a_rejection,];

const QUESTION: &str = "Why the full amount?";
const PRIVATE: &str = r#"
    rules = [
        { name = "lookups", tools = ["get_*"], verdict = "allow" },
        { name = "payroll", tools = ["*_salary"], verdict = "ask", viewers = ["mia@example.com"] },
    ]
"#;

fn in_run(tool: &str, reason: &str) -> Value {
    json!({"run": "ticket-1", "thread": "chat-1", "calls": [{"tool": tool, "reason": reason}]})
}

async fn a_question_returns_beside_the_new_reason(chat: Chat) {
    let app = Sayso::in_chat(&chat, "").await;
    app.agent().asks(in_run("pay", "It broke")).await;
    let card = chat.next_card().await;
    chat.person(VIC).is_refused(&card.button("Ask back")).await.assert_contains("operator");

    let form = chat.person(OTTO).opens(&card.button("Ask back")).await;
    form.fill("Question", QUESTION).submit().await;

    let heard = app.resume.hears().await;
    heard.only_call().assert_has(json!({"status": "rejected", "question": QUESTION}));
    let settled = card.settled().await.text;
    settled.assert_contains("❓ Asked back");
    settled.assert_contains(&format!("Question: {QUESTION}"));
    settled.to_lowercase().assert_lacks("rejected");

    app.agent().asks(in_run("pay", "It cannot be repaired")).await;
    let again = chat.next_card().await;
    let exchange = format!("Question: {QUESTION}\nAgent's reason: It cannot be repaired");
    again.text.assert_contains(&exchange);
    again.text.assert_lacks("rejected");
}

async fn a_private_question_stays_off_the_card(chat: Chat) {
    let app = Sayso::in_chat(&chat, PRIVATE).await;
    app.agent().asks(in_run("set_salary", "A raise")).await;
    let (card, mia) = (chat.next_card().await, chat.person(MIA));

    mia.opens(&card.button("Ask back")).await.fill("Question", QUESTION).submit().await;

    card.settled().await.text.assert_lacks(QUESTION);
    app.agent().asks(in_run("set_salary", "It was agreed")).await;
    let again = chat.next_card().await;
    again.text.assert_lacks(QUESTION);
    again.text.assert_lacks("set_salary");
    mia.opens(&again.button("Details")).await.page.text.assert_contains(QUESTION);
}

async fn a_card_gives_the_context_that_its_channel_may_see(chat: Chat) {
    let app = Sayso::in_chat(&chat, PRIVATE).await;
    let elsewhere = app.agent().asks(call("pay", json!({}))).await;
    chat.next_card().await;
    app.api(ADA).rejects(&elsewhere).await;
    app.agent().asks(in_run("get_order", "To check")).await;
    app.agent().asks(in_run("set_salary", "A raise")).await;
    chat.next_card().await;

    app.agent().asks(in_run("pay", "It broke")).await;

    let card = chat.next_card().await;
    card.text.assert_contains("Earlier in this run: get_order (allowed)\n");
    card.text.assert_contains(&format!("Last decision on this tool: rejected by {ADA}"));
    for (person, sees_payroll) in [(MIA, true), (OTTO, false)] {
        let details = chat.person(person).opens(&card.button("Details")).await.page.text;
        details.assert_contains("get_order: allowed by policy");
        assert_eq!(details.contains("set_salary"), sees_payroll, "{details}");
    }
}

async fn an_approval_stays_on_the_card_after_a_rejection(chat: Chat) {
    let app = Sayso::in_chat(&chat, "defaults.quorum = 2").await;
    let request = app.agent().asks(call("pay", json!({}))).await;
    let card = chat.next_card().await;

    app.api(MIA).approves(&request).await;
    app.api(ADA).rejects(&request).await;

    let settled = card.settled().await.text;
    settled.assert_contains(&format!("rejected by {ADA}."));
    settled.assert_contains(&format!("Had approved: {MIA}\n"));
}
