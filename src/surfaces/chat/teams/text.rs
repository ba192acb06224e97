//! Text that every Teams client shows as it is.
//!
//! A `TextBlock`, a `FactSet` and an input's label are read as Markdown and have no portable escape,
//! so all text goes in `TextRun`s. Phones read each run as Markdown too, but one run at a time, so a
//! run ends wherever markup could otherwise form.

use serde_json::{Value, json};

/// A style adds some fifty characters to each run, so a card has room for only so many. Text that
/// needs more is shown without its style.
const STYLED_RUNS: usize = 160;
/// Text with at most this many runs always keeps its style, so that titles and links do.
const FEW_RUNS: usize = 4;
/// The room on a card for repeating long words, in characters of JSON.
const MAX_REPEAT_CHARS: usize = 3000;
/// The longest word that fits a card's width, in the widest letters.
const WORD_CHARS: usize = 40;
const MONOSPACE_WORD_CHARS: usize = 56;
const NO_BREAK_SPACE: char = '\u{A0}';

/// Writes the text of one card, within the card's room for styles and repeats.
pub struct TextWriter {
    styled_runs_left: usize,
    repeat_room_left: usize,
    /// The long words that will be repeated below in short lines, each once on a card.
    long_words: Vec<String>,
    words_repeated: usize,
}

impl Default for TextWriter {
    fn default() -> Self {
        Self {
            styled_runs_left: STYLED_RUNS,
            repeat_room_left: MAX_REPEAT_CHARS,
            long_words: Vec::new(),
            words_repeated: 0,
        }
    }
}

impl TextWriter {
    /// `style` holds the properties of a `TextRun`.
    pub fn runs(&mut self, text: &str, style: &Value) -> Vec<Value> {
        let is_monospace = style["fontType"] == "Monospace";
        let width = if is_monospace { MONOSPACE_WORD_CHARS } else { WORD_CHARS };
        let text = self.fit_words(&keep_spaces(text), width);
        self.styled(&text, style)
    }

    /// A paragraph that shows, in short lines, the long words written since the last call.
    pub fn repeat_long_words(&mut self) -> Option<Value> {
        let words = &self.long_words[self.words_repeated..];
        if words.is_empty() {
            return None;
        }
        let lines: Vec<_> = words.iter().map(|word| break_word(word, WORD_CHARS)).collect();
        let text = format!("In short lines, in case it is cut off above:\n{}", lines.join("\n\n"));
        self.words_repeated = self.long_words.len();
        Some(paragraph(self.styled(&text, &json!({ "size": "Small", "isSubtle": true }))))
    }

    fn styled(&mut self, text: &str, style: &Value) -> Vec<Value> {
        let pieces = split_markup(text);
        if pieces.len() > FEW_RUNS {
            if pieces.len() > self.styled_runs_left {
                // A bare string is the schema's short form of a run.
                return pieces.into_iter().map(Value::from).collect();
            }
            self.styled_runs_left -= pieces.len();
        }
        let run = |piece: &str| {
            let mut run = style.clone();
            run["type"] = "TextRun".into();
            run["text"] = piece.into();
            run
        };
        pieces.into_iter().map(run).collect()
    }

    /// In a browser a run wraps only between words, and what passes the card's edge is hidden from
    /// the approver. So a long word is either repeated below in short lines, or broken where it is.
    fn fit_words(&mut self, text: &str, width: usize) -> String {
        let mut fitted = String::with_capacity(text.len());
        for piece in text.split_inclusive(can_wrap_at) {
            let word = piece.strip_suffix(can_wrap_at).unwrap_or(piece);
            if word.chars().count() <= width || self.plan_to_repeat(word) {
                fitted.push_str(piece);
            } else {
                fitted.push_str(&break_word(word, width));
                fitted.push_str(&piece[word.len()..]);
            }
        }
        fitted
    }

    /// A word that may be an address or an id stays whole while there is room, so it can be copied.
    fn plan_to_repeat(&mut self, word: &str) -> bool {
        if self.long_words.iter().any(|planned| planned == word) {
            return true;
        }
        let may_be_copied = word.contains(|character: char| character.is_ascii_alphanumeric());
        let size = json!(split_markup(&break_word(word, WORD_CHARS))).to_string().len();
        if !may_be_copied || size > self.repeat_room_left {
            return false;
        }
        self.repeat_room_left -= size;
        self.long_words.push(word.to_owned());
        true
    }
}

pub fn paragraph(inlines: Vec<Value>) -> Value {
    json!({ "type": "RichTextBlock", "inlines": inlines })
}

/// Cuts text into pieces of which none holds emphasis, a link, an escape, an entity, a list's marker
/// with its space, or the braces that open `{{DATE(…)}}`.
fn split_markup(text: &str) -> Vec<&str> {
    let bytes = text.as_bytes();
    let mut pieces = Vec::new();
    let mut start = 0;
    for (at, byte) in bytes.iter().enumerate() {
        let next = bytes.get(at + 1);
        let ends_piece = match byte {
            b'*' | b'_' | b']' | b'\\' | b'&' => true,
            b'{' => next == Some(&b'{'),
            b'-' | b'+' => next == Some(&b' '),
            b'.' => next == Some(&b' ') && bytes[..at].last().is_some_and(u8::is_ascii_digit),
            _ => false,
        };
        if ends_piece || next.is_none() {
            pieces.push(&text[start..=at]);
            start = at + 1;
        }
    }
    pieces
}

/// Renderers collapse repeated spaces, so those become no-break spaces. An agent's own no-break
/// spaces are already escaped, so the two cannot be confused.
fn keep_spaces(text: &str) -> String {
    let mut characters = text.chars().peekable();
    let mut kept = String::with_capacity(text.len());
    while let Some(character) = characters.next() {
        let is_in_row = kept.ends_with(['\n', NO_BREAK_SPACE]) || characters.peek() == Some(&' ');
        kept.push(if character == ' ' && is_in_row { NO_BREAK_SPACE } else { character });
    }
    kept
}

/// Kana, Chinese characters and Hangul wrap without spaces.
fn can_wrap_at(character: char) -> bool {
    matches!(character, ' ' | '\n' | 'ぁ'..='ヺ' | '\u{4E00}'..='\u{9FFF}' | '가'..='힣')
}

fn break_word(word: &str, width: usize) -> String {
    let mut lines = String::with_capacity(word.len());
    for (position, character) in word.chars().enumerate() {
        if position > 0 && position.is_multiple_of(width) {
            lines.push('\n');
        }
        lines.push(character);
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    fn joined(runs: &[Value]) -> String {
        runs.iter().filter_map(|run| run.as_str().or(run["text"].as_str())).collect()
    }

    #[test]
    fn no_run_holds_markup_and_nothing_is_added() {
        for (text, pieces) in [
            ("é{{DATE(x)}} {{{", "é{|{DATE(x)}} {|{|{"),
            ("rm -rf /srv/*/cache/*", "rm -rf /srv/*|/cache/*"),
            ("pkg/__init__.py", "pkg/_|_|init_|_|.py"),
            ("echo [ok]($(./x.sh))", "echo [ok]|($(./x.sh))"),
            (r"&quot; \*é", r"&|quot; \|*|é"),
            ("- a\n+ b\n12. c. d-e", "-| a\n+| b\n12.| c. d-e"),
        ] {
            assert_eq!(split_markup(text).join("|"), pieces);
        }
        assert!(TextWriter::default().runs("", &json!({})).is_empty());
    }

    #[test]
    fn a_long_address_stays_whole_and_is_repeated_once_in_short_lines() {
        let address = format!("https://a.example/{}", "b".repeat(30));
        let mut writer = TextWriter::default();

        assert_eq!(joined(&writer.runs(&address, &json!({}))), address);
        let repeat = writer.repeat_long_words().unwrap();
        let repeat = joined(repeat["inlines"].as_array().unwrap());
        assert!(repeat.ends_with(&format!("\n{}\n{}", &address[..40], &address[40..])));

        assert_eq!(joined(&writer.runs(&address, &json!({}))), address);
        assert_eq!(writer.repeat_long_words(), None);
    }

    #[test]
    fn a_long_word_that_is_not_repeated_is_broken_into_lines() {
        let lengths = |text: String| {
            let shown = joined(&TextWriter::default().runs(&text, &json!({})));
            shown.lines().map(|line| line.chars().count()).collect::<Vec<_>>()
        };
        assert_eq!(lengths("x".repeat(4000)), [40; 100]);
        assert_eq!(lengths(format!("{}!", " ".repeat(50))), [40, 11]);
        assert_eq!(lengths("好".repeat(90)), [90]);
    }

    #[test]
    fn text_keeps_its_style_while_the_card_has_room() {
        let mut writer = TextWriter::default();
        let mut is_styled = |text: &str| writer.runs(text, &json!({}))[0].is_object();
        let names = "a_b ".repeat(100);
        assert_eq!([is_styled(&names), is_styled(&names), is_styled("a_b")], [true, false, true]);
    }

    #[test]
    fn indentation_survives_and_single_spaces_can_still_wrap() {
        assert_eq!(
            keep_spaces("to:\n  a: \"b   c\"").replace('\u{A0}', "_"),
            "to:\n__a: \"b___c\""
        );
    }
}
