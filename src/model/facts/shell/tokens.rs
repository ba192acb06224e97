//! A command as words and operators.
//!
//! tree-sitter-bash is made for editors, and in odd places it reads a text otherwise than bash
//! does. So only its tokens are used, and every byte within and between them is checked again.

use std::ops::{ControlFlow, Range};

use tree_sitter::{Node, ParseOptions, Parser, Tree};

use super::{Facts, word::Word};

const MAX_NODES: usize = 4000;
/// The parser reports its progress about once in a hundred steps.
const MAX_PROGRESS_REPORTS: usize = 500;
/// The parser's time grows with the square of the length of a line.
const MAX_LINE_BYTES: usize = 8 << 10;
const PLAIN_STRUCTURE: &str = "program list pipeline redirected_statement command command_name \
    file_redirect heredoc_redirect herestring_redirect";
const WORDS: &str = "word number string raw_string concatenation variable_assignment \
    simple_expansion expansion command_substitution process_substitution ansi_c_string \
    arithmetic_expansion brace_expression translated_string test_command";

#[derive(Debug)]
pub enum Token {
    Word(Word),
    /// The next word is its target.
    Redirect(&'static str),
    /// It ends a simple command. A line break is given as `;`.
    Operator(&'static str),
}

struct Reader<'a> {
    text: &'a str,
    facts: &'a mut Facts,
    tokens: Vec<Token>,
    /// How far the text has been accounted for.
    at: usize,
    /// The here-document whose body begins on the next line.
    document: Option<Document<'a>>,
    strips_tabs: bool,
    /// The last token would take in a word that touched it.
    is_after_word: bool,
    nodes: usize,
}

struct Document<'a> {
    delimiter: &'a str,
    expands: bool,
}

pub fn of(text: &str, facts: &mut Facts) -> Vec<Token> {
    let Some(tree) = parse(text) else {
        facts.doubt("a command that is too long or too tangled", "");
        return Vec::new();
    };
    if tree.root_node().has_error() || text.contains('\0') {
        facts.doubt("shell syntax that does not parse", "");
    }
    let mut reader = Reader {
        text,
        facts,
        tokens: Vec::new(),
        at: 0,
        document: None,
        strips_tabs: false,
        is_after_word: false,
        nodes: 0,
    };
    let mut within_words = reader.walk(tree.root_node());
    reader.skip_to(text.len());
    if reader.document.is_some() {
        reader.facts.doubt("a here-document with no end", "");
    }
    // Commands within expansions come last. They can only make policy stricter.
    while let Some(node) = within_words.pop().filter(|_| reader.nodes < MAX_NODES) {
        reader.nodes += 1;
        if node.kind() == "command" {
            reader.tokens.push(Token::Operator(";"));
            reader.at = node.start_byte();
            within_words.extend(reader.walk(node));
        } else {
            within_words.extend(node.named_children(&mut node.walk()));
        }
    }
    reader.tokens
}

fn parse(text: &str) -> Option<Tree> {
    if text.lines().any(|line| line.len() > MAX_LINE_BYTES) {
        return None;
    }
    // The grammar's C scanner is not safe on every code point, and the shell treats all as letters.
    let ascii = Vec::from_iter(text.bytes().map(|byte| if byte.is_ascii() { byte } else { b'x' }));
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
    let mut reports = 0;
    let mut progress = |_: &_| {
        reports += 1;
        if reports > MAX_PROGRESS_REPORTS {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    };
    let options = ParseOptions::new().progress_callback(&mut progress);
    parser.parse_with_options(&mut |at, _| ascii.get(at..).unwrap_or_default(), None, Some(options))
}

fn is_among(kinds: &str, node: Node) -> bool {
    node.is_named() && kinds.split(' ').any(|kind| kind == node.kind())
}

impl<'a> Reader<'a> {
    /// Returns the words that the shell would expand.
    fn walk<'tree>(&mut self, root: Node<'tree>) -> Vec<Node<'tree>> {
        let (mut next, mut expanded) = (vec![root], Vec::new());
        while let Some(node) = next.pop() {
            self.nodes += 1;
            if self.nodes + next.len() > MAX_NODES {
                self.facts.doubt("a command that is too long or too tangled", "");
                break;
            }
            let is_body = ["heredoc_body", "heredoc_end"].contains(&node.kind());
            if is_body || is_among(WORDS, node) || node.child_count() == 0 {
                if !self.leaf(node, is_body) || is_body {
                    expanded.extend(node.named_children(&mut node.walk()));
                }
                continue;
            }
            if !is_among(PLAIN_STRUCTURE, node) {
                self.facts.doubt("shell syntax", &node.kind().replace('_', " "));
            }
            let children = Vec::from_iter(node.children(&mut node.walk()));
            next.extend(children.into_iter().rev());
        }
        expanded
    }

    /// Returns whether it is free of expansions.
    fn leaf(&mut self, node: Node, is_body: bool) -> bool {
        let Range { start, end } = node.byte_range();
        let is_apart = self.skip_to(start);
        if end <= self.at || start == end {
            return true;
        }
        let source = self.text.get(start..end).filter(|_| start == self.at && !is_body);
        let Some(source) = source else {
            self.facts.doubt("a here-document", "");
            self.at = self.text.ceil_char_boundary(end);
            return true;
        };
        self.at = end;
        let is_word = node.is_named() || ["==", "=~"].contains(&source);
        if std::mem::replace(&mut self.is_after_word, is_word) && is_word && !is_apart {
            self.facts.doubt("shell syntax", source);
        }
        match node.kind() {
            "comment" if source.starts_with('#') && !source.contains('\n') => {}
            "file_descriptor" if ["0", "1", "2"].contains(&source) => {}
            "heredoc_start" => self.open_document(source),
            _ if is_among(WORDS, node) || ["==", "=~"].contains(&source) => {
                return self.word(source);
            }
            _ => self.operator(source),
        }
        true
    }

    fn word(&mut self, source: &str) -> bool {
        let (word, is_literal) = Word::read(source);
        if !is_literal {
            self.facts.doubt("an expansion", source);
        }
        // Directly before a redirection, the shell takes digits or `{name}` for a descriptor.
        let is_descriptor = source.bytes().all(|it| it.is_ascii_digit()) || source.ends_with('}');
        if is_descriptor && self.text[self.at..].starts_with(['<', '>']) {
            self.facts.doubt("a redirection", source);
        }
        self.tokens.push(Token::Word(word));
        is_literal
    }

    fn operator(&mut self, source: &str) {
        let find = |known: &[&'static str]| known.iter().copied().find(|it| *it == source);
        // The shell reads the longest operator, and joins lines before it does.
        if self.text[self.at..].starts_with(['<', '>', '&', '|', ';', '!'])
            || self.text[self.at..].starts_with("\\\n") && !["&&", "||"].contains(&source)
        {
            self.facts.doubt("shell syntax", source);
        }
        if let Some(operator) = find(&["<", ">", ">>", ">|", "&>", "&>>", ">&", "<<<"]) {
            self.tokens.push(Token::Redirect(operator));
        } else if ["<<", "<<-"].contains(&source) {
            self.strips_tabs = source == "<<-";
        } else if let Some(operator) = find(&["&&", "||", "|", "&", ";"]) {
            self.tokens.push(Token::Operator(operator));
        } else if source == "|&" {
            self.tokens.push(Token::Operator("|"));
        } else {
            self.facts.doubt("shell syntax", source);
            self.tokens.push(Token::Operator(";"));
        }
    }

    fn open_document(&mut self, source: &'a str) {
        let quoted = |mark| source.strip_prefix(mark)?.strip_suffix(mark);
        let delimiter = quoted('\'').or_else(|| quoted('"')).unwrap_or(source);
        let is_plain = delimiter.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'_');
        if !is_plain || delimiter.is_empty() || self.document.is_some() {
            self.facts.doubt("a here-document", source);
        }
        self.document = Some(Document { delimiter, expands: delimiter == source });
    }

    /// Passes over what lies between tokens, and returns whether that parts two words.
    fn skip_to(&mut self, end: usize) -> bool {
        let mut is_apart = false;
        while self.at < end {
            let rest = &self.text[self.at..];
            if rest.starts_with("\\\n") {
                self.at += 2;
                continue;
            }
            let Some(character) = rest.chars().next() else { break };
            self.at += character.len_utf8();
            is_apart = true;
            if character == '\n' {
                self.tokens.push(Token::Operator(";"));
                self.skip_document();
            } else if ![' ', '\t'].contains(&character) {
                self.facts.doubt("shell syntax", &character.to_string());
            }
        }
        is_apart
    }

    /// Finds the end of the body as the shell does, at a line that is exactly the delimiter.
    fn skip_document(&mut self) {
        let Some(Document { delimiter, expands }) = self.document.take() else { return };
        self.is_after_word = false;
        for line in self.text[self.at..].split_inclusive('\n') {
            self.at += line.len();
            let line = line.strip_suffix('\n').unwrap_or(line);
            if delimiter == if self.strips_tabs { line.trim_start_matches('\t') } else { line } {
                return;
            }
            if expands && (line.contains(['$', '`']) || line.ends_with('\\')) {
                self.facts.doubt("an expansion in a here-document", "");
            }
        }
        self.facts.doubt("a here-document with no end", "");
    }
}
