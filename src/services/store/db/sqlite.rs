//! The connections on which a server runs its SQLite queries.
//!
//! sqlx hands each statement and each row between threads, which costs more than SQLite's own work,
//! so it serves only migrations and the offline commands.

use std::{
    ops::Deref,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use rusqlite::{
    CachedStatement, Connection, OpenFlags, ToSql,
    config::DbConfig,
    params_from_iter,
    types::{ToSqlOutput, Value},
};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::{
    connect::ACQUIRE_TIMEOUT,
    row::Row,
    sql::{Param, Sql, Table},
};
use crate::services::store::StoreError;

const PREPARED_STATEMENTS: usize = 64;
const PRAGMAS: &str = "
    PRAGMA synchronous = FULL;
    -- Each rewrite of a payload frees a copy that no later erasure would reach.
    PRAGMA secure_delete = ON;
    -- A longer log copies each busy page to the database less often.
    PRAGMA wal_autocheckpoint = 16000";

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

fn connect(path: &Path) -> rusqlite::Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags(path, flags)?;
    connection.set_prepared_statement_cache_capacity(PREPARED_STATEMENTS);
    // Otherwise SQLite plans a statement again whenever a limit is bound to it.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    connection.execute_batch(PRAGMAS)?;
    Ok(connection)
}

impl PooledConnection {
    pub fn rows(&self, sql: &Sql) -> rusqlite::Result<Vec<Row>> {
        let mut statement = self.statement(&sql.text)?;
        let names: Arc<[String]> = statement.column_names().map(Into::into).collect();
        let rows = statement.query_map(params_from_iter(&sql.params), |row| {
            let values = (0..names.len()).map(|column| row.get::<_, Value>(column));
            Ok(Row::Sqlite(names.clone(), values.collect::<Result<_, _>>()?))
        });
        rows?.collect()
    }

    pub fn run(&self, sql: &Sql) -> rusqlite::Result<u64> {
        Ok(self.statement(&sql.text)?.execute(params_from_iter(&sql.params))? as u64)
    }

    /// Whether each row was taken. One at a time, since a statement of many rows keeps a journal.
    pub fn insert(&self, table: &Table, rows: &[&[Param]]) -> rusqlite::Result<Vec<bool>> {
        let Some(first) = rows.first() else { return Ok(Vec::new()) };
        let places = ", ?".repeat(first.len() - 1);
        let text = [table.head, " VALUES (?", &places, ") ", table.tail].concat();
        let mut statement = self.prepare_cached(&text)?;
        rows.iter().map(|row| Ok(statement.execute(params_from_iter(*row))? > 0)).collect()
    }

    /// To SQLite `$1` is a name, and `?1` a position.
    fn statement(&self, text: &str) -> rusqlite::Result<CachedStatement<'_>> {
        self.prepare_cached(&text.replace('$', "?"))
    }
}

impl Deref for PooledConnection {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        self.connection.as_ref().expect("it is taken only when dropped")
    }
}

impl Drop for PooledConnection {
    /// One that is still in a transaction is closed, which rolls it back.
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

/// The steps by which SQLite would run a query.
#[cfg(test)]
pub fn plan(sql: &Sql) -> Vec<String> {
    let connection = connect(Path::new(":memory:")).unwrap();
    for migration in super::schema::SQLITE.iter() {
        connection.execute_batch(migration.sql.as_str()).unwrap();
    }
    let text = format!("EXPLAIN QUERY PLAN {}", sql.text.replace('$', "?"));
    let mut statement = connection.prepare(&text).unwrap();
    let steps = statement.query_map(params_from_iter(&sql.params), |row| row.get("detail"));
    steps.unwrap().map(Result::unwrap).collect()
}
