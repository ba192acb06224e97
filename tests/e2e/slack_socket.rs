//! What is peculiar to Socket Mode: sockets that end, die or are refused.

use crate::harness::*;
use crate::stand_in::slack::{Fault, SIGNING_SECRET, Slack};

const OPEN: &str = "apps.connections.open";

async fn start_on(slack: &Slack, changes: &str) -> (Chat, Sayso) {
    let chat = slack.chat();
    let app = Sayso::in_chat(&chat, changes).await;
    (chat, app)
}

async fn start() -> (Slack, Chat, Sayso) {
    let slack = Slack::start_with_socket().await;
    let (chat, app) = start_on(&slack, "").await;
    (slack, chat, app)
}

/// A new request, and the payload of a manager's click on its Approve button.
async fn approval(slack: &Slack, chat: &Chat, app: &Sayso) -> (Request, Value) {
    let request = app.agent().asks(refund()).await;
    (request, slack.click(MIA, &chat.next_card().await.button("Approve")))
}

async fn assert_clicks_arrive(slack: &Slack, chat: &Chat, app: &Sayso) {
    let (request, click) = approval(slack, chat, app).await;
    slack.deliver(&click).await;
    assert_eq!(app.statuses(&request).await, ["approved"]);
}

/// Waits for a warning, in a log that must hold no token and no socket's URL.
async fn warning(app: &Sayso, words: &str) -> String {
    let is_it = |line: &&str| line.contains("WARN") && line.contains(words);
    let line = eventually(words, async || app.log().lines().find(is_it).map(str::to_owned)).await;
    for secret in ["xapp-", "xoxb-", "ticket", "/link"] {
        app.log().assert_lacks(secret);
    }
    line
}

#[tokio::test]
async fn a_refresh_loses_no_click() {
    let (slack, chat, app) = start().await;
    let (during, click_during) = approval(&slack, &chat, &app).await;
    let (late, click_late) = approval(&slack, &chat, &app).await;
    let old = slack.socket(0).await;

    let in_flight = old.deliver("interactive", &click_during);
    old.disconnect("warning");
    old.disconnect("refresh_requested");
    in_flight.await;
    let new = slack.socket(1).await;
    old.deliver("interactive", &click_late).await;

    assert_eq!(app.statuses(&during).await, ["approved"]);
    assert_eq!(app.statuses(&late).await, ["approved"]);
    eventually("the old socket to close", async || (!old.is_open()).then_some(())).await;
    assert_clicks_arrive(&slack, &chat, &app).await;
    // By now the new socket has been idle for longer than sayso tolerates a dead one.
    assert!(new.is_open());
    assert_eq!(slack.calls(OPEN).len(), 2);
    app.log().assert_lacks("reconnecting");
}

#[tokio::test]
async fn the_old_socket_serves_while_the_next_cannot_be_opened() {
    let (slack, chat, app) = start().await;
    let old = slack.socket(0).await;
    slack.fails_next(OPEN, Fault::RateLimit(600));

    old.disconnect("refresh_requested");

    warning(&app, "rate limited").await;
    // Longer than a socket is kept once it has been replaced.
    tokio::time::sleep(seconds(13)).await;
    assert_clicks_arrive(&slack, &chat, &app).await;
    assert_eq!(slack.calls(OPEN).len(), 2);
}

#[tokio::test]
async fn a_click_in_hand_is_answered_before_the_server_stops() {
    let slack = Slack::start_with_socket().await;
    slack.fails_next("usergroups.list", Fault::Hang);
    let (chat, mut app) =
        start_on(&slack, "groups.sre = { tier = 'admin', slack = 'S0SRE' }").await;
    let (_, click) = approval(&slack, &chat, &app).await;
    let ack = slack.socket(0).await.deliver("interactive", &click);
    eventually("the look-up", async || slack.calls("usergroups.list").pop()).await;

    let (_, exit) = tokio::join!(ack, app.terminate());

    assert!(exit.success());
}

#[tokio::test]
async fn a_socket_that_stops_answering_pings_is_replaced() {
    let (slack, chat, app) = start().await;

    slack.socket(0).await.go_silent();

    slack.socket(1).await;
    warning(&app, "stopped answering").await;
    assert_clicks_arrive(&slack, &chat, &app).await;
}

#[tokio::test]
async fn a_refused_socket_is_tried_again_ever_later_and_the_log_names_the_fix() {
    let slack = Slack::start_with_socket().await;
    slack.refuses_next_socket("too_many_websockets");
    slack.refuses_next_socket("link_disabled");
    let (chat, app) = start_on(&slack, "").await;

    let opened = async |place| slack.socket(place).await.opened_at;
    let (first, second, third) = (opened(0).await, opened(1).await, opened(2).await);

    assert!(second - first >= seconds(3) / 4 && third - second >= seconds(3) / 2);
    warning(&app, "too_many_websockets").await.assert_contains("slack.app_token");
    warning(&app, "link_disabled").await.assert_contains("turn Socket Mode on");
    assert_clicks_arrive(&slack, &chat, &app).await;
}

#[tokio::test]
async fn a_bad_app_token_is_named_and_the_rest_keeps_working() {
    let slack = Slack::start_with_socket().await;
    let (chat, app) = start_on(&slack, "slack.app_token = 'xapp-revoked'").await;

    let line = warning(&app, "invalid_auth").await;

    line.assert_contains("slack.app_token");
    line.assert_lacks("bot_token");
    let request = app.agent().asks(refund()).await;
    let card = chat.next_card().await;
    app.api(MIA).approves(&request).await;
    card.settled().await;
}

#[tokio::test]
async fn an_oversized_frame_costs_the_socket_and_decides_nothing() {
    let (slack, chat, app) = start().await;
    let (request, click) = approval(&slack, &chat, &app).await;
    let payload = click.with(json!({"padding": "x".repeat(3 << 20)}));

    let envelope = json!({"envelope_id": "1", "type": "interactive", "payload": payload});
    slack.socket(0).await.send(envelope);

    slack.socket(1).await;
    warning(&app, "too long").await;
    assert_eq!(app.statuses(&request).await, ["pending"]);
    assert_clicks_arrive(&slack, &chat, &app).await;
}

#[tokio::test]
async fn every_envelope_is_acknowledged_and_only_an_interaction_decides() {
    let (slack, chat, app) = start().await;
    let (request, click) = approval(&slack, &chat, &app).await;
    let socket = slack.socket(0).await;

    for frame in [json!("text"), json!([1]), json!({"type": "interactive", "payload": click})] {
        socket.send(frame);
    }
    socket.deliver("interactive", &json!([])).await;
    for kind in ["events_api", "slash_commands", "something_new"] {
        socket.deliver(kind, &click).await;
    }
    assert_eq!(app.statuses(&request).await, ["pending"]);

    // This is more than sayso handles at once.
    let burst = (0..200).map(|_| socket.deliver("events_api", &Value::Null));
    futures_util::future::join_all(burst).await;
    tokio::join!(socket.deliver("interactive", &click), socket.deliver("interactive", &click));
    app.audited(&request, "approved").await.assert_has(json!([{"actor": MIA}]));
}

#[tokio::test]
async fn nothing_is_taken_over_http() {
    let (slack, chat, app) = start().await;
    let (request, click) = approval(&slack, &chat, &app).await;

    for secret in ["", SIGNING_SECRET] {
        assert_eq!(slack.deliver_signed_with(&click, secret, 0).await.status, 404);
    }

    assert_eq!(app.statuses(&request).await, ["pending"]);
}
