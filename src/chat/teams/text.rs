//! Text that Teams shows as it is.
//!
//! A `TextBlock`, a `FactSet` and an input's label are read as Markdown and have no portable escape,
//! so all text goes in `TextRun`s.

use serde_json::{Value, json};

/// Past this many runs a text loses its style, or a row of braces would grow fifty-fold.
const MAX_STYLED_RUNS: usize = 16;
/// Long enough to leave a UUID or a request's id whole, for copying.
const LONGEST_WORD: usize = 40;

/// `style` holds the properties of a `TextRun`.
pub fn runs(text: &str, style: &Value) -> Vec<Value> {
    let text = allow_wrapping(&keep_spaces(text));
    let pieces = split_braces(&text);
    if pieces.len() > MAX_STYLED_RUNS {
        // A bare string is the schema's short form of a run.
        return pieces.into_iter().map(Value::from).collect();
    }
    let run = |piece: &str| {
        let mut run = style.clone();
        (run["type"], run["text"]) = ("TextRun".into(), piece.into());
        run
    };
    pieces.into_iter().map(run).collect()
}

pub fn paragraph(inlines: Vec<Value>) -> Value {
    json!({ "type": "RichTextBlock", "inlines": inlines })
}

/// Even a run expands `{{DATE(…)}}`, unless its braces are in different runs.
fn split_braces(mut text: &str) -> Vec<&str> {
    let mut pieces = Vec::new();
    while let Some(start) = text.find("{{") {
        let piece;
        (piece, text) = text.split_at(start + 1);
        pieces.push(piece);
    }
    pieces.extend((!text.is_empty()).then_some(text));
    pieces
}

/// Renderers collapse indentation and rows of spaces. A no-break space from an agent has been
/// written as an escape by now, so these cannot be mistaken for one.
fn keep_spaces(text: &str) -> String {
    let mut characters = text.chars().peekable();
    let mut kept = String::with_capacity(text.len());
    while let Some(character) = characters.next() {
        let is_in_row = kept.ends_with(['\n', '\u{A0}']) || characters.peek() == Some(&' ');
        kept.push(if character == ' ' && is_in_row { '\u{A0}' } else { character });
    }
    kept
}

/// A run wraps only between words, and what passes the card's edge is hidden from the approver. As
/// above, an agent's own zero-width space is an escape by now.
fn allow_wrapping(text: &str) -> String {
    let (mut wrapped, mut word) = (String::with_capacity(text.len()), 0);
    for character in text.chars() {
        word = if matches!(character, ' ' | '\n') { 0 } else { word + 1 };
        if word > LONGEST_WORD {
            wrapped.push('\u{200B}');
            word = 1;
        }
        wrapped.push(character);
    }
    wrapped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_run_holds_two_opening_braces_and_nothing_is_added() {
        assert_eq!(split_braces("é{{DATE(x)}} {{{"), ["é{", "{DATE(x)}} {", "{", "{"]);
        assert!(runs("", &json!({})).is_empty());
    }

    #[test]
    fn a_long_word_or_row_of_spaces_can_wrap() {
        let lengths = |text: String| {
            let shown = runs(&text, &json!({}))[0]["text"].as_str().unwrap().to_owned();
            shown.split([' ', '\u{200B}']).map(|word| word.chars().count()).collect::<Vec<_>>()
        };
        assert_eq!(lengths(format!("{0} {0}{0}é", "é".repeat(40))), [40, 40, 40, 1]);
        assert_eq!(lengths(format!("a{}b", " ".repeat(50))), [40, 12]);
    }

    #[test]
    fn indentation_survives_and_single_spaces_can_still_wrap() {
        assert_eq!(
            keep_spaces("to:\n  a: \"b   c\"").replace('\u{A0}', "_"),
            "to:\n__a: \"b___c\""
        );
    }
}
