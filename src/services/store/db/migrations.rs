//! The migrations of this release, and the code that applies them.
//!
//! sqlx applies them to PostgreSQL. SQLite files have the same `_sqlx_migrations` table, with the
//! same checksums, and are refused for the same reasons.

use std::{collections::BTreeMap, time::Instant};

use anyhow::{Context, anyhow, bail};
use rusqlite::{Connection, TransactionBehavior, params};
use sqlx::{
    PgConnection, SqlSafeStr,
    migrate::{MigrateError, Migration, MigrationType, Migrator},
};

use super::sqlite::message_only;

/// One migration, with its text for each database.
pub struct Script {
    /// The file's name without `.sql`: the version, an underscore and a description.
    name: &'static str,
    pub sqlite: &'static str,
    postgres: &'static str,
}

macro_rules! scripts {
    ($($name:literal,)+) => {
        &[$(Script {
            name: $name,
            sqlite: include_str!(concat!("../../../../migrations/sqlite/", $name, ".sql")),
            postgres: include_str!(concat!("../../../../migrations/postgres/", $name, ".sql")),
        }),+]
    };
}

pub const SCRIPTS: &[Script] = scripts![
    "0001_approvals",
    "0002_teams_installs",
    "0003_agents",
    "0004_grants",
    "0005_pauses",
    "0006_sessions",
    "0007_evidence",
    "0008_stats",
    "0009_mail",
    "0010_indexes",
    "0011_stops",
    "0012_restores",
    "0013_audience_rules",
    "0014_restrictions",
    "0015_job_priority",
    "0016_calls",
    "0017_decisions",
    "0018_totals",
    "0019_floods",
    "0020_personal_keys",
    "0021_erasure",
    "0022_replicas",
    "0023_mcp",
];

const CREATE_TABLE: &str = "CREATE TABLE IF NOT EXISTS _sqlx_migrations (
    version BIGINT PRIMARY KEY,
    description TEXT NOT NULL,
    installed_on TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP,
    success BOOLEAN NOT NULL,
    checksum BLOB NOT NULL,
    execution_time BIGINT NOT NULL
)";

impl Script {
    fn version_and_description(&self) -> (i64, String) {
        let (version, description) = self.name.split_once('_').expect("a name has an underscore");
        (version.parse().expect("a name starts with a number"), description.replace('_', " "))
    }

    fn version(&self) -> i64 {
        self.version_and_description().0
    }

    /// sqlx computes the checksum.
    fn migration(&self, sql: &'static str) -> Migration {
        let (version, description) = self.version_and_description();
        let no_transaction = false;
        let sql = sql.into_sql_str();
        Migration::new(version, description.into(), MigrationType::Simple, sql, no_transaction)
    }
}

/// The names of all the tables that the migrations make.
pub fn table_names() -> Vec<&'static str> {
    let definitions = SCRIPTS.iter().flat_map(|it| it.postgres.split("CREATE TABLE ").skip(1));
    definitions.filter_map(|text| text.split_whitespace().next()).collect()
}

pub fn refuse_newer(versions: &[i64]) -> anyhow::Result<()> {
    let is_known = |version: i64| SCRIPTS.iter().any(|script| script.version() == version);
    match versions.iter().find(|version| !is_known(**version)) {
        Some(version) => Err(newer(*version)),
        None => Ok(()),
    }
}

fn newer(version: i64) -> anyhow::Error {
    anyhow!("it has migration {version}, so a newer sayso wrote it; upgrade this one")
}

pub async fn migrate_postgres(connection: &mut PgConnection) -> anyhow::Result<()> {
    let versions = Vec::from_iter(SCRIPTS.iter().map(Script::version));
    migrate_postgres_to(connection, &versions).await
}

/// Applies only the migrations that have one of these versions.
pub async fn migrate_postgres_to(
    connection: &mut PgConnection,
    versions: &[i64],
) -> anyhow::Result<()> {
    let wanted = SCRIPTS.iter().filter(|script| versions.contains(&script.version()));
    let migrations = wanted.map(|script| script.migration(script.postgres)).collect();
    match Migrator::with_migrations(migrations).run(connection).await {
        Err(MigrateError::VersionMissing(version)) => Err(newer(version)),
        result => Ok(result?),
    }
}

pub fn migrate_sqlite(connection: &mut Connection) -> anyhow::Result<()> {
    let applied = applied_to_sqlite(connection).map_err(message_only)?;
    if let Some((version, _)) = applied.iter().find(|(_, record)| !record.success) {
        bail!(MigrateError::Dirty(*version));
    }
    refuse_newer(&Vec::from_iter(applied.keys().copied()))?;

    for script in SCRIPTS {
        let migration = script.migration(script.sqlite);
        let version = migration.version;
        match applied.get(&version) {
            Some(record) if record.checksum == *migration.checksum => {}
            Some(_) => bail!(MigrateError::VersionMismatch(version)),
            None => apply_to_sqlite(connection, &migration)
                .map_err(message_only)
                .with_context(|| format!("while executing migration {version}"))?,
        }
    }
    Ok(())
}

/// A row of `_sqlx_migrations`.
struct Applied {
    success: bool,
    checksum: Vec<u8>,
}

fn applied_to_sqlite(connection: &Connection) -> rusqlite::Result<BTreeMap<i64, Applied>> {
    connection.execute_batch(CREATE_TABLE)?;
    let mut query =
        connection.prepare("SELECT version, success, checksum FROM _sqlx_migrations")?;
    let rows = query.query_map([], |row| {
        Ok((row.get(0)?, Applied { success: row.get(1)?, checksum: row.get(2)? }))
    });
    rows?.collect()
}

/// The migration and its record are one transaction, so a failure leaves neither.
fn apply_to_sqlite(connection: &mut Connection, migration: &Migration) -> rusqlite::Result<()> {
    let started = Instant::now();
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    // Another process may have applied it while this one waited for the lock.
    if applied_to_sqlite(&transaction)?.contains_key(&migration.version) {
        return Ok(());
    }
    transaction.execute_batch(migration.sql.as_str())?;
    let nanoseconds = started.elapsed().as_nanos() as i64;
    transaction.execute(
        "INSERT INTO _sqlx_migrations (version, description, success, checksum, execution_time)
         VALUES (?, ?, TRUE, ?, ?)",
        params![migration.version, &*migration.description, &*migration.checksum, nanoseconds],
    )?;
    transaction.commit()
}

#[cfg(test)]
mod tests {
    use std::{fs, path::Path};

    use super::*;

    #[test]
    fn every_migration_file_is_listed_in_order() {
        let listed = Vec::from_iter(SCRIPTS.iter().map(|script| format!("{}.sql", script.name)));
        for database in ["sqlite", "postgres"] {
            let folder = fs::read_dir(Path::new("migrations").join(database)).unwrap();
            let mut files =
                Vec::from_iter(folder.map(|file| file.unwrap().file_name().into_string().unwrap()));
            files.sort();
            assert_eq!(listed, files, "SCRIPTS must name each file in migrations/{database}");
        }
    }

    #[test]
    fn a_migration_that_another_process_has_just_applied_is_skipped() {
        let mut connection = Connection::open_in_memory().unwrap();
        connection.execute_batch(CREATE_TABLE).unwrap();
        let first = SCRIPTS[0].migration(SCRIPTS[0].sqlite);

        apply_to_sqlite(&mut connection, &first).unwrap();
        apply_to_sqlite(&mut connection, &first).unwrap();

        assert_eq!(applied_to_sqlite(&connection).unwrap().len(), 1);
    }

    #[test]
    fn versions_count_up_from_one() {
        for (expected, script) in (1..).zip(SCRIPTS) {
            assert_eq!(script.version(), expected, "{}", script.name);
        }
    }

    #[test]
    fn a_migration_that_fails_midway_leaves_nothing() {
        let mut connection = Connection::open_in_memory().unwrap();
        // The first migration creates this index after it has created several tables.
        connection.execute_batch("CREATE TABLE audit_at (a)").unwrap();

        let error = format!("{:#}", migrate_sqlite(&mut connection).unwrap_err());

        assert_eq!(error, "while executing migration 1: there is already a table named audit_at");
        assert!(!connection.table_exists(None, "requests").unwrap());
        assert!(applied_to_sqlite(&connection).unwrap().is_empty());
    }
}
