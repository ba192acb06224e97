//! Connecting to a database without migrating it, and reading which migrations it has.

use std::{path::Path, str::FromStr};

use anyhow::{Context, ensure};
use rusqlite::{Connection, OpenFlags};
use secrecy::ExposeSecret;
use sqlx::{ConnectOptions, PgConnection, postgres::PgConnectOptions};

use super::{migrations::refuse_newer, postgres::in_time, sqlite::message_only};
use crate::services::config::Database;

const VERSIONS: &str = "SELECT version FROM _sqlx_migrations ORDER BY version";

/// A connection to a database that this release or an older one wrote.
pub enum Unmigrated {
    Sqlite(Connection),
    Postgres(PgConnection),
}

impl Unmigrated {
    pub async fn open(database: &Database) -> anyhow::Result<Self> {
        match database {
            Database::Sqlite(path) => Ok(Self::Sqlite(read_sqlite(path)?.0)),
            Database::Postgres(url) => {
                let opened = async {
                    let mut connection = connect_postgres(url.expose_secret()).await?;
                    refuse_newer(&postgres_versions(&mut connection).await?)?;
                    anyhow::Ok(Self::Postgres(connection))
                };
                opened.await.context("cannot open the PostgreSQL database")
            }
        }
    }
}

/// Returns a read-only connection to a file that sayso wrote, and the versions of its migrations.
pub fn read_sqlite(path: &Path) -> anyhow::Result<(Connection, Vec<i64>)> {
    ensure!(path.exists(), "there is no database at {}", path.display());
    let open = || {
        let (connection, versions) = open_read_only(path).map_err(message_only)?;
        ensure!(!versions.is_empty(), "it holds none of sayso's tables");
        refuse_newer(&versions)?;
        Ok((connection, versions))
    };
    open().with_context(|| format!("cannot open {}", path.display()))
}

pub fn sqlite_versions(path: &Path) -> anyhow::Result<Vec<i64>> {
    Ok(open_read_only(path).map_err(message_only)?.1)
}

/// A writable connection would change the file when it closes, even if it had only read.
fn open_read_only(path: &Path) -> rusqlite::Result<(Connection, Vec<i64>)> {
    let connection = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    let mut versions = Vec::new();
    let has_table = "SELECT 1 FROM sqlite_schema WHERE name = '_sqlx_migrations'";
    if connection.prepare(has_table)?.exists([])? {
        let mut query = connection.prepare(VERSIONS)?;
        versions = query.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?;
    }
    Ok((connection, versions))
}

pub async fn connect_postgres(url: &str) -> sqlx::Result<PgConnection> {
    in_time(postgres_options(url)?.connect()).await
}

/// PgBouncer refuses a client that sets `extra_float_digits`, and sayso stores no floats.
pub fn postgres_options(url: &str) -> sqlx::Result<PgConnectOptions> {
    let options = PgConnectOptions::from_str(url)?.application_name("sayso");
    Ok(options.extra_float_digits(None).disable_statement_logging())
}

pub async fn postgres_versions(connection: &mut PgConnection) -> sqlx::Result<Vec<i64>> {
    let sql = "SELECT to_regclass('_sqlx_migrations') IS NOT NULL";
    match sqlx::query_scalar(sql).fetch_one(&mut *connection).await? {
        true => sqlx::query_scalar(VERSIONS).fetch_all(connection).await,
        false => Ok(Vec::new()),
    }
}
