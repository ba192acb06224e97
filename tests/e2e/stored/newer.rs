//! A database that a later release has migrated.

use super::*;

const MIGRATED: &str = "INSERT INTO _sqlx_migrations (version, description, success, checksum, execution_time)
                        SELECT 9000, 'later', success, checksum, 0 FROM _sqlx_migrations WHERE version = 1";

async fn assert_refused(cli: &Cli, commands: &[&[&str]]) {
    for command in commands {
        cli.run(command)
            .await
            .failure()
            .assert_contains("migration 9000, so a newer sayso wrote it");
    }
}

const ON_EITHER: &[&[&str]] = &[&["serve"], &["login", MIA], &["doctor"], &["policy", "replay"]];

#[tokio::test]
async fn a_newer_database_is_refused() {
    let mut app = Sayso::start().await;
    app.terminate().await;
    app.database.execute(MIGRATED).await.expect("an insert");

    assert_refused(&app.cli("ops"), ON_EITHER).await;
}

#[tokio::test]
async fn a_newer_file_keeps_its_bytes_whether_it_is_a_backup_or_was_left_by_a_crash() {
    let mut app = Sayso::start_with(ON_SQLITE).await;
    let cli = app.cli("ops");
    let target = format!("postgres://sayso@{}/sayso", hanging_up().await);
    let on_sqlite: &[&[&str]] = &[&["backup", "new.db"], &["copy-database", "--to", &target]];
    cli.run(&["backup", "backup.db"]).await.success();
    for file in ["sayso.db", "backup.db"] {
        alter(&cli, file, MIGRATED);
    }
    app.kill().await;
    assert!(!bytes(&cli, "sayso.db-wal").is_empty());
    let config = cli.read("sayso.toml");

    for files in [&["sayso.db", "sayso.db-wal"][..], &["backup.db"]] {
        cli.write("sayso.toml", &config.replace("sayso.db", files[0]));
        let contents = || Vec::from_iter(files.iter().map(|file| bytes(&cli, file)));
        let before = contents();

        assert_refused(&cli, &[ON_EITHER, on_sqlite].concat()).await;

        assert!(contents() == before, "{files:?} changed");
    }
}
