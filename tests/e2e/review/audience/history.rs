//! A restriction that is lifted still hides the calls that it hid, and no later ones.

use super::*;

fn rules(name: &str, keys: &str) -> String {
    format!("rules = [{{ name = '{name}', verdict = 'ask', when = 'has(args.to)'{keys} }}]")
}

#[tokio::test]
async fn lifting_a_restriction_uncovers_nothing_and_later_calls_do_not_inherit_it() {
    let limited = format!(", {FOR_SECURITY}");
    let by_tool =
        format!("rules = [{{ name = 'new', tools = ['*_move'], verdict = 'ask'{limited} }}]");
    let changes = [
        (rules("moves", &limited), "rules = []".to_owned()),
        (rules("moves", &limited), rules("moves", "")),
        (rules("moves", &limited), rules("renamed", "")),
        (format!("agents.hr = {{ {FOR_SECURITY} }}"), "agents.hr.viewers = ['finance']".to_owned()),
        (by_tool, "rules = []".to_owned()),
    ];
    let cases = changes.iter().map(async |(restricting, lifting)| {
        let start = format!("{STAFF}\nagents.hr = {{}}\n{}", rules("moves", ", grants = ['1h']"));
        let mut app = Sayso::start_with(&start).await;
        let past = app.agent_named("hr").asks(alone()).await;
        let grant = json!({"decisions": {"zebra-id": {"action": "approve", "grant": "1h"}}});
        app.api(ADA).decides(&past, grant).await.json(200);

        app.reload_with(restricting).await;
        app.reload_with(lifting).await;
        read_by(&app, MIA, &[&past]).await.assert_lacks("zebra");
        app.restart().await;
        let later = app.agent_named("hr").asks(call("giraffe_move", json!({"to": 1}))).await;

        read_by(&app, MIA, &[&past]).await.assert_lacks("zebra");
        read_by(&app, ADA, &[&past]).await.assert_contains("zebra_move");
        app.api(MIA).gets(&format!("/requests/{}", later.id())).await.json(200);
        app.api(MIA).approves(&later).await;
        let tools = app.api(MIA).gets("/stats").await.json(200)["tools"].to_string();
        tools.assert_contains("giraffe_move");
    });
    futures_util::future::join_all(cases).await;
}

#[tokio::test]
async fn a_replica_keeps_to_a_restriction_that_only_another_had() {
    let mut first = Sayso::start_with(&format!("{STAFF}\n{}", rules("moves", ""))).await;
    if first.database.url.starts_with("sqlite") {
        return println!("skipped: replicas need SAYSO_TEST_POSTGRES");
    }
    let shared = format!("database = '{}'\n{STAFF}\n{}", first.database.url, rules("moves", ""));
    let second = Sayso::start_with(&shared).await;
    let past = first.api(ADA).approves(&first.agent().asks(alone()).await).await;

    first.reload_with(&rules("moves", &format!(", {FOR_SECURITY}"))).await;
    first.reload_with(&rules("moves", "")).await;

    let status = async |request: &Request| {
        second.api(MIA).gets(&format!("/requests/{}", request.id())).await.status
    };
    eventually("the restriction", async || (status(&past).await == 403).then_some(())).await;
    assert_eq!(status(&first.agent().asks(alone()).await).await, 200);
}
