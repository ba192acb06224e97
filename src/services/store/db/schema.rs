//! The migrations that this release knows, and a way in that runs none of them.

use std::{path::Path, str::FromStr};

use anyhow::{Context, bail, ensure};
use secrecy::ExposeSecret;
use sqlx::{
    ConnectOptions, PgConnection, SqliteConnection, migrate::Migrator, postgres::PgConnectOptions,
    sqlite::SqliteConnectOptions,
};

use super::postgres::in_time;
use crate::services::config::Database;

pub static SQLITE: Migrator = sqlx::migrate!("migrations/sqlite");
pub static POSTGRES: Migrator = sqlx::migrate!("migrations/postgres");

const VERSIONS: &str = "SELECT version FROM _sqlx_migrations ORDER BY version";

/// A database as it is, which may be an older release's but not a newer one's.
pub enum Unmigrated {
    Sqlite(SqliteConnection),
    Postgres(PgConnection),
}

impl Unmigrated {
    pub async fn open(database: &Database) -> anyhow::Result<Self> {
        match database {
            Database::Sqlite(path) => Ok(Self::Sqlite(read_sqlite(path).await?.0)),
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

/// A read-only connection to a file that sayso wrote, and the migrations that it has.
pub async fn read_sqlite(path: &Path) -> anyhow::Result<(SqliteConnection, Vec<i64>)> {
    ensure!(path.exists(), "there is no database at {}", path.display());
    let opened = async {
        let (connection, versions) = peek_sqlite(path).await?;
        ensure!(!versions.is_empty(), "it holds none of sayso's tables");
        refuse_newer(&versions)?;
        Ok((connection, versions))
    };
    opened.await.with_context(|| format!("cannot open {}", path.display()))
}

/// Read-only, since a connection that may write changes the file when it closes.
pub async fn peek_sqlite(path: &Path) -> sqlx::Result<(SqliteConnection, Vec<i64>)> {
    let options = SqliteConnectOptions::new().filename(path).read_only(true);
    let mut connection = options.connect().await?;
    let sql = "SELECT count(*) > 0 FROM sqlite_schema WHERE name = '_sqlx_migrations'";
    let versions = match sqlx::query_scalar(sql).fetch_one(&mut connection).await? {
        true => sqlx::query_scalar(VERSIONS).fetch_all(&mut connection).await?,
        false => Vec::new(),
    };
    Ok((connection, versions))
}

pub async fn connect_postgres(url: &str) -> sqlx::Result<PgConnection> {
    in_time(PgConnectOptions::from_str(url)?.application_name("sayso").connect()).await
}

pub async fn postgres_versions(connection: &mut PgConnection) -> sqlx::Result<Vec<i64>> {
    let sql = "SELECT to_regclass('_sqlx_migrations') IS NOT NULL";
    match sqlx::query_scalar(sql).fetch_one(&mut *connection).await? {
        true => sqlx::query_scalar(VERSIONS).fetch_all(connection).await,
        false => Ok(Vec::new()),
    }
}

pub fn refuse_newer(versions: &[i64]) -> anyhow::Result<()> {
    match versions.iter().find(|version| !SQLITE.version_exists(**version)) {
        Some(version) => bail!(newer(*version)),
        None => Ok(()),
    }
}

pub fn newer(version: i64) -> String {
    format!("it has migration {version}, so a newer sayso wrote it; upgrade this one")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_databases_have_the_same_migrations() {
        let names = |migrator: &'static Migrator| {
            Vec::from_iter(migrator.iter().map(|step| (step.version, &step.description)))
        };
        assert_eq!(names(&SQLITE), names(&POSTGRES));
    }
}
