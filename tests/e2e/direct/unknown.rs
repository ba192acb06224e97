//! A try that may have run the tool.

use super::*;
use crate::stand_in::slack::Slack;

#[tokio::test]
async fn laravel_is_tried_once_when_it_runs_the_tool_and_then_fails() {
    let chat = Slack::start().await.chat();
    let scene = Scene::start_with(Laravel, std::slice::from_ref(&chat), "").await;
    scene.endpoint.suffers(Fault::FailsAfterwards);
    let request = scene.pauses("p-1").await;
    let card = chat.next_card().await;

    chat.person(OTTO).presses(&card.button("Approve")).await;

    let request = scene.app.agent().awaits(&request, "delivery", "unknown").await;
    request["delivery"]["error"].text().assert_contains("500");
    let reply = chat.next_message().await;
    assert_eq!(reply.thread, card.posted.thread);
    reply.page.text.assert_says("may have run");
    reply.page.text.assert_contains("--force");
    for untrue in ["not run", "skipped", "could not be delivered"] {
        (reply.page.text.clone() + &card.settled().await.text).assert_lacks(untrue);
    }
    a_quiet_moment().await;
    scene.assert_counts(1, 1);
    let listed = Value::from(scene.app.api("auditor").lists("/deliveries?status=unknown").await);
    listed.assert_has(json!([{"request": request.id(), "attempts": 1}]));

    // Laravel has saved the result, so it answers 409, which proves nothing either.
    scene.retries(&request, json!({"force": true})).await.json(200);
    scene.endpoint.try_number(1).await;
    scene.ends_as(&request, "unknown").await["error"].text().assert_contains("409");
    scene.assert_counts(2, 1);
}

#[tokio::test]
async fn only_a_forced_retry_repeats_an_unknown_delivery() {
    let scene = Scene::start(Laravel).await;
    scene.endpoint.suffers(Fault::Refuses(502));
    let request = scene.approved("p-1").await;
    scene.ends_as(&request, "unknown").await;
    let cli = scene.app.cli("ops");

    for body in [json!({}), json!({"force": false})] {
        scene.retries(&request, body).await.problem(409)["detail"].text().assert_says("force");
    }
    cli.run(&["deliveries", "retry", request.id()]).await.failure().assert_says("force");
    let path = format!("/deliveries/{}/retry", request.id());
    scene.app.api("auditor").posts(&path, json!({"force": true})).await.problem(403);
    scene.assert_counts(1, 0);
    cli.run(&["deliveries", "retry", request.id(), "--force"]).await.success();

    scene.ends_as(&request, "delivered").await;
    scene.assert_counts(2, 1);
    scene.retries(&request, json!({"force": true})).await.problem(409);
}

#[tokio::test]
async fn a_timeout_is_not_repeated_at_laravel() {
    let scene = Scene::start_with(Laravel, &[], "resume_timeout = '2s'").await;
    scene.endpoint.suffers(Fault::Hangs);

    scene.ends_as(&scene.approved("p-1").await, "unknown").await;

    a_quiet_moment().await;
    scene.assert_counts(1, 1);
}

#[tokio::test]
async fn a_crash_in_the_middle_of_a_try_never_runs_the_tool_twice() {
    against(&[Laravel, AnviaStudio, AgUi], async |kind| {
        let mut scene = Scene::start_with(kind, &[], "resume_timeout = '10s'").await;
        scene.endpoint.suffers(Fault::Hangs);
        let request = scene.approved("p-1").await;
        scene.endpoint.try_number(0).await;

        scene.app.restart().await;

        scene.ends_as(&request, "unknown").await;
        scene.assert_counts(if kind == AnviaStudio { 2 } else { 1 }, 1);
    })
    .await;
}

#[tokio::test]
async fn a_try_holds_its_lane_until_its_timeout_and_is_drained_at_a_stop() {
    let mut scene = Scene::start(Laravel).await;
    scene.endpoint.suffers(Fault::Hangs);
    let request = scene.approved("p-1").await;
    scene.endpoint.try_number(0).await;

    // This fails on a duplicate key exactly when the lane is held for that long.
    let until = (clock::now() + minutes(4)).timestamp_micros();
    let copy = format!("INSERT INTO lanes SELECT * FROM lanes WHERE blocked_until > {until}");
    scene.app.database.execute(&copy).await.unwrap_err();
    let (status, ()) = tokio::join!(scene.app.terminate(), async {
        tokio::time::sleep(seconds(6)).await;
        scene.endpoint.release();
    });

    assert!(status.success());
    scene.app.restart().await;
    scene.ends_as(&request, "delivered").await;
    scene.assert_counts(1, 1);
}

#[tokio::test]
async fn a_retry_during_a_try_does_not_overlap_it() {
    let scene = Scene::start(Laravel).await;
    scene.endpoint.suffers(Fault::Hangs);
    let request = scene.approved("p-1").await;
    scene.endpoint.try_number(0).await;

    scene.retries(&request, json!({})).await;
    a_quiet_moment().await;
    scene.endpoint.release();

    scene.ends_as(&request, "delivered").await;
    a_quiet_moment().await;
    scene.assert_counts(1, 1);
}

#[tokio::test]
async fn an_approval_that_may_have_run_is_not_withdrawn() {
    let scene = Scene::start(Laravel).await;
    scene.endpoint.suffers(Fault::FailsAfterwards);
    scene.endpoint.suffers(Fault::Hangs);
    let unknown = scene.approved("p-1").await;
    scene.ends_as(&unknown, "unknown").await;
    let in_flight = scene.approved("p-2").await;
    scene.endpoint.try_number(1).await;

    for request in [&unknown, &in_flight] {
        scene.app.api("ops").cancels(request).await;
        assert_eq!(scene.app.statuses(request).await, ["approved"]);
    }

    scene.endpoint.release();
    scene.ends_as(&in_flight, "delivered").await;
    scene.assert_counts(2, 2);
}

#[tokio::test]
async fn force_does_not_send_an_approval_that_is_no_longer_valid() {
    let scene = Scene::start_with(Laravel, &[], "[defaults]\nvalid_for = '2h'").await;
    scene.endpoint.suffers(Fault::Refuses(502));
    let request = scene.approved("p-1").await;
    scene.ends_as(&request, "unknown").await;
    scene.app.advance_past(request["valid_until"].time()).await;

    let reply = scene.retries(&request, json!({"force": true})).await;

    assert_eq!(reply.problem(410)["code"], "no_longer_valid");
    scene.assert_counts(1, 0);
}

#[tokio::test]
async fn a_langgraph_run_that_fails_behind_a_200_is_unknown() {
    let scene = Scene::start(LangGraph).await;
    scene.endpoint.suffers(Fault::FailsAfterwards);

    scene.ends_as(&scene.approved("p-1").await, "unknown").await;

    scene.assert_counts(1, 1);
}

#[tokio::test]
async fn studios_conflict_after_a_timeout_is_unknown() {
    let scene = Scene::start_with(AnviaStudio, &[], "resume_timeout = '2s'").await;
    scene.endpoint.suffers(Fault::Hangs);

    let delivery = scene.ends_as(&scene.approved("p-1").await, "unknown").await;

    delivery["error"].text().assert_contains("may not have finished");
    scene.assert_counts(2, 1);
}

#[tokio::test]
async fn an_ag_ui_run_that_does_not_finish_is_unknown_and_is_not_repeated() {
    let scene = Scene::start(AgUi).await;
    let pauses = r#"data: {"type":"RUN_FINISHED","outcome":{"type":"interrupt"}}"#;
    let replies = [
        (r#"data: {"type":"RUN_ERROR"}"#.to_owned(), "RUN_ERROR"),
        (r#"data: {"type":"RUN_STARTED"}"#.to_owned(), "does not end with"),
        (pauses[..40].to_owned(), "does not end with"),
        ("<html>".to_owned(), "does not end with"),
        (format!("data: 1,2\n\n{pauses}"), "cannot be read"),
    ];

    for (round, (reply, cause)) in replies.into_iter().enumerate() {
        scene.endpoint.replies_with(reply + "\n\n");
        let request = scene.approved(&format!("p-{round}")).await;

        scene.ends_as(&request, "unknown").await["error"].text().assert_contains(cause);
        scene.assert_counts(round + 1, round + 1);
    }
}
