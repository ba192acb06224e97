//! Chasing people, and telling them what was asked before.

use super::*;

on_every_platform![
    one_reminder_mentions_those_whose_vote_is_still_wanted,
    an_escalation_posts_to_another_channel_and_lets_its_group_decide,
    a_decided_request_is_not_chased,
    a_call_that_was_just_rejected_in_its_thread_says_so,
    a_sub_agent_is_marked_and_passes_the_same_gate,
];

fn escalating(after: &str, keys: &str) -> String {
    let escalate =
        format!("escalate = {{ after = '{after}', channel = 'oncall', groups = ['leads'] }}");
    let rule = asking(&format!("groups = ['finance']\n{escalate}\n{keys}"));
    format!("channels.oncall = {{}}\ndefaults.channel = 'approvals'\n{rule}")
}

async fn one_reminder_mentions_those_whose_vote_is_still_wanted(chat: Chat) {
    let rule = asking("tier = 'manager'\nquorum = 2\nremind_after = '4h'");
    let app = Sayso::in_chat(&chat, &rule).await;
    let request = app.agent().asks(refund().with(json!({"requested_by": ADA}))).await;
    app.api(MIA).approves(&request).await;
    let card = chat.next_card().await;

    app.advance(hours(4)).await;
    let reminder = chat.next_message().await;

    assert_eq!(reminder.thread, card.posted.id);
    reminder.page.text.assert_says("still waiting");
    assert_eq!(reminder.page.mentions, [SOL]);
    a_quiet_moment().await;
    assert_eq!(chat.messages().len(), 2);
}

async fn an_escalation_posts_to_another_channel_and_lets_its_group_decide(chat: Chat) {
    let app = Sayso::in_chat(&chat, &escalating("5h", "")).await;
    let request = app.agent().asks(refund()).await;
    assert_eq!(app.api(OTTO).tries_to_approve(&request).await.problem(403)["code"], "not_in_group");
    let first = chat.next_card().await;

    app.advance(hours(5)).await;
    let mut news = [chat.next_card().await, chat.next_card().await];
    news.sort_by_key(|card| card.posted.channel.clone());
    let [reply, second] = news;

    assert_eq!((&reply.posted.thread, &*second.posted.channel), (&first.posted.id, "oncall"));
    reply.text.assert_says("escalated");
    second.text.assert_contains("finance or leads");
    assert!(second.mentions.contains(&OTTO.to_owned()), "{:?}", second.mentions);
    assert!(!reply.mentions.contains(&VIC.to_owned()), "Vic cannot decide");
    chat.person(VIC).is_refused(&second.button("Approve")).await.assert_says("operator");
    chat.person(OTTO).presses(&second.button("Approve")).await;
    for card in [first, second] {
        card.settled().await.text.assert_contains(&format!("approved by {OTTO}"));
    }
    let detail = json!({"channel": "oncall", "groups": ["leads"]});
    app.audited(&request, "escalated").await.assert_has(json!([{"detail": detail}]));
}

async fn a_decided_request_is_not_chased(chat: Chat) {
    let app = Sayso::in_chat(&chat, &escalating("4h", "remind_after = '3h'")).await;
    let request = app.agent().asks(refund()).await;
    app.api(MIA).approves(&request).await;
    app.agent().awaits(&request, "delivery", "delivered").await;

    app.advance(hours(4)).await;
    a_quiet_moment().await;

    assert_eq!(chat.messages().len(), 1);
    assert_eq!(app.audited(&request, "escalated").await, json!([]));
}

async fn a_call_that_was_just_rejected_in_its_thread_says_so(chat: Chat) {
    let app = Sayso::in_chat(&chat, "").await;
    let thread = json!({"thread": "conv-1"});
    app.agent().asks(refund().with(thread.clone())).await;
    let form = chat.person(MIA).opens(&chat.next_card().await.button("Reject")).await;
    form.fill("Comment", "Offer a voucher instead").submit().await;

    let larger = call("issue_refund", json!({"amount": 40_001}));
    for (submission, what) in [(refund(), "the same call"), (larger, "another call of this tool")] {
        app.agent().asks(submission.with(thread.clone())).await;
        let card = chat.next_card().await;
        card.text.assert_contains(&format!("{MIA} rejected {what}"));
        card.text.assert_contains("Offer a voucher instead");
    }
    for unrelated in [
        refund().with(json!({"thread": "conv-2"})),
        refund().with(json!({"thread": "conv-1", "tenant": "globex"})),
        batch(&["send_email"]).with(thread),
    ] {
        app.agent().asks(unrelated).await;
        chat.next_card().await.text.assert_lacks("voucher");
    }
}

async fn a_sub_agent_is_marked_and_passes_the_same_gate(chat: Chat) {
    let app = Sayso::in_chat(&chat, "").await;
    let parent = app.agent().asks(refund().with(json!({"run": "parent", "thread": "a"}))).await;
    let thread = chat.next_message().await.thread;
    app.api(MIA).approves(&parent).await;

    let context = json!({"run": "child", "parent_run": "parent", "thread": "b"});
    let child = app.agent_named("billing").asks(refund().with(context)).await;

    let card = chat.next_card().await;
    assert_eq!(card.posted.thread, thread);
    card.text.assert_contains("sub-agent");
    chat.person(OTTO).is_refused(&card.button("Approve")).await.assert_contains("manager");
    assert_eq!(app.statuses(&child).await, ["pending"]);
}

#[tokio::test]
async fn an_escalation_that_fell_due_during_downtime_happens_once_and_gives_no_grant() {
    let keys = "groups = ['finance']\ngrants = ['always']\n\
                escalate = { after = '2h', groups = ['leads'] }";
    let mut app = Sayso::start_with(&asking(keys)).await;
    let request = app.agent().asks(refund()).await;
    app.kill().await;
    app.advance(hours(2)).await;
    app.restart().await;

    let grant = json!({"action": "approve", "grant": "always"});
    assert_eq!(refusal(&app.api(OTTO), &request, grant, 403).await, "grant_not_offered");
    assert_eq!(app.api(OTTO).approves(&request).await.statuses(), ["approved"]);
    assert_eq!(app.audited(&request, "escalated").await.items().len(), 1);
}
