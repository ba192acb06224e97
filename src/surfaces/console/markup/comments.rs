//! Finds comments without a grammar and without a limit, so that padding cannot switch their mark off.

use std::{collections::BTreeMap, ops::Range};

use crate::model::domain::presentation::{TAB, Text, TextKind};

/// The byte ranges of the comments, for each line that has any.
pub fn of(text: &Text) -> BTreeMap<usize, Vec<Range<usize>>> {
    let mut open = Open::Nothing;
    let found = text.lines.iter().map(|line| match text.kind {
        TextKind::Sql => in_sql(&line.text, &mut open),
        TextKind::Shell => Vec::from_iter(in_shell(&line.text)),
        TextKind::Plain | TextKind::Patch | TextKind::Replacement | TextKind::Json => Vec::new(),
    });
    found.enumerate().filter(|(_, comments)| !comments.is_empty()).collect()
}

/// What the SQL so far has opened and not closed.
#[derive(Clone, Copy, PartialEq)]
enum Open {
    Nothing,
    Quote(u8),
    Comment,
}

/// Reads standard SQL, in which a backslash escapes nothing.
fn in_sql(line: &str, open: &mut Open) -> Vec<Range<usize>> {
    let mut comments = Vec::new();
    let (mut at, mut start) = (0, 0);
    while at < line.len() {
        match (*open, &line.as_bytes()[at..]) {
            (Open::Nothing, [b'-', b'-', ..]) => {
                comments.push(at..line.len());
                break;
            }
            (Open::Nothing, [b'/', b'*', ..]) => {
                (*open, start) = (Open::Comment, at);
                at += 1;
            }
            (Open::Nothing, [quote @ (b'\'' | b'"'), ..]) => *open = Open::Quote(*quote),
            (Open::Quote(quote), [byte, ..]) if *byte == quote => *open = Open::Nothing,
            (Open::Comment, [b'*', b'/', ..]) => {
                *open = Open::Nothing;
                at += 1;
                comments.push(start..at + 1);
            }
            _ => {}
        }
        at += 1;
    }
    if *open == Open::Comment && !line.is_empty() {
        comments.push(start..line.len());
    }
    comments
}

fn in_shell(line: &str) -> Option<Range<usize>> {
    let rest = line.trim_start_matches([' ', TAB]);
    rest.starts_with('#').then(|| line.len() - rest.len()..line.len())
}
