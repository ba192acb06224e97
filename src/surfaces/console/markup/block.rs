//! A block of text: numbered lines with their colours, and folds where it is long.

use std::{collections::BTreeMap, ops::Range};

use askama::Template;

use super::{
    comments,
    folds::{self, Section},
    highlight::{Highlighter, Style, Token},
};
use crate::model::domain::presentation::{Mark, Text, TextKind, counted};

/// About how much of a line fits on one row of a wide screen.
const ROW_BYTES: usize = 90;
/// A longer line shows this much of each end, and has a fold of its own between them.
const WHOLE_LINE_BYTES: usize = 4000;
const LINE_END_BYTES: usize = 600;
/// A browser lays out only the groups of lines that are on the screen.
const GROUP_LINES: usize = 200;

#[derive(Template)]
#[template(path = "block.html")]
pub struct Block<'a> {
    pub text: &'a Text,
    /// The tokens of the first lines, as far as the highlighter went.
    tokens: Vec<Vec<Token>>,
    is_partly_coloured: bool,
    comments: BTreeMap<usize, Vec<Range<usize>>>,
}

/// One line, as it is drawn.
struct Row<'a> {
    /// What stands in the gutter: the line's number, or its sign in a diff of two strings.
    lead: String,
    element: &'static str,
    head: Vec<Span<'a>>,
    /// The words of the fold, the text behind it and the text after it.
    fold: Option<(String, Vec<Span<'a>>, Vec<Span<'a>>)>,
}

struct Span<'a> {
    style: Option<Style>,
    text: &'a str,
}

impl<'a> Block<'a> {
    pub fn new(text: &'a Text, highlighter: &mut Highlighter) -> Self {
        let tokens = highlighter.tokens(text);
        let is_partly_coloured = tokens.as_ref().is_some_and(|it| it.len() < text.lines.len());
        Self {
            text,
            tokens: tokens.unwrap_or_default(),
            is_partly_coloured,
            comments: comments::of(text),
        }
    }

    pub fn class(&self) -> &'static str {
        match self.text.kind {
            TextKind::Plain => "writing",
            TextKind::Sql => "sql",
            TextKind::Shell | TextKind::Json => "program",
            TextKind::Patch => "patch",
            TextKind::Replacement => "replacement",
        }
    }

    /// What stands beside the block's name.
    pub fn note(&self) -> String {
        let colours = match self.tokens.len() {
            _ if !self.is_partly_coloured => String::new(),
            0 => "too long to colour".to_owned(),
            last => format!("coloured up to line {last}"),
        };
        let notes = [self.text.note(), colours];
        Vec::from_iter(notes.into_iter().filter(|note| !note.is_empty())).join(", ")
    }

    /// A comment in SQL can switch off a `WHERE`, so the heading counts them.
    pub fn warning(&self) -> Option<String> {
        self.notable_in(0..self.text.lines.len()).filter(|_| self.text.kind == TextKind::Sql)
    }

    fn is_notable(&self, index: usize) -> bool {
        match self.text.kind {
            TextKind::Sql => self.tokens_of(index).iter().any(|it| it.style == Style::Comment),
            TextKind::Patch | TextKind::Replacement => self.mark(index) != Mark::Same,
            TextKind::Plain | TextKind::Shell | TextKind::Json => false,
        }
    }

    fn notable_in(&self, lines: Range<usize>) -> Option<String> {
        let count = lines.filter(|&index| self.is_notable(index)).count();
        let noun = if self.text.kind == TextKind::Sql { "commented line" } else { "changed line" };
        (count > 0).then(|| counted(count, noun))
    }

    fn sections(&self) -> Vec<Section> {
        let rows = |index: usize| match self.text.lines[index].text.len() {
            bytes @ ..=WHOLE_LINE_BYTES => 1 + bytes / ROW_BYTES,
            _ => 2 * LINE_END_BYTES / ROW_BYTES,
        };
        let is_kept_in_view = |index| self.is_notable(index) || self.runs_a_command(index);
        folds::sections(self.text.lines.len(), rows, is_kept_in_view)
    }

    /// A command between two long here-documents must not vanish with them.
    fn runs_a_command(&self, index: usize) -> bool {
        let mut tokens = self.tokens.get(index).into_iter().flatten();
        self.text.kind == TextKind::Shell && tokens.any(|token| token.style == Style::Command)
    }

    fn fold_words(&self, section: &Section) -> String {
        let size = counted(section.lines.len(), "more line");
        match self.notable_in(section.lines.clone()) {
            Some(notable) => format!("{size}, with {notable}"),
            None => size,
        }
    }

    /// Rows are made one at a time, since a block can have half a million.
    fn groups(&self, section: &Section) -> impl Iterator<Item = impl Iterator<Item = Row<'a>>> {
        let Range { start, end } = section.lines;
        let group =
            move |first: usize| (first..end.min(first + GROUP_LINES)).map(|at| self.row(at));
        (start..end).step_by(GROUP_LINES).map(group)
    }

    fn mark(&self, index: usize) -> Mark {
        let line = &self.text.lines[index];
        match (self.text.kind, line.text.chars().next()) {
            (TextKind::Patch, Some('-')) => Mark::Removed,
            (TextKind::Patch, Some('+')) => Mark::Added,
            _ => line.mark,
        }
    }

    fn tokens_of(&self, index: usize) -> Vec<Token> {
        let line = &self.text.lines[index];
        let comments = self.comments.get(&index).map_or(&[][..], Vec::as_slice);
        if let Some(tokens) = self.tokens.get(index) {
            // Dialects of SQL differ on where a string ends, so a comment in either reading is marked.
            let misses_a_comment = self.text.kind == TextKind::Sql
                && !comments.is_empty()
                && tokens.iter().all(|token| token.style != Style::Comment);
            if !misses_a_comment {
                return tokens.clone();
            }
        }
        if self.text.kind == TextKind::Patch && line.text.starts_with("@@") {
            return vec![Token { style: Style::Keyword, bytes: 0..line.text.len() }];
        }
        let token = |style| move |bytes: &Range<usize>| Token { style, bytes: bytes.clone() };
        let changed = line.changed.iter().map(token(Style::Changed));
        changed.chain(comments.iter().map(token(Style::Comment))).collect()
    }

    fn row(&self, index: usize) -> Row<'a> {
        let (element, sign) = match self.mark(index) {
            Mark::Same => ("div", "·"),
            Mark::Removed => ("del", "−"),
            Mark::Added => ("ins", "+"),
        };
        let has_numbers = self.text.kind != TextKind::Replacement;
        let lead = if has_numbers { (index + 1).to_string() } else { sign.to_owned() };
        let text = self.text.lines[index].text.as_str();
        let tokens = self.tokens_of(index);
        let part = |bytes| spans(text, bytes, &tokens);
        if text.len() <= WHOLE_LINE_BYTES {
            return Row { lead, element, head: part(0..text.len()), fold: None };
        }
        let start = text.floor_char_boundary(LINE_END_BYTES);
        let end = text.floor_char_boundary(text.len() - LINE_END_BYTES);
        let mut words = counted(text[start..end].chars().count(), "more character");
        for (style, note) in
            [(Style::Changed, ", with a change"), (Style::Comment, ", with a comment")]
        {
            if tokens.iter().any(|it| it.style == style && (start..end).contains(&it.bytes.start)) {
                words += note;
            }
        }
        let fold = (words, part(start..end), part(end..text.len()));
        Row { lead, element, head: part(0..start), fold: Some(fold) }
    }
}

/// Cuts these bytes of a line where its tokens start and end. The spans always add up to the text.
fn spans<'a>(line: &'a str, bytes: Range<usize>, tokens: &[Token]) -> Vec<Span<'a>> {
    let mut spans = Vec::new();
    let mut at = bytes.start;
    let mut extend_to = |end: usize, style| {
        let end = end.clamp(at, bytes.end);
        spans.extend((end > at).then(|| Span { style, text: &line[at..end] }));
        at = end;
    };
    for token in tokens {
        extend_to(token.bytes.start, None);
        extend_to(token.bytes.end, Some(token.style));
    }
    extend_to(bytes.end, None);
    spans
}
