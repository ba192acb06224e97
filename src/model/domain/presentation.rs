//! A masked call as typed parts. Slack, Teams, the console and the terminal only draw them.
//!
//! Every text in a part is ready to show: nothing in it is invisible, and it holds no line break.

mod changes;
pub mod diff;
mod fields;
mod formats;
mod language;
mod literal;
mod monospace;
#[cfg(test)]
mod properties;
mod reading;
mod template;
#[cfg(test)]
mod tests;

use std::{fmt, ops::Range};

pub use self::{
    changes::{Change, Run, changed_members, changes},
    fields::key_name,
    formats::{FieldFormat, Formats},
    literal::{GUTTER, TAB, TRAILING_SPACE},
    monospace::Monospace,
    reading::grouped,
    template::Template,
};
use super::{json::Json, mask::ERASED, time::Timestamp};

#[derive(Debug, Clone, PartialEq)]
pub struct Presentation {
    /// Together these hold every argument, in the agent's order.
    pub fields: Vec<Field>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Field {
    /// The argument's key or path, such as `items[0].note`, with the operator's label for it.
    pub name: String,
    pub value: Value,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Value {
    Short(Short),
    Text(Text),
    Table(Table),
}

/// A value that fits on one line.
#[derive(Debug, Clone, PartialEq)]
pub struct Short {
    /// As the agent wrote it. Outside a table a string has quotation marks, and none within.
    pub raw: String,
    pub reading: Option<Reading>,
    pub link: Option<Link>,
}

/// What a value means, by the operator's format. It is always shown together with the raw value.
#[derive(Debug, Clone, PartialEq)]
pub enum Reading {
    Money(String),
    Time(Timestamp),
}

/// A link to the operator's own site. The agent chose no more of it than one encoded segment.
#[derive(Debug, Clone, PartialEq)]
pub struct Link {
    pub label: String,
    pub url: String,
}

/// A block of its own. A renderer must show where each line starts, since long lines wrap.
#[derive(Debug, Clone, PartialEq)]
pub struct Text {
    pub kind: TextKind,
    pub lines: Vec<Line>,
    /// Every line break is CRLF, and the lines are given without the CR.
    pub has_crlf: bool,
    pub link: Option<Link>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TextKind {
    Plain,
    Sql,
    Shell,
    /// A diff that the agent wrote.
    Patch,
    /// The diff of an old and a new string. Only here are lines removed or added.
    Replacement,
    /// A list or object that is too large or too deep to take apart.
    Json,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Line {
    pub mark: Mark,
    pub text: String,
    /// In a line that a diff removes or adds, the byte ranges of the words that changed.
    pub changed: Vec<Range<usize>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mark {
    Same,
    Removed,
    Added,
}

/// A list of objects with the same keys or, without columns, a list with one cell in each row.
#[derive(Debug, Clone, PartialEq)]
pub struct Table {
    pub columns: Vec<String>,
    pub rows: Vec<Vec<Short>>,
}

impl Presentation {
    pub fn of(arguments: &Json, formats: &Formats) -> Self {
        Self { fields: fields::of(arguments, formats) }
    }

    /// For JSON that is no tool's arguments.
    pub fn plain(json: &Json) -> Self {
        Self::of(json, &Formats::default())
    }

    /// No agent can send this, since its strings are shown in quotation marks.
    pub fn erased() -> Self {
        let value = Value::Short(Short { raw: ERASED.to_owned(), reading: None, link: None });
        Self { fields: vec![Field { name: "arguments".to_owned(), value }] }
    }

    pub fn links(&self) -> Vec<&Link> {
        let mut links = Vec::new();
        for field in &self.fields {
            match &field.value {
                Value::Short(short) => links.extend(&short.link),
                Value::Text(text) => links.extend(&text.link),
                Value::Table(table) => {
                    links.extend(table.rows.iter().flatten().flat_map(|cell| &cell.link));
                }
            }
        }
        links
    }
}

impl Text {
    /// What a renderer must say beside the name, such as `40 lines`. It is empty for one plain line.
    pub fn note(&self) -> String {
        let count = |mark| self.lines.iter().filter(|line| line.mark == mark).count();
        let size = match (self.kind, count(Mark::Removed), count(Mark::Added)) {
            (TextKind::Json, ..) => "as JSON".to_owned(),
            (TextKind::Replacement, 0, 0) => "no change".to_owned(),
            (TextKind::Replacement, removed, added) => {
                format!("{} removed, {added} added", counted(removed, "line"))
            }
            _ if self.lines.len() == 1 => String::new(),
            _ => counted(self.lines.len(), "line"),
        };
        if self.has_crlf { size + ", CRLF" } else { size }
    }
}

impl Table {
    /// What a renderer says beside the name, such as `3 rows`.
    pub fn note(&self) -> String {
        counted(self.rows.len(), if self.columns.is_empty() { "item" } else { "row" })
    }
}

/// `12,345`.
pub fn number(count: &u64) -> String {
    grouped(&count.to_string())
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", number(&(count as u64)), if count == 1 { "" } else { "s" })
}

impl fmt::Display for Short {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.reading {
            Some(reading) => write!(f, "{reading} ({})", self.raw),
            None => f.write_str(&self.raw),
        }
    }
}

impl fmt::Display for Reading {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Money(amount) => f.write_str(amount),
            Self::Time(time) => time.date_time().format("%a %-d %b %Y, %H:%M UTC").fmt(f),
        }
    }
}
