//! What is peculiar to Slack: its signatures, payloads, errors and rate limits.

use crate::harness::*;
use crate::stand_in::slack::{Fault, SIGNING_SECRET, Slack};

async fn start() -> (Slack, Chat, Sayso) {
    let slack = Slack::start().await;
    let chat = slack.chat();
    let app = Sayso::in_chat(&chat, "").await;
    (slack, chat, app)
}

fn errors(slack: &Slack, method: &str) -> Vec<&'static str> {
    slack.calls(method).iter().filter_map(|call| call.error).collect()
}

#[tokio::test]
async fn only_a_freshly_signed_click_counts() {
    let (slack, chat, app) = start().await;
    let request = app.agent().asks(refund()).await;
    let click = slack.click(MIA, &chat.next_card().await.button("Approve"));

    for (secret, clock_error) in
        [("another secret", 0), ("", 0), (SIGNING_SECRET, -310), (SIGNING_SECRET, 310)]
    {
        assert_eq!(slack.deliver_signed_with(&click, secret, clock_error).await.status, 401);
    }
    assert_eq!(app.history(&request).await, ["requested"]);

    assert_eq!(slack.deliver_signed_with(&click, SIGNING_SECRET, -280).await.status, 200);
    assert_eq!(app.statuses(&request).await, ["approved"]);
    let voter = json!({"surface": "slack", "platform_id": "U0MIA"});
    app.audited(&request, "approved").await.assert_has(json!([{"detail": {"voters": [voter]}}]));
}

#[tokio::test]
async fn a_click_delivered_three_times_decides_once() {
    let (slack, chat, app) = start().await;
    let request = app.agent().asks(refund()).await;
    let click = slack.click(MIA, &chat.next_card().await.button("Approve"));

    tokio::join!(slack.deliver(&click), slack.deliver(&click));
    slack.deliver(&click).await;

    a_quiet_moment().await;
    app.audited(&request, "approved").await.assert_has(json!([{"actor": MIA}]));
    assert_eq!(app.resume.tries().len(), 1);
}

#[tokio::test]
async fn a_click_from_another_conversation_is_refused() {
    let (slack, chat, app) = start().await;
    let request = app.agent().asks(refund()).await;
    let mut click = slack.click(MIA, &chat.next_card().await.button("Approve"));
    click["channel"]["id"] = "C0ELSEWHERE".into();
    click["container"]["channel_id"] = "C0ELSEWHERE".into();

    slack.deliver(&click).await;

    chat.person(MIA).is_told().await.assert_says("conversation");
    assert_eq!(app.history(&request).await, ["requested", "refused"]);
}

#[tokio::test]
async fn a_person_is_known_by_id_and_not_by_name() {
    let (slack, chat, app) = start().await;
    let request = app.agent().asks(refund()).await;
    let approve = chat.next_card().await.button("Approve");

    let mut impostor = slack.click(STRANGER, &approve);
    impostor["user"] = impostor["user"].take().with(json!({"name": MIA, "username": "U0MIA"}));
    slack.deliver(&impostor).await;
    assert_eq!(app.statuses(&request).await, ["pending"]);

    let org_install = json!({
        "team": null, "enterprise": {"id": "E0HOME"}, "is_enterprise_install": true,
        "new_field": [1],
    });
    slack.deliver(&slack.click(MIA, &approve).with(org_install)).await;
    assert_eq!(app.statuses(&request).await, ["approved"]);
}

#[tokio::test]
async fn an_interaction_that_sayso_did_not_offer_decides_nothing() {
    let (slack, chat, app) = start().await;
    let request = app.agent().asks(refund()).await;
    let approve = chat.next_card().await.button("Approve");

    for (pointer, value) in [
        ("/actions/0/value", json!("nonsense")),
        ("/actions", json!([])),
        ("/type", json!("shortcut")),
    ] {
        let mut click = slack.click(MIA, &approve);
        *click.pointer_mut(pointer).expect("a field of a click") = value;
        assert!(
            slack.deliver_signed_with(&click, SIGNING_SECRET, 0).await.status < 500,
            "{pointer}"
        );
    }
    assert_eq!(app.statuses(&request).await, ["pending"]);
}

#[tokio::test]
async fn a_refusal_falls_back_to_an_ephemeral_message() {
    let (slack, chat, app) = start().await;
    app.agent().asks(refund()).await;
    let approve = chat.next_card().await.button("Approve");
    slack.fails_next("response_url", Fault::Status(500));

    chat.person(OTTO).is_refused(&approve).await.assert_contains("manager");

    assert_eq!(slack.calls("chat.postEphemeral").len(), 1);
    app.log().assert_lacks("/actions/");
}

#[tokio::test]
async fn a_response_url_on_another_origin_is_not_called() {
    let (slack, chat, app) = start().await;
    app.agent().asks(refund()).await;
    let elsewhere = ResumeEndpoint::start().await;
    let click = slack.click(OTTO, &chat.next_card().await.button("Approve"));

    slack.deliver(&click.with(json!({"response_url": elsewhere.url}))).await;

    chat.person(OTTO).is_told().await.assert_contains("manager");
    assert!(elsewhere.tries().is_empty());
}

#[tokio::test]
async fn slack_is_told_not_to_unfurl_or_parse() {
    let (slack, chat, app) = start().await;
    let request = app.agent().asks(call("fetch", json!({"url": "https://a.example/x"}))).await;
    let card = chat.next_card().await;
    app.api(OTTO).approves(&request).await;
    card.settled().await;

    let literal = json!({"parse": "none", "link_names": null});
    slack.calls("chat.update")[0].arguments.assert_has(literal.clone());
    let no_unfurls = json!({"unfurl_links": false, "unfurl_media": false, "mrkdwn": false});
    slack.calls("chat.postMessage")[0].arguments.assert_has(literal.with(no_unfurls));
}

#[tokio::test]
async fn a_card_that_slack_finds_too_long_is_followed_by_a_smaller_one() {
    let (slack, chat, app) = start().await;
    slack.limit_messages_to(3_000);
    let arguments: Value = (0..20).map(|key| (format!("key_{key}"), "x".repeat(100))).collect();
    let request = app.agent().asks(call("send_email", arguments)).await;

    let card = chat.next_card().await;

    assert_eq!(errors(&slack, "chat.postMessage").first(), Some(&"msg_blocks_too_long"));
    assert_eq!(card.labels(), ["Details", "Reject", "Ask back"]);
    chat.person(OTTO).opens(&card.button("Details")).await.submit().await;
    card.settled().await.text.assert_contains(OTTO);
    assert_eq!(app.statuses(&request).await, ["approved"]);
}

#[tokio::test]
async fn when_the_bot_is_not_in_the_channel_the_log_names_the_fix() {
    let (slack, _chat, app) = start().await;
    slack.set_bot_in_channel("approvals", false);
    let request = app.agent().asks(refund()).await;

    let error =
        async || app.agent().reads(&request).await["notice"]["error"].as_str().map(str::to_owned);
    eventually("the notice's error", error).await.assert_contains("not_in_channel");

    app.log().assert_says("invite");
    app.log().assert_lacks("xoxb-");
    app.api(MIA).approves(&request).await;
    assert_eq!(app.resume.hears().await.statuses(), ["approved"]);
}

#[tokio::test]
async fn posts_and_updates_outlast_slacks_bad_moments() {
    let (slack, chat, app) = start().await;
    for method in ["chat.postMessage", "chat.update"] {
        slack.fails_next(method, Fault::Status(503));
        slack.fails_next(method, Fault::Error("internal_error"));
    }
    let request = app.agent().asks(refund()).await;

    let card = chat.next_card().await;
    assert_eq!(
        app.agent().awaits(&request, "notice", "posted").await["notice"]["error"],
        Value::Null
    );
    chat.person(MIA).presses(&card.button("Approve")).await;

    card.settled().await.text.assert_contains(MIA);
    assert_eq!(chat.messages().len(), 1);
}

#[tokio::test]
async fn retry_after_holds_back_every_call_of_that_method() {
    let (slack, chat, app) = start().await;
    slack.fails_next("chat.postMessage", Fault::RateLimit(4));

    app.agent().asks(refund()).await;
    app.agent().asks(refund()).await;

    chat.next_card().await;
    chat.next_card().await;
    assert_eq!(errors(&slack, "chat.postMessage"), ["ratelimited"]);
}

#[tokio::test]
async fn a_burst_of_requests_and_decisions_stays_within_the_rate_limits() {
    let (slack, chat, app) = start().await;
    let mut cards = Vec::new();
    for _ in 0..7 {
        app.agent().asks(refund()).await;
    }
    for _ in 0..7 {
        cards.push(chat.next_card().await);
    }

    for card in &cards {
        chat.person(MIA).presses(&card.button("Approve")).await;
    }
    for card in &cards {
        card.settled().await;
    }

    assert_eq!(
        [errors(&slack, "chat.postMessage"), errors(&slack, "chat.update")].concat(),
        [""; 0]
    );
}

#[tokio::test]
async fn a_request_settled_before_its_card_was_sent_posts_no_buttons() {
    let (slack, chat, app) = start().await;
    slack.fails_next("chat.postMessage", Fault::RateLimit(4));
    let request = app.agent().asks(refund()).await;
    eventually("the first try", async || slack.calls("chat.postMessage").pop()).await;

    app.api(MIA).approves(&request).await;
    app.agent().awaits(&app.agent().asks(batch(&["later_tool"])).await, "notice", "posted").await;
    a_quiet_moment().await;

    let asking: Vec<_> =
        chat.messages().into_iter().filter(|message| message.page.offers("Reject")).collect();
    assert!(asking.len() == 1 && asking[0].page.text.contains("later_tool"), "{asking:#?}");
    assert!(slack.calls("chat.update").is_empty());
}

#[tokio::test]
async fn the_manifest_points_slack_at_the_public_address() {
    let app = Sayso::start_with("public_url = 'https://sayso.example.com/'").await;

    let manifest = app.cli("ops").run(&["manifest", "slack"]).await.json();

    let interactivity =
        json!({"is_enabled": true, "request_url": "https://sayso.example.com/slack/interactions"});
    manifest.assert_has(json!({"settings": {"interactivity": interactivity}}));
    assert!(manifest["oauth_config"]["scopes"]["bot"].items().contains(&json!("chat:write")));
    Sayso::start()
        .await
        .cli("ops")
        .run(&["manifest", "slack"])
        .await
        .failure()
        .assert_contains("public_url");
}

#[tokio::test]
async fn a_grant_button_in_details_keeps_the_typed_comment() {
    let slack = Slack::start().await;
    let chat = slack.chat();
    let rule = "rules = [{ name = 'all', verdict = 'ask', grants = ['1h'] }]";
    let app = Sayso::in_chat(&chat, rule).await;
    app.agent().asks(refund()).await;
    let card = chat.next_card().await;
    let details = chat.person(MIA).opens(&card.button("Details")).await.page;

    let mut click = slack.click(MIA, &details.button("Approve this exact call for 1h"));
    let typed = json!({"value": {"type": "plain_text_input", "value": "Checked"}});
    click["view"]["state"] = json!({"values": {"comment": typed}});
    slack.deliver(&click).await;

    let is_confirmation = |form: &Page| form.text.contains("in advance");
    let shown = async || chat.platform().open_form(MIA).filter(is_confirmation);
    assert_eq!(eventually("the confirmation", shown).await.values["Comment"], "Checked");
}

#[tokio::test]
async fn a_locked_or_cold_thread_is_left_for_the_channel() {
    let slack = Slack::start().await;
    let chat = slack.chat();
    let app = Sayso::in_chat(&chat, "").await;
    let is_top_level = async || {
        let request = app.agent().asks(refund().with(json!({"thread": "conv-1"}))).await;
        app.agent().awaits(&request, "notice", "posted").await;
        let card = chat.next_message().await;
        card.thread == card.id
    };
    assert!(is_top_level().await && !is_top_level().await);

    slack.fails_next("chat.postMessage", Fault::Error("restricted_action_thread_locked"));
    assert!(is_top_level().await && !is_top_level().await);
    app.advance(minutes(11)).await;
    assert!(is_top_level().await && !is_top_level().await);
}

#[tokio::test]
async fn a_card_that_slack_finds_fault_with_is_not_shrunk_in_silence() {
    let (slack, words) =
        (Slack::start().await, "[ERROR] unsupported type [json-pointer:/blocks/1]");
    slack.fails_next("chat.postMessage", Fault::Explained("invalid_blocks", words));
    let app = Sayso::in_chat(&slack.chat(), "").await;

    let request = app.agent().asks(refund()).await;

    app.agent().awaits(&request, "notice", "posted").await;
    app.agent().reads(&request).await["notice"]["error"].text().assert_contains(words);
    app.log().assert_contains(words);
}

#[tokio::test]
async fn ask_says_when_no_card_could_be_posted() {
    let slack = Slack::start().await;
    slack.set_bot_in_channel("approvals", false);
    let app = Sayso::in_chat(&slack.chat(), "").await;

    let printed = app.cli("ops").run(&["ask", "deploy", "--expires-in", "4s"]).await.failure();

    printed.assert_contains("warning: no card could be posted: not_in_channel: invite the app");
}

#[tokio::test]
async fn the_home_tab_follows_what_waits_and_links_to_the_card() {
    let slack = Slack::start().await;
    let app = Sayso::in_chat(&slack.chat(), "").await;
    slack.opens_tab(MIA, "home").await;
    slack.home_saying(MIA, "Nothing waits").await;

    let request = app.agent().asks(refund()).await;
    let home = slack.home_saying(MIA, "Open the card").await;
    app.api(ADA).approves(&request).await;

    home.links[0].assert_contains("https://example.slack.com/archives/C0APPROVALS/p1700000000");
    slack.home_saying(MIA, "Nothing waits").await;
}
