//! A call's masked arguments are stored once. Its record, payload and audit rows refer to them.
//!
//! A reference is `NAME:START:END` between two marks, and stands for those bytes. The mark is a
//! control character, which JSON cannot hold, so no agent can write a reference.

use std::{
    borrow::Cow,
    cmp::Reverse,
    collections::{BTreeSet, HashMap},
    ops::Range,
    sync::LazyLock,
};

use memchr::memmem;
use regex::Regex;

use crate::{
    model::domain::{mask::MASK, request::Request},
    services::store::{
        PAGE_BYTES, Store, StoreError,
        db::{
            row::Row,
            sql::{Param, Sql, Table, params},
        },
    },
};

const TABLE: Table =
    Table { head: "INSERT INTO arguments (id, text)", tail: "ON CONFLICT DO NOTHING" };

const MARK: char = '\u{1}';
/// Shorter text takes less room than a row and its references would.
const MIN_BYTES: usize = 64;
const MAX_PIECES: usize = 8;

static STRING: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#""(?:[^"\\]|\\.)*""#).expect("a valid pattern"));

/// One call's current arguments.
pub struct Shared<'a> {
    request: &'a str,
    name: String,
    text: &'a str,
}

impl<'a> Shared<'a> {
    /// Only an edit or a new version of masking changes the text, so the name is made of those.
    pub fn of(request: &'a Request, position: usize) -> Option<Self> {
        let call = &request.calls[position];
        let text = call.arguments.raw().text();
        let name = format!("{position}.{}.{}", call.revision, request.masking);
        (text.len() >= MIN_BYTES).then_some(Self { request: request.id.as_str(), name, text })
    }

    pub fn all(request: &'a Request) -> impl Iterator<Item = Self> {
        (0..request.calls.len()).filter_map(|position| Self::of(request, position))
    }

    pub fn id(&self) -> String {
        format!("{}:{}", self.request, self.name)
    }

    pub fn row(&self) -> (&'static Table, Vec<Param>) {
        (&TABLE, params![self.id(), self.text])
    }

    /// Puts a reference in the place of the arguments. Raw arguments differ from them by spaces
    /// and secrets, so there only the longest strings are replaced.
    pub fn refer_in(&self, json: &str) -> String {
        let whole = self.replace(0..self.text.len(), json);
        if whole.len() < json.len() || json.len() < self.text.len() / 2 {
            return whole;
        }
        let mut pieces = Vec::new();
        for string in STRING.find_iter(self.text) {
            let mut start = string.start();
            for piece in string.as_str().split(MASK) {
                pieces.extend((piece.len() >= MIN_BYTES).then_some(start..start + piece.len()));
                start += piece.len() + MASK.len();
            }
        }
        pieces.sort_by_key(|piece| Reverse(piece.len()));
        pieces.into_iter().take(MAX_PIECES).fold(whole, |json, piece| self.replace(piece, &json))
    }

    fn replace(&self, range: Range<usize>, json: &str) -> String {
        let reference = format!("{MARK}{}:{}:{}{MARK}", self.name, range.start, range.end);
        let piece = &self.text[range];
        // Preparing a search for the whole piece takes far longer than comparing it, so its start
        // is looked for first. A false start ends that, which keeps the time linear.
        let mut stored = String::new();
        let mut rest = json;
        while let Some(at) = memmem::find(rest.as_bytes(), &piece.as_bytes()[..MIN_BYTES / 2]) {
            let Some(after) = rest[at..].strip_prefix(piece) else {
                return stored + &rest.replace(piece, &reference);
            };
            stored.extend([&rest[..at], &reference]);
            rest = after;
        }
        stored + rest
    }
}

fn reference(text: &str) -> Option<(&str, Range<usize>)> {
    let (name, range) = text.split_once(':')?;
    let (start, end) = range.split_once(':')?;
    Some((name, start.parse().ok()?..end.parse().ok()?))
}

fn references(stored: &str) -> impl Iterator<Item = (&str, Range<usize>)> {
    stored.split(MARK).skip(1).step_by(2).filter_map(reference)
}

/// The ids of the arguments that a request's stored text refers to.
pub fn ids_in(request: &str, stored: &str) -> impl Iterator<Item = String> {
    references(stored).map(move |(name, _)| format!("{request}:{name}"))
}

/// Deletes the arguments of every revision of a request's calls.
pub fn deletion(request: &str) -> Sql {
    let sql = "DELETE FROM arguments WHERE id > $1 AND id < $2";
    Sql::new(sql, params![format!("{request}:"), format!("{request};")])
}

/// Arguments that have been read, by id.
#[derive(Default)]
pub struct Arguments(pub HashMap<String, String>);

impl Arguments {
    /// The text as it was before it was stored.
    pub fn restore<'s>(&self, request: &str, stored: &'s str) -> Result<Cow<'s, str>, StoreError> {
        if !stored.contains(MARK) {
            return Ok(stored.into());
        }
        let parts = stored.split(MARK).enumerate().map(|(index, part)| {
            if index % 2 == 0 {
                return Some(part);
            }
            let (name, range) = reference(part)?;
            self.0.get(&format!("{request}:{name}"))?.get(range)
        });
        let text: Option<String> = parts.collect();
        text.map(Cow::Owned).ok_or_else(|| StoreError::Unreadable("its arguments are gone".into()))
    }
}

/// The column with the request's id, and the columns that may hold references.
#[derive(Clone, Copy)]
pub struct Columns(pub &'static str, pub &'static [&'static str]);

impl Columns {
    fn texts(self, row: &Row) -> impl Iterator<Item = &str> {
        self.1.iter().filter_map(|column| row.get::<Option<&str>>(column).ok()?)
    }

    /// The bytes that the row holds once its arguments are restored.
    pub fn size(self, row: &Row) -> usize {
        let size = |text| {
            references(text).fold(text.len(), |sum, (_, range)| sum.saturating_add(range.len()))
        };
        self.texts(row).map(size).fold(0, usize::saturating_add)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Reading {
    /// A few rows, through an index.
    LookUp,
    /// As many rows as fit on a page.
    Page,
}

pub struct Fetched {
    pub rows: Vec<Row>,
    pub arguments: Arguments,
    /// The page is full, so the query may have more rows.
    pub is_cut: bool,
}

impl Store {
    /// Runs a query, and reads the arguments that its rows refer to.
    pub(super) async fn fetch(
        &self,
        sql: Sql,
        columns: Columns,
        reading: Reading,
    ) -> Result<Fetched, StoreError> {
        // An erasure may commit between the two reads, and then the rows have changed too.
        let (fetched, is_whole) = self.fetch_once(sql.clone(), columns, reading).await?;
        if is_whole { Ok(fetched) } else { Ok(self.fetch_once(sql, columns, reading).await?.0) }
    }

    async fn fetch_once(
        &self,
        sql: Sql,
        columns: Columns,
        reading: Reading,
    ) -> Result<(Fetched, bool), StoreError> {
        let mut bytes = 0_usize;
        let mut fills_page = move |row: &Row| {
            bytes = bytes.saturating_add(columns.size(row));
            bytes >= PAGE_BYTES
        };
        let rows = match reading {
            Reading::LookUp => self.readers.look_up(sql).await?,
            Reading::Page => self.readers.rows_until(sql, fills_page).await?,
        };
        let is_cut = reading == Reading::Page && rows.iter().any(&mut fills_page);
        let mut ids = BTreeSet::new();
        for row in &rows {
            let request = row.get::<Option<&str>>(columns.0)?.unwrap_or_default();
            ids.extend(columns.texts(row).flat_map(|text| ids_in(request, text)));
        }
        let ids = Vec::from_iter(ids);
        let mut sql = Sql::new("SELECT id, text FROM arguments WHERE id IN ", Vec::new());
        let found = match &ids[..] {
            [] => Vec::new(),
            [id] => self.readers.look_up(sql.bind_list([id]).clone()).await?,
            _ => self.readers.rows(sql.bind_set(&ids).clone()).await?,
        };
        let is_whole = found.len() == ids.len();
        let found = found.into_iter().map(|row| Ok((row.get("id")?, row.get("text")?)));
        let arguments = Arguments(found.collect::<Result<_, StoreError>>()?);
        Ok((Fetched { rows, arguments, is_cut }, is_whole))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn raw_arguments_with_spaces_and_a_secret_share_their_long_strings() {
        let (one, other) = ("é\\n".repeat(100), "b".repeat(100));
        let masked = format!(r#"{{"file":"{one}{MASK}{other}","n":1}}"#);
        let raw = format!(r#"[{{"file": "{one}hunter2{other}", "n": 1}}]"#);
        let shared = Shared { request: "req", name: "0.1.1".to_owned(), text: &masked };

        let stored = shared.refer_in(&raw);

        assert!(stored.len() < 80, "{stored}");
        let arguments = Arguments([(shared.id(), masked.clone())].into());
        assert_eq!(arguments.restore("req", &stored).unwrap(), raw);
        assert!(arguments.restore("other", &stored).is_err());
    }

    #[test]
    fn arguments_are_shared_before_and_after_text_that_only_starts_like_them() {
        let text = format!(r#"{{"file":"{}"}}"#, "é".repeat(100));
        let lookalike = text.replace(r#"é"}"#, r#"e"}"#);
        let shared = Shared { request: "req", name: "0.1.1".to_owned(), text: &text };

        let stored = shared.refer_in(&format!("[{text},{lookalike},{text}]"));

        let reference = format!("{MARK}0.1.1:0:{}{MARK}", text.len());
        assert_eq!(stored, format!("[{reference},{lookalike},{reference}]"));
    }
}
