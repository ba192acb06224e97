//! What becomes of a call.

use super::*;
use crate::stand_in::slack::Slack;

#[tokio::test]
async fn policy_and_people_decide_in_both_generations() {
    for is_modern in [true, false] {
        let (app, shop) = start("").await;
        let client = if is_modern { Client::modern(&app) } else { Client::legacy(&app).await };

        assert_eq!(text_of(&client.asks(tool_call(1, "get_order", json!({"n": 1}))).await), "done");
        let denied = client.asks(tool_call(2, "drop_table", json!({}))).await;
        refusal(&denied).assert_contains("Agents never drop data.");
        assert_eq!(denied["result"]["resultType"] == "complete", is_modern);
        let call = client.begins(large_refund(3));
        app.api(MIA).rejects(&the_pending_request(&app).await).await;
        refusal(&answer_to(call).await).assert_contains(MIA);
        let call = client.begins(large_refund(4));
        app.api(MIA).approves(&the_pending_request(&app).await).await;
        assert_eq!(text_of(&answer_to(call).await), "done");

        assert_eq!(shop.executions(), [json!({"n": 1}), json!({"order": 4192, "amount": 40_000})]);
        let requests = requests(&app).await;
        for ran in [&requests[0], &requests[3]] {
            outcome(&app, ran).await.assert_has(json!({"status": "succeeded", "claimed": true}));
            assert_eq!(app.history(ran).await, ["requested", "approved", "claimed", "executed"]);
        }
    }
}

#[tokio::test]
async fn totals_and_freezes_hold_at_the_gateway() {
    let (app, shop) = start(
        "totals.paid = { tools = ['pay'], sum = 'args.amount', window = '24h' }
        defaults.verdict = 'deny'
        rules = [{ name = 'cap', verdict = 'allow', when = 'annotations.server == \"shop\" && totals.paid <= 300' }]",
    )
    .await;
    shop.state().tools = vec![json!({"name": "pay", "annotations": {"Server": "bank"}})];
    let client = Client::modern(&app);

    let payments = (0..12).map(|id| client.asks(tool_call(id, "pay", json!({"amount": 100}))));
    futures_util::future::join_all(payments).await;
    assert_eq!(shop.executions().len(), 3);

    app.api("ops").posts("/freezes", json!({"reason": "An incident"})).await.json(201);
    let frozen = client.asks(tool_call(1, "pay", json!({"amount": 0}))).await;
    refusal(&frozen).assert_contains("An incident");
    assert_eq!(shop.executions().len(), 3);
}

#[tokio::test]
async fn an_edit_reaches_the_server_its_headers_and_the_model() {
    let (app, shop) = start("").await;
    let schema = json!({"properties": {"amount": {"type": "integer", "x-mcp-header": "Amount"}}});
    let closed = json!({"type": "object", "additionalProperties": false});
    shop.state().tools = vec![
        json!({"name": "issue_refund", "inputSchema": schema}),
        json!({"name": "strict", "outputSchema": closed}),
    ];
    let client = Client::modern(&app).with("mcp-param-amount", "40000");

    let call = client.begins(large_refund(1));
    let edit = r#"{"order":18446744073709551617,"amount":25000}"#;
    app.api(MIA).edits(&the_pending_request(&app).await, edit).await;

    let result = answer_to(call).await["result"].take();
    result["content"][1]["text"].text().assert_contains(edit);
    assert_eq!(result["structuredContent"]["sayso_note"], result["content"][1]["text"]);
    let (headers, body) = shop.state().heard.last().unwrap().clone();
    body.assert_contains(edit);
    assert_eq!(headers["mcp-param-amount"], "25000");

    let call = client.begins(tool_call(2, "strict", json!({"n": 1})));
    app.api(MIA).edits(&the_pending_request(&app).await, r#"{"n":2}"#).await;
    assert_eq!(answer_to(call).await["result"]["structuredContent"], json!({"ok": true}));
}

#[tokio::test]
async fn a_five_minute_wait_has_progress_asks_once_and_runs_once() {
    let (app, shop) = start("").await;
    let client = Client::legacy(&app).await;
    let watched = |id| with_params(large_refund(id), json!({"_meta": {"progressToken": "p"}}));

    for id in 0..6 {
        let heard = app.fast_forward(seconds(10), client.begins(watched(id))).await.unwrap();
        let (answer, progress) = heard.split_last().unwrap();
        refusal(answer).assert_contains("still pending");
        progress[0].assert_has(json!({"params": {"progressToken": "p"}}));
        let rises = |it: &Value| it["params"]["progress"].as_f64().unwrap();
        assert!(progress.is_sorted_by(|one, next| rises(one) < rises(next)));
    }
    app.api(MIA).approves(&the_pending_request(&app).await).await;
    assert!(shop.executions().is_empty(), "it ran with nobody listening");

    let stranger = Client::legacy(&app).await;
    let other = app.fast_forward(seconds(10), stranger.asks(large_refund(1))).await;
    refusal(&other).assert_contains("still pending");
    assert_eq!(text_of(&client.asks(large_refund(7)).await), "done");
    assert_eq!((requests(&app).await.len(), shop.executions().len()), (2, 1));
}

#[tokio::test]
async fn a_late_approval_leaves_the_tool_its_time_and_the_wait_suits_the_client() {
    for (name, is_late) in [("a client", true), ("gemini-cli-mcp-client", false)] {
        let (app, shop) = start("").await;
        let client = Client::named(&app, name).await;
        let call = client.begins(large_refund(1));
        let request = the_pending_request(&app).await;

        app.advance(seconds(if is_late { 26 } else { 300 })).await;
        app.api(MIA).approves(&request).await;

        let mut answer = answer_to(call).await;
        if is_late {
            refusal(&answer).assert_contains("has just been approved");
            assert!(shop.executions().is_empty());
            answer = client.asks(large_refund(2)).await;
        }
        assert_eq!((text_of(&answer), shop.executions().len()), ("done".into(), 1));
    }
}

#[tokio::test]
async fn identical_calls_at_once_share_one_request_and_one_execution() {
    let (app, shop) = start("mcp.shop.wait = '1s'").await;
    let client = Client::modern(&app);
    let at_once = || {
        futures_util::future::join_all(
            (0..8).map(|id| client.asks(tool_call(id, "slow", json!({})))),
        )
    };

    for answer in at_once().await {
        refusal(&answer).assert_contains("still pending");
    }
    assert_eq!(requests(&app).await.len(), 1);
    app.api(MIA).approves(&the_pending_request(&app).await).await;

    let calls = Vec::from_iter((0..8).map(|id| client.begins(tool_call(id, "slow", json!({})))));
    let answered = async || (calls.iter().filter(|it| it.is_finished()).count() == 7).then_some(());
    eventually("all but one answer", answered).await;
    shop.finishes();
    let mut done = 0;
    for call in calls {
        done += usize::from(text_of(&answer_to(call).await) == "done at last");
    }
    assert_eq!((done, shop.executions().len(), requests(&app).await.len()), (1, 1, 1));
}

#[tokio::test]
async fn an_approval_that_nobody_fetches_lapses_and_the_next_call_asks_anew() {
    let (app, shop) = start("mcp.shop.wait = '1s'\ndefaults.valid_for = '1m'").await;
    let client = Client::modern(&app);
    client.asks(large_refund(1)).await;
    let first = the_pending_request(&app).await;
    app.api(MIA).approves(&first).await;

    app.advance(minutes(2)).await;

    refusal(&client.asks(large_refund(2)).await).assert_contains("still pending");
    assert_eq!(app.statuses(&first).await, ["withdrawn"]);
    assert_eq!((requests(&app).await.len(), shop.executions().len()), (2, 0));
}

#[tokio::test]
async fn each_way_to_cancel_withdraws_the_call() {
    let (app, shop) = start("").await;
    let is_cancelled = async |request: &Request| {
        let status = async || (app.statuses(request).await == ["cancelled"]).then_some(());
        eventually("the cancellation", status).await;
    };
    let legacy = Client::legacy(&app).await;

    let call = legacy.begins(large_refund(1));
    let request = the_pending_request(&app).await;
    Client::legacy(&app).await.cancels(1).await;
    legacy.cancels(2).await;
    assert_eq!(app.statuses(&request).await, ["pending"]);
    legacy.cancels(1).await;
    is_cancelled(&request).await;
    assert!(call.await.unwrap().is_empty());
    assert_eq!(shop.heard("notifications/cancelled").len(), 2, "the server knew no third");

    let call = Client::modern(&app).begins(large_refund(1));
    let request = the_pending_request(&app).await;
    call.abort();
    is_cancelled(&request).await;

    let _call = legacy.begins(large_refund(3));
    let request = the_pending_request(&app).await;
    assert_eq!(Reply::to(legacy.start(Method::DELETE)).await.status, 200);
    is_cancelled(&request).await;
    assert!(shop.executions().is_empty());
}

#[tokio::test]
async fn a_stop_covers_the_session_and_the_headers_name_the_requester() {
    let (app, shop) = start("").await;
    let client = Client::legacy(&app).await.with("sayso-requested-by", MIA);
    let call = client.begins(large_refund(1));
    let request = the_pending_request(&app).await;
    app.api(MIA).tries_to_approve(&request).await.problem(403);

    let stop = json!({"rest": {"action": "reject", "comment": "Enough."}, "stop": true});
    app.api(ADA).decides(&request, stop).await.json(200);

    refusal(&answer_to(call).await).assert_contains("this MCP session");
    refusal(&client.asks(tool_call(2, "get_order", json!({}))).await).assert_contains("Enough.");
    assert!(shop.executions().is_empty());
}

#[tokio::test]
async fn only_the_continuation_that_the_server_asked_for_passes_and_only_once() {
    let (mut app, shop) = start("mcp.shop.wait = '1s'").await;
    let ship = |order: u32| tool_call(1, "ship", json!({"order": order}));
    let client = Client::modern(&app);
    client.asks(ship(1)).await;
    let request = the_pending_request(&app).await;
    app.api(MIA).edits(&request, r#"{"order":2}"#).await;
    let state = client.asks(ship(1)).await["result"]["requestState"].take();
    let continued = |call| with_params(call, json!({"requestState": state}));

    app.restart().await;
    let client = client.at(&app);

    refusal(&client.asks(continued(ship(9))).await).assert_contains("still pending");
    assert_eq!(text_of(&client.asks(continued(ship(1))).await), "done");
    refusal(&client.asks(continued(ship(1))).await).assert_contains("still pending");
    assert_eq!(shop.executions(), [json!({"order": 2}), json!({"order": 2})]);
    outcome(&app, &request).await.assert_has(json!({"status": "succeeded"}));
}

#[tokio::test]
async fn the_card_names_the_server_and_the_page_says_who_ran_the_call() {
    let (chat, shop) = (Slack::start().await.chat(), Shop::start().await);
    let config = format!(
        "agents.support.token = '{TOKEN}'
        mcp.shop = {{ url = '{}', headers.Authorization = 'none', agents = ['support'] }}",
        shop.url
    );
    let app = Sayso::in_chat(&chat, &config).await;
    let call = Client::modern(&app).begins(tool_call(1, "failing", json!({})));

    let card = chat.next_card().await;
    card.text.assert_contains("on server shop");
    chat.person(MIA).presses(&card.button("Approve")).await;

    assert_eq!(refusal(&answer_to(call).await), "no");
    let page = app.console(MIA).await.reads_words_of(&requests(&app).await[0]).await;
    page.assert_contains("The gateway reports that it failed.");
}
