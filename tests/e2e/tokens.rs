//! Tokens narrowed to agents or tenants, and those bound by `viewers`.

use std::collections::BTreeSet;

use crate::{agents::keys, harness::*};

const NARROWED: &str = "
    agents.billing.resume_url = '$RESUME/billing'
    tokens.team = { scopes = ['read', 'manage'], agents = ['Support'] }
    tokens.acme = { scopes = ['read', 'manage'], tenants = ['acme'] }
    tokens.both = { scopes = ['read', 'manage'], agents = ['support'], tenants = ['acme'] }
    tokens.mia.tenants = ['acme']
";

/// Three requests of support (for acme, for globex and for no tenant), and one of billing for acme.
async fn four_requests(app: &Sayso) -> [Request; 4] {
    let of = |tenant| refund().with(json!({"tenant": tenant}));
    [
        app.agent().asks(of("acme")).await,
        app.agent().asks(of("globex")).await,
        app.agent().asks(refund()).await,
        app.agent_named("billing").asks(of("acme")).await,
    ]
}

async fn listed(api: &Admin, path: &str, key: &str) -> BTreeSet<String> {
    api.lists(path).await.iter().map(|item| item[key].text().to_owned()).collect()
}

#[tokio::test]
async fn a_narrowed_token_reads_only_what_it_reaches() {
    let app = Sayso::start_with(NARROWED).await;
    let requests = four_requests(&app).await;
    for request in &requests {
        app.api(ADA).approves(request).await;
    }

    for (token, reached) in [("team", &[0, 1, 2][..]), ("acme", &[0, 3]), ("both", &[0])] {
        let api = app.api(token);
        let ids = BTreeSet::from_iter(reached.iter().map(|&at| requests[at].id().to_owned()));
        for (path, key) in [("/requests", "id"), ("/deliveries", "request"), ("/audit", "request")]
        {
            assert_eq!(listed(&api, path, key).await, ids, "{token} {path}");
            let page = api.gets(&format!("{path}?limit=1")).await.json(200);
            assert_eq!(page["items"].items().len(), 1, "{token} {path}");
        }
        for request in &requests {
            let status = if ids.contains(request.id()) { 200 } else { 404 };
            api.gets(&format!("/requests/{}", request.id())).await.json(status);
        }
        api.gets("/audit/verify").await.problem(403).assert_has(json!({"code": "out_of_reach"}));
    }
    assert!(app.api("team").lists("/requests?agent=billing").await.is_empty());
    assert!(app.api("acme").lists("/audit?tenant=globex").await.is_empty());
    assert!(app.api("acme").lists(&format!("/audit?actor={ADA}&event=approved")).await.len() == 2);
}

#[tokio::test]
async fn a_narrowed_token_changes_only_what_it_reaches() {
    let app = Sayso::start_with(NARROWED).await;
    let [reached, others @ ..] = four_requests(&app).await;
    let both = app.api("both");

    app.api(MIA).tries_to_approve(&others[0]).await.problem(404);
    let details = format!("/requests/{}/details", others[0].id());
    app.api(MIA).posts(&details, json!({"call": "0"})).await.problem(404);
    let cancelled = both.posts("/requests/cancel", json!({"status": "pending"})).await.json(200);

    assert_eq!(cancelled, json!({"cancelled": [reached.id()]}));
    for request in &others {
        both.cancels(request).await.problem(404);
        both.posts(&format!("/deliveries/{}/retry", request.id()), json!({})).await.problem(404);
        assert_eq!(app.statuses(request).await, ["pending"]);
    }
}

#[tokio::test]
async fn a_narrowed_token_manages_only_the_agents_that_it_reaches_whole() {
    let own = "tokens.own = { scopes = ['read', 'manage'], agents = ['shop'] }";
    let app = Sayso::start_with(&format!("{}{own}{NARROWED}", keys(&[1]))).await;

    app.api("own").posts("/agents", json!({"name": "shop"})).await.json(201);
    app.api("own").posts("/agents", json!({"name": "other"})).await.problem(403);
    for token in ["team", "acme"] {
        for [verb, name] in [["add", "other"], ["rotate", "shop"], ["remove", "shop"]] {
            let output = app.cli(token).run(&["agents", verb, name]).await;
            output.failure().assert_contains("out_of_reach");
        }
    }

    assert_eq!(listed(&app.api("own"), "/agents", "name").await, ["shop".to_owned()].into());
    assert!(app.api("acme").lists("/agents").await.is_empty());
    app.cli("own").run(&["agents", "remove", "shop"]).await.success();
}

#[tokio::test]
async fn a_narrowing_that_reaches_nothing_is_an_error() {
    let app = Sayso::start().await;
    for (change, fault) in [
        ("tokens.ops.agents = []", "tokens.ops.agents: an empty list"),
        ("tokens.ops.tenants = []", "tokens.ops.tenants: an empty list"),
        ("tokens.ops.agents = ['suport']", "there is no agent \"suport\""),
    ] {
        app.refuses_to_reload_with(change).await.assert_contains(fault);
    }
}

#[tokio::test]
async fn a_persons_token_obeys_viewers_and_an_auditors_does_not() {
    let app = Sayso::start_with(&format!(
        "agents.support.viewers = ['{MIA}']
         tokens.lead = {{ scopes = ['read', 'manage'], person = '{OTTO}' }}"
    ))
    .await;
    let hidden = app.agent().asks(refund()).await;
    let open = app.agent_named("billing").asks(refund()).await;
    let (lead, id) = (app.api("lead"), hidden.id());

    lead.gets(&format!("/requests/{id}")).await.problem(403);
    lead.cancels(&hidden).await.problem(403);
    let cancelled = lead.posts("/requests/cancel", json!({"status": "pending"})).await.json(200);
    assert_eq!(cancelled, json!({"cancelled": [open.id()]}));
    app.api(MIA).approves(&hidden).await;
    lead.posts(&format!("/deliveries/{id}/retry"), json!({})).await.problem(403);

    for path in ["/requests?limit=1", "/deliveries", "/audit"] {
        let read = async |token| Value::from(app.api(token).lists(path).await).to_string();
        read("lead").await.assert_lacks(id);
        read(MIA).await.assert_contains(id);
        read("auditor").await.assert_contains(id);
    }
    assert_eq!(listed(&lead, "/requests?limit=1", "id").await, [open.id().to_owned()].into());
}
