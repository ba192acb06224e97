//! Editing a string in a text box, although clients trim the text and change its line breaks.

use super::{Ends, line_endings};
use crate::model::domain::text::marked_characters;

/// Whether people can see all of it in a box.
pub fn fits_a_box(text: &str) -> bool {
    marked_characters(&shown(text)).all(|(_, it, is_unseen)| !is_unseen || "\n\t".contains(it))
}

pub fn shown(text: &str) -> String {
    text.replace("\r\n", "\n")
}

/// The new value of `old`, whose box came back as `typed`.
pub fn read(old: &str, typed: &str, ends: Ends) -> String {
    match ends {
        Ends::Kept => line_endings::restore(old, typed),
        Ends::MayBeTrimmed => line_endings::restore(old, &untrimmed(&shown(old), typed)),
    }
}

/// An end that came back without white space gets that of `before`.
fn untrimmed(before: &str, typed: &str) -> String {
    if [before, before.trim(), before.trim_start(), before.trim_end()].contains(&typed) {
        return before.to_owned();
    }
    if typed.is_empty() || before.trim().is_empty() {
        return typed.to_owned();
    }
    let start = if typed.starts_with(char::is_whitespace) { "" } else { start(before, typed) };
    let end =
        if typed.ends_with(char::is_whitespace) { "" } else { &before[before.trim_end().len()..] };
    [start, typed, end].concat()
}

/// If the person deleted the first lines, the line that is now first keeps its own indentation.
fn start<'a>(before: &'a str, typed: &str) -> &'a str {
    let indentation = |text: &'a str| &text[..text.len() - text.trim_start().len()];
    let first = typed.lines().next().unwrap_or_default().trim();
    match before.trim_start().lines().enumerate().find(|(_, line)| line.trim() == first) {
        Some((1.., line)) => indentation(line),
        Some((0, _)) | None => indentation(before),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_was_not_touched_comes_back_byte_for_byte() {
        for (old, typed, new) in [
            ("\tall:\n\tmake\n", "all:\n\tmake", "\tall:\n\tmake\n"),
            ("\tall:\n\tmake\n", "all:\n\tmake test", "\tall:\n\tmake test\n"),
            ("a\r\nb\r\n", "a\nc", "a\r\nc\r\n"),
            ("  if a:\n    b()\n", "b()", "    b()\n"),
            ("a\n", " a\n\n", " a\n\n"),
            (" \n", "", " \n"),
            (" \n", "a", "a"),
            (" a ", "", ""),
        ] {
            assert_eq!(read(old, typed, Ends::MayBeTrimmed), new, "{old:?}");
        }
    }

    #[test]
    fn in_a_browser_a_person_can_remove_the_last_line_break() {
        assert_eq!(read("a\r\nb\r\n", "a\nb", Ends::Kept), "a\r\nb");
    }

    #[test]
    fn only_text_that_can_be_seen_goes_in_a_box() {
        for text in
            ["a\tb\n", "a\r\nb\n", "❤\u{FE0F} 👩\u{200D}💻", "می\u{200C}خواهم", "山田\u{3000}太郎"]
        {
            assert!(fits_a_box(text), "{text:?}");
        }
        for text in ["a\rb", "ad\u{200B}min", "\u{A0}a"] {
            assert!(!fits_a_box(text), "{text:?}");
        }
    }
}
