//! Slow people and slow tools.

use super::*;

#[tokio::test]
async fn a_late_approval_leaves_the_tool_its_time_and_progress_comes_meanwhile() {
    let app = Sayso::start().await;
    let mut gate = Gate::start(&app, &[]).await;
    gate.client_sends(with_params(large_refund(1), json!({"_meta": {"progressToken": 7}}))).await;
    gate.client_reads().await.assert_has(json!({"params": {"progressToken": 7}}));

    app.advance(seconds(26)).await;
    app.api(MIA).approves(&the_pending_request(&app).await).await;

    let mut answer = gate.client_reads().await;
    while answer["method"] == "notifications/progress" {
        answer = gate.client_reads().await;
    }
    answer["result"]["content"][0]["text"].text().assert_contains("has just been approved");
    gate.client_sends(large_refund(2)).await;
    assert_eq!(gate.server_reads().await, large_refund(2));
}

#[tokio::test]
async fn the_wait_suits_the_client() {
    let app = Sayso::start().await;
    let mut gate = Gate::start(&app, &[]).await;
    let params = json!({"clientInfo": {"name": "codex-mcp-client"}});
    gate.client_sends(json!({"id": 0, "method": "initialize", "params": params})).await;
    gate.server_reads().await;
    gate.client_sends(large_refund(1)).await;
    let request = the_pending_request(&app).await;

    app.advance(seconds(150)).await;
    app.api(MIA).approves(&request).await;

    assert_eq!(gate.server_reads().await, large_refund(1));
}

#[tokio::test]
async fn a_forwarded_call_has_an_outcome_however_the_client_gives_up() {
    for is_cancelled in [true, false] {
        let app = Sayso::start().await;
        let mut gate = Gate::start(&app, &[]).await;
        gate.client_sends(large_refund(1)).await;
        let request = app.api(MIA).approves(&the_pending_request(&app).await).await;
        gate.server_reads().await;

        if is_cancelled {
            let cancel = json!({"method": "notifications/cancelled", "params": {"requestId": 1}});
            gate.client_sends(&cancel).await;
            assert_eq!(gate.server_reads().await, cancel);
        } else {
            gate.process.stdin.take();
        }

        let outcome = app.fast_forward(seconds(2), outcome(&app, &request)).await;
        outcome.assert_has(json!({"status": "unknown"}));
    }
}

#[tokio::test]
async fn a_task_gives_the_reason_of_a_rejection_and_stands_for_the_servers_once_approved() {
    let app = Sayso::start().await;
    let mut gate = Gate::start(&app, &[]).await;
    let tool = json!({"name": "issue_refund", "execution": {"taskSupport": "required"}});
    gate.lists([json!({"tools": [tool]})]);
    let as_task = with_params(large_refund(1), json!({"task": {}}));
    let about =
        |method, task: &Value| json!({"id": 2, "method": method, "params": {"taskId": task}});

    gate.client_sends(&as_task).await;
    let task = gate.client_reads().await["result"]["task"]["taskId"].take();
    gate.client_sends(about("tasks/result", &task)).await;
    app.api(MIA).rejects(&the_pending_request(&app).await).await;
    gate.client_is_refused(2).await.assert_contains(MIA);

    gate.client_sends(&as_task).await;
    let task = gate.client_reads().await["result"]["task"]["taskId"].take();
    let request = app.api(MIA).approves(&the_pending_request(&app).await).await;
    gate.client_sends(about("tasks/get", &task)).await;
    let call = gate.server_reads().await;
    assert_eq!(call["params"], as_task["params"]);
    gate.server_sends(answer(call["id"].clone(), json!({"task": {"taskId": "t1"}})));
    for _client_and_gate in 0..2 {
        let poll = gate.server_reads().await;
        poll.assert_has(json!({"method": "tasks/get", "params": {"taskId": "t1"}}));
        gate.server_sends(answer(
            poll["id"].clone(),
            json!({"taskId": "t1", "status": "completed"}),
        ));
    }
    gate.client_reads().await.assert_has(answer(2, json!({"taskId": task, "status": "completed"})));
    outcome(&app, &request).await.assert_has(json!({"status": "succeeded"}));
}
