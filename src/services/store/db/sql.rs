//! One way to write a query for both databases. SQL text is always `'static`; values are bound.
//!
//! SQLite has no statistics here, so it can choose a poor index, such as an agent's many rows over
//! a thread's few. Writing `unindexed(column)` tells it not to use an index for that term.
//! PostgreSQL has statistics, and is sent the plain column.

use std::borrow::Cow;

use crate::{
    model::{
        domain::{
            audit::storable,
            id::{GrantId, RequestId},
            time::Timestamp,
        },
        wire::Order,
    },
    services::{config::Bounds, store::Window},
};

#[derive(Debug, Clone)]
pub enum Param {
    Int(Option<i64>),
    Text(Option<String>),
}

impl Param {
    pub fn int(&self) -> Option<i64> {
        if let Self::Int(value) = self { *value } else { None }
    }

    pub fn text(&self) -> Option<&str> {
        if let Self::Text(value) = self { value.as_deref() } else { None }
    }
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
    Option<String> => |value| value.map_or(Param::Text(None), Param::from),
    Option<&str> => |value| value.map_or(Param::Text(None), Param::from),
    RequestId => |value| value.as_str().into(),
    GrantId => |value| value.as_str().into(),
    &RequestId => |value| value.as_str().into(),
    &GrantId => |value| value.as_str().into(),
    &Option<String> => |value| value.as_deref().into(),
}

/// `params![a, b]` converts each value to a [`Param`].
macro_rules! params {
    ($($value:expr),* $(,)?) => { vec![$($crate::services::store::db::sql::Param::from($value)),*] };
}
pub(crate) use params;

const UNINDEXED: &str = "unindexed(";

pub fn to_json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("stored types have only string keys")
}

#[derive(Debug, Clone)]
pub struct Sql {
    text: Cow<'static, str>,
    pub params: Vec<Param>,
}

impl Sql {
    pub fn new(text: &'static str, params: Vec<Param>) -> Self {
        Self { text: text.into(), params }
    }

    /// SQLite numbers parameters as `?1`, and uses no index for a term behind a unary plus.
    pub fn for_sqlite(&self) -> String {
        self.text.replace('$', "?").replace(UNINDEXED, "+(")
    }

    pub fn for_postgres(&self) -> String {
        self.text
            .replace(UNINDEXED, "(")
            .replace("json_each(json(", "json_array_elements_text(json(")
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

    /// Limits the query to the agents and tenants in the bounds. A NULL column matches no list.
    /// `has_index` says that another condition already selects the index to use.
    pub fn within(&mut self, Bounds { agents, tenants }: &Bounds, has_index: bool) -> &mut Self {
        for (column, names) in [("agent", agents), ("tenant", tenants)] {
            if let Some(names) = names {
                self.and_column(column, has_index).push(" IN ").bind_list(names);
            }
        }
        self
    }

    /// Adds `column = value` for each value that is given. SQLite may use the index of the first
    /// one only, and of none if `has_index` is set.
    pub fn and_equal<const N: usize>(
        &mut self,
        mut has_index: bool,
        wanted: [(&'static str, Option<&str>); N],
    ) -> &mut Self {
        for (column, value) in wanted {
            if let Some(value) = value {
                self.and_column(column, has_index).bind(" = ?", value);
                has_index = true;
            }
        }
        self
    }

    fn and_column(&mut self, column: &'static str, has_index: bool) -> &mut Self {
        self.push(" AND ");
        if has_index { self.push(UNINDEXED).push(column).push(")") } else { self.push(column) }
    }

    /// Ends a query with the window's bound, order and limit.
    pub fn page(&mut self, key: &'static str, window: &Window<impl Clone + Into<Param>>) {
        let (beyond, order) = match window.order {
            Order::Ascending => (" > ?", " LIMIT ?"),
            Order::Descending => (" < ?", " DESC LIMIT ?"),
        };
        if let Some(after) = &window.after {
            self.push(" AND ").push(key).bind(beyond, after.clone());
        }
        self.push(" ORDER BY ").push(key).bind(order, window.limit as i64);
    }

    /// Appends `($1, $2, …)`. There must be at least one value.
    pub fn bind_list(&mut self, values: impl IntoIterator<Item = impl Into<Param>>) -> &mut Self {
        for (index, value) in values.into_iter().enumerate() {
            self.bind(if index == 0 { "(?" } else { ", ?" }, value);
        }
        self.push(")")
    }

    /// Appends a table with one column, `value`. It takes one parameter, so it may have any size.
    pub fn bind_rows(&mut self, values: &[String]) -> &mut Self {
        self.bind("json_each(json(?))", to_json(&values))
    }

    /// Like [`Self::bind_list`], for any number of values.
    pub fn bind_set(&mut self, values: &[String]) -> &mut Self {
        self.push("(SELECT value FROM ").bind_rows(values).push(" AS given)")
    }
}

/// The text before and after the `VALUES` of an insert.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Table {
    pub head: &'static str,
    pub tail: &'static str,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_sqlite_is_told_which_indexes_to_avoid() {
        let mut sql = Sql::new("WHERE TRUE", Vec::new());
        sql.and_equal(false, [("run", Some("r")), ("thread", None), ("agent", Some("a"))]);

        assert_eq!(sql.for_sqlite(), "WHERE TRUE AND run = ?1 AND +(agent) = ?2");
        assert_eq!(sql.for_postgres(), "WHERE TRUE AND run = $1 AND (agent) = $2");
    }
}
