//! `/admin/v1/grants`.

use serde_json::json;

use crate::harness::*;

const GRANTS: &str = r#"
defaults.grants = ["always"]
tokens.acme = { scopes = ["read", "manage"], tenants = ["acme"] }
"#;

async fn grants(app: &Sayso, agent: &Agent, tenant: &str) {
    let request = agent.asks(json!({"calls": [{"tool": "restart"}], "tenant": tenant})).await;
    let decisions = json!({"decisions": {"0": {"action": "approve", "grant": "always"}}});
    app.api(MIA).decides(&request, decisions).await.json(200);
}

#[tokio::test]
async fn grants_are_listed_and_revoked_within_a_tokens_reach() {
    let app = Sayso::start_with(GRANTS).await;
    for tenant in ["acme", "globex", "initech"] {
        grants(&app, &app.agent(), tenant).await;
    }

    let all = app.api("auditor").lists("/grants?limit=1").await;
    json!(all).assert_has(json!([{"tenant": "initech", "by": MIA}, {}, {"tenant": "acme"}]));
    assert_eq!(app.api("auditor").lists("/grants?tenant=globex").await, all[1..2]);
    assert!(app.api("auditor").lists("/grants?agent=billing").await.is_empty());
    assert_eq!(app.api("acme").lists("/grants").await, all[2..]);

    let path = |at: usize| format!("/grants/{}", all[at]["id"].text());
    assert_eq!(app.api("auditor").deletes(&path(2)).await.status, 403);
    assert_eq!(app.api("acme").deletes(&path(1)).await.status, 404);
    assert_eq!(app.api("acme").deletes(&path(2)).await.json(200), all[2]);
    assert_eq!(app.api("acme").deletes(&path(2)).await.status, 404);
    assert_eq!(app.api("auditor").lists("/grants").await, all[..2]);
}

#[tokio::test]
async fn a_removed_agents_grants_do_not_pass_to_its_successor() {
    let key = format!("signing_key = \"{}\"", secret_of("key").replace("whsec_", "whsk_"));
    let app = Sayso::start_with(&(key + GRANTS)).await;
    let ops = app.api("ops");
    let issued = ops.posts("/agents", json!({"name": "temp"})).await.json(201);
    let agent = app.agent_named("temp").signing_with(issued["secret"].text().to_owned());
    grants(&app, &agent, "acme").await;
    grants(&app, &app.agent(), "acme").await;

    assert_eq!(ops.posts("/agents", json!({"name": "temp"})).await.status, 409);
    assert_eq!(ops.lists("/grants").await.len(), 2);
    ops.deletes("/agents/temp").await.json(200);

    json!(ops.lists("/grants").await).assert_has(json!([{"agent": "support"}]));
    json!(ops.lists("/audit?event=revoked").await).assert_has(json!([{"actor": "token:ops"}]));
}
