//! The PostgreSQL driver: sqlx connections with a time limit on every statement.

use std::time::Duration;

use futures_util::TryStreamExt;
use sqlx::{
    AssertSqlSafe, PgConnection, PgPool, Postgres, pool::PoolConnection, postgres::PgArguments,
    query::Query,
};

use super::{
    row::Row,
    sql::{Param, Sql, Table},
};
use crate::services::store::StoreError;

/// After a failover, a connection to the old server may never answer or close.
const STATEMENT_TIMEOUT: Duration = Duration::from_secs(10);

pub struct TimedConnection {
    connection: Option<PoolConnection<Postgres>>,
    /// True once no statement or transaction is open. If it is dropped before then, the connection
    /// is closed, which rolls back its transaction.
    is_reusable: bool,
}

impl TimedConnection {
    pub async fn acquire(pool: &PgPool) -> Result<Self, StoreError> {
        Ok(Self { connection: Some(pool.acquire().await?), is_reusable: false })
    }

    pub fn connection(&mut self) -> &mut PgConnection {
        self.connection.as_mut().expect("it is taken only when dropped")
    }

    pub async fn rows(&mut self, sql: &Sql) -> sqlx::Result<Vec<Row>> {
        let rows = in_time(query(sql).fetch_all(self.connection())).await?;
        Ok(rows.into_iter().map(Row::Postgres).collect())
    }

    pub async fn run(&mut self, sql: &Sql) -> sqlx::Result<u64> {
        Ok(in_time(query(sql).execute(self.connection())).await?.rows_affected())
    }

    /// Inserts any number of rows in one statement, by binding an array for each column.
    pub async fn insert(
        &mut self,
        table: &Table,
        rows: &[&[Param]],
        returning: &'static str,
    ) -> sqlx::Result<Vec<Row>> {
        let Some(first) = rows.first() else { return Ok(Vec::new()) };
        let arrays =
            Vec::from_iter((1..=first.len()).map(|number| format!("${number}"))).join(", ");
        let text =
            format!("{} SELECT * FROM unnest({arrays}) {}{returning}", table.head, table.tail);
        let mut query = sqlx::query(AssertSqlSafe(text));
        for (column, kind) in first.iter().enumerate() {
            let cells = rows.iter().map(|row| &row[column]);
            query = match kind {
                Param::Int(_) => query.bind(Vec::from_iter(cells.map(Param::int))),
                Param::Text(_) => query.bind(Vec::from_iter(cells.map(Param::text))),
            };
        }
        let rows = in_time(query.fetch_all(self.connection())).await?;
        Ok(rows.into_iter().map(Row::Postgres).collect())
    }

    pub fn release(mut self) {
        self.is_reusable = true;
    }
}

pub async fn rows_until(
    pool: &PgPool,
    sql: Sql,
    mut is_last: impl FnMut(&Row) -> bool,
) -> Result<Vec<Row>, StoreError> {
    let mut connection = TimedConnection::acquire(pool).await?;
    let mut rows = Vec::new();
    let reading = async {
        let mut results = query(&sql).fetch(connection.connection());
        while let Some(row) = results.try_next().await? {
            rows.push(Row::Postgres(row));
            if rows.last().is_some_and(&mut is_last) {
                break;
            }
        }
        Ok(())
    };
    in_time(reading).await?;
    connection.release();
    Ok(rows)
}

fn query(sql: &Sql) -> Query<'_, Postgres, PgArguments> {
    sql.params.iter().fold(sqlx::query(AssertSqlSafe(sql.for_postgres())), |query, param| {
        match param {
            Param::Int(value) => query.bind(value),
            Param::Text(value) => query.bind(value),
        }
    })
}

impl Drop for TimedConnection {
    fn drop(&mut self) {
        if !self.is_reusable {
            drop(self.connection.take().map(PoolConnection::detach));
        }
    }
}

pub async fn in_time<T>(statement: impl Future<Output = sqlx::Result<T>>) -> sqlx::Result<T> {
    let timed_out = |_| std::io::Error::new(std::io::ErrorKind::TimedOut, "no answer within 10 s");
    tokio::time::timeout(STATEMENT_TIMEOUT, statement).await.map_err(timed_out)?
}
