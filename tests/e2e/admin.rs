//! The admin API, and the routes that need no token.

use futures_util::future::join_all;

use crate::harness::*;

#[tokio::test]
async fn each_route_needs_a_token_with_its_scope() {
    let app = Sayso::start_with("tokens.blind.scopes = ['manage']").await;
    let request = app.agent().asks(refund()).await;
    let one = format!("/requests/{}", request.id());

    for path in ["/audit", "/audit/verify", "/requests", &one, "/deliveries", "/agents"] {
        app.get_without_credentials(&format!("/admin/v1{path}")).await.problem(401);
        app.api("unknown").gets(path).await.problem(401);
        app.api("blind").gets(path).await.problem(403);
        app.api("auditor").gets(path).await.json(200);
    }
    app.api("ops").tries_to_approve(&request).await.problem(403);
    app.api(ADA).cancels(&request).await.problem(403);
    app.api(ADA).posts("/requests/cancel", json!({"agent": "support"})).await.problem(403);
    assert_eq!(app.statuses(&request).await, ["pending"]);
}

#[tokio::test]
async fn requests_are_listed_by_filter_and_without_the_agents_state() {
    let app = Sayso::start().await;
    let waiting = app
        .agent()
        .asks(refund().with(json!({"tenant": "acme", "run": "r1", "state": "private"})))
        .await;
    let done = app.agent_named("billing").asks(lookup().with(json!({"thread": "t2"}))).await;
    let auditor = app.api("auditor");

    for (query, request) in [
        ("status=pending", &waiting),
        ("tenant=acme", &waiting),
        ("run=r1", &waiting),
        ("status=decided", &done),
        ("agent=billing", &done),
        ("tool=get_order", &done),
        ("thread=t2", &done),
    ] {
        Value::from(auditor.lists(&format!("/requests?{query}")).await)
            .assert_has(json!([{"id": request.id(), "state": null}]));
    }
    assert!(auditor.lists("/requests?agent=billing&status=pending").await.is_empty());
    assert_eq!(auditor.lists("/requests?limit=1").await.len(), 2);
    auditor
        .gets(&format!("/requests/{}", waiting.id()))
        .await
        .json(200)
        .assert_has(refund().with(json!({"state": null})));
    auditor.gets("/requests/req_unknown").await.problem(404);
    auditor.gets("/requests?stauts=pending").await.problem(422);
}

#[tokio::test]
async fn a_decision_passes_the_checks_of_a_click() {
    let app = Sayso::start().await;
    let request = app.agent().asks(refund().with(json!({"requested_by": ADA}))).await;

    app.api(OTTO).tries_to_approve(&request).await.problem(403)["detail"]
        .text()
        .assert_contains("manager");
    app.api(OTTO).decides(&request, json!({"rest": {"action": "reject"}})).await.problem(403);
    app.api(ADA).tries_to_approve(&request).await.problem(403);

    app.audited(&request, "refused")
        .await
        .assert_has(json!([{"actor": OTTO}, {"actor": OTTO}, {"actor": ADA}]));
    assert_eq!(app.api(MIA).approves(&request).await.statuses(), ["approved"]);
    app.api(MIA).tries_to_approve(&Request(json!({"id": "req_unknown"}))).await.problem(404);
}

#[tokio::test]
async fn decisions_apply_all_together_or_not_at_all() {
    let app = Sayso::start().await;
    let calls = json!([{
        "tool": "get_order"}, {"tool": "send_email"}, refund()["calls"][0], {"tool": "add_note",
    }]);
    let request = app.agent().asks(json!({"calls": calls})).await;
    let approve = json!({"action": "approve"});

    app.api(OTTO)
        .decides(&request, json!({"decisions": {"1": approve, "2": approve}}))
        .await
        .problem(403);
    for (call, decision) in [
        ("0", approve.clone()),
        ("9", approve.clone()),
        ("2", json!({"action": "approve", "revision": 2})),
    ] {
        let conflict = app
            .api(MIA)
            .decides(&request, json!({"decisions": {"1": approve, call: decision}}))
            .await
            .problem(409);
        assert_eq!(conflict["pending"], json!(["1", "2", "3"]));
    }
    for invalid in
        [json!({}), json!({"rest": {"action": "maybe"}}), json!({"rest": approve, "stpo": true})]
    {
        app.api(MIA).decides(&request, invalid).await.problem(422);
    }
    assert_eq!(app.statuses(&request).await, ["approved", "pending", "pending", "pending"]);

    let mixed =
        json!({"decisions": {"2": approve}, "rest": {"action": "reject", "comment": "Not now"}});
    app.api(MIA).decides(&request, mixed).await.json(200)["calls"].assert_has(json!([
        {"status": "approved", "via": "policy"},
        {"status": "rejected", "comment": "Not now"},
        {"status": "approved", "comment": null},
        {"status": "rejected", "comment": "Not now"},
    ]));
}

#[tokio::test]
async fn of_many_simultaneous_decisions_one_wins() {
    let app = Sayso::start().await;
    let request = app.agent().asks(refund()).await;
    let decide = async |(person, action)| {
        app.api(person).decides(&request, json!({"decisions": {"0": {"action": action}}})).await
    };

    let replies =
        join_all([(MIA, "approve"), (ADA, "reject")].repeat(10).into_iter().map(decide)).await;

    let winners: Vec<_> = replies.iter().filter(|reply| reply.status != 409).collect();
    let [winner] = winners[..] else { panic!("{winners:#?}") };
    assert_eq!(app.resume.hears().await.statuses(), Request(winner.json(200)).statuses());
}

#[tokio::test]
async fn an_operator_cancels_all_that_match_a_filter() {
    let app = Sayso::start().await;
    let acme = app.agent().asks(refund().with(json!({"tenant": "acme"}))).await;
    let globex = app.agent().asks(refund().with(json!({"tenant": "globex"}))).await;

    for no_filter in [json!({}), json!({"tenat": "acme"})] {
        app.api("ops").posts("/requests/cancel", no_filter).await.problem(422);
    }
    let reply = app.api("ops").posts("/requests/cancel", json!({"tenant": "acme"})).await;

    assert_eq!(reply.json(200), json!({"cancelled": [acme.id()]}));
    app.resume
        .hears()
        .await
        .assert_has(json!({"id": acme.id(), "calls": [{"status": "cancelled", "via": "admin"}]}));
    assert_eq!(app.statuses(&globex).await, ["pending"]);
}

#[tokio::test]
async fn health_readiness_and_the_api_description_are_public() {
    let app = Sayso::start().await;

    for path in ["/healthz", "/readyz"] {
        assert_eq!(app.get_without_credentials(path).await.status, 200, "{path}");
    }
    let reply = app.get_without_credentials("/openapi.json").await;
    let document = reply.json(200);
    for (method, path) in [
        ("post", "/v1/agents/{agent}/requests"),
        ("get", "/v1/agents/{agent}/requests/{id}"),
        ("post", "/v1/agents/{agent}/requests/{id}/cancel"),
        ("post", "/v1/agents/{agent}/requests/{id}/resume"),
        ("post", "/v1/agents/{agent}/cancel"),
        ("get", "/admin/v1/audit"),
        ("get", "/admin/v1/audit/verify"),
        ("get", "/admin/v1/audit/checkpoints"),
        ("get", "/admin/v1/requests"),
        ("get", "/admin/v1/requests/{id}"),
        ("post", "/admin/v1/requests/{id}/decisions"),
        ("post", "/admin/v1/requests/{id}/details"),
        ("post", "/admin/v1/requests/{id}/cancel"),
        ("post", "/admin/v1/requests/cancel"),
        ("get", "/admin/v1/deliveries"),
        ("post", "/admin/v1/deliveries/{id}/retry"),
        ("get", "/admin/v1/grants"),
        ("get", "/admin/v1/stats"),
        ("delete", "/admin/v1/grants/{id}"),
        ("get", "/admin/v1/agents"),
        ("post", "/admin/v1/agents"),
        ("post", "/admin/v1/agents/{name}/rotate"),
        ("delete", "/admin/v1/agents/{name}"),
    ] {
        assert!(
            document["paths"][path][method]["responses"].is_object(),
            "{method} {path} is not described"
        );
    }
    for reference in reply.text.split("\"#").skip(1).filter_map(|rest| rest.split('"').next()) {
        assert!(document.pointer(reference).is_some(), "{reference} refers to nothing");
    }
}
