//! Finds the keywords, strings and comments of SQL and shell. It yields ranges and never text, so
//! it cannot change or hide what it colours.

use std::{ops::Range, sync::LazyLock};

use syntect::{
    easy::ScopeRangeIterator,
    parsing::{ParseState, Scope, ScopeStack, SyntaxSet},
};

use crate::model::domain::{
    named::named_enum,
    presentation::{TAB, TRAILING_SPACE, Text, TextKind},
};

/// How much one page colours, over all its blocks.
const PAGE_BYTES: usize = 32 << 10;
/// The grammars backtrack, so the time that a line takes grows faster than its length.
const LINE_BYTES: usize = 1000;
/// Even an empty line takes about as long as this many bytes.
const LINE_COST: usize = 8;

static GRAMMARS: LazyLock<SyntaxSet> = LazyLock::new(SyntaxSet::load_defaults_newlines);

/// The style of each scope of the grammars. The first that fits is taken.
static STYLES: LazyLock<Vec<(Scope, Style)>> = LazyLock::new(|| {
    let styles = [
        ("comment", Style::Comment),
        ("string", Style::String),
        ("constant.numeric", Style::Value),
        ("variable.other", Style::Value),
        ("punctuation.definition.variable", Style::Value),
        ("variable.function", Style::Command),
        ("support.function", Style::Command),
        ("keyword", Style::Keyword),
        ("storage", Style::Keyword),
    ];
    Vec::from(styles.map(|(name, style)| (Scope::new(name).expect("it is a scope"), style)))
});

named_enum! {
    /// A class of the style sheet.
    Style {
        Comment = "comment",
        String = "string",
        Value = "value",
        Command = "command",
        Keyword = "keyword",
        Changed = "changed",
    }
}

#[derive(Debug, Clone)]
pub struct Token {
    pub style: Style,
    pub bytes: Range<usize>,
}

/// One page's share of work. It counts bytes and not time, so a call always looks the same.
pub struct Highlighter {
    /// `None` if it colours nothing.
    bytes_left: Option<usize>,
}

impl Highlighter {
    /// It can work for a large part of a second, so keep it off the async threads.
    pub(super) fn for_a_page() -> Self {
        Self { bytes_left: Some(PAGE_BYTES) }
    }

    /// For lists, which must be quick.
    pub fn off() -> Self {
        Self { bytes_left: None }
    }

    /// The tokens of each line, up to the first that is past a limit. `None` if it has no colours.
    pub(super) fn tokens(&mut self, text: &Text) -> Option<Vec<Vec<Token>>> {
        let extension = match text.kind {
            TextKind::Sql => "sql",
            TextKind::Shell => "sh",
            TextKind::Plain | TextKind::Patch | TextKind::Replacement | TextKind::Json => {
                return None;
            }
        };
        let bytes_left = self.bytes_left.as_mut()?;
        let mut parser = ParseState::new(GRAMMARS.find_syntax_by_extension(extension)?);
        let mut scopes = ScopeStack::new();
        let lines = text.lines.iter().take_while(|line| line.text.len() <= LINE_BYTES);
        let tokens = lines.map_while(|line| {
            *bytes_left = bytes_left.checked_sub(line.text.len() + LINE_COST)?;
            parse(&mut parser, &mut scopes, &Source::of(text.kind, &line.text))
        });
        Some(tokens.collect())
    }
}

/// A line as its grammar should read it.
struct Source {
    text: String,
    /// For each byte of the text and for its end, the offset in the line that is shown.
    offsets: Vec<usize>,
}

impl Source {
    fn of(kind: TextKind, line: &str) -> Self {
        let mut source = Self { text: String::new(), offsets: Vec::new() };
        for (at, shown) in line.char_indices() {
            let character = match shown {
                TAB => '\t',
                TRAILING_SPACE => ' ',
                // These are PostgreSQL's operators, where the grammar would see MySQL's comment.
                '#' if kind == TextKind::Sql && line[at + 1..].starts_with('>') => '|',
                _ => shown,
            };
            // The SQL grammar takes seconds over a long run of spaces, which means no more than one.
            let is_repeat = character.is_whitespace()
                && source
                    .text
                    .strip_suffix(char::is_whitespace)
                    .is_some_and(|it| !it.ends_with('\\'));
            if !is_repeat {
                source.push(character, at);
            }
        }
        source.push('\n', line.len());
        source.offsets.push(line.len());
        source
    }

    fn push(&mut self, character: char, at: usize) {
        self.text.push(character);
        self.offsets.resize(self.text.len(), at);
    }
}

fn parse(parser: &mut ParseState, scopes: &mut ScopeStack, source: &Source) -> Option<Vec<Token>> {
    let steps = parser.parse_line(&source.text, &GRAMMARS).ok()?;
    let mut tokens: Vec<Token> = Vec::new();
    for (range, step) in ScopeRangeIterator::new(&steps, &source.text) {
        scopes.apply(step).ok()?;
        let bytes = source.offsets[range.start]..source.offsets[range.end];
        let Some(style) = style_of(scopes).filter(|_| !bytes.is_empty()) else { continue };
        match tokens.last_mut() {
            Some(last) if last.style == style && last.bytes.end == bytes.start => {
                last.bytes.end = bytes.end;
            }
            _ => tokens.push(Token { style, bytes }),
        }
    }
    Some(tokens)
}

/// The innermost scope wins, so that a command within a string stands out as a command.
fn style_of(scopes: &ScopeStack) -> Option<Style> {
    scopes.as_slice().iter().rev().find_map(|scope| {
        STYLES.iter().find(|(known, _)| known.is_prefix_of(*scope)).map(|(_, style)| *style)
    })
}
