//! Running a query on either database.

use std::{collections::HashSet, sync::Arc};

use serde::de::DeserializeOwned;
use sqlx::{Executor, PgPool};

use super::{
    postgres::{self, TimedConnection, in_time},
    row::Row,
    sql::{Param, Sql, Table},
    sqlite,
};
use crate::{model::domain::id::RequestId, services::store::StoreError};

#[derive(Clone)]
pub enum Pool {
    Sqlite(Arc<sqlite::Pool>),
    Postgres(PgPool),
}

/// On SQLite its calls block, so only the writer's thread may hold one.
pub enum Transaction {
    Sqlite(sqlite::PooledConnection),
    Postgres(TimedConnection),
}

impl Pool {
    pub async fn rows(&self, sql: Sql) -> Result<Vec<Row>, StoreError> {
        self.rows_until(sql, |_| false).await
    }

    /// Reads no further than the first row that `is_last` accepts.
    pub async fn rows_until(
        &self,
        sql: Sql,
        is_last: impl FnMut(&Row) -> bool + Send + 'static,
    ) -> Result<Vec<Row>, StoreError> {
        Ok(match self {
            Self::Sqlite(pool) => {
                let connection = pool.acquire().await?;
                let reading =
                    tokio::task::spawn_blocking(move || connection.rows_until(&sql, is_last));
                reading.await.map_err(|_| sqlx::Error::WorkerCrashed)??
            }
            // The box keeps the large future for connecting out of every future that reads.
            Self::Postgres(pool) => Box::pin(postgres::rows_until(pool, sql, is_last)).await?,
        })
    }

    pub async fn row(&self, sql: Sql) -> Result<Option<Row>, StoreError> {
        Ok(self.rows(sql).await?.pop())
    }

    /// Runs a query that reads only a few rows through an index. SQLite runs it on the calling
    /// thread, because that takes less time than waking another.
    pub async fn look_up(&self, sql: Sql) -> Result<Vec<Row>, StoreError> {
        match self {
            Self::Sqlite(pool) => Ok(pool.acquire().await?.rows(&sql)?),
            Self::Postgres(_) => self.rows(sql).await,
        }
    }

    pub async fn look_up_records<T: DeserializeOwned>(
        &self,
        sql: Sql,
    ) -> Result<Vec<T>, StoreError> {
        records_of(&self.look_up(sql).await?)
    }

    /// Each row's `id` column.
    pub async fn ids(&self, sql: Sql) -> Result<Vec<String>, StoreError> {
        self.rows(sql).await?.iter().map(|row| row.get("id")).collect()
    }

    pub async fn request_ids(&self, sql: Sql) -> Result<Vec<RequestId>, StoreError> {
        Ok(self.ids(sql).await?.into_iter().map(RequestId::new).collect())
    }

    pub async fn records<T: DeserializeOwned>(&self, sql: Sql) -> Result<Vec<T>, StoreError> {
        records_of(&self.rows(sql).await?)
    }

    pub async fn begin(&self) -> Result<Transaction, StoreError> {
        Ok(match self {
            Self::Sqlite(pool) => {
                let connection = pool.acquire().await?;
                // A plain BEGIN that reads and then writes fails at once if another writer got in between.
                connection.run(&Sql::new("BEGIN IMMEDIATE", Vec::new()))?;
                Transaction::Sqlite(connection)
            }
            Self::Postgres(pool) => {
                let mut connection = TimedConnection::acquire(pool).await?;
                // Each statement must see what was committed before the lock on the head was won.
                let begin = "BEGIN ISOLATION LEVEL READ COMMITTED";
                in_time(connection.connection().execute(begin)).await?;
                Transaction::Postgres(connection)
            }
        })
    }

    pub async fn close(&self) {
        match self {
            Self::Sqlite(pool) => pool.close().await,
            Self::Postgres(pool) => pool.close().await,
        }
    }
}

fn records_of<T: DeserializeOwned>(rows: &[Row]) -> Result<Vec<T>, StoreError> {
    rows.iter().map(|row| row.json("record")).collect()
}

impl Transaction {
    pub fn is_postgres(&self) -> bool {
        matches!(self, Self::Postgres(_))
    }

    pub async fn rows(&mut self, sql: &Sql) -> Result<Vec<Row>, StoreError> {
        Ok(match self {
            Self::Sqlite(open) => open.rows(sql)?,
            Self::Postgres(open) => open.rows(sql).await?,
        })
    }

    /// Returns the number of rows affected.
    pub async fn run(&mut self, sql: &Sql) -> Result<u64, StoreError> {
        Ok(match self {
            Self::Sqlite(open) => open.run(sql)?,
            Self::Postgres(open) => open.run(sql).await?,
        })
    }

    pub async fn insert(&mut self, table: &Table, rows: &[&[Param]]) -> Result<(), StoreError> {
        match self {
            Self::Sqlite(open) => drop(open.insert(table, rows)?),
            Self::Postgres(open) => drop(open.insert(table, rows, "").await?),
        }
        Ok(())
    }

    /// Returns whether each row was inserted, for a table that skips duplicates. The first column
    /// must be `id`.
    pub async fn insert_new(
        &mut self,
        table: &Table,
        rows: &[&[Param]],
    ) -> Result<Vec<bool>, StoreError> {
        Ok(match self {
            Self::Sqlite(open) => open.insert(table, rows)?,
            Self::Postgres(open) => {
                let taken = open.insert(table, rows, " RETURNING id").await?;
                let taken: HashSet<&str> =
                    taken.iter().map(|row| row.get("id")).collect::<Result<_, _>>()?;
                let is_taken = |row: &&[Param]| row[0].text().is_some_and(|id| taken.contains(id));
                rows.iter().map(is_taken).collect()
            }
        })
    }

    pub async fn commit(self) -> Result<(), StoreError> {
        match self {
            Self::Sqlite(open) => drop(open.run(&Sql::new("COMMIT", Vec::new()))?),
            Self::Postgres(mut open) => {
                in_time(open.connection().execute("COMMIT")).await?;
                open.release();
            }
        }
        Ok(())
    }
}
