//! Searching and counting requests, on the admin API, the command line and the console.

use crate::harness::*;

const PAYROLL_IS_FOR_ADA: &str = r#"
    [[rules]]
    name = "payroll"
    tools = ["set_salary"]
    verdict = "ask"
    viewers = ["ada@example.com"]
"#;

/// The requests that a query lists, oldest first. The count and the console must agree.
async fn found(app: &Sayso, person: &str, query: &[(&str, &str)]) -> Vec<String> {
    let query = serde_urlencoded::to_string(query).expect("a query");
    let api = app.api(person);
    let listed = api.lists(&format!("/requests?order=asc&limit=2&{query}")).await;
    let ids = Vec::from_iter(listed.iter().map(|request| request["id"].text().to_owned()));
    let count = api.gets(&format!("/requests/count?{query}")).await.json(200);
    assert_eq!(count, json!({"total": ids.len(), "is_exact": true}), "{query}");
    let page = app.console(person).await.reads(&format!("/requests?{query}")).await;
    assert_eq!(page.matches(r#"href="requests/req_"#).count(), ids.len(), "{query}");
    ids.iter().for_each(|id| page.assert_contains(id));
    ids
}

#[tokio::test]
async fn text_is_found_in_arguments_summary_tool_and_requester_in_any_letter_case() {
    let app = Sayso::start().await;
    let agent = app.agent();
    let arguments = json!({"to": [{"name": "Zoë Straße"}], "body": "a \"50%\" cut\nin C:\\new"});
    let email = agent.asks(call("send_email", arguments)).await;
    let summed_up = agent.asks(lookup().with(json!({"summary": "Ticket 8812"}))).await;
    let refund = agent.asks(refund().with(json!({"requested_by": "sam@example.com"}))).await;

    for (text, request) in [
        (" ZOË STRASSE ", &email),
        ("\"50%\"", &email),
        ("c:\\new", &email),
        ("ticket 88", &summed_up),
        ("Refund", &refund),
        ("SAM@", &refund),
        ("40000", &refund),
    ] {
        assert_eq!(found(&app, MIA, &[("q", text)]).await, [request.id()], "{text}");
    }
    for text in ["z_ë", "a%cut", "' OR 1=1 --"] {
        assert_eq!(found(&app, MIA, &[("q", text)]).await, [""; 0], "{text}");
    }
    assert_eq!(found(&app, MIA, &[("q", " ")]).await.len(), 3);
    let printed = app.cli(MIA).run(&["requests", "-q", "zoë"]).await.success();
    printed.assert_contains(email.id());
    printed.assert_lacks(refund.id());
    let long = app.api(MIA).gets(&format!("/requests?q={}", "x".repeat(201))).await;
    long.problem(422);
    long.text.assert_contains("at most 200 characters");
}

#[tokio::test]
async fn a_search_does_not_look_behind_a_mask_and_follows_an_edit() {
    let app = Sayso::start().await;
    let arguments = json!({"password": "madeUp4f9c2b", "run": "API_TOKEN=madeUp7e1d5a ./ship"});
    let shipping = app.agent().asks(call("deploy", arguments)).await;
    let refund = app.agent().asks(refund()).await;

    app.api(MIA).edits(&refund, r#"{"order":4192,"amount":31337}"#).await;

    assert_eq!(found(&app, ADA, &[("q", "./ship")]).await, [shipping.id()]);
    assert_eq!(found(&app, ADA, &[("q", "madeup")]).await, [""; 0]);
    assert_eq!(found(&app, ADA, &[("q", "31337")]).await, [refund.id()]);
}

#[tokio::test]
async fn a_search_keeps_to_the_audience_of_each_call() {
    let app = Sayso::start_with(PAYROLL_IS_FOR_ADA).await;
    let calls = json!([
        {"tool": "send_email", "arguments": {"to": "everyone"}},
        {"tool": "set_salary", "arguments": {"employee": "Kim"}},
    ]);
    let request = app.agent().asks(json!({"calls": calls, "summary": "A raise"})).await;
    let (mia, ada) = (app.console(MIA).await, app.console(ADA).await);

    assert_eq!(found(&app, MIA, &[("q", "everyone")]).await, [request.id()]);
    for text in ["kim", "salary", "raise"] {
        assert_eq!(found(&app, ADA, &[("q", text)]).await, [request.id()], "{text}");
        assert_eq!(found(&app, MIA, &[("q", text)]).await, [""; 0], "{text}");
        ada.reads(&format!("/?q={text}")).await.assert_contains(request.id());
        mia.reads(&format!("/?q={text}")).await.assert_contains("Nothing that matches waits");
    }
    app.api(ADA).approves_call(&request, "1").await;
    assert_eq!(found(&app, MIA, &[("outcome", "approved")]).await, [""; 0]);
}

#[tokio::test]
async fn each_outcome_finds_its_calls() {
    let app = Sayso::start().await;
    let (agent, mia) = (app.agent_named("billing"), app.api(MIA));
    let mut all = Vec::new();
    for _ in 0..8 {
        all.push(agent.asks(refund()).await);
    }
    let [_waiting, rejected, cancelled, withdrawn, approved, claimed, succeeded, failed] = &all[..]
    else {
        unreachable!()
    };
    mia.rejects(rejected).await;
    for request in [withdrawn, approved, claimed, succeeded, failed] {
        mia.approves(request).await;
    }
    for request in [cancelled, withdrawn] {
        agent.cancels(request).await.json(200);
    }
    for request in [claimed, succeeded, failed] {
        agent.claims(request, "0", "worker").await.json(200);
    }
    for (request, status) in [(succeeded, "succeeded"), (failed, "failed")] {
        agent.reports(request, json!({"call": "0", "status": status})).await;
    }
    let expired = &agent.asks(refund().with(json!({"expires_in": 5}))).await;
    app.advance(seconds(6)).await;
    assert_eq!(app.statuses(expired).await, ["expired"]);

    for (outcome, requests) in [
        ("rejected", vec![rejected]),
        ("cancelled", vec![cancelled]),
        ("withdrawn", vec![withdrawn]),
        ("expired", vec![expired]),
        ("claimed", vec![claimed]),
        ("succeeded", vec![succeeded]),
        ("failed", vec![failed]),
        ("approved", vec![approved, claimed, succeeded, failed]),
    ] {
        let ids = Vec::from_iter(requests.into_iter().map(Request::id));
        assert_eq!(found(&app, MIA, &[("outcome", outcome)]).await, ids, "{outcome}");
    }
}

#[tokio::test]
async fn a_bulk_cancel_refuses_a_search() {
    let app = Sayso::start().await;
    let request = app.agent().asks(refund()).await;

    let filter = json!({"agent": "support", "q": "nothing like it"});
    app.api("ops").posts("/requests/cancel", filter).await.problem(422);

    assert_eq!(app.statuses(&request).await, ["pending"]);
}
