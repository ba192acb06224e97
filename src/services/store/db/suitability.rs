//! What a PostgreSQL database must be like for sayso to work on it.

use anyhow::ensure;
use sqlx::{ConnectOptions, Connection, Executor, PgConnection, Row, postgres::PgConnectOptions};

use super::{migrations, postgres::in_time, schema};

/// The error names the cause and its fix.
pub async fn check(options: &PgConnectOptions, first: &mut PgConnection) -> anyhow::Result<()> {
    ensure!(
        !shares_sessions(options, first).await?,
        "it is behind a pooler in transaction mode; use session mode, or connect directly"
    );
    ensure!(
        setting(first, "SHOW transaction_read_only").await? == "off",
        "it is read-only; connect to the primary, or turn off default_transaction_read_only"
    );
    let versions = schema::postgres_versions(first).await?;
    migrations::refuse_newer(&versions)?;
    if versions.is_empty() {
        check_encoding(first).await?;
        // Both are read at one instant, since another replica may be making the tables just now.
        let clashes = "SELECT tablename::text FROM pg_tables WHERE schemaname = current_schema() \
                       AND tablename = ANY ($1) AND NOT EXISTS (SELECT FROM pg_proc \
                       WHERE proname = 'refuse_audit_change' AND pronamespace = current_schema()::regnamespace)";
        let taken: Vec<String> =
            sqlx::query_scalar(clashes).bind(migrations::table_names()).fetch_all(first).await?;
        ensure!(
            taken.is_empty(),
            "it already has a table named {}; give sayso a database or a schema of its own",
            taken.join(", ")
        );
    }
    Ok(())
}

pub async fn check_encoding(connection: &mut PgConnection) -> anyhow::Result<()> {
    let encoding = setting(connection, "SHOW server_encoding").await?;
    ensure!(
        ["UTF8", "SQL_ASCII"].contains(&encoding.as_str()),
        "its encoding is {encoding}, which cannot hold all text; use a database in UTF8"
    );
    Ok(())
}

/// Such a pooler gives a second client the first one's session, or moves the first to another.
async fn shares_sessions(
    options: &PgConnectOptions,
    first: &mut PgConnection,
) -> sqlx::Result<bool> {
    const SESSION: &str = "SELECT pg_backend_pid()::text";
    let before = setting(first, SESSION).await?;
    let mut second = in_time(options.connect()).await?;
    in_time(second.execute("BEGIN")).await?;
    let is_shared =
        setting(&mut second, SESSION).await? == before || setting(first, SESSION).await? != before;
    in_time(second.execute("ROLLBACK")).await?;
    second.close().await?;
    Ok(is_shared)
}

/// Prepares no statement, which such a pooler could lose.
async fn setting(connection: &mut PgConnection, query: &'static str) -> sqlx::Result<String> {
    in_time(connection.fetch_one(query)).await?.try_get(0)
}
