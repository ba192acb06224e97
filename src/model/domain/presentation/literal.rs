//! One line of an argument, written so that different lines never read the same.

use std::fmt::Write;

use crate::model::domain::text::{is_invisible, marked_characters, push_escape};

/// Stands between a line's number and its text. It is escaped in the text, so it cannot be forged.
pub const GUTTER: char = '┊';
pub const TAB: char = '⇥';
pub const TRAILING_SPACE: char = '␣';

/// A line of a block. Tabs and trailing spaces get marks, since they cannot be seen otherwise.
pub fn line(text: &str) -> String {
    let trimmed = text.trim_end_matches(' ');
    let mut shown = literal(trimmed);
    shown.extend(std::iter::repeat_n(TRAILING_SPACE, text.len() - trimmed.len()));
    shown
}

pub fn literal(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for (at, character, is_unseen) in marked_characters(text) {
        let starts_escape = character == '\\' && reads_as_escape(&text[at + 1..]);
        if character == '\t' {
            let _ = write!(shown, "{TAB}   ");
        } else if is_unseen || is_mark(character) || starts_escape {
            push_escape(&mut shown, character);
        } else {
            shown.push(character);
        }
    }
    shown
}

fn is_mark(character: char) -> bool {
    [GUTTER, TAB, TRAILING_SPACE].contains(&character)
}

/// Whether a backslash before this text would pass for an escape of ours. No other backslash is
/// escaped, so `C:\Users\new` stays as it is.
fn reads_as_escape(rest: &str) -> bool {
    let Some(rest) = rest.strip_prefix('u') else { return false };
    let digits = match rest.strip_prefix('{') {
        Some(braced) => [5, 6].iter().find_map(|&length| braced.get(..=length)?.strip_suffix('}')),
        None => rest.get(..4),
    };
    let is_upper_hex =
        |digits: &&str| digits.bytes().all(|it| matches!(it, b'0'..=b'9' | b'A'..=b'F'));
    let code = digits.filter(is_upper_hex).and_then(|it| u32::from_str_radix(it, 16).ok());
    code.and_then(char::from_u32)
        .is_some_and(|it| is_invisible(it) || is_mark(it) || "\\\"".contains(it))
}
