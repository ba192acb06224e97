//! An agent that asks too much, beside one that does not.

use futures_util::future::join_all;

use crate::{
    harness::*,
    stand_in::slack::{Fault, Slack},
};

on_every_platform![
    a_flood_folds_into_one_message_that_stays_true,
    a_flood_is_rejected_from_its_message_as_far_as_the_person_may,
    agents_take_turns_and_what_is_cancelled_gets_no_card,
    a_click_is_redrawn_before_a_backlog,
    a_strangers_repeats_are_folded,
    a_folded_request_still_mentions_whom_its_rule_names,
];

const FLOOD: usize = 120;

async fn floods(app: &Sayso, submission: &Value, count: usize) -> Vec<Request> {
    let agent = app.agent();
    join_all((0..count).map(|_| agent.asks(submission))).await
}

async fn flood_saying(chat: &Chat, words: &str) -> Page {
    let find =
        async || chat.messages().into_iter().map(|it| it.page).find(|it| it.text.contains(words));
    eventually(&format!("a message that says {words:?}"), find).await
}

/// How many requests have a card of their own, once all have a card or a place in a flood.
async fn with_cards(app: &Sayso, chat: &Chat, requests: &[Request]) -> usize {
    for request in requests {
        app.agent().awaits(request, "notice", "posted").await;
    }
    let messages = chat.messages();
    requests
        .iter()
        .filter(|request| messages.iter().any(|it| it.page.text.contains(request.id())))
        .count()
}

async fn a_flood_folds_into_one_message_that_stays_true(chat: Chat) {
    let app = Sayso::in_chat(&chat, "").await;
    let requests = floods(&app, &refund().with(json!({"requested_by": OTTO})), FLOOD).await;
    app.agent_named("billing").asks(batch(&["page_on_call"])).await;

    flood_saying(&chat, "page_on_call").await;
    let cards = with_cards(&app, &chat, &requests).await;
    assert!(cards < 10, "{cards} cards");
    let folded = FLOOD - cards;
    flood_saying(&chat, &format!("{folded} requests in a flood from support")).await;
    let has_next = |page: &Page| page.offers("Reject all") && page.offers("Details");
    let flood = eventually("the next to decide", async || {
        chat.messages().into_iter().map(|it| it.page).find(has_next)
    })
    .await;
    chat.person(MIA).opens(&flood.buttons[1]).await.submit().await;
    flood_saying(&chat, &format!("{} requests in a flood", folded - 1)).await;

    chat.person(OTTO).direct_message(0).await.text.assert_contains("Approved");
    let cancel = ["requests", "cancel", "--agent", "support", "--status", "pending"];
    app.cli("ops").run(&cancel).await.success().assert_contains("Cancelled 119 requests");

    assert!(flood_saying(&chat, "Nothing waits any more").await.buttons.is_empty());
    chat.person(OTTO).direct_message(1).await.text.assert_contains("Cancelled: 119 requests");
    a_quiet_moment().await;
    assert_eq!(
        (chat.messages().len(), chat.platform().direct_messages(OTTO).len()),
        (cards + 2, 2)
    );
    assert_eq!(app.api("auditor").lists("/requests?status=pending").await.len(), 1);
}

async fn a_flood_is_rejected_from_its_message_as_far_as_the_person_may(chat: Chat) {
    let rules = "rules = [{ name = 'pay', tools = ['set_salary'], verdict = 'ask', viewers = ['ada@example.com'] }]";
    let app = Sayso::in_chat(&chat, rules).await;
    let mut requests = floods(&app, &batch(&["restart"]), 60).await;
    requests.extend(floods(&app, &batch(&["set_salary"]), 5).await);
    let open = 60 - with_cards(&app, &chat, &requests).await;
    let reject = flood_saying(&chat, "in a flood").await.button("Reject all");

    chat.person(STRANGER).is_refused(&reject).await.assert_says("no role");
    let form = chat.person(OTTO).opens(&reject).await.fill("Comment", "You are looping");

    form.try_submit().await.expect("a count").assert_contains(&format!("rejected {open} requests"));
    assert_eq!(app.resume.hears().await.only_call()["comment"], "You are looping");
    flood_saying(&chat, "needed: 5 requests in a flood").await.text.assert_lacks("set_salary");
    assert_eq!(app.api("auditor").lists("/audit?event=refused").await.len(), 0);
}

async fn agents_take_turns_and_what_is_cancelled_gets_no_card(chat: Chat) {
    let app = Sayso::in_chat(&chat, "").await;
    let requests = floods(&app, &refund(), 25).await;
    app.agent_named("billing").asks(batch(&["page_on_call"])).await;
    let before = chat.messages().len();

    flood_saying(&chat, "page_on_call").await;
    let place = chat.messages().iter().position(|it| it.page.text.contains("page_on_call"));
    assert!(
        place <= Some(before + 2),
        "it came after {place:?} cards, of which {before} were there"
    );

    let agent = app.agent();
    join_all(requests.iter().map(|request| agent.cancels(request))).await;
    let posted = chat.messages().len();
    for _ in 0..2 {
        a_quiet_moment().await;
    }
    assert!(chat.messages().len() <= posted + 1);
}

async fn a_click_is_redrawn_before_a_backlog(chat: Chat) {
    let app = Sayso::in_chat(&chat, "").await;
    let requests = floods(&app, &refund(), 8).await;
    with_cards(&app, &chat, &requests).await;
    let clicked = flood_saying(&chat, requests[0].id()).await;
    let agent = app.agent();
    join_all(requests[1..].iter().map(|request| agent.cancels(request))).await;

    chat.person(MIA).presses(&clicked.button("Approve")).await;

    let redrawn = || chat.messages().iter().filter(|it| it.page.text.contains("Cancelled")).count();
    let before = redrawn();
    flood_saying(&chat, "Approved").await;
    assert!(redrawn() <= before + 1);
}

async fn a_strangers_repeats_are_folded(chat: Chat) {
    let app = Sayso::in_chat(&chat, "").await;
    let request = app.agent().asks(refund()).await;
    let approve = chat.next_card().await.button("Approve");

    for _ in 0..105 {
        chat.person(STRANGER).presses(&approve).await;
    }

    let rows = app.audited(&request, "refused").await;
    assert_eq!((rows.items().len(), &rows[10]["detail"]["tries"]), (11, &json!(100)));
}

async fn a_folded_request_still_mentions_whom_its_rule_names(chat: Chat) {
    let rule = format!(
        "rules = [{{ name = 'loud', tools = ['wire'], verdict = 'ask', notify = [{MIA:?}] }}]"
    );
    let app = Sayso::in_chat(&chat, &rule).await;
    floods(&app, &batch(&["restart"]), 45).await;

    app.agent().asks(batch(&["wire"])).await;

    let mention = || chat.messages().into_iter().find(|it| it.page.mentions == [MIA]);
    eventually("the mention", async || mention()).await;
}

#[tokio::test]
async fn a_floods_message_is_posted_again_if_deleted_and_redrawn_after_a_refusal() {
    let slack = Slack::start().await;
    let chat = slack.chat();
    let app = Sayso::in_chat(&chat, "").await;
    slack.fails_next("chat.update", Fault::Error("message_not_found"));
    slack.fails_next("chat.update", Fault::Error("not_in_channel"));

    floods(&app, &batch(&["restart"]), 45).await;

    let copies = || chat.messages().iter().filter(|it| it.page.text.contains("in a flood")).count();
    let is_redrawn = || copies() == 2 && slack.calls("chat.update").len() >= 3;
    eventually("a new message, redrawn", async || is_redrawn().then_some(())).await;
}
