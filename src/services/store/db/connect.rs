//! Opening and migrating a database.

use std::{fs::OpenOptions, path::Path};

use anyhow::Context;
use rusqlite::OpenFlags;
use secrecy::ExposeSecret;
use sqlx::{ConnectOptions, Connection, Executor, PgConnection, postgres::PgPoolOptions};

use super::{
    ACQUIRE_TIMEOUT, migrations,
    pool::Pool,
    postgres::in_time,
    schema,
    sqlite::{self, message_only},
    suitability,
};
use crate::services::config::Database;

/// The first applies only to a new file, and must be set before the journal mode.
const FILE_PRAGMAS: &str = "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL";

/// The first ends a query before sayso gives up on it. The second stops a frozen replica from
/// holding the audit lock, which every replica needs.
const SESSION_SETTINGS: &str =
    "SET statement_timeout = '9s'; SET idle_in_transaction_session_timeout = '15s'";

/// Returns the pool for reading, and the single connection for writing.
pub async fn open(database: &Database) -> anyhow::Result<(Pool, Pool)> {
    match database {
        Database::Sqlite(path) => {
            open_sqlite(path).await.with_context(|| format!("cannot open {}", path.display()))
        }
        Database::Postgres(url) => {
            open_postgres(url.expose_secret()).await.context("cannot open the PostgreSQL database")
        }
    }
}

/// Checks that a server could use the database, without creating or migrating anything.
pub async fn probe(database: &Database) -> anyhow::Result<()> {
    match database {
        Database::Sqlite(path) if path.exists() => {
            OpenOptions::new().append(true).open(path).context("cannot write to the file")?;
            migrations::refuse_newer(&schema::sqlite_versions(path)?)?;
        }
        Database::Sqlite(path) => {
            let folder = std::path::absolute(path)?.parent().map(Path::to_owned);
            tempfile::tempfile_in(folder.unwrap_or_default())
                .context("cannot write to its folder")?;
        }
        Database::Postgres(url) => {
            let options = schema::postgres_options(url.expose_secret())?;
            let mut connection = tokio::time::timeout(ACQUIRE_TIMEOUT, options.connect()).await??;
            suitability::check(&options, &mut connection).await?;
            suitability::check_encoding(&mut connection).await?;
            let sql = "SELECT coalesce(has_schema_privilege(current_schema(), 'CREATE'), false)";
            let may_migrate: bool = sqlx::query_scalar(sql).fetch_one(&mut connection).await?;
            anyhow::ensure!(
                may_migrate,
                "the user may not create tables; grant CREATE on its schema"
            );
        }
    }
    Ok(())
}

/// Takes the lock that stops two servers from sharing a SQLite file. Returns `None` if another
/// process holds it. The operating system releases it when the process ends, even in a crash.
pub fn lock_sqlite(path: &Path) -> anyhow::Result<Option<std::fs::File>> {
    let lock_path = path.with_added_extension("lock");
    let file = std::fs::File::create(&lock_path)
        .with_context(|| format!("cannot create {}", lock_path.display()))?;
    match file.try_lock() {
        Err(std::fs::TryLockError::WouldBlock) => Ok(None),
        locked => Ok(locked.map(|()| Some(file))?),
    }
}

async fn open_sqlite(path: &Path) -> anyhow::Result<(Pool, Pool)> {
    // The file holds unmasked arguments. SQLite gives its side files the same mode.
    let mut file = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut file, 0o600);
    if !path.exists() {
        file.create(true).append(true).open(path)?;
    }
    // A newer file is refused before a writable connection can change it. If it cannot be read, it
    // may only need recovery, and the check is repeated while migrating.
    if let Ok(versions) = schema::sqlite_versions(path) {
        migrations::refuse_newer(&versions)?;
    }

    let mut connection =
        rusqlite::Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE)
            .map_err(message_only)?;
    sqlite::on_own_thread(move || {
        connection.execute_batch(FILE_PRAGMAS).map_err(message_only)?;
        migrations::migrate_sqlite(&mut connection)
    })
    .await?;
    Ok((Pool::Sqlite(sqlite::Pool::new(path, 4)), Pool::Sqlite(sqlite::Pool::new(path, 1))))
}

async fn open_postgres(url: &str) -> anyhow::Result<(Pool, Pool)> {
    let options = schema::postgres_options(url)?;
    // The first connection is made without a pool, which would report any failure as a timeout.
    let mut first = in_time(options.connect()).await?;
    suitability::check(&options, &mut first).await?;
    // A database that is already in use must still open.
    if let Err(fault) = suitability::check_encoding(&mut first).await {
        tracing::warn!("some calls will be refused by the database: {fault}");
    }
    migrations::migrate_postgres(&mut first).await?;

    let pool = |size| {
        let pool = PgPoolOptions::new().max_connections(size).acquire_timeout(ACQUIRE_TIMEOUT);
        let pool = pool
            .test_before_acquire(false)
            .before_acquire(|idle, _| Box::pin(is_alive(idle)))
            .after_connect(|new, _| {
                Box::pin(async { new.execute(SESSION_SETTINGS).await.map(drop) })
            });
        Pool::Postgres(pool.connect_lazy_with(options.clone()))
    };
    // The writer's second connection is used while the pool is still checking the first.
    Ok((pool(7), pool(2)))
}

/// Pings with a time limit. After a failover, the pool's built-in ping could use up the caller's
/// whole timeout on one dead connection.
async fn is_alive(idle: &mut PgConnection) -> sqlx::Result<bool> {
    let pinged = tokio::time::timeout(ACQUIRE_TIMEOUT / 2, idle.ping()).await;
    pinged.map_err(|_| sqlx::Error::PoolTimedOut)?.map(|()| true)
}
