//! The values that an SQL `INSERT` puts into columns with secret names.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::{
    Findings, Span,
    extent::quoted_length,
    names::{Kind, Names},
    separators::{pattern, quote},
    values::{is_ordinary, is_plain, is_random, is_reference},
};

/// Source code is full of brackets, so this word rules a text out much sooner than they do.
static PREFILTER: LazyLock<Regex> = LazyLock::new(|| pattern("values"));
static COLUMNS: LazyLock<Regex> = LazyLock::new(|| pattern(r"\([^()]*\)\s*values\s*\("));

pub fn find(text: &str, names: Names, found: &mut Findings) {
    if !PREFILTER.is_match(text.as_bytes()) {
        return;
    }
    let mut done = 0;
    while let Some(header) = COLUMNS.find_at(text.as_bytes(), done) {
        let columns = text[header.range()].split(')').next().unwrap_or_default().split(',');
        let columns = columns.map(|name| name.trim_matches(|c: char| !c.is_alphanumeric()));
        let kinds: Vec<Option<Kind>> = columns.map(|name| names.kind(name)).collect();
        done = read_rows(text, header.end(), &kinds, found);
    }
}

/// Starts inside the first row's bracket, and returns where the rows end.
fn read_rows(text: &str, mut at: usize, kinds: &[Option<Kind>], found: &mut Findings) -> usize {
    let mut depth = 1;
    let mut column = 0;
    while let Some(character) = text[at..].chars().next() {
        if depth == 0 && !character.is_whitespace() && !",(".contains(character) {
            break;
        }
        let mark = quote(&text[at..]);
        if !mark.is_empty() {
            let start = at + mark.len();
            let Some(length) = quoted_length(&text[start..], mark) else { break };
            let value = &text[start..start + length];
            let kind = kinds.get(column).copied().flatten();
            let is_secret = kind.is_some_and(|kind| kind != Kind::Ambiguous || is_random(value));
            if is_secret && !is_ordinary(value) && !is_reference(value) {
                // A shell could run a quoted word that has no comma beside it.
                let is_listed = text[..at].trim_end_matches(' ').ends_with(',')
                    || text[start + length + mark.len()..].starts_with(',');
                let conceals = !is_listed || !is_plain(value);
                found.spans.push(Span { at: start..start + length, conceals });
            }
            at = start + length + mark.len();
            continue;
        }
        match character {
            '(' => depth += 1,
            ')' => depth -= 1,
            ',' if depth == 0 => column = 0,
            ',' if depth == 1 => column += 1,
            _ => {}
        }
        at += character.len_utf8();
    }
    at
}
