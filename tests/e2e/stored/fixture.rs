//! Databases that earlier releases wrote, in `tests/fixtures/databases`, and the making of the next.

use std::path::Path;

use super::*;
use crate::agents::keys;
use crate::stand_in::{frameworks::pauses::recording, slack::Slack, teams::Teams};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/databases");

/// Nothing falls due for 98 years.
const POLICY: &str = r#"
    defaults = { expires = "36000d", valid_for = "36000d", grants = ["always"] }
    agents.graph = { format = "langchain", pause_ttl = "36500d" }
    rules = [
      { name = "no-drops", tools = ["drop_*"], verdict = "deny" },
      { name = "deploys", tools = ["deploy"], verdict = "ask", quorum = 2, viewers = ["mia@example.com", "ada@example.com"] },
    ]
"#;

fn policy() -> String {
    format!("{ON_SQLITE}{}{POLICY}", keys(&[1]))
}

fn with_secret(tool: &str) -> Value {
    call(tool, json!({"order": 4192, "password": "correct-horse"})).with(json!({"state": [1, 2]}))
}

/// One request of each kind, by name.
async fn make_requests(app: &mut Sayso) -> BTreeMap<&'static str, Request> {
    let erased = app.agent_named("billing").asks(with_secret("drop_table")).await;
    let is_erased = async || app.agent_named("billing").reads(&erased).await["state"].is_null();
    eventually("the erasure", async || is_erased().await.then_some(())).await;
    app.reload_with("audit.erase_payloads_after = '36500d'").await;

    let (support, billing, mia) = (app.agent(), app.agent_named("billing"), app.api(MIA));
    let context = json!({"thread": "t1", "run": "r1", "tenant": "acme", "requested_by": VIC});
    let pending = support.asks(with_secret("issue_refund").with(context)).await;
    support.awaits(&pending, "notice", "posted").await;
    let quorum = mia.approves(&billing.asks(call("deploy", json!({"version": 7}))).await).await;
    let edited = mia.edits(&billing.asks(refund()).await, r#"{"amount":9007199254740993}"#).await;
    let granting = billing.asks(batch(&["restart"])).await;
    let grant = json!({"decisions": {"0": {"action": "approve", "grant": "always"}}});
    mia.decides(&granting, grant).await.json(200);
    let granted = billing.asks(batch(&["restart"])).await;
    let claimed = mia.approves(&billing.asks(refund()).await).await;
    billing.claims(&claimed, "0", "first").await.json(200);
    let outcome = json!({"call": "0", "status": "succeeded"});
    assert_eq!(billing.reports(&claimed, outcome).await.status, 204);
    let approved = mia.approves(&support.asks(refund()).await).await;
    support.awaits(&approved, "delivery", "delivered").await;
    let withdrawn = billing.asks(batch(&["send_email", "send_letter"])).await;
    mia.approves_call(&withdrawn, "0").await;
    app.api("ops").cancels(&withdrawn).await.json(200);
    let stopped = billing.asks(refund().with(json!({"run": "r2"}))).await;
    mia.decides(&stopped, json!({"stop": true})).await.json(200);
    let rejected = mia.rejects(&support.asks(refund()).await).await;
    support.awaits(&rejected, "delivery", "delivered").await;
    app.resume.answers_next([Answer::Status(410)]);
    let failed = mia.approves(&support.asks(refund()).await).await;
    support.awaits(&failed, "delivery", "failed").await;
    let pause = json!({"pause": recording("langchain/batched.pause"), "thread": "t2"});
    let paused = app.agent_named("graph").asks(pause).await;
    BTreeMap::from([
        ("erased", erased),
        ("pending", pending),
        ("quorum", quorum),
        ("edited", edited),
        ("granting", granting),
        ("granted", granted),
        ("claimed", claimed),
        ("approved", approved),
        ("withdrawn", withdrawn),
        ("stopped", stopped),
        ("rejected", rejected),
        ("failed", failed),
        ("paused", paused),
    ])
}

/// Writes `made.db`, and returns what the server said that it holds.
async fn populate() -> (Cli, Value) {
    let teams = Teams::start().await;
    let chats = [Slack::start().await.chat(), teams.chat()];
    let smtp = hanging_up().await;
    let mut app = Sayso::in_chats(&chats, &policy()).await;
    app.restart_with(&format!(
        "public_url = 'https://sayso.example.com'
         smtp = {{ url = 'smtp://{smtp}', from = 'sayso@example.com' }}
         channels.mailed.email = true
         defaults.channel = 'approvals'
         agents.graph.channel = 'mailed'
         audit.erase_payloads_after = '1s'"
    ))
    .await;
    teams.deliver(&teams.installation("approvals", "add")).await;
    app.api("ops").posts("/agents", json!({"name": "shop"})).await.json(201);
    app.sign_in_link(MIA).await;

    let mut requests = json!({});
    for (kind, request) in make_requests(&mut app).await {
        requests[kind] = app.agent_named(request["agent"].text()).reads(&request).await.0;
        // Cards and mail are still under way.
        requests[kind].as_object_mut().expect("an object").remove("notice");
    }
    a_quiet_moment().await;
    let auditor = app.api("auditor");
    let contents = json!({
        "requests": requests,
        "grants": auditor.lists("/grants").await,
        "last_audit_row": auditor.lists("/audit").await.pop(),
    });
    let cli = app.cli("ops");
    // Not `sayso backup`, whose file would be opened as a restore.
    let made = cli.path("made.db").display().to_string();
    open_sqlite(&cli.path("sayso.db")).execute("VACUUM INTO ?", [made]).expect("a copy");
    (cli, contents)
}

/// Opens a copy of the file, and under `SAYSO_TEST_POSTGRES` also moves another there.
async fn assert_whole(file: &Path, contents: &Value) {
    let mut app = Sayso::start_with(&policy()).await;
    let cli = app.cli("ops");
    app.kill().await;
    fs::copy(file, cli.path("old.db")).expect("a copy");
    cli.write("old.toml", &cli.read("sayso.toml").replace("sayso.db", "old.db"));
    let mut databases = vec!["sqlite:old.db".to_owned()];
    if let Some(url) = empty_postgres(&app) {
        cli.run(&["copy-database", "--config", "old.toml", "--to", &url]).await.success();
        databases.push(url);
    }
    for database in databases {
        app.restart_with(&format!("database = '{database}'")).await;
        assert_reads_as(&app, contents).await;
        assert_carries_on(&app, contents).await;
    }
}

async fn assert_reads_as(app: &Sayso, contents: &Value) {
    let (auditor, requests) =
        (app.api("auditor"), contents["requests"].as_object().expect("kinds"));
    assert_eq!(auditor.lists("/requests").await.len(), requests.len());
    for then in requests.values() {
        let now = app.agent_named(then["agent"].text()).reads(&Request(then.clone())).await;
        now.assert_has(then.clone());
    }
    Value::from(auditor.lists("/grants").await).assert_has(contents["grants"].clone());
    let (log, last) = (auditor.lists("/audit").await, &contents["last_audit_row"]);
    log.iter().find(|row| row["seq"] == last["seq"]).expect("the row").assert_has(last.clone());
    let agents = auditor.lists("/agents").await;
    let shop = agents.iter().find(|agent| agent["name"] == "shop").expect("the registered agent");
    shop.assert_has(json!({"source": "api", "disabled": null}));
}

async fn assert_carries_on(app: &Sayso, contents: &Value) {
    let request = |kind: &str| Request(contents["requests"][kind].clone());
    let (billing, ada) = (app.agent_named("billing"), app.api(ADA));

    ada.approves(&request("pending")).await;
    app.resume.hears().await.assert_has(json!({
        "id": request("pending").id(),
        "state": [1, 2],
        "calls": [{"status": "approved", "arguments": {"password": "correct-horse"}}],
    }));
    let failed = app.api("ops").lists("/deliveries?status=failed").await;
    let retry = format!("/deliveries/{}/retry", failed[0]["id"].text());
    app.api("ops").posts(&retry, json!({})).await.json(200);
    assert_eq!(app.resume.hears().await.id(), request("failed").id());
    let quorum = ada.approves(&request("quorum")).await;
    quorum.only_call().assert_has(json!({"status": "approved", "by": [MIA, ADA]}));
    ada.approves(&request("paused")).await;
    let resumed = app.agent_named("graph").reads(&request("paused")).await;
    resumed["resume"].to_string().assert_contains("approve");
    billing.claims(&request("claimed"), "0", "second").await.problem(409);
    billing.claims(&request("edited"), "0", "first").await.json(200);
    billing.claims(&request("granted"), "0", "first").await.json(200);
    // The oldest file has no such request.
    if contents["requests"]["approved"].is_object() {
        app.agent().claims(&request("approved"), "0", "first").await.json(200);
    }
    assert_eq!(billing.asks(batch(&["restart"])).await.only_call()["via"], "grant");
    assert_eq!(app.verify_audit().await["ok"], true);
}

#[tokio::test]
async fn every_kept_database_opens_whole_and_carries_on() {
    let files = fs::read_dir(FOLDER).expect("a folder").flatten().map(|entry| entry.path());
    let files = Vec::from_iter(files.filter(|file| file.extension() == Some("db".as_ref())));
    assert!(!files.is_empty());

    for file in files {
        println!("{}", file.display());
        let cli = Cli::in_new_folder();
        fs::copy(&file, cli.path("kept.db")).expect("a copy");
        for (table, rows) in sqlite_tables(&cli, "kept.db") {
            assert!(!rows.is_empty(), "`populate` put no row in {table}");
        }
        let contents = fs::read(file.with_extension("json")).expect("what it holds");
        assert_whole(&file, &serde_json::from_slice(&contents).expect("JSON")).await;
    }
}

#[tokio::test]
async fn this_release_can_make_one() {
    let (cli, contents) = populate().await;

    let folder = cli.path("").display().to_string();
    assert!(!String::from_utf8_lossy(&bytes(&cli, "made.db")).contains(&folder));
    assert_whole(&cli.path("made.db"), &contents).await;

    if let Ok(name) = std::env::var("SAYSO_TEST_KEEP_DATABASE") {
        fs::write(format!("{FOLDER}/{name}.db"), bytes(&cli, "made.db")).expect("a file");
        fs::write(format!("{FOLDER}/{name}.json"), format!("{contents:#}\n")).expect("a file");
    }
}
