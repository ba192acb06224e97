//! The database as a whole: backed up, moved to PostgreSQL, and met by another release.

mod backup;
mod copy;
mod fixture;
mod migrations;
mod newer;
mod restore;
mod upgrade;

use std::collections::BTreeMap;
use std::fs;

use sqlx::{AssertSqlSafe, Connection, PgConnection};

use crate::harness::*;

/// Under `SAYSO_TEST_POSTGRES`, this leaves the test's own database empty, to be copied to.
const ON_SQLITE: &str = "database = 'sqlite:sayso.db'\n";

fn empty_postgres(app: &Sayso) -> Option<String> {
    Some(app.database.url.clone()).filter(|url| url.starts_with("postgres"))
}

fn bytes(cli: &Cli, file: &str) -> Vec<u8> {
    fs::read(cli.path(file)).expect("a readable file")
}

fn alter(cli: &Cli, file: &str, sql: &str) {
    open_sqlite(&cli.path(file)).execute_batch(sql).expect("a change");
}

/// Each table's rows, sorted.
type Tables = BTreeMap<String, Vec<String>>;

fn sorted(rows: Vec<String>) -> Vec<String> {
    let normal = |row: &String| serde_json::from_str::<Value>(row).expect("JSON").to_string();
    let mut rows = Vec::from_iter(rows.iter().map(normal));
    rows.sort();
    rows
}

fn sqlite_tables(cli: &Cli, file: &str) -> Tables {
    let connection = open_sqlite(&cli.path(file));
    let sql = r#"SELECT t.name, group_concat(printf('%Q, "%w"', c.name, c.name))
                 FROM sqlite_schema t, pragma_table_info(t.name) c
                 WHERE t.type = 'table' AND t.name <> '_sqlx_migrations' GROUP BY t.name"#;
    let mut tables = Tables::new();
    for (name, fields) in sqlite_rows::<(String, String)>(&connection, sql) {
        let rows = sqlite_rows(&connection, &format!("SELECT json_object({fields}) FROM {name}"));
        tables.insert(name, sorted(rows.into_iter().map(|(row,)| row).collect()));
    }
    tables
}

async fn postgres_tables(url: &str) -> Tables {
    let mut connection = PgConnection::connect(url).await.expect("a database");
    let sql = "SELECT tablename::text FROM pg_tables
               WHERE schemaname = current_schema() AND tablename <> '_sqlx_migrations'";
    let names: Vec<String> =
        sqlx::query_scalar(sql).fetch_all(&mut connection).await.expect("the tables");
    let mut tables = Tables::new();
    for name in names {
        let sql = AssertSqlSafe(format!("SELECT to_json(t)::text FROM {name} t"));
        let rows = sqlx::query_scalar(sql).fetch_all(&mut connection).await.expect("rows");
        tables.insert(name, sorted(rows));
    }
    tables
}
