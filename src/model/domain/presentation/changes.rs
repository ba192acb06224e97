//! What differs between two versions of a call or of a tool, word by word.

use std::collections::{BTreeMap, HashMap};

use super::{
    Field, Line, Mark, Presentation, Text, TextKind, Value,
    diff::{Differ, words},
    fields::{MAX_PATH_BYTES, key_name},
    literal::{line, literal},
};
use crate::model::domain::json::Json;

/// How many pieces of unchanged text, counting words and spaces, stay on each side of a change.
const CONTEXT: usize = 12;

#[derive(Debug, Clone, PartialEq)]
pub struct Change {
    pub name: String,
    pub runs: Vec<Run>,
}

/// Unlike other parts, its text may hold line breaks. An ellipsis stands for long unchanged text.
#[derive(Debug, Clone, PartialEq)]
pub struct Run {
    pub mark: Mark,
    pub text: String,
}

/// One change for each field that differs, was added or was removed.
pub fn changes(before: &Presentation, after: &Presentation) -> Vec<Change> {
    let (before, after) = (without_diffs(before), without_diffs(after));
    let mut old: HashMap<&str, &Value> =
        before.iter().map(|field| (field.name.as_str(), &field.value)).collect();
    let mut differ = Differ::default();
    let mut changes = Vec::new();
    for field in &after {
        let whole = |mark, value: &Value| Run { mark, text: text_of(value) };
        let runs = match (old.remove(field.name.as_str()), &field.value) {
            (Some(old), new) if old == new => continue,
            (Some(old @ Value::Text(_)), new @ Value::Text(_))
            | (Some(old @ Value::Table(_)), new @ Value::Table(_)) => {
                by_word(&mut differ, &text_of(old), &text_of(new))
            }
            (Some(old), new) => vec![whole(Mark::Removed, old), whole(Mark::Added, new)],
            (None, new) => vec![whole(Mark::Added, new)],
        };
        changes.push(Change { name: field.name.clone(), runs });
    }
    for field in before.iter().filter(|field| old.contains_key(field.name.as_str())) {
        let runs = vec![Run { mark: Mark::Removed, text: text_of(&field.value) }];
        changes.push(Change { name: field.name.clone(), runs });
    }
    // A field also differs when only its link does, and that is no change to its text.
    changes.retain(|change| !is_unchanged(&change.runs));
    changes
}

/// One change for each member of two objects that differs, however deep it lies.
pub fn changed_members(before: &Json, after: &Json) -> Vec<Change> {
    let mut changes = Vec::new();
    add_changed_members("", before, after, &mut Differ::default(), &mut changes);
    changes
}

fn add_changed_members(
    prefix: &str,
    before: &Json,
    after: &Json,
    differ: &mut Differ,
    changes: &mut Vec<Change>,
) {
    let mut members = BTreeMap::<&str, (Option<&Json>, Option<&Json>)>::new();
    for (key, value) in before.members() {
        members.entry(key).or_default().0 = Some(value);
    }
    for (key, value) in after.members() {
        members.entry(key).or_default().1 = Some(value);
    }
    let lines = |text: &str| Vec::from_iter(text.split('\n').map(line)).join("\n");
    for (key, (old, new)) in members {
        let name = format!("{prefix}{}", key_name(key));
        let runs = match (old, new) {
            (Some(old @ Json::Object(_)), Some(new @ Json::Object(_)))
                if name.len() <= MAX_PATH_BYTES =>
            {
                add_changed_members(&format!("{name}."), old, new, differ, changes);
                continue;
            }
            _ if old == new => continue,
            (Some(Json::String(old)), Some(Json::String(new))) => {
                by_word(differ, &lines(old), &lines(new))
            }
            _ => Vec::from_iter([(Mark::Removed, old), (Mark::Added, new)].into_iter().filter_map(
                |(mark, value)| Some(Run { mark, text: literal(&value?.to_string()) }),
            )),
        };
        changes.push(Change { name, runs });
    }
}

/// Takes each diff apart into its two texts, because nobody can read a diff of two diffs.
fn without_diffs(presentation: &Presentation) -> Vec<Field> {
    let mut fields = Vec::new();
    for field in &presentation.fields {
        match &field.value {
            Value::Text(diff) if diff.kind == TextKind::Replacement => {
                for (side, other_side) in [("old", Mark::Added), ("new", Mark::Removed)] {
                    let lines = diff.lines.iter().filter(|line| line.mark != other_side);
                    let lines = Vec::from_iter(lines.map(|line| Line {
                        mark: Mark::Same,
                        text: line.text.clone(),
                        changed: Vec::new(),
                    }));
                    let text =
                        Text { kind: TextKind::Plain, lines, has_crlf: diff.has_crlf, link: None };
                    let name = format!("{}, {side} text", field.name);
                    fields.push(Field { name, value: Value::Text(text) });
                }
            }
            Value::Short(_) | Value::Text(_) | Value::Table(_) => fields.push(field.clone()),
        }
    }
    fields
}

fn is_unchanged(runs: &[Run]) -> bool {
    let without = |mark| runs.iter().filter(move |run| run.mark != mark).map(|run| &run.text);
    without(Mark::Added).eq(without(Mark::Removed))
}

fn text_of(value: &Value) -> String {
    match value {
        Value::Short(short) => short.to_string(),
        Value::Text(text) => {
            let lines = text.lines.iter().map(|line| line.text.clone());
            let crlf = text.has_crlf.then(|| "(CRLF)".to_owned());
            Vec::from_iter(lines.chain(crlf)).join("\n")
        }
        Value::Table(table) => {
            let rows =
                table.rows.iter().map(|row| Vec::from_iter(row.iter().map(|it| it.to_string())));
            let header = Some(table.columns.clone()).filter(|columns| !columns.is_empty());
            Vec::from_iter(header.into_iter().chain(rows).map(|row| row.join(", "))).join("\n")
        }
    }
}

fn by_word(differ: &mut Differ, old: &str, new: &str) -> Vec<Run> {
    let (old, new) = (words(old), words(new));
    let mut runs = Vec::new();
    for stretch in differ.stretches(&old, &new) {
        let (is_first, is_last) = (stretch.old.start == 0, stretch.old.end == old.len());
        let (removed, added) = (&old[stretch.old], &new[stretch.new]);
        if !stretch.is_same {
            runs.push(Run { mark: Mark::Removed, text: removed.concat() });
            runs.push(Run { mark: Mark::Added, text: added.concat() });
            continue;
        }
        let head = if is_first && runs.is_empty() { 0 } else { CONTEXT };
        let tail = if is_last { 0 } else { CONTEXT };
        let text = if removed.len() > head + tail + CONTEXT {
            format!("{}…{}", removed[..head].concat(), removed[removed.len() - tail..].concat())
        } else {
            removed.concat()
        };
        runs.push(Run { mark: Mark::Same, text });
    }
    runs.retain(|run| !run.text.is_empty());
    runs
}
