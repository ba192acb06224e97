//! What looks healthy and is not: the database, the clock and an agent's secret.

use futures_util::future::join_all;

use crate::harness::*;
use crate::stand_in::slack::Slack;

async fn alter_database(app: &Sayso, setting: &str) {
    let name = app.database.url.rsplit_once('/').unwrap().1;
    let sql = format!("BEGIN READ WRITE; ALTER DATABASE {name} {setting}; COMMIT");
    app.database.execute(&sql).await.unwrap();
}

#[tokio::test]
async fn a_database_that_takes_no_writes_is_not_ready() {
    let app = Sayso::start().await;
    let (break_it, mend_it) = if app.database.url.starts_with("postgres") {
        alter_database(&app, "SET default_transaction_read_only = on").await;
        app.cli("ops").run(&["doctor"]).await.failure().assert_contains("read-only");
        let reconnect = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity \
                         WHERE datname = current_database() AND pid <> pg_backend_pid()";
        (reconnect, reconnect)
    } else {
        let refuse =
            "CREATE TRIGGER full BEFORE INSERT ON replicas BEGIN SELECT RAISE(ABORT, 'full'); END";
        (refuse, "DROP TRIGGER full")
    };
    let answers = async |status| {
        (app.get_without_credentials("/readyz").await.status == status).then_some(())
    };

    app.database.execute(break_it).await.unwrap();

    eventually("the warning", async || app.log().contains("cannot write").then_some(())).await;
    eventually("not ready", async || answers(503).await).await;
    app.get_without_credentials("/metrics").await.text.assert_contains("sayso_database_up 0");
    if app.database.url.starts_with("postgres") {
        alter_database(&app, "RESET ALL").await;
    }
    app.database.execute(mend_it).await.unwrap();
    eventually("ready", async || answers(200).await).await;
}

#[tokio::test]
async fn a_postgres_database_works_or_is_refused_with_the_cause() {
    let mut app = Sayso::start().await;
    if app.database.url.starts_with("sqlite") {
        return;
    }
    alter_database(&app, "SET default_transaction_isolation = 'repeatable read'").await;
    app.restart().await;
    let other = app.replica_with("").await.unwrap();
    let agents = [app.agent_named("billing"), other.agent_named("billing")];
    join_all(agents.iter().cycle().take(40).map(|agent| agent.asks(lookup()))).await;
    drop(other);
    app.kill().await;

    let foreign = "DROP SCHEMA public CASCADE; CREATE SCHEMA public; CREATE TABLE jobs (a int)";
    app.database.execute(foreign).await.unwrap();
    let latin = format!("{}_latin", app.database.url);
    let name = latin.rsplit_once('/').unwrap().1;
    let create = format!("CREATE DATABASE {name} ENCODING LATIN1 LOCALE 'C' TEMPLATE template0");
    app.database.execute(&create).await.unwrap();
    let (cli, file) = (app.cli("ops"), app.cli("ops").read("sayso.toml"));
    for (url, cause) in [(&app.database.url, "a table named jobs"), (&latin, "LATIN1")] {
        cli.write("sayso.toml", &file.replace(&app.database.url, url));
        for command in ["doctor", "serve"] {
            cli.run(&[command]).await.failure().assert_contains(cause);
        }
    }
    app.database.execute(&format!("DROP DATABASE {name} WITH (FORCE)")).await.unwrap();
}

#[tokio::test]
async fn after_a_clock_was_a_day_ahead_cards_resume_and_rows_have_their_true_time() {
    let chat = Slack::start().await.chat();
    let mut app = Sayso::in_chat(&chat, "").await;
    app.advance(days(1)).await;
    let early = app.agent().asks(refund()).await;
    app.agent().awaits(&early, "notice", "posted").await;
    chat.next_card().await;
    app.terminate().await;
    clock::put_right();
    app.restart().await;

    let since = clock::now().format("%FT%T%.6fZ");
    let request = app.agent().asks(refund()).await;

    app.agent().awaits(&request, "notice", "posted").await;
    let until = (clock::now() + minutes(1)).format("%FT%TZ");
    let found = app.api("auditor").lists(&format!("/audit?since={since}&until={until}")).await;
    Value::from(found).assert_has(json!([{"request": request.id()}]));
    let later = app.api("auditor").lists(&format!("/audit?since={until}")).await;
    Value::from(later).assert_has(json!([{"request": early.id()}]));
    assert_eq!(app.api("auditor").lists(&format!("/audit?since={since}")).await.len(), 2);
    assert_eq!(app.verify_audit().await["ok"], true);
    app.log().assert_contains("the clock went back");
    app.cli("ops").run(&["doctor"]).await.stdout.assert_contains("clock went back");
}

#[tokio::test]
async fn the_log_names_an_agent_whose_signature_is_refused_or_old() {
    let secrets =
        format!("agents.billing.secret = ['{}', '{}']", secret_of("new"), secret_of("billing"));
    let app = Sayso::start_with(&secrets).await;

    app.agent().signing_with(secret_of("wrong")).submits(lookup()).await.problem(401);
    app.agent_named("billing").signing_with(secret_of("new")).asks(lookup()).await;
    app.log().assert_lacks("old secret");
    app.agent_named("billing").asks(lookup()).await;

    for (words, agent) in [("refused a signature", "support"), ("old secret", "billing")] {
        app.log().lines().find(|line| line.contains(words)).unwrap().assert_contains(agent);
    }
}
