//! Making other people's text safe to look at.

mod ordinary;

use std::{borrow::Cow, error::Error, fmt::Write};

use icu_properties::{
    CodePointMapData, CodePointSetData,
    props::{DefaultIgnorableCodePoint, GeneralCategory, GeneralCategoryGroup},
};

/// Whether a character draws nothing, moves the cursor or reorders its neighbours.
pub fn is_invisible(character: char) -> bool {
    if character.is_ascii() {
        return character.is_ascii_control();
    }
    let category = CodePointMapData::<GeneralCategory>::new().get(character);
    GeneralCategoryGroup::Other.union(GeneralCategoryGroup::Separator).contains(category)
        || CodePointSetData::new::<DefaultIgnorableCodePoint>().contains(character)
}

/// Upper-casing first also joins `ſ` with `s`, as parsers that ignore letter case do.
pub fn fold_case(text: &str) -> impl Iterator<Item = char> {
    text.chars().flat_map(char::to_uppercase).flat_map(char::to_lowercase)
}

/// The text in one letter case, to be stored or looked up. A database cannot hold NUL, so it is dropped.
pub fn folded(text: &str) -> String {
    /// Folding `İ` leaves this mark after an `i`.
    const DOT_ABOVE: char = '\u{307}';
    if text.is_ascii() {
        return text.to_ascii_lowercase().replace('\0', "");
    }
    // `ẞ` folds to `ß`, and only a second pass takes that to `ss`.
    let once = String::from_iter(fold_case(text));
    fold_case(&once).filter(|character| !matches!(*character, DOT_ABOVE | '\0')).collect()
}

pub fn is_same_in_any_case(one: &str, other: &str) -> bool {
    if one.is_ascii() && other.is_ascii() {
        return one.eq_ignore_ascii_case(other);
    }
    fold_case(one).eq(fold_case(other))
}

/// Each character with its offset, and whether it is invisible and not needed where it stands.
pub fn marked_characters(text: &str) -> impl Iterator<Item = (usize, char, bool)> {
    text.char_indices().map(|(at, character)| {
        let is_unseen = is_invisible(character) && {
            let before = text[..at].chars().next_back();
            let after = text[at..].chars().nth(1);
            !ordinary::is_needed(before, character, after)
        };
        (at, character, is_unseen)
    })
}

pub fn push_escape(text: &mut String, character: char) {
    let _ = match u32::from(character) {
        code @ ..=0xFFFF => write!(text, "\\u{code:04X}"),
        code => write!(text, "\\u{{{code:X}}}"),
    };
}

/// The text on one line. Invisible characters that ordinary writing does not need become escapes.
pub fn visible(text: &str) -> Cow<'_, str> {
    if !text.contains(is_invisible) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len() + 16);
    for (_, character, is_unseen) in marked_characters(text) {
        match character {
            '\n' => shown.push_str("\\n"),
            _ if is_unseen => push_escape(&mut shown, character),
            _ => shown.push(character),
        }
    }
    shown.into()
}

/// The same JSON, with nothing invisible in its strings.
pub fn visible_json(json: &str) -> String {
    let mut shown = String::with_capacity(json.len());
    for character in json.chars().filter(|&character| character != '\r') {
        // These can stand only inside a string, where an escape means the same.
        if character > '~' && is_invisible(character) {
            for unit in character.encode_utf16(&mut [0; 2]) {
                let _ = write!(shown, "\\u{unit:04x}");
            }
        } else {
            shown.push(character);
        }
    }
    shown
}

/// At most `max_bytes` of the text, with an ellipsis where something was left out.
pub fn shorten(text: &str, max_bytes: usize) -> Cow<'_, str> {
    if text.len() <= max_bytes {
        return text.into();
    }
    format!("{}…", &text[..text.floor_char_boundary(max_bytes)]).into()
}

/// Untrusted text made fit for one line of a message or a log.
pub fn excerpt(text: &str, max_bytes: usize) -> String {
    shorten(&visible(&shorten(text, max_bytes)), max_bytes).into_owned()
}

/// The start of a reason or a comment, with its lines run together.
pub fn opening_words(text: &str, max_bytes: usize) -> String {
    excerpt(&joined(text.split_ascii_whitespace().take(max_bytes), " "), max_bytes)
}

/// Formats an error and its causes. Some errors also quote their source, so repeats are skipped.
pub fn causes(error: &dyn Error) -> String {
    let mut text = error.to_string();
    for cause in std::iter::successors(error.source(), |&cause| cause.source()) {
        let cause = cause.to_string();
        if !text.contains(&cause) {
            text = format!("{text}: {cause}");
        }
    }
    text
}

/// The message for a name that refers to nothing.
pub fn unknown<'a>(kind: &str, name: &str, known: impl IntoIterator<Item = &'a String>) -> String {
    match Vec::from_iter(known.into_iter().map(String::as_str)).join(", ") {
        none if none.is_empty() => format!("there is no {kind} \"{name}\"; none is defined"),
        known => format!("there is no {kind} \"{name}\"; the choices are {known}"),
    }
}

pub fn joined(items: impl IntoIterator<Item = impl ToString>, separator: &str) -> String {
    Vec::from_iter(items.into_iter().map(|item| item.to_string())).join(separator)
}

/// `a`, `a and b`, `a, b and c`.
pub fn list(items: &[impl AsRef<str>], conjunction: &str) -> String {
    let words: Vec<&str> = items.iter().map(AsRef::as_ref).collect();
    match words.split_last() {
        Some((last, rest)) if !rest.is_empty() => {
            format!("{} {conjunction} {last}", rest.join(", "))
        }
        _ => words.concat(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn invisible_characters_become_escapes() {
        assert_eq!(
            visible("a\u{200B}\u{202E}\u{E0041}\0\x1b[2J\u{3164}\u{A0}\nb"),
            r"a\u200B\u202E\u{E0041}\u0000\u001B[2J\u3164\u00A0\nb"
        );
        assert_eq!(visible("Grüße 你好 🙂"), "Grüße 你好 🙂");
    }

    #[test]
    fn opening_words_run_lines_together_and_keep_other_escapes() {
        assert_eq!(opening_words(" One.\r\n\r\n\tTwo\u{200B}.\n", 40), r"One. Two\u200B.");
        assert_eq!(opening_words("a\nb\nc\nd\ne", 3), "a b…");
    }

    #[test]
    fn ordinary_writing_stays_as_it_is() {
        for text in [
            "❤\u{FE0F} 👩\u{200D}💻 👩🏽\u{200D}💻 ❤\u{FE0F}\u{200D}🔥 1\u{FE0F}\u{20E3}",
            "می\u{200C}خواهم",
            "क्\u{200D}ष",
            "山田\u{3000}太郎",
            "1\u{202F}200\u{A0}€ «\u{A0}oui\u{A0}» merci\u{202F}!",
        ] {
            assert_eq!(visible(text), text);
        }
    }

    #[test]
    fn the_same_characters_are_escaped_where_writing_does_not_need_them() {
        for text in [
            "pay\u{200D}pal",
            "ad\u{200C}min",
            "a\u{FE0F}",
            "rm\u{3000}x",
            "rm\u{A0}-rf",
            "❤\u{FE0F}\u{FE0F}",
            "می\u{200C}\u{200C}خ",
            "山\u{3000}\u{3000}田",
            "1\u{A0}",
        ] {
            assert!(visible(text).contains("\\u"), "{text:?}");
        }
    }

    #[test]
    fn shortening_keeps_whole_characters() {
        assert_eq!(shorten("🙂🙂", 5), "🙂…");
        assert_eq!(shorten("🙂🙂", 8), "🙂🙂");
    }
}
