//! Giving edited text its line endings back. A text box makes them all the same.

use std::time::{Duration, Instant};

use crate::model::domain::presentation::diff;

/// After this time the diff is still correct, but may count an untouched line as rewritten.
const DIFF_TIMEOUT: Duration = Duration::from_millis(200);

/// `typed` ends its lines with `\n`. Each gets the ending of the line of `original` that it
/// stands for, and a new line gets that of the line above.
pub fn restore(original: &str, typed: &str) -> String {
    if !original.contains("\r\n") {
        return typed.to_owned();
    }
    let endings = Vec::from_iter(
        original
            .match_indices('\n')
            .map(|(at, _)| if original[..at].ends_with('\r') { "\r\n" } else { "\n" }),
    );
    let unified = original.replace("\r\n", "\n");
    let [old, new] = [&*unified, typed].map(|text| Vec::from_iter(text.split('\n')));
    let mut restored = String::with_capacity(typed.len() + new.len());
    let mut ending = endings[0];
    for change in diff::operations(&old, &new, Some(Instant::now() + DIFF_TIMEOUT)) {
        let mut old_lines = change.old_range();
        for at in change.new_range() {
            ending = old_lines.next().and_then(|old| endings.get(old).copied()).unwrap_or(ending);
            restored.push_str(new[at]);
            if at + 1 < new.len() {
                restored.push_str(ending);
            }
        }
    }
    restored
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_was_typed_changes() {
        for (original, typed, restored) in [
            ("a\nb\n", "a\nc\n", "a\nc\n"),
            ("a\r\nb\r\n", "a\nc\n", "a\r\nc\r\n"),
            ("a\r\nb\nc\r\n", "a\nb\nc\n", "a\r\nb\nc\r\n"),
            ("a\r\nb\nc\r\nd", "a\nB\nc\nd", "a\r\nB\nc\r\nd"),
            ("a\r\nb\nc\r\n", "b\nc\n", "b\nc\r\n"),
            ("a\r\nb\nc\r\n", "new\na\nb\nnew\nc\n", "new\r\na\r\nb\nnew\nc\r\n"),
            ("a\r\nb", "a\nb\nc", "a\r\nb\r\nc"),
            ("a\r\nb\r\n", "a\nb", "a\r\nb"),
            ("a\r\n", "", ""),
        ] {
            assert_eq!(restore(original, typed), restored, "{original:?} as {typed:?}");
        }
    }
}
