//! The record of applied migrations, which works the same way on both databases.

use super::*;

#[tokio::test]
async fn a_changed_or_unfinished_migration_is_refused() {
    let mut app = Sayso::start().await;
    app.terminate().await;
    let cli = app.cli("ops");

    for (change, refusal) in [
        (
            "checksum = (SELECT checksum FROM _sqlx_migrations WHERE version = 1)",
            "migration 2 was previously applied but has been modified",
        ),
        ("success = FALSE", "migration 2 is partially applied"),
    ] {
        let sql = format!("UPDATE _sqlx_migrations SET {change} WHERE version = 2");
        app.database.execute(&sql).await.expect("an update");

        cli.run(&["serve"]).await.failure().assert_contains(refusal);
    }
}

#[tokio::test]
async fn a_new_file_has_the_journal_mode_and_migration_records_of_a_released_one() {
    let mut app = Sayso::start_with(ON_SQLITE).await;
    app.terminate().await;
    let cli = app.cli("ops");
    let new = open_sqlite(&cli.path("sayso.db"));
    let records = |connection: &rusqlite::Connection| -> Vec<(i64, String, bool, Vec<u8>)> {
        let sql = "SELECT version, description, success, checksum FROM _sqlx_migrations ORDER BY 1";
        sqlite_rows(connection, sql)
    };
    fs::copy("tests/fixtures/databases/efe0c88.db", cli.path("released.db")).expect("a copy");
    let released = records(&open_sqlite(&cli.path("released.db")));

    assert_eq!(records(&new)[..10], released);
    let sql = "SELECT page_size, journal_mode FROM pragma_page_size, pragma_journal_mode";
    assert_eq!(sqlite_rows::<(i64, String)>(&new, sql), [(4096, "wal".to_owned())]);
}
