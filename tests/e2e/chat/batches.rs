//! Cards that hold several calls.

use crate::harness::*;

with_any_directory![
    each_call_is_decided_on_its_own,
    approve_all_takes_the_calls_that_wait,
    approve_all_is_refused_whole_when_one_call_is_above_the_tier,
    a_stale_approve_all_does_not_undo_a_rejection,
    approve_all_is_not_offered_over_a_destructive_or_cut_call,
    reject_all_gives_each_call_the_comment,
    stopping_the_run_ends_the_whole_batch,
    each_of_fifty_calls_can_be_reached,
];

in_own_chats![
    each_call_is_decided_on_its_own,
    approve_all_takes_the_calls_that_wait,
    a_stale_approve_all_does_not_undo_a_rejection,
    approve_all_is_not_offered_over_a_destructive_or_cut_call,
    reject_all_gives_each_call_the_comment,
    stopping_the_run_ends_the_whole_batch,
    each_of_fifty_calls_can_be_reached,
];

async fn each_call_is_decided_on_its_own(chat: Chat) {
    let app = Sayso::in_chat(&chat, "").await;
    app.agent().asks(batch(&["send_email", "get_order", "close_ticket", "drop_table"])).await;
    let card = chat.next_card().await;
    let each = ["Approve", "Reject", "Ask back", "Edit", "Details"];
    assert_eq!(card.labels(), [&each[..], &each, &["Approve all", "Reject all"]].concat());

    chat.person(OTTO).presses(&card.button_beside("close_ticket", "Approve")).await;
    let half = card.once("shows the first decision", |page| page.text.contains(OTTO)).await;
    assert!(app.resume.tries().is_empty());
    chat.person(MIA).opens(&half.button("Reject")).await.submit().await;

    app.resume.hears().await["calls"].assert_has(json!([
        {"status": "rejected", "by": [MIA], "comment": null},
        {"status": "approved", "via": "policy"},
        {"status": "approved", "by": [OTTO]},
        {"status": "rejected", "via": "policy"},
    ]));
    card.settled().await.text.assert_contains(MIA);
}

async fn approve_all_takes_the_calls_that_wait(chat: Chat) {
    let app = Sayso::in_chat(&chat, "").await;
    let request = app.agent().asks(batch(&["send_email", "drop_table", "close_ticket"])).await;
    let card = chat.next_card().await;

    chat.person(OTTO).presses(&card.button("Approve all")).await;

    assert_eq!(app.resume.hears().await.statuses(), ["approved", "rejected", "approved"]);
    app.audited(&request, "approved")
        .await
        .assert_has(json!([{"call": "0", "actor": OTTO}, {"call": "2", "actor": OTTO}]));
    card.settled().await;
}

async fn approve_all_is_refused_whole_when_one_call_is_above_the_tier(chat: Chat) {
    let app = Sayso::in_chat(&chat, "").await;
    let request =
        app.agent().asks(json!({"calls": [{"tool": "send_email"}, refund()["calls"][0]]})).await;

    chat.person(OTTO)
        .is_refused(&chat.next_card().await.button("Approve all"))
        .await
        .assert_contains("manager");

    assert_eq!(app.statuses(&request).await, ["pending", "pending"]);
}

async fn a_stale_approve_all_does_not_undo_a_rejection(chat: Chat) {
    let app = Sayso::in_chat(&chat, "").await;
    let request = app.agent().asks(batch(&["send_email", "close_ticket", "add_note"])).await;
    let card = chat.next_card().await;
    chat.person(MIA).opens(&card.button_beside("send_email", "Reject")).await.submit().await;

    chat.person(OTTO).presses(&card.button("Approve all")).await;

    app.agent().reads(&request).await["calls"][0]
        .assert_has(json!({"status": "rejected", "by": [MIA]}));
}

async fn approve_all_is_not_offered_over_a_destructive_or_cut_call(chat: Chat) {
    let app = Sayso::in_chat(&chat, "").await;

    for risky in
        [json!({"effect": "destructive"}), json!({"arguments": {"body": "x".repeat(20_000)}})]
    {
        app.agent()
            .asks(json!({"calls": [{"tool": "add_note"}, json!({"tool": "risky"}).with(risky)]}))
            .await;
        let card = chat.next_card().await;
        assert!(card.offers("Reject all") && !card.offers("Approve all"), "{:?}", card.labels());
        card.button_beside("add_note", "Approve");
    }
}

async fn reject_all_gives_each_call_the_comment(chat: Chat) {
    let app = Sayso::in_chat(&chat, "").await;
    app.agent().asks(batch(&["send_email", "get_order", "close_ticket"])).await;
    let card = chat.next_card().await;

    chat.person(OTTO)
        .opens(&card.button("Reject all"))
        .await
        .fill("Comment", "Wrong customer")
        .submit()
        .await;

    let rejected = json!({"status": "rejected", "by": [OTTO], "comment": "Wrong customer"});
    app.resume
        .hears()
        .await
        .assert_has(json!({"stop": false, "calls": [rejected, {"status": "approved"}, rejected]}));
}

async fn stopping_the_run_ends_the_whole_batch(chat: Chat) {
    let app = Sayso::in_chat(&chat, "").await;
    app.agent().asks(batch(&["send_email", "close_ticket", "add_note"])).await;
    let card = chat.next_card().await;
    chat.person(OTTO).presses(&card.button_beside("send_email", "Approve")).await;

    chat.person(MIA)
        .opens(&card.button_beside("close_ticket", "Reject"))
        .await
        .tick("Stop the run")
        .submit()
        .await;

    let stopped = app.resume.hears().await;
    assert_eq!(
        (stopped.statuses(), &stopped["stop"]),
        (vec!["withdrawn", "rejected", "rejected"], &json!(true))
    );
    card.settled().await.text.assert_says("stopped");
}

async fn each_of_fifty_calls_can_be_reached(chat: Chat) {
    let app = Sayso::in_chat(&chat, "").await;
    let tool = |index: usize| format!("tool_{index:02}");
    let calls: Value =
        (0..50).map(|index| json!({"tool": tool(index), "arguments": {"index": index}})).collect();
    let request = app.agent().asks(json!({"calls": calls})).await;
    let card = chat.next_card().await;
    assert!(!card.offers("Approve all"), "calls that the card does not show could be approved");
    let otto = chat.person(OTTO);

    let (pages, last) = otto.opens(&card.button("All calls")).await.page_through().await;
    for index in 0..50 {
        let page = pages
            .iter()
            .find(|page| page.text.contains(&tool(index)))
            .expect("a page with this call");
        page.button_beside(&tool(index), "Reject");
    }
    otto.opens(&last.page.button_beside("tool_49", "Details")).await.submit().await;
    assert_eq!(app.statuses(&request).await[48..], ["pending", "approved"]);
    otto.opens(&card.button("Reject all")).await.submit().await;

    assert_eq!(
        app.resume.hears().await.statuses(),
        [vec!["rejected"; 49], vec!["approved"]].concat()
    );
    card.settled().await;
}
