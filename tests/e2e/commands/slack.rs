//! The Home tab, and what else only Slack has.

use super::{RULES, grant};
use crate::harness::*;
use crate::stand_in::slack::{Account, Fault, SIGNING_SECRET, Slack};

#[tokio::test]
async fn home_lists_decides_and_revokes_over_http() {
    home_lists_decides_and_revokes(Slack::start().await).await;
}

#[tokio::test]
async fn home_lists_decides_and_revokes_over_a_socket() {
    home_lists_decides_and_revokes(Slack::start_with_socket().await).await;
}

async fn home_lists_decides_and_revokes(slack: Slack) {
    let chat = slack.chat();
    let app = Sayso::in_chat(&chat, RULES).await;
    grant(&chat, &app, refund()).await;
    app.agent().asks(call("send_email", json!({}))).await;

    slack.opens_tab(OTTO, "messages").await;
    slack.opens_tab(STRANGER, "home").await;
    slack.home_saying(STRANGER, "no role").await.text.assert_lacks("send_email");
    slack.opens_tab(MIA, "home").await;
    let home = slack.home_saying(MIA, "send_email").await;
    assert_eq!(slack.calls("views.publish").len(), 2);

    chat.person(MIA).opens(&home.button("Reject")).await.submit().await;
    assert_eq!(app.resume.hears().await.statuses(), ["rejected"]);
    slack.home_saying(MIA, "Nothing waits").await;
    chat.person(MIA).opens(&home.button("Reject")).await.page.text.assert_says("was rejected");

    chat.person(MIA).opens(&home.button("Revoke")).await;
    slack.home_saying(MIA, "no grant").await;
}

#[tokio::test]
async fn commands_and_events_are_taken_only_when_signed() {
    let slack = Slack::start().await;
    let _app = Sayso::in_chat(&slack.chat(), "").await;
    let check = json!({"type": "url_verification", "challenge": "3eZbrw1a"});
    let command = json!({"command": "/sayso", "text": "whoami", "user_id": "U0MIA"});

    for (kind, payload) in [("events_api", &check), ("slash_commands", &command)] {
        for (secret, clock_error) in [("another secret", 0), (SIGNING_SECRET, -400)] {
            slack.send_as(kind, payload, secret, clock_error).await.problem(401);
        }
    }

    assert_eq!(slack.deliver_as("events_api", &check).await, json!({"challenge": "3eZbrw1a"}));
    assert_eq!(slack.deliver_as("slash_commands", &json!({"ssl_check": "1"})).await, Value::Null);
}

#[tokio::test]
async fn a_failed_look_up_lists_nothing() {
    let slack = Slack::start().await;
    slack.leave_out_id_of(MIA);
    let chat = slack.chat();
    let app = Sayso::in_chat(&chat, "").await;
    app.agent().asks(refund()).await;
    slack.fails_next("users.info", Fault::Status(500));

    chat.person(MIA).asks("pending").await.text.assert_says("try again");
}

#[tokio::test]
async fn a_direct_message_outlasts_a_fault_and_a_crash_and_skips_a_guest() {
    let slack = Slack::start().await;
    slack.set_account(STRANGER, Account::Guest);
    let chat = slack.chat();
    let mut app = Sayso::in_chat(&chat, "").await;
    let mut requests = Vec::new();
    for requester in [STRANGER, OTTO] {
        let request = app.agent().asks(refund().with(json!({"requested_by": requester}))).await;
        requests.push(app.agent().awaits(&request, "notice", "posted").await);
    }
    slack.fails_next("chat.postMessage", Fault::Status(503));

    for request in &requests {
        app.api(MIA).approves(request).await;
    }
    app.kill().await;
    app.restart().await;

    chat.person(OTTO).direct_message(0).await.text.assert_contains("Approved");
    assert_eq!(chat.platform().direct_messages(STRANGER), []);
}
