//! What becomes of a held call.

use super::*;
use crate::stand_in::slack::Slack;

async fn becomes(app: &Sayso, request: &Request, status: &str) {
    eventually(status, async || (app.statuses(request).await == [status]).then_some(())).await;
}

#[tokio::test]
async fn an_approved_call_runs_with_every_digit_while_others_pass_it() {
    let app = Sayso::start().await;
    let mut gate = Gate::start(&app, &[]).await;
    let held = r#"{"jsonrpc":"2.0","id":9007199254740993,"method":"tools/call","params":{"name":"send","arguments":{"z":18446744073709551617,"a":1.10},"_meta":{"trace":4}}}"#;
    gate.client_sends(held).await;
    let request = the_pending_request(&app).await;

    gate.client_sends(tool_call(2, "get_order", json!({}))).await;
    assert_eq!(gate.server_reads().await, tool_call(2, "get_order", json!({})));
    gate.server_sends(done(2));
    assert_eq!(gate.client_reads().await, done(2));

    app.api(MIA).approves(&request).await;
    assert_eq!(gate.server_reads_line().await, held);
    let result = r#"{"id":9007199254740993, "result":{"content":[],"n":18446744073709551617}}"#;
    gate.server_sends(result);
    assert_eq!(gate.client_reads_line().await, result);
    outcome(&app, &request).await.assert_has(json!({"status": "succeeded", "claimed": true}));
    gate.ends_with_nothing_unread().await;
}

#[tokio::test]
async fn a_refusal_is_a_tool_error_in_the_clients_revision() {
    let mut app = Sayso::start().await;
    let mut gate = Gate::start(&app, &[]).await;

    gate.client_sends(large_refund(1)).await;
    app.api(MIA).rejects(&the_pending_request(&app).await).await;
    gate.client_is_refused(1).await.assert_contains(MIA);

    let meta = json!({"_meta": {"io.modelcontextprotocol/protocolVersion": "2026-07-28"}});
    gate.client_sends(with_params(tool_call(2, "drop_table", Value::Null), meta)).await;
    let result = json!({"resultType": "complete", "isError": true});
    gate.client_reads().await.assert_has(answer(2, result));

    app.kill().await;
    gate.client_sends(tool_call(3, "get_order", json!({}))).await;
    gate.client_is_refused(3).await.assert_contains("cannot reach sayso");
    gate.ends_with_nothing_unread().await;
}

#[tokio::test]
async fn the_answer_to_a_question_reaches_the_reviewer_and_not_the_server() {
    let app = Sayso::start().await;
    let mut gate = Gate::start(&app, &[]).await;
    gate.client_sends(large_refund(1)).await;
    let question = json!({"rest": {"action": "ask", "comment": "Why all of it?"}});
    app.api(MIA).decides(&the_pending_request(&app).await, question).await.json(200);
    let refusal = gate.client_is_refused(1).await;
    refusal.assert_contains("Why all of it?");
    refusal.assert_contains("sayso_answer");

    let mut answered = large_refund(2);
    answered["params"]["arguments"]["sayso_answer"] = "It arrived broken.".into();
    gate.client_sends(answered).await;

    let request = the_pending_request(&app).await;
    let review = json!({"earlier_question": {"question": "Why all of it?"}});
    request.only_call().assert_has(json!({"reason": "It arrived broken.", "review": review}));
    assert_eq!(request.only_call()["arguments"], large_refund(2)["params"]["arguments"]);
    app.api(MIA).approves(&request).await;
    assert_eq!(gate.server_reads().await, large_refund(2));
}

#[tokio::test]
async fn an_edit_is_forwarded_and_the_result_says_so() {
    let app = Sayso::start().await;
    let mut gate = Gate::start(&app, &[]).await;
    gate.client_sends(large_refund(1)).await;
    let request = the_pending_request(&app).await;

    app.api(MIA).edits(&request, "{\"order\": 18446744073709551617,\n\"amount\": 25000}").await;

    (gate.server_reads_line().await)
        .assert_contains(r#""arguments":{"order":18446744073709551617,"amount":25000}"#);
    gate.server_sends(answer(1, json!({"content": [{"text": "no"}], "isError": true})));
    let content = gate.client_reads().await["result"]["content"].take();
    assert_eq!(content[0]["text"], "no");
    content[1]["text"].text().assert_contains("edited");
    content[1]["text"].text().assert_contains("25000");
    outcome(&app, &request).await.assert_has(json!({"status": "failed"}));
}

#[tokio::test]
async fn a_cancelled_call_is_withdrawn_and_a_late_click_runs_nothing() {
    let chat = Slack::start().await.chat();
    let app = Sayso::in_chat(&chat, "").await;
    let mut gate = Gate::start(&app, &[]).await;
    gate.client_sends(large_refund(1)).await;
    let card = chat.next_card().await;

    let params = json!({"requestId": 1, "reason": "timed out"});
    gate.client_sends(json!({"method": "notifications/cancelled", "params": params})).await;

    card.settled().await.text.assert_says("withdrawn");
    chat.person(MIA).is_refused(&card.button("Approve")).await;
    gate.ends_with_nothing_unread().await;
}

#[tokio::test]
async fn leaving_withdraws_held_and_parked_calls() {
    for (wait, is_terminated) in [("1h", false), ("0s", false), ("1h", true)] {
        let app = Sayso::start().await;
        let mut gate = Gate::start(&app, &["--wait", wait]).await;
        gate.client_sends(large_refund(1)).await;
        let request = the_pending_request(&app).await;
        if wait == "0s" {
            gate.client_is_refused(1).await;
        }
        if is_terminated {
            signal(&gate.process, "TERM").await;
            becomes(&app, &request, "cancelled").await;
        }

        gate.ends_with_nothing_unread().await;
        assert_eq!(app.statuses(&request).await, ["cancelled"]);
    }
}

#[tokio::test]
async fn an_identical_retry_joins_the_approval_and_spends_it_once() {
    let app = Sayso::start().await;
    let mut gate = Gate::start(&app, &["--wait", "0s"]).await;
    let requests = async || app.api("auditor").lists("/requests").await.len();
    for id in [1, 2] {
        gate.client_sends(large_refund(id)).await;
        gate.client_is_refused(id).await.assert_contains("still pending");
    }
    assert_eq!(requests().await, 1);
    app.api(MIA).approves(&the_pending_request(&app).await).await;

    gate.client_sends(tool_call(3, "issue_refund", json!({"order": 1, "amount": 40_000}))).await;
    gate.client_is_refused(3).await;
    let reordered = large_refund(4)
        .to_string()
        .replace(r#"{"amount":40000,"order":4192}"#, r#"{"order":4192,"amount":40000}"#);
    gate.client_sends(reordered).await;
    assert_eq!(gate.server_reads().await, large_refund(4));
    gate.client_sends(large_refund(5)).await;
    gate.client_is_refused(5).await.assert_contains("still pending");

    assert_eq!(requests().await, 3);
    gate.ends_with_nothing_unread().await;
}

#[tokio::test]
async fn a_retry_does_not_run_what_policy_has_denied_since_the_approval() {
    let mut app = Sayso::start().await;
    let mut gate = Gate::start(&app, &["--wait", "0s"]).await;
    gate.client_sends(large_refund(1)).await;
    gate.client_is_refused(1).await;
    app.api(MIA).approves(&the_pending_request(&app).await).await;

    app.reload_with("rules = [{ name = 'freeze', verdict = 'deny' }]").await;

    gate.client_sends(large_refund(2)).await;
    gate.client_is_refused(2).await.assert_contains("freeze");
    gate.ends_with_nothing_unread().await;
}

#[tokio::test]
async fn only_the_continuation_that_the_server_asked_for_passes_without_asking() {
    let app = Sayso::start().await;
    let mut gate = Gate::start(&app, &["--wait", "0s"]).await;
    let continued = |call, state| with_params(call, json!({"requestState": state}));
    gate.client_sends(large_refund(1)).await;
    gate.client_is_refused(1).await;
    app.api(MIA).approves(&the_pending_request(&app).await).await;
    gate.client_sends(continued(large_refund(2), "made up")).await;
    assert_eq!(gate.server_reads().await, large_refund(2));
    gate.server_sends(answer(2, json!({"resultType": "input_required", "requestState": "s1"})));
    gate.client_reads().await;

    let larger = tool_call(3, "issue_refund", json!({"order": 4192, "amount": 90_000}));
    gate.client_sends(continued(larger, "s1")).await;
    gate.client_is_refused(3).await;
    gate.client_sends(continued(large_refund(4), "s2")).await;
    gate.client_is_refused(4).await;

    gate.client_sends(continued(large_refund(5), "s1")).await;
    assert_eq!(gate.server_reads().await, continued(large_refund(5), "s1"));
    gate.client_sends(continued(large_refund(6), "s1")).await;
    gate.client_is_refused(6).await;
    gate.ends_with_nothing_unread().await;
}

#[tokio::test]
async fn a_stop_lasts_for_the_process_and_the_denial_says_so() {
    let app = Sayso::start().await;
    let mut gate = Gate::start(&app, &[]).await;
    gate.client_sends(large_refund(1)).await;
    let stop = json!({"rest": {"action": "reject", "comment": "Enough."}, "stop": true});
    app.api(MIA).decides(&the_pending_request(&app).await, stop).await.json(200);
    gate.client_is_refused(1).await;

    gate.client_sends(tool_call(2, "get_order", json!({}))).await;

    let denial = gate.client_is_refused(2).await;
    for words in ["Enough.", "do not continue", "this MCP server's process"] {
        denial.assert_contains(words);
    }
    for pipe in ["said", "heard"] {
        std::fs::remove_file(gate.cli.path(pipe)).unwrap();
    }
    let mut next = Gate::start(&app, &[]).await;
    next.client_sends(tool_call(1, "get_order", json!({}))).await;
    assert_eq!(next.server_reads().await["params"]["name"], "get_order");
}
