//! Reading the file again on SIGHUP.

use futures_util::future::join_all;

use crate::harness::*;

const DENY_ALL: &str = "rules = []\ndefaults.verdict = 'deny'";

async fn configured(app: &Sayso) -> Vec<Value> {
    app.api("auditor").lists("/audit?event=configured").await
}

#[tokio::test]
async fn a_new_policy_is_audited_before_it_judges_a_call() {
    let mut app = Sayso::start().await;
    assert_eq!(app.agent().asks(lookup()).await.statuses(), ["approved"]);

    app.reload_with(DENY_ALL).await;

    let denied = app.agent().asks(lookup()).await;
    assert_eq!(denied.statuses(), ["rejected"]);
    let [old, new] = &configured(&app).await[..] else { panic!("not two policies") };
    let rejected = &app.audited(&denied, "rejected").await[0];
    assert_ne!(old["detail"]["policy_digest"], new["detail"]["policy_digest"]);
    rejected["detail"].to_string().assert_contains(new["detail"]["policy_digest"].text());
    assert!(new["seq"].as_i64() < rejected["seq"].as_i64());
}

#[tokio::test]
async fn a_new_secret_takes_effect_and_is_audited_without_being_shown() {
    let mut app = Sayso::start().await;
    let secret = secret_of("next");

    app.reload_with(&format!("agents.support.secret = '{secret}'")).await;

    app.agent().submits(lookup()).await.problem(401);
    app.agent().signing_with(secret.clone()).asks(lookup()).await;
    let rows = configured(&app).await;
    assert_eq!(rows.len(), 2);
    format!("{rows:?}{}", app.log()).assert_lacks(&secret);
}

#[tokio::test]
async fn a_bad_file_is_refused_with_its_lines_and_the_old_one_stays() {
    let mut app = Sayso::start().await;
    let faults = "defaults.tier = 'boss'\nagents.billing.channel = 'nowhere'";

    let logged = app.refuses_to_reload_with(&format!("{DENY_ALL}\n{faults}")).await;

    let file = app.cli("ops").read("sayso.toml");
    for (key, word) in [("defaults.tier", "boss"), ("agents.billing.channel", "nowhere")] {
        let line = file.lines().position(|line| line.contains(word)).expect("it was written") + 1;
        logged.assert_contains(&format!("line {line}: {key}"));
    }
    assert_eq!(app.agent().asks(lookup()).await.statuses(), ["approved"]);
    assert_eq!(configured(&app).await.len(), 1);
    app.reload_with(DENY_ALL).await;
}

#[tokio::test]
async fn a_changed_connection_needs_a_restart() {
    let slack = "[slack]\nbot_token = 'xoxb-1'\nsigning_secret = 's'\napi_url = '$RESUME'";
    let mut app = Sayso::start_with(slack).await;
    let guid = "6f1c2a34-0000-4000-8000-000000000001";
    let teams =
        format!("teams = {{ app_id = '{guid}', tenant_id = '{guid}', client_secret = 's' }}");

    for (key, change) in [
        ("listen", "listen = '127.0.0.2:0'"),
        ("database", "database = 'sqlite:other.db'"),
        ("[slack]", "slack.bot_token = 'xoxb-2'"),
        ("[slack]", "slack.api_url = '$RESUME/other'"),
        ("[teams]", &teams),
        ("limits.connections", "limits.connections = 5"),
    ] {
        let logged = app.refuses_to_reload_with(&format!("{DENY_ALL}\n{change}")).await;
        logged.assert_contains(&format!("{key} has changed, which needs a restart"));
        logged.assert_lacks("xoxb");
    }
    assert_eq!(app.agent().asks(lookup()).await.statuses(), ["approved"]);
    app.reload_with(DENY_ALL).await;
}

#[tokio::test]
async fn a_file_that_cannot_be_audited_is_refused() {
    let app = Sayso::start().await;
    app.database.execute("ALTER TABLE audit RENAME TO aside").await.expect("a renamed table");

    app.refuses_to_reload_with(DENY_ALL).await.assert_contains("database");

    app.database.execute("ALTER TABLE aside RENAME TO audit").await.expect("a renamed table");
    assert_eq!(app.agent().asks(lookup()).await.statuses(), ["approved"]);
}

#[tokio::test]
async fn reloading_does_not_refill_an_allowance() {
    let mut app = Sayso::start_with("limits.requests_per_second = 1").await;
    let (start, mut admitted) = (std::time::Instant::now(), 0);

    for _ in 0..8 {
        admitted += u64::from(app.agent().submits(lookup()).await.status == 201);
        app.reload_with("").await;
    }

    assert!((1..=start.elapsed().as_secs() + 1).contains(&admitted), "{admitted} were admitted");
    app.reload_with("limits.requests_per_second = 100").await;
    let agent = app.agent();
    join_all((0..10).map(|_| agent.asks(lookup()))).await;
}

#[tokio::test]
async fn whoever_reloads_learns_whether_it_took() {
    let app = Sayso::start().await;
    let cli = app.cli("ops");
    let file = cli.read("sayso.toml");
    let denying = file.replace("\"allow\"", "\"deny\"");
    cli.write("sayso.toml", &denying.replace("127.0.0.1:0", "127.0.0.1:1"));
    cli.run(&["check"]).await.success();

    cli.run(&["reload"])
        .await
        .failure()
        .assert_contains("listen has changed, which needs a restart");

    assert_eq!(app.agent().asks(lookup()).await.statuses(), ["approved"]);
    app.get_without_credentials("/metrics").await.text.assert_contains("reload_refused 1");
    app.console(ADA).await.reads("/policy").await.assert_contains("last reload was refused");
    app.api("auditor").posts("/reload", json!({})).await.problem(403);

    cli.write("sayso.toml", &denying);
    cli.run(&["reload"]).await.success().assert_contains("in force");
    assert_eq!(app.agent().asks(lookup()).await.statuses(), ["rejected"]);
    app.get_without_credentials("/metrics").await.text.assert_contains("reload_refused 0");
}
