//! The earlier calls of a call's run, and how people last decided its tool.

use super::*;

fn in_run(submission: Value) -> Value {
    submission.with(json!({"run": "run-1", "tenant": "acme"}))
}

async fn context(app: &Sayso, reader: &str, request: &Request) -> Value {
    app.api(reader).gets(&format!("/requests/{}/context?call=0", request.id())).await.json(200)
}

#[tokio::test]
async fn the_last_calls_of_the_run_are_listed_newest_first() {
    let app = Sayso::start().await;
    let agent = app.agent();
    let first = agent.asks(in_run(batch(&["get_order", "drop_table"]))).await;
    agent.asks(in_run(lookup()).with(json!({"run": "run-2"}))).await;
    agent.asks(in_run(lookup()).with(json!({"tenant": "globex"}))).await;
    app.agent_named("billing").asks(in_run(lookup())).await;
    let request = agent.asks(in_run(refund())).await;
    agent.asks(in_run(batch(&["get_a", "get_b", "get_c"]))).await;
    let last = agent.asks(in_run(refund())).await;

    context(&app, VIC, &request).await.assert_has(json!({
        "earlier_calls": [
            {"request": first.id(), "tool": "drop_table", "result": "was denied by policy"},
            {"request": first.id(), "tool": "get_order", "status": "approved", "via": "policy"},
        ],
        "has_more": false,
    }));
    let tools = ["get_c", "get_b", "get_a", "issue_refund", "drop_table"];
    let calls = tools.map(|tool| json!({"tool": tool}));
    context(&app, VIC, &last).await.assert_has(json!({"earlier_calls": calls, "has_more": true}));
}

#[tokio::test]
async fn the_thread_stands_in_for_a_run_and_a_call_with_neither_has_no_earlier_calls() {
    let app = Sayso::start().await;
    for (label, earlier) in [(json!({"thread": "conv-1"}), 1), (json!({}), 0)] {
        app.agent().asks(lookup().with(label.clone())).await;

        let request = app.agent().asks(refund().with(label)).await;

        assert_eq!(context(&app, VIC, &request).await["earlier_calls"].items().len(), earlier);
    }
}

#[tokio::test]
async fn the_last_decisions_are_those_of_people_on_this_tool_for_this_tenant() {
    let app = Sayso::start().await;
    let (agent, mia) = (app.agent(), app.api(MIA));
    let slow = agent.asks(in_run(refund())).await;
    for _ in 0..2 {
        mia.approves(&agent.asks(in_run(refund())).await).await;
    }
    let question = only(json!({"action": "ask", "comment": "Why?"}));
    mia.decides(&agent.asks(in_run(refund())).await, question).await.json(200);
    app.api(ADA).rejects(&slow).await;
    mia.approves(&agent.asks(refund()).await).await;
    mia.approves(&agent.asks(in_run(batch(&["send_email"]))).await).await;
    agent.asks(in_run(call("issue_refund", json!({"amount": 1})))).await;

    let request = agent.asks(refund().with(json!({"tenant": "acme"}))).await;

    context(&app, VIC, &request).await["decisions"].assert_has(json!([
        {"request": slow.id(), "status": "rejected", "by": [ADA], "question": null},
        {"status": "rejected", "by": [MIA], "question": "Why?"},
        {"status": "approved", "by": [MIA]},
    ]));
}

#[tokio::test]
async fn the_context_keeps_to_each_calls_audience() {
    let app = Sayso::start_with(&asking("when = 'has(args.name)'\nviewers = ['security']")).await;
    let hidden = app.agent().asks(in_run(call("pay", json!({"name": "zebra"})))).await;
    app.api(SOL).rejects(&hidden).await;

    let request = app.agent().asks(in_run(call("pay", json!({})))).await;

    let nothing = json!({"earlier_calls": [], "has_more": false, "decisions": []});
    assert_eq!(context(&app, MIA, &request).await, nothing);
    let calls = json!([{"request": hidden.id()}]);
    context(&app, SOL, &request)
        .await
        .assert_has(json!({"earlier_calls": calls, "decisions": calls}));
    app.api(MIA).gets(&format!("/requests/{}/context?call=0", hidden.id())).await.problem(403);
}

#[tokio::test]
async fn an_unknown_call_is_named() {
    let app = Sayso::start().await;
    let request = app.agent().asks(refund()).await;

    let reply = app.api(VIC).gets(&format!("/requests/{}/context?call=7", request.id())).await;

    assert_eq!(reply.problem(409)["code"], "unknown_call");
}
