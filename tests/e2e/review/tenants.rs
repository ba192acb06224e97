//! `{tenant}` in groups and viewers, and whose vote a call can use.

use crate::harness::*;

const PEOPLE: &str = r#"
    people = [
      { email = "otto@example.com", tier = "manager", groups = ["am-acme"] },
      { email = "mia@example.com", tier = "manager", groups = ["am-globex"] },
      { email = "ada@example.com", tier = "manager", groups = ["security"] },
      { email = "vic@example.com", tier = "manager" },
    ]
"#;

async fn with_rules(rules: &str) -> Sayso {
    Sayso::start_with(&format!("{PEOPLE}\nrules = [{rules}]")).await
}

fn of_tenant(tenant: Value) -> Value {
    batch(&["credit"]).with(json!({"tenant": tenant}))
}

#[tokio::test]
async fn each_tenants_own_group_decides_and_a_name_for_nothing_lets_nobody_in() {
    let app = with_rules("{ name = 'own', verdict = 'ask', groups = ['AM-{tenant}'] }").await;
    let acme = app.agent().asks(of_tenant(json!("Acme"))).await;
    app.api(MIA).tries_to_approve(&acme).await.problem(403)["detail"]
        .text()
        .assert_contains("am-acme");
    app.api(OTTO).approves(&acme).await;

    for tenant in [json!("initech"), json!(null), json!("{tenant}")] {
        let request = app.agent().asks(of_tenant(tenant)).await;
        for person in [OTTO, MIA, ADA, VIC] {
            app.api(person).tries_to_approve(&request).await.problem(403);
        }
    }
}

#[tokio::test]
async fn a_tenant_cannot_name_a_person() {
    let app = with_rules("{ name = 'own', verdict = 'ask', groups = ['{tenant}'] }").await;
    let request = app.agent().asks(of_tenant(json!(VIC))).await;
    app.api(VIC).tries_to_approve(&request).await.problem(403);
}

#[tokio::test]
async fn each_tenants_viewers_find_only_their_own_calls_in_every_list() {
    let viewers = "viewers = ['am-{tenant}', 'security']";
    for config in [
        format!("{PEOPLE}\nrules = [{{ name = 'own', verdict = 'ask', {viewers} }}]"),
        format!("{PEOPLE}\nagents.support.{viewers}"),
    ] {
        let app = Sayso::start_with(&config).await;
        for tenant in ["acme", "globex", "globex"] {
            app.agent().asks(of_tenant(json!(tenant))).await;
        }
        for (person, own) in [(OTTO, 1), (MIA, 2), (ADA, 3), (VIC, 0)] {
            let api = app.api(person);
            assert_eq!(api.lists("/requests").await.len(), own, "{person}");
            assert_eq!(api.lists("/requests?q=credit").await.len(), own, "{person}");
            assert_eq!(api.lists("/audit?event=requested").await.len(), own, "{person}");
            assert_eq!(api.gets("/stats").await.json(200)["calls"], own, "{person}");
            let inbox = app.console(person).await.gets("/").await.text;
            assert_eq!(inbox.contains("requests/req_"), own > 0, "{person}");
        }
    }
}

#[tokio::test]
async fn a_person_may_vote_while_a_rule_can_use_the_vote() {
    let app = with_rules(
        "{ name = 'security', verdict = 'ask', groups = ['security'] },
         { name = 'two', verdict = 'ask', quorum = 2, tier = 'manager' }",
    )
    .await;
    let request = app.agent().asks(batch(&["credit"])).await;
    for person in [VIC, OTTO] {
        assert_eq!(app.api(person).approves(&request).await.statuses(), ["pending"]);
    }
    assert_eq!(app.api(MIA).tries_to_approve(&request).await.problem(403)["code"], "not_in_group");
    app.console(MIA).await.gets("/").await.text.assert_lacks(request.id());
    assert_eq!(app.api(ADA).approves(&request).await.statuses(), ["approved"]);

    let request = app.agent().asks(batch(&["credit"])).await;
    app.api(ADA).approves(&request).await;
    app.api(VIC).approves(&request).await.only_call().assert_has(json!({"by": [ADA, VIC]}));
}
