//! A row that either database returned.

use std::sync::Arc;

use rusqlite::types::Value;
use serde::de::DeserializeOwned;
use sqlx::{Decode, Postgres, Row as _, Type, postgres::PgRow};

use crate::services::store::StoreError;

pub enum Row {
    /// The columns' names, and their values.
    Sqlite(Arc<[String]>, Vec<Value>),
    Postgres(PgRow),
}

impl Row {
    pub fn get<'r, T: Cell<'r>>(&'r self, column: &str) -> Result<T, StoreError> {
        match self {
            Self::Sqlite(names, values) => (names.iter().position(|name| name == column))
                .and_then(|at| T::of(&values[at]))
                .ok_or_else(|| StoreError::Unreadable(format!("{column} has the wrong type"))),
            Self::Postgres(row) => Ok(row.try_get(column)?),
        }
    }

    pub fn json<T: DeserializeOwned>(&self, column: &str) -> Result<T, StoreError> {
        from_json(self.get(column)?, column)
    }
}

pub fn from_json<T: DeserializeOwned>(text: &str, column: &str) -> Result<T, StoreError> {
    // serde's message could quote a raw argument, so only the place is kept.
    serde_json::from_str(text)
        .map_err(|error| StoreError::Unreadable(format!("{column}, at byte {}", error.column())))
}

/// What a column can be read as.
pub trait Cell<'r>: Decode<'r, Postgres> + Type<Postgres> {
    fn of(value: &'r Value) -> Option<Self>;
}

impl Cell<'_> for i64 {
    fn of(value: &Value) -> Option<Self> {
        if let Value::Integer(number) = value { Some(*number) } else { None }
    }
}

impl<'r> Cell<'r> for &'r str {
    fn of(value: &'r Value) -> Option<Self> {
        if let Value::Text(text) = value { Some(text) } else { None }
    }
}

impl Cell<'_> for String {
    fn of(value: &Value) -> Option<Self> {
        <&str>::of(value).map(str::to_owned)
    }
}

impl<'r, T: Cell<'r>> Cell<'r> for Option<T> {
    fn of(value: &'r Value) -> Option<Self> {
        if *value == Value::Null { Some(None) } else { T::of(value).map(Some) }
    }
}
