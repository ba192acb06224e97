//! Who gets a card in their own chat, and when a channel gets it too.

use futures_util::future::join_all;

use crate::harness::*;

on_every_platform![
    a_requester_who_may_decide_is_asked_alone_and_hears_no_echo,
    the_default_channel_is_asked_when_the_requester_is_not_enough,
    without_another_channel_the_approvers_are_asked,
    each_approver_gets_only_the_calls_that_wait_for_them,
    forty_requesters_are_asked_at_once,
    at_most_twenty_approvers_are_asked,
    those_who_cannot_be_reached_leave_their_places_to_others,
    an_edit_that_narrows_the_audience_is_not_drawn_for_those_left_out,
    a_reload_finds_the_new_deciders,
    only_those_whose_vote_is_wanted_are_reminded,
];

const MINE: &str = r#"
    channels.mine.dm = "requester"
    defaults.channel = "approvals"
    rules = [
      { name = "own", tools = ["restart"], verdict = "ask", channel = "mine", self_approval = true },
      { name = "pair", tools = ["deploy"], verdict = "ask", channel = "mine", self_approval = true, quorum = 2 },
      { name = "other", tools = ["refund"], verdict = "ask", channel = "mine" },
      { name = "pay", tools = ["set_salary"], verdict = "ask", channel = "mine", viewers = ["ada@example.com"], private = false },
    ]
"#;

fn asked_by(person: &str, tool: &str) -> Value {
    call(tool, json!({"what": "the-argument"})).with(json!({"requested_by": person}))
}

fn developers(count: usize) -> (Vec<String>, String) {
    let emails = Vec::from_iter((0..count).map(|number| format!("dev{number}@example.com")));
    let people = emails.iter().map(|email| format!("{{ email = '{email}', tier = 'operator' }}"));
    let people = format!("people = [{}]", Vec::from_iter(people).join(", "));
    (emails, people)
}

async fn a_requester_who_may_decide_is_asked_alone_and_hears_no_echo(chat: Chat) {
    let app = Sayso::in_chat(&chat, MINE).await;
    let request = app.agent().asks(asked_by(OTTO, "restart")).await;
    let card = chat.person(OTTO).direct_message(0).await;
    app.agent().awaits(&request, "notice", "posted").await;

    chat.person(ADA).is_refused(&card.button("Approve")).await.assert_says("this conversation");
    chat.person(OTTO).presses(&card.button("Approve")).await;

    assert_eq!(app.resume.hears().await.only_call()["by"], json!([OTTO]));
    let own = || chat.platform().direct_messages(OTTO);
    eventually("the redrawn card", async || own()[0].text.contains("Approved").then_some(())).await;
    a_quiet_moment().await;
    assert_eq!((own().len(), chat.messages().len()), (1, 0));
}

async fn the_default_channel_is_asked_when_the_requester_is_not_enough(chat: Chat) {
    let app = Sayso::in_chat(&chat, MINE).await;
    chat.platform().block_direct_messages(MIA);
    for (requester, tool, has_own_card) in [
        (OTTO, "deploy", true),
        (OTTO, "refund", true),
        (VIC, "restart", true),
        (MIA, "restart", false),
        (STRANGER, "restart", false),
        ("ann@customer.example", "restart", false),
        (OTTO, "set_salary", false),
    ] {
        let request = app.agent().asks(asked_by(requester, tool)).await;

        let card = chat.next_card().await;

        card.text.assert_contains(request.id());
        assert_eq!(card.text.contains("the-argument"), tool != "set_salary");
        let own = || chat.platform().direct_messages(requester);
        let is_there = async || own().iter().any(|it| it.text.contains(request.id()));
        eventually("the right cards", async || (is_there().await == has_own_card).then_some(()))
            .await;
    }
    app.agent().asks(batch(&["restart"])).await;
    chat.person(OTTO).presses(&chat.next_card().await.button("Approve")).await;
    assert_eq!(app.resume.hears().await.statuses(), ["approved"]);
}

async fn without_another_channel_the_approvers_are_asked(chat: Chat) {
    let app = Sayso::in_chat(&chat, "channels.approvals.dm = 'requester'").await;
    app.agent().asks(refund().with(json!({"requested_by": OTTO}))).await;

    chat.person(ADA).direct_message(0).await.text.assert_contains("issue_refund");
    chat.person(MIA).presses(&chat.person(MIA).direct_message(0).await.button("Approve")).await;

    let told = eventually("the result", async || {
        chat.platform()
            .direct_messages(OTTO)
            .into_iter()
            .find(|it| it.text.contains("asked for you"))
    });
    told.await.text.assert_contains(MIA);
    assert_eq!(chat.platform().direct_messages(VIC), []);
}

async fn each_approver_gets_only_the_calls_that_wait_for_them(chat: Chat) {
    let changes = "channels.approvals.dm = 'approvers'
        groups.board = {}
        rules = [
          { name = 'big', tools = ['wire'], verdict = 'ask', tier = 'admin' },
          { name = 'none', tools = ['merge'], verdict = 'ask', groups = ['board'] },
        ]";
    let app = Sayso::in_chat(&chat, changes).await;
    app.agent().asks(batch(&["wire", "restart"])).await;

    chat.person(ADA).direct_message(0).await.text.assert_contains("wire");
    let ottos = chat.person(OTTO).direct_message(0).await.text;
    ottos.assert_contains("restart");
    ottos.assert_lacks("wire");

    let unanswerable = app.agent().asks(batch(&["merge"])).await;
    app.agent().awaits(&unanswerable, "notice", "failed").await;
    app.agent().reads(&unanswerable).await["notice"]["error"]
        .text()
        .assert_says("nobody who may decide");
}

async fn forty_requesters_are_asked_at_once(chat: Chat) {
    let (emails, people) = developers(40);
    let app = Sayso::in_chat(
        &chat,
        &format!("{people}\nchannels.approvals.dm = 'requester'\ndefaults.self_approval = true"),
    )
    .await;
    let agent = app.agent();

    let requests =
        join_all(emails.iter().map(|email| agent.asks(asked_by(email, "restart")))).await;

    for (email, request) in emails.iter().zip(&requests) {
        agent.awaits(request, "notice", "posted").await;
        let [card] = &chat.platform().direct_messages(email)[..] else {
            panic!("one card for {email}")
        };
        card.text.assert_contains(request.id());
    }
    assert!(chat.messages().is_empty());
}

async fn at_most_twenty_approvers_are_asked(chat: Chat) {
    let (emails, people) = developers(25);
    let app =
        Sayso::in_chat(&chat, &format!("{people}\nchannels.approvals.dm = 'approvers'")).await;
    let asked =
        || emails.iter().filter(|it| !chat.platform().direct_messages(it).is_empty()).count();

    app.agent().asks(batch(&["restart"])).await;

    eventually("twenty cards", async || (asked() >= 20).then_some(())).await;
    a_quiet_moment().await;
    assert_eq!(asked(), 20);
}

async fn those_who_cannot_be_reached_leave_their_places_to_others(chat: Chat) {
    let (emails, people) = developers(21);
    let app =
        Sayso::in_chat(&chat, &format!("{people}\nchannels.approvals.dm = 'approvers'")).await;
    let last = "dev9@example.com";
    for email in emails.iter().filter(|email| *email != last) {
        chat.platform().block_direct_messages(email);
    }

    app.agent().asks(batch(&["restart"])).await;

    chat.person(last).direct_message(0).await.text.assert_contains("restart");
}

async fn an_edit_that_narrows_the_audience_is_not_drawn_for_those_left_out(chat: Chat) {
    let changes = "channels.approvals.dm = 'approvers'
        [[rules]]
        name = 'large'
        when = 'args.n > 100'
        verdict = 'ask'
        quorum = 2
        viewers = ['ada@example.com', 'mia@example.com']
        private = false";
    let app = Sayso::in_chat(&chat, changes).await;
    let request = app.agent().asks(call("restart", json!({"n": 1}))).await;
    chat.person(OTTO).direct_message(0).await.text.assert_contains("restart");

    app.api(ADA).edits(&request, r#"{"n":424242}"#).await;

    for (person, words) in [(MIA, "424242"), (OTTO, "No call of this request")] {
        let shows = || chat.platform().direct_messages(person).first()?.text.find(words);
        eventually(words, async || shows()).await;
    }
}

async fn a_reload_finds_the_new_deciders(chat: Chat) {
    let changes = "channels.approvals.dm = 'approvers'\ndefaults.tier = 'admin'";
    let mut app = Sayso::in_chat(&chat, changes).await;
    app.agent().asks(batch(&["restart"])).await;
    chat.person(ADA).direct_message(0).await;

    app.reload_with("people = [{ email = 'new@example.com', tier = 'admin' }]").await;

    chat.person("new@example.com").direct_message(0).await.text.assert_contains("restart");
}

async fn only_those_whose_vote_is_wanted_are_reminded(chat: Chat) {
    let changes =
        "channels.approvals.dm = 'approvers'\ndefaults = { quorum = 2, remind_after = '1h' }";
    let app = Sayso::in_chat(&chat, changes).await;
    app.agent().asks(batch(&["restart"])).await;
    chat.person(OTTO).direct_message(0).await;
    chat.person(MIA).presses(&chat.person(MIA).direct_message(0).await.button("Approve")).await;

    app.advance(hours(1)).await;

    chat.person(OTTO).direct_message(1).await.text.assert_says("still waiting");
    a_quiet_moment().await;
    assert_eq!(chat.platform().direct_messages(MIA).len(), 1);
}
