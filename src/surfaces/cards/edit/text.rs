//! Editing a string in a text box, although clients trim the text and change its line breaks.

use crate::model::domain::text::marked_characters;

/// Whether people can see all of it in a box. Mixed line breaks could not be told apart there.
pub fn fits_a_box(text: &str) -> bool {
    let shown = shown(text);
    let has_one_kind_of_break =
        !text.contains('\r') || text.matches("\r\n").count() == shown.matches('\n').count();
    has_one_kind_of_break
        && marked_characters(&shown).all(|(_, it, is_unseen)| !is_unseen || "\n\t".contains(it))
}

pub fn shown(text: &str) -> String {
    text.replace("\r\n", "\n")
}

/// The new value. It is `old` itself unless more than its ends differ, and an end that came back
/// without white space gets that of `old`.
pub fn read(old: &str, typed: &str) -> String {
    let before = shown(old);
    let is_trimmed_copy = |typed: &str| {
        [before.as_str(), before.trim(), before.trim_start(), before.trim_end()].contains(&typed)
    };
    if is_trimmed_copy(typed) {
        return old.to_owned();
    }
    if typed.is_empty() || before.trim().is_empty() {
        return typed.to_owned();
    }
    let start = if typed.starts_with(char::is_whitespace) { "" } else { start(&before, typed) };
    let end =
        if typed.ends_with(char::is_whitespace) { "" } else { &before[before.trim_end().len()..] };
    let new = [start, typed, end].concat();
    if old.contains('\r') { new.replace('\n', "\r\n") } else { new }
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
            assert_eq!(read(old, typed), new, "{old:?}");
        }
    }

    #[test]
    fn only_text_that_can_be_seen_goes_in_a_box() {
        for text in
            ["a\tb\n", "a\r\nb", "❤\u{FE0F} 👩\u{200D}💻", "می\u{200C}خواهم", "山田\u{3000}太郎"]
        {
            assert!(fits_a_box(text), "{text:?}");
        }
        for text in ["a\r\nb\n", "a\rb", "ad\u{200B}min", "\u{A0}a"] {
            assert!(!fits_a_box(text), "{text:?}");
        }
    }
}
