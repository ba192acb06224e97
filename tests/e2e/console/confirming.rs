//! The pages that ask first, and forms that are sent twice.

use std::time::Duration;

use super::*;

const UNCONFIRMED: (&str, &str) = ("confirmed", "");

#[tokio::test]
async fn a_destructive_call_a_grant_and_a_stop_ask_first_and_change_nothing() {
    let settings =
        format!("tools.wipe.effect = 'destructive'\n{}", refunds_need("grants = ['1h']"));
    let app = Sayso::start_with(&settings).await;
    let mia = app.console(MIA).await;

    for (submission, action, grant, question) in [
        (call("wipe", json!({"disk": 1})), "approve", "", "Approve a destructive call?"),
        (refund(), "approve", "1h arguments", "Give a standing approval?"),
        (refund(), "stop", "", "Stop the run?"),
    ] {
        let request = app.agent().asks(submission).await;
        let typed = [UNCONFIRMED, ("grant", grant), ("comment", "I checked")];

        let asked = mia.acts(&request, action, &typed).await;

        asked.text.assert_contains(&format!("<h1>{question}</h1>"));
        asked.text.assert_contains("I checked</textarea>");
        assert_eq!([asked.field("grant"), asked.field("action")], [grant, action]);
        let back = mia.acts(&request, "back", &typed).await.text;
        back.assert_contains("I checked</textarea>");
        assert_eq!(back.contains(r#"value="1h arguments" selected"#), !grant.is_empty());
        assert_eq!(app.history(&request).await, ["requested"]);
    }
}

#[tokio::test]
async fn an_ordinary_approval_and_any_rejection_ask_nothing() {
    let app = Sayso::start_with("tools.wipe.effect = 'destructive'").await;
    let mia = app.console(MIA).await;

    for (submission, action) in [(refund(), "approve"), (call("wipe", json!({})), "reject")] {
        let request = app.agent().asks(submission).await;
        assert_eq!(mia.acts(&request, action, &[UNCONFIRMED]).await.status, 303);
    }
}

#[tokio::test]
async fn a_stop_names_what_it_would_end_and_then_what_it_ended() {
    let app = Sayso::start().await;
    let in_run = |submission: Value| submission.with(json!({"run": "run-1"}));
    let request = app.agent().asks(in_run(batch(&["email", "deploy", "ship", "pay"]))).await;
    let other = app.agent().asks(in_run(batch(&["deploy"]))).await;
    let mia = app.console(MIA).await;
    mia.acts(&request, "approve", &[]).await;
    mia.acts(&request, "reject", &[("position", "3")]).await;
    let plain = |html: String| html.replace("&#34;", "'");

    let asked = plain(mia.acts(&request, "stop", &[UNCONFIRMED, ("position", "1")]).await.text);
    let done = plain(mia.follows(&mia.acts(&request, "stop", &[("position", "1")]).await).await);

    asked.assert_contains("This rejects 'deploy' and 'ship'.");
    asked.assert_contains("It withdraws the approval of 'email'.");
    asked.assert_contains("every other call of this run");
    done.assert_contains(
        "That rejected 2 calls of 'deploy' and 'ship', and withdrew the approval of 'email'.",
    );
    assert_eq!(app.statuses(&request).await, ["withdrawn", "rejected", "rejected", "rejected"]);
    assert_eq!(app.statuses(&other).await, ["rejected"]);
}

#[tokio::test]
async fn a_double_click_is_one_click() {
    for (rule, action, grant) in [
        ("", "approve", ""),
        ("quorum = 2", "approve", ""),
        ("grants = ['1h']", "approve", "1h arguments"),
        ("", "edit", ""),
        ("", "reject", ""),
        ("", "ask", ""),
        ("", "stop", ""),
    ] {
        let app = Sayso::start_with(&refunds_need(rule)).await;
        let request = app.agent().asks(refund()).await;
        let mia = app.console(MIA).await;
        let typed = [("grant", grant), ("comment", "Why? "), ("arguments", r#"{"amount":1}"#)];

        let clicks =
            tokio::join!(mia.acts(&request, action, &typed), mia.acts(&request, action, &typed));

        assert_eq!((clicks.0.status, clicks.1.status), (303, 303), "{action} {rule}");
        assert_eq!(clicks.0.headers["set-cookie"], clicks.1.headers["set-cookie"]);
        assert!(!app.history(&request).await.contains(&"refused".to_owned()), "{action} {rule}");
    }
}

#[tokio::test]
async fn a_double_click_is_one_click_though_the_browser_hangs_up_on_the_first() {
    let app = Sayso::start_with(&refunds_need("")).await;
    let request = app.agent().asks(refund()).await;
    let mia = app.console(MIA).await;
    let moment = Duration::from_millis(400);

    let mut second = Box::pin(mia.acts(&request, "approve", &[]));
    let both_are_sent = async {
        let first = mia.acts(&request, "approve", &[]);
        assert!(tokio::time::timeout(moment, first).await.is_err());
        assert!(tokio::time::timeout(moment, &mut second).await.is_err());
    };
    app.database.holds_writes(both_are_sent).await;

    assert_eq!(second.await.status, 303);
    assert_eq!(app.statuses(&request).await, ["approved"]);
    assert!(!app.history(&request).await.contains(&"refused".to_owned()));
}

#[tokio::test]
async fn a_second_form_that_differs_is_refused_and_its_comment_is_shown() {
    let app = Sayso::start_with(&refunds_need("grants = ['1h']")).await;
    let request = app.agent().asks(refund()).await;
    let mia = app.console(MIA).await;
    mia.acts(&request, "approve", &[]).await;

    for (action, field) in [("reject", ("grant", "")), ("approve", ("grant", "1h arguments"))] {
        assert_eq!(mia.acts(&request, action, &[field]).await.status, 409);
    }
    let reply = mia.acts(&request, "approve", &[("comment", "An afterthought")]).await;

    assert_eq!(reply.status, 409);
    reply.text.assert_contains("You had typed: An afterthought");
}

#[tokio::test]
async fn a_reload_after_reveal_shows_and_records_nothing_more_but_a_new_press_does() {
    let app = Sayso::start().await;
    let request = app.agent().asks(call("login", json!({"password": "made-up-zebra"}))).await;
    let mia = app.console(MIA).await;
    let reveal = async |page: &Reply| {
        mia.acts(&request, "reveal", &[("drawn_at", &page.field("drawn_at"))]).await
    };
    let page = mia.gets(&page_of(&request)).await;

    reveal(&page).await.text.assert_contains("made-up-zebra");
    let reloaded = reveal(&page).await;

    assert_eq!(reloaded.status, 200);
    reloaded.text.assert_lacks("made-up-zebra");
    assert_eq!(app.history(&request).await, ["requested", "revealed"]);
    reveal(&reloaded).await.text.assert_contains("made-up-zebra");
    assert_eq!(app.history(&request).await, ["requested", "revealed", "revealed"]);
}
