//! Text that every Teams client shows as it is.
//!
//! A `TextBlock`, a `FactSet` and an input's label are read as Markdown and have no portable escape,
//! so all text goes in `TextRun`s. Phones read each run as Markdown too, but one run at a time, so a
//! run ends wherever markup could otherwise form.

use serde_json::{Value, json};

use crate::model::domain::presentation::GUTTER;

/// A style adds some fifty characters to each run, so a full card has room for only so many.
const STYLED_RUNS: usize = 160;
/// Text with at most this many runs always keeps its style, so that titles and links do.
const FEW_RUNS: usize = 4;
/// The room on a card for repeating long words, in characters of JSON.
const MAX_REPEAT_CHARS: usize = 3000;
/// The longest word that fits a card's width, in the widest letters.
const WORD_CHARS: usize = 40;
const MONOSPACE_WORD_CHARS: usize = 56;
const NO_BREAK_SPACE: char = '\u{A0}';

/// How much of a card's room goes to styles.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Styling {
    #[default]
    Full,
    /// Text that comes after the room for styles is used up is shown without its style.
    Limited,
    /// Only short text has a style, and long words are broken instead of being repeated.
    Least,
}

/// Writes the text of one card, within the card's room for styles and repeats.
pub struct TextWriter {
    styling: Styling,
    styled_runs_left: usize,
    repeat_room_left: usize,
    /// The long words that will be repeated below in short lines, each once on a card.
    long_words: Vec<String>,
    words_repeated: usize,
}

impl Default for TextWriter {
    fn default() -> Self {
        Self::new(Styling::default())
    }
}

impl TextWriter {
    pub fn new(styling: Styling) -> Self {
        let (styled_runs_left, repeat_room_left) = match styling {
            Styling::Full => (usize::MAX, MAX_REPEAT_CHARS),
            Styling::Limited => (STYLED_RUNS, MAX_REPEAT_CHARS),
            Styling::Least => (0, 0),
        };
        Self {
            styling,
            styled_runs_left,
            repeat_room_left,
            long_words: Vec::new(),
            words_repeated: 0,
        }
    }

    /// The paragraphs of a box. Removed and added lines are coloured if there is room, and their
    /// signs say the same without it.
    pub fn preformatted(&mut self, text: &str) -> Vec<Value> {
        let has_colour = self.styling == Styling::Full;
        let colour = |line: &str| line_colour(line).filter(|_| has_colour);
        let lines = Vec::from_iter(text.split('\n'));
        let mut paragraphs = Vec::new();
        for alike in lines.chunk_by(|a, b| colour(a) == colour(b)) {
            let mut style = json!({ "fontType": "Monospace" });
            if let Some(colour) = colour(alike[0]) {
                style["color"] = colour.into();
            }
            // Each colour has its own paragraph, since a phone may drop a line break that ends a run.
            let mut paragraph = paragraph(self.runs(&alike.join("\n"), &style));
            if !paragraphs.is_empty() {
                paragraph["spacing"] = "None".into();
            }
            paragraphs.push(paragraph);
        }
        paragraphs
    }

    /// `style` holds the properties of a `TextRun`.
    pub fn runs(&mut self, text: &str, style: &Value) -> Vec<Value> {
        let is_monospace = style["fontType"] == "Monospace";
        let width = if is_monospace { MONOSPACE_WORD_CHARS } else { WORD_CHARS };
        let text = self.fit_words(&keep_spaces(text, is_monospace), width);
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
        Some(paragraph(self.styled(&text, &small_print())))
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

pub fn small_print() -> Value {
    json!({ "size": "Small", "isSubtle": true })
}

/// No argument can hold the gutter, so only a line of a diff starts this way.
fn line_colour(line: &str) -> Option<&'static str> {
    match line.split_once(GUTTER)?.0 {
        "-" => Some("Attention"),
        // The green of Teams' light theme is too pale to read.
        "+" => Some("Accent"),
        _ => None,
    }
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

/// Renderers collapse repeated spaces and drop those that start a line, so these become no-break
/// spaces. The last of a row stays, so that a line can still wrap between the cells of a table.
fn keep_spaces(text: &str, starts_a_line: bool) -> String {
    let mut characters = text.chars().peekable();
    let mut kept = String::with_capacity(text.len());
    while let Some(character) = characters.next() {
        let is_first = kept.ends_with('\n') || (starts_a_line && kept.is_empty());
        let would_vanish = is_first || characters.peek() == Some(&' ');
        kept.push(if character == ' ' && would_vanish { NO_BREAK_SPACE } else { character });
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
        let mut writer = TextWriter::new(Styling::Limited);
        let mut is_styled = |text: &str| writer.runs(text, &json!({}))[0].is_object();
        let names = "a_b ".repeat(100);
        assert_eq!([is_styled(&names), is_styled(&names), is_styled("a_b")], [true, false, true]);
    }

    #[test]
    fn indentation_and_columns_survive_and_can_still_wrap() {
        let kept = keep_spaces(" ┊ to\n 1┊     a   b c", true).replace('\u{A0}', "_");
        assert_eq!(kept, "_┊ to\n_1┊____ a__ b c");
    }

    #[test]
    fn a_diff_is_coloured_only_while_there_is_room_and_reads_the_same_without() {
        let diff = "a → b:\n ┊ -x\n-┊ y\n-┊ z\n+┊ w";
        let drawn = |styling| {
            let paragraphs = TextWriter::new(styling).preformatted(diff);
            let runs =
                Vec::from_iter(paragraphs.iter().map(|it| it["inlines"].as_array().unwrap()));
            let text = Vec::from_iter(runs.iter().map(|runs| joined(runs))).join("\n");
            assert_eq!(text.replace('\u{A0}', " "), diff);
            Value::from_iter(runs.iter().map(|runs| runs[0]["color"].clone()))
        };
        assert_eq!(drawn(Styling::Full), json!([null, "Attention", "Accent"]));
        assert_eq!(drawn(Styling::Least), json!([null]));
    }
}
