//! Opening and migrating a database.

use std::{fs::OpenOptions, path::Path, str::FromStr, time::Duration};

use anyhow::{Context, anyhow};
use secrecy::ExposeSecret;
use sqlx::{
    ConnectOptions, Connection, Executor, PgConnection,
    migrate::MigrateError,
    postgres::{PgConnectOptions, PgPoolOptions},
    sqlite::{SqliteConnectOptions, SqliteJournalMode},
};

use super::{pool::Pool, postgres::in_time, schema, sqlite};
use crate::services::config::Database;

/// Short enough that a click is still answered when the database is away.
pub const ACQUIRE_TIMEOUT: Duration = Duration::from_secs(5);

/// For a new SQLite file. A commit writes some twenty pages, most of them for one index entry.
const PAGE_BYTES: u32 = 2048;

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

/// Whether a server could use the database. Nothing is created or migrated.
pub async fn probe(database: &Database) -> anyhow::Result<()> {
    match database {
        Database::Sqlite(path) if path.exists() => {
            OpenOptions::new().append(true).open(path).context("cannot write to the file")?;
            schema::refuse_newer(&schema::peek_sqlite(path).await?.1)?;
        }
        Database::Sqlite(path) => {
            let folder = std::path::absolute(path)?.parent().map(Path::to_owned);
            tempfile::tempfile_in(folder.unwrap_or_default())
                .context("cannot write to its folder")?;
        }
        Database::Postgres(url) => {
            let options = PgConnectOptions::from_str(url.expose_secret())?;
            let mut connection = tokio::time::timeout(ACQUIRE_TIMEOUT, options.connect()).await??;
            schema::refuse_newer(&schema::postgres_versions(&mut connection).await?)?;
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

/// Keeps a second server off a SQLite file, or `None` while another process does. The system
/// releases the lock when the process ends, however it ends.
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
    // Before anything can write to it. A file that cannot be read yet may only need recovery, and
    // the migrator checks again.
    if let Ok((reader, versions)) = schema::peek_sqlite(path).await {
        reader.close().await?;
        schema::refuse_newer(&versions)?;
    }

    let options = SqliteConnectOptions::new()
        .filename(path)
        .journal_mode(SqliteJournalMode::Wal)
        .page_size(PAGE_BYTES);
    let mut migrating = options.disable_statement_logging().connect().await?;
    schema::SQLITE.run(&mut migrating).await.map_err(explain)?;
    migrating.close().await?;
    Ok((Pool::Sqlite(sqlite::Pool::new(path, 4)), Pool::Sqlite(sqlite::Pool::new(path, 1))))
}

async fn open_postgres(url: &str) -> anyhow::Result<(Pool, Pool)> {
    let options =
        PgConnectOptions::from_str(url)?.application_name("sayso").disable_statement_logging();
    // A pool reports only that it timed out; one plain connection says why.
    let mut first = in_time(options.connect()).await?;
    schema::POSTGRES.run(&mut first).await.map_err(explain)?;

    let pool = |size| {
        let pool = PgPoolOptions::new().max_connections(size).acquire_timeout(ACQUIRE_TIMEOUT);
        pool.test_before_acquire(false).before_acquire(|idle, _| Box::pin(still_answers(idle)))
    };
    // A frozen replica must not hold the chain's lock, and so every other replica, for good.
    // The second connection stands in while the pool is still checking the first.
    let writing = pool(2).after_connect(|connection, _| {
        Box::pin(async move {
            connection.execute("SET idle_in_transaction_session_timeout = '15s'").await.map(drop)
        })
    });
    Ok((
        Pool::Postgres(pool(8).connect_lazy_with(options.clone())),
        Pool::Postgres(writing.connect_lazy_with(options)),
    ))
}

/// The pool's own test would spend a caller's whole wait on a connection that a failover left silent.
async fn still_answers(idle: &mut PgConnection) -> sqlx::Result<bool> {
    let pinged = tokio::time::timeout(ACQUIRE_TIMEOUT / 2, idle.ping()).await;
    pinged.map_err(|_| sqlx::Error::PoolTimedOut)?.map(|()| true)
}

fn explain(error: MigrateError) -> anyhow::Error {
    match error {
        MigrateError::VersionMissing(version) => anyhow!(schema::newer(version)),
        other => other.into(),
    }
}
