//! What a card shows: enough to decide, nothing secret, and nothing that the agent can make
//! misleading.

use crate::harness::*;

with_any_directory![
    a_card_gives_the_facts_of_the_decision,
    a_card_says_when_policy_did_not_know_the_call,
    numbers_keep_every_digit,
    calls_of_any_size_are_posted_and_updated,
    a_request_with_every_field_large_is_posted_and_updated,
    calls_that_a_card_has_no_room_for_are_listed_and_rejected_together,
    a_cut_call_is_approved_only_from_details,
    a_very_long_call_is_approved_only_on_its_last_page,
    markup_in_any_field_stays_inert,
    commands_and_addresses_are_shown_to_the_letter,
    invisible_characters_are_shown_and_still_delivered,
    secrets_stay_out_of_the_chat,
    a_payload_behind_a_mask_is_approved_only_from_details,
];

in_own_chats![
    a_card_gives_the_facts_of_the_decision,
    a_card_says_when_policy_did_not_know_the_call,
    numbers_keep_every_digit,
    calls_of_any_size_are_posted_and_updated,
    a_request_with_every_field_large_is_posted_and_updated,
    calls_that_a_card_has_no_room_for_are_listed_and_rejected_together,
    a_cut_call_is_approved_only_from_details,
    a_very_long_call_is_approved_only_on_its_last_page,
    markup_in_any_field_stays_inert,
    commands_and_addresses_are_shown_to_the_letter,
    invisible_characters_are_shown_and_still_delivered,
    secrets_stay_out_of_the_chat,
];

/// All that anyone in the channel has been shown.
fn public_text(chat: &Chat) -> String {
    chat.messages()
        .iter()
        .map(|message| format!("{}\n{}\n", message.notification, message.page.text))
        .collect()
}

async fn a_card_gives_the_facts_of_the_decision(chat: Chat) {
    let app = Sayso::in_chat(&chat, "").await;
    let calls = json!([refund()["calls"][0].clone().with(json!({"reason": "Arrived broken"}))]);
    let context = json!({
        "summary": "Refund for a vase", "tenant": "acme", "requested_by": "sam@example.com",
        "state": "for-the-agent",
    });
    let request = app.agent().asks(context.with(json!({"calls": calls}))).await;

    let card = chat.next_card().await;

    let [day, minute] =
        ["%Y-%m-%d", "%H:%M"].map(|part| request["expires_at"].time().format(part).to_string());
    let facts = [
        "support",
        "sam@example.com",
        "acme",
        "issue_refund",
        "order: 4192",
        "amount: 40000",
        &day,
        &minute,
    ];
    for fact in facts.into_iter().chain([
        "Refund for a vase",
        "Arrived broken",
        "Refunds over 200 EUR need a manager.",
    ]) {
        card.text.assert_contains(fact);
    }
    card.posted.notification.assert_contains("issue_refund");
    public_text(&chat).assert_lacks("for-the-agent");
    // Link previews fetch every address, so a card holds none that could decide anything.
    assert_eq!((&card.links, &card.mentions), (&vec![], &vec![]));
}

async fn a_card_says_when_policy_did_not_know_the_call(chat: Chat) {
    let app = Sayso::in_chat(&chat, "").await;

    app.agent().asks(batch(&["send_email"])).await;
    let unmatched = chat.next_card().await;
    unmatched.text.assert_says("no rule");
    unmatched.text.assert_says("operator");

    app.agent().asks(call("issue_refund", json!({"amount": "5"}))).await;
    let unclear = chat.next_card().await;
    unclear.text.assert_says("condition");
    unclear.text.assert_contains(r#"amount: "5""#);
}

async fn numbers_keep_every_digit(chat: Chat) {
    let app = Sayso::in_chat(&chat, "").await;
    let numbers = r#"{"a":9007199254740993,"b":18446744073709551617,"c":1.10}"#;

    app.agent().asks(call("pay", numbers.into())).await;

    let card = chat.next_card().await;
    for line in ["a: 9007199254740993", "b: 18446744073709551617", "c: 1.10"] {
        card.text.assert_contains(line);
    }
}

async fn calls_of_any_size_are_posted_and_updated(chat: Chat) {
    let app = Sayso::in_chat(&chat, "").await;
    let texts = [
        "x".repeat(2_999),
        "x".repeat(3_001),
        "x".repeat(100_000),
        "🙂".repeat(3_000),
        "\"<&\\\u{200B}".repeat(600),
    ];
    let many_keys = (0..200).map(|key| (format!("key_{key}"), key)).collect();

    for arguments in
        texts.map(|text| json!({"text": text})).into_iter().chain([many_keys, json!({"": ""})])
    {
        app.agent().asks(call("send_email", arguments.clone())).await;
        let card = chat.next_card().await;

        let (_, details) =
            chat.person(OTTO).opens(&card.button("Details")).await.page_through().await;
        details.submit().await;

        card.settled().await.text.assert_contains(OTTO);
        assert!(app.resume.hears().await.only_call()["arguments"] == arguments);
    }
}

/// An unoptimised build works hard on these cards, and a platform waits three seconds for a click.
static ONE_HEAVY_TEST: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());

/// Text that grows when it is escaped.
fn prose(repeats: usize) -> String {
    "🙂\u{200B}\"".repeat(repeats)
}

fn fifty_calls_full_of(prose: &str) -> Value {
    let name = "\"".repeat(120);
    let large = json!({"tool": name, "reason": prose, "arguments": {prose: prose}});
    let call = |index| large.clone().with(json!({"id": format!("{index}{name}")}));
    json!({
        "summary": prose, "thread": name, "run": name, "tenant": name,
        "requested_by": format!("{}@example.com", "s".repeat(64)),
        "calls": (0..50).map(call).collect::<Value>(),
    })
}

async fn a_request_with_every_field_large_is_posted_and_updated(chat: Chat) {
    let _alone = ONE_HEAVY_TEST.lock().await;
    let app = Sayso::in_chat(&chat, "").await;
    let request = app.agent().asks(fifty_calls_full_of(&prose(250))).await;
    let card = chat.next_card().await;

    let rejection = json!({"rest": {"action": "reject", "comment": prose(250)}});
    app.api(OTTO).decides(&request, rejection).await.json(200);

    card.settled().await.text.assert_contains(OTTO);
}

async fn calls_that_a_card_has_no_room_for_are_listed_and_rejected_together(chat: Chat) {
    let _alone = ONE_HEAVY_TEST.lock().await;
    let app = Sayso::in_chat(&chat, "").await;
    // This is already more than the list shows of a call.
    app.agent().asks(fifty_calls_full_of(&prose(16))).await;
    let (card, otto) = (chat.next_card().await, chat.person(OTTO));

    let (pages, _) = otto.opens(&card.button("All calls")).await.page_through().await;
    assert_eq!(pages.iter().flat_map(Page::labels).filter(|label| *label == "Details").count(), 50);
    otto.opens(&card.button("Reject all")).await.fill("Comment", &prose(16)).submit().await;

    card.settled().await.text.assert_contains(OTTO);
}

async fn a_cut_call_is_approved_only_from_details(chat: Chat) {
    let app = Sayso::in_chat(&chat, "").await;
    app.agent()
        .asks(call("run_sql", json!({"sql": format!("{}; DROP TABLE users", "x".repeat(5_000))})))
        .await;
    let card = chat.next_card().await;

    card.text.assert_says("cut");
    assert_eq!(card.labels(), ["Details", "Reject", "Ask back"]);
    let details = chat.person(OTTO).opens(&card.button("Details")).await;
    details.page.text.assert_contains("; DROP TABLE users");
    details.submit().await;

    assert_eq!(app.resume.hears().await.statuses(), ["approved"]);
}

async fn a_very_long_call_is_approved_only_on_its_last_page(chat: Chat) {
    let _alone = ONE_HEAVY_TEST.lock().await;
    let app = Sayso::in_chat(&chat, "").await;
    app.agent()
        .asks(call(
            "write_file",
            json!({"text": format!("{}; DROP TABLE users", "§".repeat(100_000))}),
        ))
        .await;
    let card = chat.next_card().await;

    let (pages, last) = chat.person(OTTO).opens(&card.button("Details")).await.page_through().await;

    assert_eq!(pages.iter().map(|page| page.text.matches('§').count()).sum::<usize>(), 100_000);
    assert!(pages.len() > 1 && pages[..pages.len() - 1].iter().all(|page| page.submit.is_none()));
    last.page.text.assert_contains("users");
    last.submit().await;
    assert_eq!(app.resume.hears().await.statuses(), ["approved"]);
}

async fn markup_in_any_field_stays_inert(chat: Chat) {
    let app = Sayso::in_chat(&chat, "").await;

    for text in [
        "``` <!channel> @here <https://a.example|safe> &lt;",
        "[a](b) <at>x</at> {{DATE(2017-02-14T06:00:00Z)}} <script>",
    ] {
        let calls = json!([{"tool": text, "arguments": {text: text}, "reason": text}]);
        app.agent().asks(json!({"calls": calls, "summary": text})).await;
        let card = chat.next_card().await;
        let details = chat.person(OTTO).opens(&card.button("Details")).await.page;
        let rejection = chat.person(OTTO).opens(&card.button("Reject")).await;
        let form = rejection.page.clone();
        rejection.fill("Comment", text).submit().await;

        for (page, fields) in
            [(card.clone(), 5), (details, 4), (form, 1), (card.settled().await, 5)]
        {
            assert!(page.text.matches(text).count() >= fields, "{}", page.text);
            assert!(
                page.links.is_empty() && page.mentions.iter().all(|person| person == OTTO),
                "{page:#?}"
            );
        }
    }
}

async fn commands_and_addresses_are_shown_to_the_letter(chat: Chat) {
    let app = Sayso::in_chat(&chat, "").await;
    let address = format!("https://files.example.com/2026/{}.csv?a=1&b_c=2", "0f3a".repeat(20));
    let arguments = json!({
        "clean": "rm -rf /srv/*/cache/*", "file": "pkg/__init__.py", "then": "echo [ok]($(./x.sh))",
        "entity": "&quot;", "escape": r"\*", "url": address,
    });
    let reason = r"- 1. first_step_ + \* second";
    app.agent()
        .asks(json!({"calls": [{"tool": "run_job", "arguments": arguments, "reason": reason}]}))
        .await;

    let card = chat.next_card().await;
    let details = chat.person(OTTO).opens(&card.button("Details")).await.page;

    for page in [card.now(), details] {
        page.text.assert_contains(reason);
        for (key, value) in arguments.as_object().expect("an object") {
            page.text.assert_contains(&format!("{key}: \"{}\"", value.as_str().expect("text")));
        }
    }
}

async fn invisible_characters_are_shown_and_still_delivered(chat: Chat) {
    let app = Sayso::in_chat(&chat, "").await;
    let text = "a\u{200B}\u{202E}\u{E0041}\0\x1b[2Jb";
    let submission = json!({
        "calls": [{
            "tool": "pay\u{200B}", "reason": text,
            "arguments": {text: [text], "to": "me\namount: 1"},
        }],
    });
    app.agent().asks(&submission).await;
    let card = chat.next_card().await;

    assert_eq!(
        card.text.to_lowercase().matches(r"a\u200b\u202e\u{e0041}\u0000\u001b[2jb").count(),
        3,
        "{}",
        card.text
    );
    card.text.assert_contains(r"pay\u200B");
    assert!(
        card.text.lines().all(|line| !line.starts_with("amount: 1")),
        "a value forged a line:\n{}",
        card.text
    );
    chat.person(OTTO)
        .opens(&card.button("Details"))
        .await
        .fill("Comment", "ok\u{202E}")
        .submit()
        .await;

    app.resume.hears().await.assert_has(submission);
    card.settled().await;
    for character in ["\u{200B}", "\u{202E}", "\u{E0041}", "\0", "\x1b"] {
        public_text(&chat).assert_lacks(character);
    }
}

async fn secrets_stay_out_of_the_chat(chat: Chat) {
    let app = Sayso::in_chat(&chat, "").await;
    let (token, password) = ("tok-51c8e7f2a9", "pw-in-a-url-77");
    let arguments = json!({
        "auth": {"token": token}, "dsn": format!("postgres://app:{password}@db.example/orders"),
    });
    let submission = json!({
        "calls": [{"tool": "connect", "arguments": arguments, "reason": format!("Use {token}")}],
        "summary": token,
    });
    app.agent().asks(&submission).await;
    let card = chat.next_card().await;
    card.text.assert_contains("Use [hidden]");

    let details = chat.person(OTTO).opens(&card.button("Details")).await;
    let before = format!("{}{}{:?}", public_text(&chat), details.page.text, card.buttons);
    details.fill("Comment", &format!("Rotate {token}")).submit().await;

    app.resume.hears().await.assert_has(submission);
    card.settled().await.text.assert_contains("Rotate [hidden]");
    for text in [before, public_text(&chat), app.log()] {
        text.assert_lacks(token);
        text.assert_lacks(password);
    }
}

async fn a_payload_behind_a_mask_is_approved_only_from_details(chat: Chat) {
    let app = Sayso::in_chat(&chat, "").await;
    let request = app
        .agent()
        .asks(call("run_sql", json!({"token": "DROP TABLE users", "sql": "DROP TABLE users"})))
        .await;
    let card = chat.next_card().await;
    assert_eq!(card.labels(), ["Details", "Reject", "Ask back"]);

    chat.person(VIC).opens(&card.button("Details")).await.page.text.assert_lacks("DROP TABLE");
    let details = chat.person(OTTO).opens(&card.button("Details")).await;

    details.page.text.assert_contains("DROP TABLE users");
    app.audited(&request, "revealed").await.assert_has(json!([{"actor": OTTO}]));
    details.submit().await;
    card.settled().await;
    public_text(&chat).assert_lacks("DROP TABLE");
}
