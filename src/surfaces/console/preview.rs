//! A call in a line or two, for lists. Nobody approves from it, so it may leave things out.

use askama::Template;

use crate::model::domain::{
    call::Call,
    presentation::{Field, Line, Mark, Text, Value},
    search::Phrase,
    text::{excerpt, shorten},
};

const MAX_ARGUMENTS: usize = 4;
const MAX_BYTES: usize = 90;

pub struct Preview {
    pub tool: String,
    pub title: Option<String>,
    arguments: Vec<Argument>,
    left_out: usize,
}

struct Argument {
    name: String,
    /// What the value means, or how large it is.
    note: String,
    start: String,
}

#[derive(Template)]
#[template(path = "preview.html")]
pub struct Arguments<'a> {
    preview: &'a Preview,
}

impl Preview {
    /// The arguments that hold `sought` are shown first, so that a result shows why it was found.
    pub fn of(call: &Call, sought: Option<&Phrase>) -> Self {
        let is_sought = |text: &str| sought.is_some_and(|phrase| phrase.is_in_text(text));
        let fields = call.presentation().fields.into_iter();
        let mut arguments = Vec::from_iter(fields.map(|field| Argument::of(field, is_sought)));
        arguments.sort_by_cached_key(|argument| !is_sought(&argument.start));
        let left_out = arguments.len().saturating_sub(MAX_ARGUMENTS);
        arguments.truncate(MAX_ARGUMENTS);
        for Argument { name, start, .. } in &mut arguments {
            *name = shorten(name, MAX_BYTES).into_owned();
            *start = shorten(start, MAX_BYTES).into_owned();
        }
        Self { tool: excerpt(&call.tool, MAX_BYTES), title: call.title(), arguments, left_out }
    }

    pub fn arguments(&self) -> Arguments<'_> {
        Arguments { preview: self }
    }
}

impl Argument {
    fn of(Field { name, value }: Field, is_sought: impl Fn(&str) -> bool) -> Self {
        let (note, start) = match value {
            Value::Short(short) => {
                (short.reading.map(|it| it.to_string()).unwrap_or_default(), short.raw)
            }
            Value::Text(text) => (text.note(), telling_line(&text, is_sought).trim().to_owned()),
            Value::Table(table) => {
                let cell = table.rows.iter().flatten().find(|cell| is_sought(&cell.raw));
                (table.note(), cell.map(|cell| cell.raw.clone()).unwrap_or_default())
            }
        };
        Self { name, note, start }
    }
}

/// The line that was searched for, or else the first that a diff adds, or else the first.
fn telling_line(text: &Text, is_sought: impl Fn(&str) -> bool) -> &str {
    let filled = text.lines.iter().filter(|line| !line.text.trim().is_empty());
    let rank = |line: &&Line| (!is_sought(&line.text), line.mark != Mark::Added);
    filled.min_by_key(rank).map_or("", |line| &line.text)
}
