//! Crashes, replicas and a server that fails. No call runs twice, and each has an outcome.

use super::*;

fn slow(id: u32) -> Value {
    tool_call(id, "slow", json!({"order": 1}))
}

#[tokio::test]
async fn a_crash_at_each_step_runs_the_call_once() {
    let (mut app, shop) = start("").await;
    let client = Client::legacy(&app).await;
    let call = client.begins(slow(1));
    let request = the_pending_request(&app).await;

    app.restart().await;
    assert!(call.await.unwrap().is_empty());
    app.api(MIA).approves(&request).await;
    app.restart().await;
    let call = client.at(&app).begins(slow(2));
    shop.starts_running(1).await;
    app.restart().await;
    assert!(call.await.unwrap().is_empty());

    let client = client.at(&app);
    refusal(&client.asks(slow(3)).await).assert_contains("may have run");
    let lost = app.fast_forward(seconds(10), outcome(&app, &request)).await;
    lost.assert_has(json!({"status": "unknown"}));
    refusal(&client.asks(slow(4)).await).assert_contains("its outcome is unknown");
    let _asked_anew = client.begins(slow(5));
    assert_ne!(the_pending_request(&app).await.id(), request.id());
    assert_eq!(shop.executions().len(), 1);
}

#[tokio::test]
async fn any_replica_takes_a_retry_or_a_cancellation() {
    let (app, shop) = start("").await;
    let Some(other) = app.replica_with("mcp.shop.wait = '1s'").await else { return };
    let client = Client::legacy(&app).await;
    refusal(&client.at(&other).asks(large_refund(1)).await).assert_contains("still pending");

    app.api(MIA).approves(&the_pending_request(&app).await).await;
    assert_eq!(text_of(&client.asks(large_refund(2)).await), "done");

    let call = client.begins(large_refund(3));
    the_pending_request(&app).await;
    client.at(&other).cancels(3).await;
    refusal(&answer_to(call).await).assert_contains("cancelled");
    assert_eq!(shop.executions().len(), 1);
}

#[tokio::test]
async fn a_long_call_keeps_its_outcome_even_if_the_client_leaves() {
    let (app, shop) = start("").await;
    let call = Client::legacy(&app).await.begins(slow(1));
    let request = app.api(MIA).approves(&the_pending_request(&app).await).await;
    shop.starts_running(1).await;
    call.abort();

    for _ in 0..5 {
        app.advance(seconds(20)).await;
        a_quiet_moment().await;
    }
    shop.finishes();

    outcome(&app, &request).await.assert_has(json!({"status": "succeeded"}));
}

#[tokio::test]
async fn a_call_that_is_cancelled_while_it_runs_has_an_unknown_outcome() {
    let (app, shop) = start("").await;
    let client = Client::legacy(&app).await;
    let _call = client.begins(slow(1));
    let request = app.api(MIA).approves(&the_pending_request(&app).await).await;
    shop.starts_running(1).await;

    client.cancels(1).await;

    assert_eq!(shop.heard("notifications/cancelled").len(), 1);
    let outcome = app.fast_forward(seconds(5), outcome(&app, &request)).await;
    outcome["detail"].text().assert_contains("may have run: the client cancelled it");
}

#[tokio::test]
async fn stopping_answers_the_calls_that_wait_and_finishes_those_that_run() {
    let (mut app, shop) = start("").await;
    let client = Client::modern(&app);
    let running = client.begins(slow(1));
    let request = app.api(MIA).approves(&the_pending_request(&app).await).await;
    shop.starts_running(1).await;
    let waiting = client.begins(large_refund(2));
    let pending = the_pending_request(&app).await;

    let meanwhile = async {
        refusal(&answer_to(waiting).await).assert_contains("still pending");
        shop.finishes();
        assert_eq!(text_of(&answer_to(running).await), "done at last");
    };
    assert!(tokio::join!(app.terminate(), meanwhile).0.success());

    app.restart().await;
    outcome(&app, &request).await.assert_has(json!({"status": "succeeded"}));
    assert_eq!(app.statuses(&pending).await, ["pending"]);
}

#[tokio::test]
async fn a_failing_server_is_named_and_nobody_is_asked_in_vain() {
    let (app, shop) = start("").await;
    let client = Client::legacy(&app).await;
    for (status, words) in [(403, "refused sayso's credentials"), (307, "redirects")] {
        shop.state().refuses_with = Some(status);
        refusal(&client.asks(large_refund(1)).await).assert_contains(words);
    }
    shop.state().refuses_with = Some(404);
    assert_eq!(client.sends(large_refund(1)).await.status, 404);
    assert!(requests(&app).await.is_empty());

    for (status, words, known) in [(429, "was not run", "failed"), (500, "may have run", "unknown")]
    {
        shop.state().refuses_with = None;
        let call = client.begins(large_refund(2));
        let request = the_pending_request(&app).await;
        shop.state().refuses_with = Some(status);
        app.api(MIA).approves(&request).await;
        refusal(&answer_to(call).await).assert_contains(words);
        outcome(&app, &request).await.assert_has(json!({"status": known}));
        let found = app.api("auditor").lists(&format!("/requests?outcome={known}")).await;
        json!(found).assert_has(json!([{"id": request.id(), "calls": [{"outcome": known}]}]));
    }
    let page = app.console(MIA).await.reads_cells("/requests").await;
    page.assert_contains("Approved, failed");
    page.assert_contains("Approved, outcome unknown");
    app.cli("auditor").run(&["requests"]).await.success().assert_contains("(outcome unknown)");
    shop.state().refuses_with = None;
    let cut_off = client.asks(tool_call(3, "get_cut_off", json!({}))).await;
    refusal(&cut_off).assert_contains("may have run");
}

#[tokio::test]
async fn a_client_that_picks_up_a_broken_stream_is_told_what_to_do() {
    let (mut app, _shop) = start("").await;
    let client = Client::legacy(&app).await;
    let mut stream = client.post(slow(7)).send().await.unwrap();
    let first = String::from_utf8(stream.chunk().await.unwrap().unwrap().into()).unwrap();
    let event = first.lines().find_map(|line| line.strip_prefix("id: ")).unwrap();

    app.restart().await;

    let resumed =
        Reply::to(client.at(&app).start(Method::GET).header("last-event-id", event)).await;
    let answer = messages(&resumed.text).remove(0);
    assert_eq!(answer["id"], 7);
    refusal(&answer).assert_contains("call it again");
}

#[tokio::test]
async fn large_calls_share_a_limit_that_spares_ordinary_ones() {
    let (app, shop) = start("").await;
    let client = Client::modern(&app);
    let large = |id| {
        with_params(tool_call(id, "slow", json!({})), json!({"_meta": {"pad": vec![0; 350_000]}}))
    };
    let _held = client.begins(large(1));
    the_pending_request(&app).await;

    client.sends(large(2)).await.problem(503);

    assert_eq!(text_of(&client.asks(tool_call(3, "get_order", json!({}))).await), "done");
    assert_eq!(shop.executions().len(), 1);
}

#[tokio::test]
async fn doctor_tries_each_server_and_calls_no_tool() {
    let (app, shop) = start("").await;
    let doctor = async || app.cli("ops").run(&["doctor"]).await;
    doctor().await.success().assert_contains("MCP server shop");

    for (status, words) in [(401, "refused sayso's credentials"), (404, "no MCP message")] {
        shop.state().refuses_with = Some(status);
        let printed = doctor().await.failure();
        printed.assert_contains(words);
        printed.assert_contains("[mcp.shop]");
        printed.assert_lacks(CREDENTIAL);
    }
    assert!(shop.executions().is_empty());
}
