//! Calls that ask to be tasks.

use super::*;

fn as_task(call: Value) -> Value {
    with_params(call, json!({"task": {"ttl": 60_000}}))
}

async fn about(client: &Client, method: &str, created: &Value) -> Value {
    client.asks(request(method, json!({"taskId": created["result"]["task"]["taskId"]}))).await
}

async fn start_with_tasks() -> (Sayso, Shop, Client) {
    let (app, shop) = start("").await;
    shop.state().tools =
        vec![json!({"name": "issue_refund", "execution": {"taskSupport": "optional"}})];
    let client = Client::legacy(&app).await;
    (app, shop, client)
}

#[tokio::test]
async fn a_task_waits_through_a_restart_and_then_stands_for_the_servers() {
    let (mut app, shop, client) = start_with_tasks().await;
    let task = client.asks(as_task(large_refund(1))).await;
    let id = &task["result"]["task"]["taskId"];
    app.advance(minutes(5)).await;
    app.restart().await;
    let client = client.at(&app);
    let working = json!({"result": {"taskId": id, "status": "working"}});
    about(&client, "tasks/get", &task).await.assert_has(working.clone());
    assert!(shop.executions().is_empty());

    let request = the_pending_request(&app).await;
    app.api(MIA).edits(&request, r#"{"amount":25000}"#).await;
    let polls = (0..4).map(|_| about(&client, "tasks/get", &task));
    for polled in futures_util::future::join_all(polls).await {
        polled.assert_has(working.clone());
    }
    shop.state().is_task_done = true;

    let result = about(&client, "tasks/result", &task).await;
    assert_eq!(text_of(&result), "done as a task");
    result["result"]["content"][1]["text"].text().assert_contains("25000");
    assert_eq!(result["result"]["_meta"]["io.modelcontextprotocol/related-task"]["taskId"], *id);
    assert_eq!(shop.executions(), [json!({"amount": 25_000})]);
    outcome(&app, &request).await.assert_has(json!({"status": "succeeded"}));
}

#[tokio::test]
async fn a_task_that_is_denied_or_rejected_gives_the_reason_and_one_that_is_cancelled_never_runs() {
    let (app, shop, client) = start_with_tasks().await;
    let denied = client.asks(as_task(tool_call(1, "drop_table", json!({})))).await;
    let rejected = client.asks(as_task(large_refund(2))).await;
    app.api(MIA).rejects(&the_pending_request(&app).await).await;
    for (task, reason) in [(denied, "Agents never drop data."), (rejected, MIA)] {
        assert_eq!(about(&client, "tasks/get", &task).await["result"]["status"], "completed");
        refusal(&about(&client, "tasks/result", &task).await).assert_contains(reason);
    }

    let task = client.asks(as_task(large_refund(3))).await;
    app.api(MIA).approves(&the_pending_request(&app).await).await;
    for method in ["tasks/cancel", "tasks/get"] {
        assert_eq!(about(&client, method, &task).await["result"]["status"], "cancelled");
    }
    refusal(&about(&client, "tasks/result", &task).await);
    assert!(shop.executions().is_empty());
}

#[tokio::test]
async fn an_allowed_task_is_the_servers_own_and_has_an_outcome_unasked() {
    let (app, shop, client) = start_with_tasks().await;

    let task = client.asks(as_task(tool_call(1, "issue_refund", json!({"amount": 1})))).await;
    shop.state().is_task_done = true;

    assert_eq!(task["result"]["task"]["taskId"], "t1");
    outcome(&app, &requests(&app).await[0]).await.assert_has(json!({"status": "succeeded"}));
}

#[tokio::test]
async fn a_tool_without_tasks_runs_once_when_its_result_is_fetched() {
    let (mut app, shop) = start("").await;
    let client = Client::legacy(&app).await;
    let task = client.asks(as_task(large_refund(1))).await;
    app.api(MIA).approves(&the_pending_request(&app).await).await;
    app.reload_with("mcp.shop.agents = ['support', 'billing']").await;
    let other = client.clone().with("authorization", "Bearer made-up-token-of-the-billing-agent");
    assert_eq!(about(&other, "tasks/result", &task).await["error"]["code"], -32602);

    assert_eq!(about(&client, "tasks/get", &task).await["result"]["status"], "input_required");
    assert_eq!(text_of(&about(&client, "tasks/result", &task).await), "done");

    refusal(&about(&client, "tasks/result", &task).await).assert_contains("not kept");
    assert_eq!(shop.executions().len(), 1);
}
