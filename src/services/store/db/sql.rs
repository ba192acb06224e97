//! One way to write a query for both databases. SQL text is always `'static`; values are bound.

use std::borrow::Cow;

use crate::{
    model::{
        domain::{audit::storable, time::Timestamp},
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
    &Option<String> => |value| value.as_deref().into(),
}

/// `params![a, b]` converts each value to a [`Param`].
macro_rules! params {
    ($($value:expr),* $(,)?) => { vec![$($crate::services::store::db::sql::Param::from($value)),*] };
}
pub(crate) use params;

#[derive(Debug)]
pub struct Sql {
    pub text: Cow<'static, str>,
    pub params: Vec<Param>,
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
    /// `is_led` says that the query already has the index that it should walk.
    pub fn within(&mut self, Bounds { agents, tenants }: &Bounds, is_led: bool) -> &mut Self {
        for (column, names) in [("agent", agents), ("tenant", tenants)] {
            if let Some(names) = names {
                self.and_column(column, is_led).push(" IN ").bind_list(names);
            }
        }
        self
    }

    /// Requires each value that is given. Only the first may choose the index.
    pub fn first_leads<const N: usize>(
        &mut self,
        mut is_led: bool,
        wanted: [(&'static str, Option<&str>); N],
    ) -> &mut Self {
        for (column, value) in wanted {
            if let Some(value) = value {
                self.and_column(column, is_led).bind(" = ?", value);
                is_led = true;
            }
        }
        self
    }

    /// SQLite has no statistics, and would as soon walk all of an agent's rows as a thread's few.
    /// `|| ''` keeps it from a column's index.
    fn and_column(&mut self, column: &'static str, is_led: bool) -> &mut Self {
        self.push(" AND ").push(column).push(if is_led { " || ''" } else { "" })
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
}

/// The text before and after the `VALUES` of an insert.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Table {
    pub head: &'static str,
    pub tail: &'static str,
}
