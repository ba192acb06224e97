//! Takes arguments apart into fields, and chooses how each is shown.

use icu_properties::{CodePointMapData, props::BidiClass};

use super::{
    Field, FieldFormat, Formats, Line, Link, Mark, Short, Table, Text, TextKind, Value,
    diff::Differ,
    formats::Scope,
    language,
    literal::{line, literal},
};
use crate::model::domain::{
    json::{Json, RawJson},
    text::visible,
};

const PAIRS: [(&str, &str); 3] =
    [("old_string", "new_string"), ("old_str", "new_str"), ("oldText", "newText")];

/// A longer value gets a block, where the rest of a wrapped line cannot pass for another argument.
const SHORT_CHARS: usize = 72;
const MAX_COLUMNS: usize = 8;
/// Past these limits a value is shown as JSON, which keeps the output in proportion to the input.
const MAX_FIELDS: usize = 1000;
const MAX_ROWS: usize = 500;
pub const MAX_PATH_BYTES: usize = 120;

pub fn of(arguments: &Json, formats: &Formats) -> Vec<Field> {
    let mut walk = Walk { arguments, formats, differ: Differ::default(), fields: Vec::new() };
    walk.members(&Place { name: String::new(), path: String::new(), parent: arguments }, arguments);
    walk.fields
}

/// A key that is not one word is quoted, so that it cannot pose as a path or a label.
pub fn key_name(key: &str) -> String {
    let is_word = !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if is_word { key.to_owned() } else { quoted_key(key) }
}

fn quoted_key(key: &str) -> String {
    format!("\"{}\"", literal(key).replace('"', "\\u0022"))
}

/// Where a value stands in the arguments.
struct Place<'a> {
    name: String,
    /// The key of its format.
    path: String,
    /// The nearest object that holds it.
    parent: &'a Json,
}

impl Place<'_> {
    fn key(&self) -> &str {
        self.path.rsplit('.').next().unwrap_or_default()
    }
}

struct Walk<'a> {
    arguments: &'a Json,
    formats: &'a Formats,
    differ: Differ,
    fields: Vec<Field>,
}

impl<'a> Walk<'a> {
    fn members(&mut self, place: &Place, object: &'a Json) {
        let text = |key| object.member(key).and_then(Json::as_str);
        let pairs = Vec::from_iter(PAIRS.iter().filter_map(|&(old_key, new_key)| {
            Some((old_key, new_key, text(old_key)?, text(new_key)?))
        }));
        for (key, value) in object.members() {
            let member = self.member(place, object, key);
            match pairs.iter().find(|(old_key, new_key, ..)| key == old_key || key == new_key) {
                None => self.value(member, value),
                Some(&(old_key, new_key, old, new)) if key == old_key => {
                    let value = Value::Text(self.replacement(old, new));
                    self.fields
                        .push(Field { name: format!("{} → {new_key}", member.name), value });
                }
                Some(_) => {}
            }
        }
    }

    fn member(&self, place: &Place, parent: &'a Json, key: &str) -> Place<'a> {
        let within = |outer: &str, inner: &str| match outer {
            "" => inner.to_owned(),
            _ => format!("{outer}.{inner}"),
        };
        let path = within(&place.path, key);
        Place { name: within(&place.name, &self.name(key, &path)), path, parent }
    }

    /// A label replaces its key only if it spells the same. A key that spells a label is quoted.
    fn name(&self, key: &str, path: &str) -> String {
        let mut labels = self.formats.fields.values().filter_map(FieldFormat::label);
        match self.formats.fields.get(path).and_then(FieldFormat::label) {
            Some(label) if label.replace(' ', "_").eq_ignore_ascii_case(key) => label.to_owned(),
            Some(label) => format!("{} ({})", visible(label), key_name(key)),
            None if labels.any(|label| label == key) => quoted_key(key),
            None => key_name(key),
        }
    }

    fn value(&mut self, place: Place<'a>, json: &'a Json) {
        let kind = self.formats.fields.get(&place.path).and_then(FieldFormat::text_kind);
        let value = if let Some(short) = self.short(&place, json) {
            Value::Short(short)
        } else if let Json::String(text) = json {
            let kind = kind.unwrap_or_else(|| language::guess(place.key(), text));
            let mut block = block(kind, text, self.link(&place));
            if kind == TextKind::Patch {
                self.differ.mark_patch(&mut block.lines);
            }
            Value::Text(block)
        } else if let Some(table) = self.table(&place, json) {
            Value::Table(table)
        } else if self.take_apart(&place, json) {
            return;
        } else {
            Value::Text(block(TextKind::Json, &json.to_string(), None))
        };
        self.fields.push(Field { name: place.name, value });
    }

    /// Gives each member or item a field of its own. Returns false if there is no room for that.
    fn take_apart(&mut self, place: &Place<'a>, json: &'a Json) -> bool {
        let children = json.members().len() + json.items().len();
        if children == 0
            || self.fields.len() + children > MAX_FIELDS
            || place.name.len() > MAX_PATH_BYTES
        {
            return false;
        }
        self.members(place, json);
        for (index, item) in json.items().iter().enumerate() {
            let name = format!("{}[{index}]", place.name);
            self.value(Place { name, path: place.path.clone(), parent: place.parent }, item);
        }
        true
    }

    fn short(&self, place: &Place, json: &Json) -> Option<Short> {
        let format = self.formats.fields.get(&place.path);
        let has_formats = || {
            let within = format!("{}.", place.path);
            format.is_some() || self.formats.fields.keys().any(|path| path.starts_with(&within))
        };
        let needs_room = match json {
            Json::String(text) => {
                format.and_then(FieldFormat::text_kind).is_some()
                    || language::is_sql_with_a_comment(place.key(), text)
            }
            Json::Array(items) => !items.is_empty() && (has_formats() || is_table(items)),
            Json::Object(members) => !members.is_empty() && has_formats(),
            Json::Null | Json::Bool(_) | Json::Number(_) => false,
        };
        let mut raw = String::new();
        if needs_room || !push_short(&mut raw, json) {
            return None;
        }
        let scope = Scope { parent: place.parent, arguments: self.arguments };
        let reading = format.and_then(|format| format.reading(json, scope));
        Some(Short { raw, reading, link: self.link(place) })
    }

    fn link(&self, place: &Place) -> Option<Link> {
        let (path, format) = self.formats.fields.get_key_value(&place.path)?;
        format.link(path, Scope { parent: place.parent, arguments: self.arguments })
    }

    fn table(&self, place: &Place<'a>, json: &'a Json) -> Option<Table> {
        let items = json.items();
        if !(1..=MAX_ROWS).contains(&items.len()) || place.name.len() > MAX_PATH_BYTES {
            return None;
        }
        if !is_table(items) {
            let rows = items.iter().map(|item| Some(vec![self.short(place, item)?]));
            return Some(Table { columns: Vec::new(), rows: rows.collect::<Option<_>>()? });
        }
        let row = Place { name: String::new(), path: place.path.clone(), parent: place.parent };
        let cells = |item: &'a Json| {
            let cell = |(key, value): &(String, Json)| {
                let short = self.short(&self.member(&row, item, key), value)?;
                let bare = value.as_str().filter(|text| is_plain_word(text));
                let raw = bare.map_or(short.raw, str::to_owned);
                // Cells that are written from the right would swap places.
                (!has_right_to_left(&raw)).then_some(Short { raw, ..short })
            };
            item.members().iter().map(cell).collect::<Option<Vec<_>>>()
        };
        let keys = items[0].members().iter();
        Some(Table {
            columns: keys.map(|(key, _)| self.member(&row, &items[0], key).name).collect(),
            rows: items.iter().map(cells).collect::<Option<_>>()?,
        })
    }

    fn replacement(&mut self, old: &str, new: &str) -> Text {
        let has_crlf = has_crlf(&format!("{old} {new}"));
        let lines = self.differ.lines(&split(old, has_crlf), &split(new, has_crlf));
        Text { kind: TextKind::Replacement, lines, has_crlf, link: None }
    }
}

/// Whether the items are objects with the same few keys, none of which starts a diff.
fn is_table(items: &[Json]) -> bool {
    let keys = |item: &'_ Json| Vec::from_iter(item.members().iter().map(|(key, _)| key.clone()));
    let Some(first) = items.first().filter(|it| (1..=MAX_COLUMNS).contains(&it.members().len()))
    else {
        return false;
    };
    let columns = keys(first);
    columns.iter().all(|key| key.len() <= SHORT_CHARS)
        && !has_pair(first)
        && items.iter().all(|item| item.members().iter().map(|(key, _)| key).eq(&columns))
}

fn has_pair(object: &Json) -> bool {
    PAIRS.iter().any(|(old, new)| object.member(old).is_some() && object.member(new).is_some())
}

/// Writes a value on one line. Returns false if it is too long, or could be misread there.
fn push_short(line: &mut String, json: &Json) -> bool {
    let is_nested = !line.is_empty();
    match json {
        Json::String(text) => {
            let needs_block = text.len() > 4 * SHORT_CHARS
                || text.contains(['\n', '\t', '"', '“', '”', '″', '＂'])
                || text.contains("  ")
                || text.contains("''")
                || (is_nested && has_right_to_left(text));
            if needs_block {
                return false;
            }
            *line += &format!("\"{}\"", literal(text));
            // An address or a path has no space, so it cannot pass for an argument when it wraps.
            if !is_nested && !text.contains(' ') {
                return true;
            }
        }
        Json::Array(items) => {
            line.push('[');
            for (index, item) in items.iter().enumerate() {
                line.push_str(if index == 0 { "" } else { ", " });
                if !push_short(line, item) {
                    return false;
                }
            }
            line.push(']');
        }
        Json::Object(_) if has_pair(json) => return false,
        Json::Object(members) => {
            line.push('{');
            for (index, (key, member)) in members.iter().enumerate() {
                *line += &format!("{}{}: ", if index == 0 { "" } else { ", " }, key_name(key));
                if !push_short(line, member) {
                    return false;
                }
            }
            line.push('}');
        }
        Json::Null | Json::Bool(_) | Json::Number(_) => *line += &json.to_string(),
    }
    line.chars().nth(SHORT_CHARS).is_none()
}

/// Whether a string in a table can do without quotation marks and still pass for nothing else.
fn is_plain_word(text: &str) -> bool {
    !text.is_empty()
        && text.trim() == text
        && text.chars().all(|it| it.is_alphanumeric() || " _-.@:/+'".contains(it))
        && literal(text) == text
        && RawJson::new(text).is_err()
}

fn has_right_to_left(text: &str) -> bool {
    let classes = CodePointMapData::<BidiClass>::new();
    text.chars()
        .any(|it| matches!(classes.get(it), BidiClass::RightToLeft | BidiClass::ArabicLetter))
}

fn block(kind: TextKind, text: &str, link: Option<Link>) -> Text {
    let has_crlf = has_crlf(text);
    let lines = split(text, has_crlf).into_iter();
    let lines = lines.map(|text| Line { mark: Mark::Same, text, changed: Vec::new() });
    Text { kind, lines: lines.collect(), has_crlf, link }
}

fn has_crlf(text: &str) -> bool {
    text.contains('\n') && text.matches("\r\n").count() == text.matches('\n').count()
}

/// A last line break leaves an empty line, as it does in an editor.
fn split(text: &str, has_crlf: bool) -> Vec<String> {
    text.split(if has_crlf { "\r\n" } else { "\n" }).map(line).collect()
}
