//! `sayso copy-database`. Without PostgreSQL, these show that a copy that fails costs nothing.

use super::*;

async fn copy(cli: &Cli, url: &str) -> Output {
    let output = cli.clone().env("SAYSO_COPY_TO", url).run(&["copy-database"]).await;
    for printed in [&output.stdout, &output.stderr] {
        printed.assert_lacks(url);
        printed.assert_lacks("hunter2");
    }
    output
}

async fn unreachable() -> String {
    format!("postgres://sayso:hunter2@{}/sayso", hanging_up().await)
}

on_every_platform!(old_buttons_work_and_owed_callbacks_go_out_after_a_move);

async fn old_buttons_work_and_owed_callbacks_go_out_after_a_move(chat: Chat) {
    let mut app = Sayso::in_chat(&chat, ON_SQLITE).await;
    let cli = app.cli("ops");
    let waiting = app.agent().awaits(&app.agent().asks(refund()).await, "notice", "posted").await;
    let card = chat.next_card().await;
    app.resume.answers_from_now_on(Answer::Status(503));
    // The text holds every character that is special to COPY, and fills more than one chunk.
    let awkward = "\"a\",\\N\r\n\\.\n\t'é😀";
    let owed = lookup().with(json!({"thread": "\"a\",\\N é", "state": awkward.repeat(10_000)}));
    let owed = app.agent().asks(owed).await;
    let first_try = app.resume.next_try().await;
    copy(&cli, &unreachable().await).await.failure().assert_contains("stop the server first");
    app.terminate().await;
    app.resume.answers_from_now_on(Answer::Status(200));
    let sql =
        "INSERT INTO threads VALUES ('', 'a' || char(13, 10) || '\\.' || char(10), '\\N', -1)";
    alter(&cli, "sayso.db", sql);
    let before = bytes(&cli, "sayso.db");

    copy(&cli, &unreachable().await).await.failure().assert_contains("cannot open the target");
    let mut moved = String::new();
    if let Some(url) = empty_postgres(&app) {
        copy(&cli, &url).await.success().assert_contains("Copied");
        let mut copied = postgres_tables(&url).await;
        let mut source = sqlite_tables(&cli, "sayso.db");
        // Its row says when the PostgreSQL database was loaded.
        copied.remove("restores");
        source.remove("restores");
        assert!(copied == source);
        moved = format!("database = '{url}'");
    }

    assert!(bytes(&cli, "sayso.db") == before);
    app.restart_with(&moved).await;
    app.agent().awaits(&owed, "delivery", "delivered").await;
    let last_try = app.resume.tries().pop().expect("a callback");
    assert!(last_try.id() == first_try.id() && last_try.body == first_try.body);
    chat.person(MIA).presses(&card.button("Approve")).await;
    card.settled().await.text.assert_contains(MIA);
    app.agent().awaits(&waiting, "delivery", "delivered").await;
    assert_eq!(app.history(&waiting).await, ["requested", "approved", "delivered"]);
    assert_eq!(app.verify_audit().await["ok"], true);
}

#[tokio::test]
async fn a_copy_is_all_or_nothing_and_only_into_an_empty_postgres() {
    let mut app = Sayso::start_with(ON_SQLITE).await;
    let cli = app.cli("ops");
    app.agent().asks(refund()).await;
    app.terminate().await;

    for wrong in ["mysql://sayso:hunter2@127.0.0.1/sayso", "sayso:hunter2", "sqlite:other.db"] {
        copy(&cli, wrong).await.failure().assert_contains("must be postgres://");
    }
    let help = cli.clone().env("SAYSO_COPY_TO", "hunter2").run(&["copy-database", "--help"]).await;
    help.success().assert_lacks("hunter2");
    let Some(url) = empty_postgres(&app) else { return };

    // This table is copied last, and PostgreSQL has no table for it.
    alter(&cli, "sayso.db", "CREATE TABLE stray (a TEXT); INSERT INTO stray VALUES ('a')");
    copy(&cli, &url).await.failure().assert_contains("nothing was copied, because of table stray");
    assert_eq!(postgres_tables(&url).await, Tables::new());

    // As if an older sayso had written it.
    let older = "DROP TABLE stray; DROP TABLE mail; DELETE FROM _sqlx_migrations WHERE version = 9";
    alter(&cli, "sayso.db", older);
    cli.run(&["copy-database", "--to", &url]).await.success();
    let copied = postgres_tables(&url).await;
    assert_eq!((copied["requests"].len(), copied["mail"].len()), (1, 0));

    copy(&cli, &url).await.failure().assert_contains("it is not empty");
    assert_eq!(postgres_tables(&url).await, copied);
}
