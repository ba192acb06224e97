//! The SQLite driver: a pool of blocking rusqlite connections.

use std::{
    ops::Deref,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use rusqlite::{
    Connection, OpenFlags, ToSql,
    config::DbConfig,
    params_from_iter,
    types::{ToSqlOutput, Value},
};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};

use super::{
    ACQUIRE_TIMEOUT,
    row::Row,
    sql::{Param, Sql, Table},
};
use crate::services::store::StoreError;

const PREPARED_STATEMENTS: usize = 64;
const PRAGMAS: &str = "
    PRAGMA synchronous = FULL;
    -- Otherwise an updated payload would leave its old text in free pages, where erasure misses it.
    PRAGMA secure_delete = ON;
    -- With fewer checkpoints, pages that change often are copied to the database file less often.
    PRAGMA wal_autocheckpoint = 8000;
    -- The log grows while a backup reads, and would otherwise keep that size.
    PRAGMA journal_size_limit = 67108864";
const BUSY_TIMEOUT: Duration = Duration::from_secs(5);
const CHECKPOINT_WAIT: Duration = Duration::from_millis(20);

#[derive(PartialEq)]
pub enum Shrinking {
    Done,
    Unfinished,
    /// A reader still needs the old pages.
    Blocked,
}

pub struct Pool {
    path: PathBuf,
    size: u32,
    permits: Arc<Semaphore>,
    idle: Mutex<Vec<Connection>>,
}

/// Goes back to its pool when dropped. Its calls block.
pub struct PooledConnection {
    connection: Option<Connection>,
    pool: Arc<Pool>,
    _permit: OwnedSemaphorePermit,
}

impl Pool {
    pub fn new(path: &Path, size: u32) -> Arc<Self> {
        let permits = Arc::new(Semaphore::new(size as usize));
        Arc::new(Self { path: path.to_owned(), size, permits, idle: Mutex::default() })
    }

    pub async fn acquire(self: &Arc<Self>) -> Result<PooledConnection, StoreError> {
        let permit =
            tokio::time::timeout(ACQUIRE_TIMEOUT, self.permits.clone().acquire_owned()).await;
        let permit = permit.map_err(|_| sqlx::Error::PoolTimedOut)?;
        let _permit = permit.map_err(|_| sqlx::Error::PoolClosed)?;
        let idle = self.idle().pop();
        let connection = Some(idle.map_or_else(|| connect(&self.path), Ok)?);
        Ok(PooledConnection { connection, pool: self.clone(), _permit })
    }

    /// Waits for the connections in use.
    pub async fn close(&self) {
        let _all = self.permits.acquire_many(self.size).await;
        self.permits.close();
        self.idle().clear();
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Connection>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub fn connect(path: &Path) -> rusqlite::Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags(path, flags)?;
    connection.set_prepared_statement_cache_capacity(PREPARED_STATEMENTS);
    // Otherwise SQLite plans a statement again whenever a limit is bound to it.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    connection.execute_batch(PRAGMAS)?;
    Ok(connection)
}

impl PooledConnection {
    pub fn rows(&self, sql: &Sql) -> rusqlite::Result<Vec<Row>> {
        self.rows_until(sql, |_| false)
    }

    pub fn rows_until(
        &self,
        sql: &Sql,
        mut is_last: impl FnMut(&Row) -> bool,
    ) -> rusqlite::Result<Vec<Row>> {
        let mut statement = self.prepare_cached(&sql.for_sqlite())?;
        let names: Arc<[String]> = statement.column_names().map(Into::into).collect();
        let rows = statement.query_map(params_from_iter(&sql.params), |row| {
            let values = (0..names.len()).map(|column| row.get::<_, Value>(column));
            Ok(Row::Sqlite(names.clone(), values.collect::<Result<_, _>>()?))
        });
        let mut found = Vec::new();
        for row in rows? {
            found.push(row?);
            if found.last().is_some_and(&mut is_last) {
                break;
            }
        }
        Ok(found)
    }

    /// Gives free pages back to the system, and empties the write-ahead log. It does not wait for a
    /// long reader such as a backup, since writes wait meanwhile.
    pub fn shrink(&self) -> rusqlite::Result<Shrinking> {
        self.rows(&Sql::new("PRAGMA incremental_vacuum(512)", Vec::new()))?;
        let has_more = "SELECT auto_vacuum = 2 AND freelist_count > 0 \
                        FROM pragma_auto_vacuum, pragma_freelist_count";
        if self.query_one(has_more, [], |row| row.get(0))? {
            return Ok(Shrinking::Unfinished);
        }
        self.busy_timeout(CHECKPOINT_WAIT)?;
        let is_busy = self.query_one("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0));
        self.busy_timeout(BUSY_TIMEOUT)?;
        is_busy.map(|is_busy| if is_busy { Shrinking::Blocked } else { Shrinking::Done })
    }

    pub fn run(&self, sql: &Sql) -> rusqlite::Result<u64> {
        Ok(self.prepare_cached(&sql.for_sqlite())?.execute(params_from_iter(&sql.params))? as u64)
    }

    /// Returns whether each row was inserted. Rows go in one at a time, because a multi-row insert
    /// makes SQLite write a statement journal, which is slower.
    pub fn insert(&self, table: &Table, rows: &[&[Param]]) -> rusqlite::Result<Vec<bool>> {
        let Some(first) = rows.first() else { return Ok(Vec::new()) };
        let places = ", ?".repeat(first.len() - 1);
        let text = [table.head, " VALUES (?", &places, ") ", table.tail].concat();
        let mut statement = self.prepare_cached(&text)?;
        rows.iter().map(|row| Ok(statement.execute(params_from_iter(*row))? > 0)).collect()
    }
}

impl Deref for PooledConnection {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        self.connection.as_ref().expect("it is taken only when dropped")
    }
}

impl Drop for PooledConnection {
    /// A connection that is still in a transaction is closed, which rolls the transaction back.
    fn drop(&mut self) {
        self.pool.idle().extend(self.connection.take().filter(Connection::is_autocommit));
    }
}

impl ToSql for Param {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        match self {
            Self::Int(value) => value.to_sql(),
            Self::Text(value) => value.to_sql(),
        }
    }
}

/// Runs long blocking work. Unlike with `spawn_blocking`, a process that is interrupted exits
/// without waiting for it.
pub async fn on_own_thread(
    work: impl FnOnce() -> anyhow::Result<()> + Send + 'static,
) -> anyhow::Result<()> {
    let (sender, result) = oneshot::channel();
    std::thread::Builder::new().spawn(move || drop(sender.send(work())))?;
    result.await?
}

/// Drops the error's source, which repeats the message with a code in front of it.
pub fn message_only(error: rusqlite::Error) -> anyhow::Error {
    match error {
        // This variant's message also quotes the whole script.
        rusqlite::Error::SqlInputError { msg, .. } => anyhow::anyhow!(msg),
        other => anyhow::anyhow!(other.to_string()),
    }
}
