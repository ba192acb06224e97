//! `sayso backup`.

use std::os::unix::fs::PermissionsExt;

use super::*;

fn files_in(cli: &Cli, folder: &str) -> Vec<String> {
    let entries = fs::read_dir(cli.path(folder)).expect("a folder").flatten();
    entries.map(|entry| entry.file_name().display().to_string()).collect()
}

#[tokio::test]
async fn a_backup_taken_under_load_is_whole_private_and_can_be_served() {
    let mut app = Sayso::start_with(ON_SQLITE).await;
    let (cli, waiting) = (app.cli("ops"), app.agent().asks(refund()).await);
    fs::create_dir(cli.path("kept")).expect("a folder");
    let load = async {
        loop {
            app.agent_named("billing").submits(lookup()).await;
        }
    };

    tokio::select! {
        output = cli.run(&["backup", "kept/it's.db"]) => output.success().assert_contains("Wrote"),
        _ = load => {}
    }

    assert_eq!(files_in(&cli, "kept"), ["it's.db"]);
    let mode = fs::metadata(cli.path("kept/it's.db")).expect("the backup").permissions().mode();
    assert_eq!(mode & 0o777, 0o600);
    let later = app.agent().asks(refund()).await;
    app.restart_with(r#"database = "sqlite:kept/it's.db""#).await;
    app.agent().gets(later.id(), "").await.problem(404);
    let auditor = app.api("auditor");
    let (requests, rows) = (auditor.lists("/requests"), auditor.lists("/audit?event=requested"));
    assert_eq!(requests.await.len(), rows.await.len());
    app.resume.hears().await.assert_has(json!({"id": waiting.id(), "calls": [{"via": "restore"}]}));
    assert_eq!(app.verify_audit().await["ok"], true);
}

#[tokio::test]
async fn a_backup_overwrites_nothing_and_neither_migrates_nor_changes_its_source() {
    let mut app = Sayso::start_with(ON_SQLITE).await;
    let cli = app.cli("ops");
    app.terminate().await;
    // As if an older sayso had written it.
    alter(&cli, "sayso.db", "DROP TABLE mail; DELETE FROM _sqlx_migrations WHERE version = 9");
    let before = bytes(&cli, "sayso.db");
    cli.write("taken.db", "precious");

    for taken in ["taken.db", "sayso.db"] {
        cli.run(&["backup", taken]).await.failure().assert_contains("never overwrites");
    }
    cli.run(&["backup", "nowhere/new.db"])
        .await
        .failure()
        .assert_contains("nowhere/new.db: there is no folder");
    cli.run(&["backup", "new.db"]).await.success();

    assert_eq!(cli.read("taken.db"), "precious");
    assert!(bytes(&cli, "sayso.db") == before);
    assert_eq!(sqlite_tables(&cli, "new.db"), sqlite_tables(&cli, "sayso.db"));
}

#[tokio::test]
async fn a_backup_that_fails_midway_leaves_no_file() {
    let mut app = Sayso::start_with(ON_SQLITE).await;
    let cli = app.cli("ops");
    app.terminate().await;
    // Checkpoint the write-ahead log, so that no good copy of a page hides the damage.
    alter(&cli, "sayso.db", "PRAGMA wal_checkpoint(TRUNCATE)");
    let sql = "SELECT (rootpage - 1) * page_size FROM sqlite_schema, pragma_page_size
               WHERE name = 'audit'";
    let (start,): (u32,) = sqlite_rows(&open_sqlite(&cli.path("sayso.db")), sql)[0];
    let mut damaged = bytes(&cli, "sayso.db");
    damaged[start as usize..][..100].fill(0xff);
    fs::write(cli.path("sayso.db"), damaged).expect("a written file");
    fs::create_dir(cli.path("kept")).expect("a folder");

    let printed = cli.run(&["backup", "kept/new.db"]).await.failure();

    printed.assert_contains("cannot back up to kept/new.db");
    assert_eq!(printed.matches("malformed").count(), 1, "{printed}");
    assert_eq!(files_in(&cli, "kept"), [""; 0]);
}

#[tokio::test]
async fn what_cannot_be_backed_up_is_named() {
    let cli = Cli::in_new_folder();
    cli.run(&["init"]).await.success();
    let refusal = async || cli.run(&["backup", "new.db"]).await.failure();

    refusal().await.assert_contains("there is no database at");
    cli.write("sayso.db", "");
    refusal().await.assert_contains("none of sayso's tables");
    let postgres = format!("database = 'postgres://sayso:hunter2@{}/sayso'\n", hanging_up().await);
    let config = cli.read("sayso.toml").replace("\ndatabase =", "\n# database =");
    cli.write("sayso.toml", &(postgres + &config));
    refusal().await.assert_contains("pg_dump");
    assert!(!cli.path("new.db").exists());
}
