//! One way to write a query for both databases. SQL text is always `'static`; values are bound.

use std::borrow::Cow;

use sqlx::{
    AssertSqlSafe, Decode, Executor, PgPool, Postgres, Row as _, Sqlite, SqliteExecutor,
    SqlitePool, Type,
};

use super::{
    StoreError,
    watched::{Watched, in_time},
};
use crate::{
    config::Bounds,
    domain::{audit::storable, time::Timestamp},
};

#[derive(Debug, Clone)]
pub enum Param {
    Int(Option<i64>),
    Text(Option<String>),
}

macro_rules! param_from {
    ($($source:ty => |$value:ident| $param:expr),+ $(,)?) => {
        $(impl From<$source> for Param {
            fn from($value: $source) -> Self {
                $param
            }
        })+
    };
}

param_from! {
    i64 => |value| Param::Int(Some(value)),
    Timestamp => |value| Param::Int(Some(value.0)),
    Option<Timestamp> => |value| Param::Int(value.map(|time| time.0)),
    String => |value| Param::Text(Some(if value.contains('\0') { storable(&value) } else { value })),
    &String => |value| value.clone().into(),
    &str => |value| value.to_owned().into(),
    Option<&str> => |value| value.map_or(Param::Text(None), Param::from),
    &Option<String> => |value| value.as_deref().into(),
}

/// `params![a, b]` converts each value to a [`Param`].
macro_rules! params {
    ($($value:expr),* $(,)?) => { vec![$($crate::store::sql::Param::from($value)),*] };
}
pub(super) use params;

#[derive(Debug, Clone)]
pub struct Sql {
    text: Cow<'static, str>,
    params: Vec<Param>,
}

impl Sql {
    pub fn new(text: &'static str, params: Vec<Param>) -> Self {
        Self { text: text.into(), params }
    }

    pub fn push(&mut self, text: &'static str) -> &mut Self {
        self.text.to_mut().push_str(text);
        self
    }

    /// Appends text in which `?` stands for the value.
    pub fn bind(&mut self, text: &'static str, value: impl Into<Param>) -> &mut Self {
        self.params.push(value.into());
        self.text.to_mut().push_str(&text.replace('?', &format!("${}", self.params.len())));
        self
    }

    pub fn bind_some(&mut self, text: &'static str, value: Option<impl Into<Param>>) -> &mut Self {
        match value {
            Some(value) => self.bind(text, value),
            None => self,
        }
    }

    /// Adds conditions on `agent` and `tenant`. A row that has none is outside any list of them.
    pub fn within(&mut self, Bounds { agents, tenants }: &Bounds) -> &mut Self {
        for (condition, names) in [(" AND agent IN ", agents), (" AND tenant IN ", tenants)] {
            if let Some(names) = names {
                self.push(condition).bind_list(names);
            }
        }
        self
    }

    /// Appends `($1, $2, …)`. There must be at least one value.
    pub fn bind_list(&mut self, values: impl IntoIterator<Item = impl Into<Param>>) -> &mut Self {
        for (index, value) in values.into_iter().enumerate() {
            self.bind(if index == 0 { "(?" } else { ", ?" }, value);
        }
        self.push(")")
    }
}

pub enum Row {
    Sqlite(sqlx::sqlite::SqliteRow),
    Postgres(sqlx::postgres::PgRow),
}

impl Row {
    pub fn get<'r, T>(&'r self, column: &str) -> Result<T, StoreError>
    where
        T: Decode<'r, Sqlite> + Type<Sqlite> + Decode<'r, Postgres> + Type<Postgres>,
    {
        Ok(match self {
            Self::Sqlite(row) => row.try_get(column)?,
            Self::Postgres(row) => row.try_get(column)?,
        })
    }

    pub fn json<T: serde::de::DeserializeOwned>(&self, column: &str) -> Result<T, StoreError> {
        // serde's message could quote a raw argument, so only the place is kept.
        serde_json::from_str(self.get(column)?).map_err(|error| {
            StoreError::Unreadable(format!("{column}, at byte {}", error.column()))
        })
    }
}

#[derive(Clone)]
pub enum Pool {
    Sqlite(SqlitePool),
    Postgres(PgPool),
}

pub enum Transaction {
    Sqlite(sqlx::Transaction<'static, Sqlite>),
    Postgres(Watched),
}

macro_rules! query {
    ($sql:expr) => {{
        let Sql { text, params } = $sql;
        params.into_iter().fold(sqlx::query(AssertSqlSafe(text)), |query, param| match param {
            Param::Int(value) => query.bind(value),
            Param::Text(value) => query.bind(value),
        })
    }};
}

async fn sqlite_rows(sql: Sql, from: impl SqliteExecutor<'_>) -> sqlx::Result<Vec<Row>> {
    Ok(query!(sql).fetch_all(from).await?.into_iter().map(Row::Sqlite).collect())
}

async fn postgres_rows(sql: Sql, from: &mut Watched) -> sqlx::Result<Vec<Row>> {
    let rows = in_time(query!(sql).fetch_all(from.connection())).await?;
    Ok(rows.into_iter().map(Row::Postgres).collect())
}

impl Pool {
    pub async fn rows(&self, sql: Sql) -> Result<Vec<Row>, StoreError> {
        Ok(match self {
            Self::Sqlite(pool) => sqlite_rows(sql, pool).await?,
            Self::Postgres(pool) => {
                let mut watched = Watched::acquire(pool).await?;
                let rows = postgres_rows(sql, &mut watched).await?;
                watched.release();
                rows
            }
        })
    }

    pub async fn row(&self, sql: Sql) -> Result<Option<Row>, StoreError> {
        Ok(self.rows(sql).await?.pop())
    }

    /// Each row's `id` column.
    pub async fn ids(&self, sql: Sql) -> Result<Vec<String>, StoreError> {
        self.rows(sql).await?.iter().map(|row| row.get("id")).collect()
    }

    pub async fn begin(&self) -> Result<Transaction, StoreError> {
        Ok(match self {
            // A plain BEGIN that reads and then writes fails at once when another writer is ahead.
            Self::Sqlite(pool) => Transaction::Sqlite(pool.begin_with("BEGIN IMMEDIATE").await?),
            Self::Postgres(pool) => {
                let mut watched = Watched::acquire(pool).await?;
                in_time(watched.connection().execute("BEGIN")).await?;
                Transaction::Postgres(watched)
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

impl Transaction {
    pub fn is_postgres(&self) -> bool {
        matches!(self, Self::Postgres(_))
    }

    pub async fn rows(&mut self, sql: Sql) -> Result<Vec<Row>, StoreError> {
        Ok(match self {
            Self::Sqlite(open) => sqlite_rows(sql, &mut **open).await?,
            Self::Postgres(open) => postgres_rows(sql, open).await?,
        })
    }

    /// Returns the number of rows affected.
    pub async fn run(&mut self, sql: Sql) -> Result<u64, StoreError> {
        Ok(match self {
            Self::Sqlite(open) => query!(sql).execute(&mut **open).await?.rows_affected(),
            Self::Postgres(open) => {
                in_time(query!(sql).execute(open.connection())).await?.rows_affected()
            }
        })
    }

    /// Inserts many rows with few statements, and returns what `table.tail` asks for.
    pub async fn insert(
        &mut self,
        table: &Table,
        rows: Vec<Vec<Param>>,
    ) -> Result<Vec<Row>, StoreError> {
        let (mut rows, mut returned) = (rows.into_iter(), Vec::new());
        while rows.len() > 0 {
            // Only powers of two, so that a few prepared statements serve every batch.
            let count = 1 << rows.len().min(64).ilog2();
            let mut sql = Sql::new(table.head, Vec::new());
            for (index, row) in rows.by_ref().take(count).enumerate() {
                sql.push(if index == 0 { " VALUES " } else { ", " }).bind_list(row);
            }
            sql.push(" ").push(table.tail);
            returned.extend(self.rows(sql).await?);
        }
        Ok(returned)
    }

    pub async fn commit(self) -> Result<(), StoreError> {
        match self {
            Self::Sqlite(open) => Ok(open.commit().await?),
            Self::Postgres(mut open) => {
                in_time(open.connection().execute("COMMIT")).await?;
                open.release();
                Ok(())
            }
        }
    }
}

/// The text before and after the `VALUES` of an insert.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Table {
    pub head: &'static str,
    pub tail: &'static str,
}
