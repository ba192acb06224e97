//! Where a card goes, and whom it alerts.

use crate::harness::*;

on_every_platform![
    what_policy_settles_posts_nothing,
    a_card_goes_to_the_rules_channel_else_the_agents_else_the_default,
    a_decision_in_one_channel_settles_the_card_in_another,
    notify_mentions_people_on_the_card,
    a_conversation_shares_a_thread_within_its_tenant,
    a_run_shares_a_thread_with_its_sub_agents,
    a_delivery_that_fails_for_good_is_said_in_the_thread,
];

const CHANNELS: &str = r#"
    channels = { finance = {}, security = {}, invoices = {} }
    defaults.channel = "approvals"
    agents.billing.channel = "invoices"
    rules = [
      { name = "money", tools = ["pay_*"], verdict = "ask", channel = "finance" },
      { name = "abroad", tools = ["*_abroad"], verdict = "ask", channel = "security" },
    ]
"#;

/// The thread in which a refund with this context is posted.
async fn thread_of(app: &Sayso, chat: &Chat, context: Value) -> String {
    app.agent().asks(refund().with(context)).await;
    chat.next_message().await.thread
}

async fn what_policy_settles_posts_nothing(chat: Chat) {
    let app = Sayso::in_chat(&chat, "").await;

    let settled = app.agent().asks(batch(&["get_order", "drop_table"])).await;

    assert_eq!(settled["notice"]["status"], "none");
    a_quiet_moment().await;
    assert!(chat.messages().is_empty());
}

async fn a_card_goes_to_the_rules_channel_else_the_agents_else_the_default(chat: Chat) {
    let app = Sayso::in_chat(&chat, CHANNELS).await;

    for (agent, tool, channel) in [
        ("billing", "pay_rent", "finance"),
        ("billing", "add_note", "invoices"),
        ("support", "add_note", "approvals"),
    ] {
        app.agent_named(agent).asks(batch(&[tool])).await;
        assert_eq!(chat.next_message().await.channel, channel);
    }
    assert_eq!(chat.messages().len(), 3);
}

async fn a_decision_in_one_channel_settles_the_card_in_another(chat: Chat) {
    let app = Sayso::in_chat(&chat, CHANNELS).await;
    app.agent().asks(batch(&["pay_abroad"])).await;
    let cards = [chat.next_card().await, chat.next_card().await];
    assert_ne!(cards[0].posted.channel, cards[1].posted.channel);

    chat.person(OTTO).presses(&cards[1].button("Approve")).await;

    for card in cards {
        assert!(["finance", "security"].contains(&card.posted.channel.as_str()));
        card.settled().await.text.assert_contains(OTTO);
    }
}

async fn notify_mentions_people_on_the_card(chat: Chat) {
    let app = Sayso::in_chat(
        &chat,
        &format!("rules = [{{ name = 'loud', verdict = 'ask', notify = [{MIA:?}] }}]"),
    )
    .await;

    app.agent().asks(refund()).await;

    assert_eq!(chat.next_card().await.mentions, [MIA]);
}

async fn a_conversation_shares_a_thread_within_its_tenant(chat: Chat) {
    let mut app = Sayso::in_chat(&chat, "").await;
    let conversation = json!({"thread": "conv-1", "tenant": "acme"});
    // The second arrives before the first card has been posted.
    let (agent, submission) = (app.agent(), refund().with(conversation.clone()));
    let requests = tokio::join!(agent.asks(&submission), agent.asks(&submission));
    let thread = chat.next_message().await.thread;
    assert_eq!(chat.next_message().await.thread, thread);
    for request in [requests.0, requests.1] {
        agent.awaits(&request, "notice", "posted").await;
    }
    app.restart().await;

    for other in [
        json!({"thread": "conv-2", "tenant": "acme"}),
        json!({"thread": "conv-1", "tenant": "globex"}),
        json!({}),
    ] {
        assert_ne!(thread_of(&app, &chat, other).await, thread);
    }
    assert_eq!(thread_of(&app, &chat, conversation).await, thread);
}

async fn a_run_shares_a_thread_with_its_sub_agents(chat: Chat) {
    let app = Sayso::in_chat(&chat, "").await;

    let thread = thread_of(&app, &chat, json!({"run": "parent"})).await;

    assert_eq!(
        thread_of(&app, &chat, json!({"run": "child", "parent_run": "parent"})).await,
        thread
    );
    assert_eq!(
        thread_of(&app, &chat, json!({"run": "grandchild", "parent_run": "child"})).await,
        thread
    );
    assert_ne!(thread_of(&app, &chat, json!({"run": "unrelated"})).await, thread);
}

async fn a_delivery_that_fails_for_good_is_said_in_the_thread(chat: Chat) {
    let app = Sayso::in_chat(&chat, "").await;
    app.resume.answers_next([Answer::Status(410)]);
    app.agent().asks(refund()).await;
    let card = chat.next_card().await;

    chat.person(MIA).presses(&card.button("Approve")).await;

    let reply = chat.next_message().await;
    assert_eq!(reply.thread, card.posted.id);
    reply.page.text.assert_contains("410");
    reply.page.text.assert_says("retry");
}
