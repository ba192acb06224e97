//! What stands between a name and its value, and how surely that marks a secret.

use std::sync::LazyLock;

use regex::bytes::Regex;

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    /// `NAME=value` or `--name value`: any word is the secret.
    Setting,
    /// `name = value` in source code: a bare word may be a variable.
    Code,
    /// `name is value` in prose, or a pair in a list: only a value unlike a word is a secret.
    Prose,
    /// `name value`, which may also be a command and its target, as in `delete secret prod-1`.
    Adjacent,
    /// `name: several words` on a line of its own, which may also be a sentence.
    Line,
    /// `name: |` in YAML: the value is on the lines below.
    Block,
}

impl Form {
    /// Whether the name is given the value, and does not only stand near it.
    pub fn assigns(self) -> bool {
        !matches!(self, Self::Prose | Self::Adjacent)
    }
}

const CONTINUATIONS: [&str; 2] = ["\\\n", "\\\r\n"];

/// The `value` that follows the name in `{"name":"DB_PASSWORD","value":"…"}` and its like.
static VALUE_LABEL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"^(?:[\s,]|\\n){1,40}\\{0,3}["']?(?:(?:--|parameter)?value|--body)\b"#)
});
static TYPE: LazyLock<Regex> = LazyLock::new(|| pattern(r#"^[\w.\[\]|<>& ]{1,40} = ["']"#));
static BLOCK: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[|>][+-]?\r?\n"));

pub fn pattern(source: &str) -> Regex {
    Regex::new(&format!("(?i-u){source}")).expect("a valid pattern")
}

/// Returns the text from the start of the value on.
pub fn skip<'t>(before: &str, name: &str, after: &'t str) -> Option<(&'t str, Form)> {
    let unquoted = &after[quote(after).len()..];
    if let Some(label) = VALUE_LABEL.find(unquoted.as_bytes()) {
        let is_option = unquoted[..label.end()].contains("--");
        let name = if is_option { "--value" } else { "value" };
        return skip_separator("", name, &unquoted[label.end()..]);
    }
    skip_separator(before, name, after)
}

fn skip_separator<'t>(before: &str, name: &str, after: &'t str) -> Option<(&'t str, Form)> {
    let closing = quote(after);
    let is_quoted = !closing.is_empty();
    let mut after = &after[closing.len()..];
    if is_quoted {
        after = after.strip_prefix(']').unwrap_or(after);
    }
    let rest = skip_blanks(after);
    let is_spaced = rest.len() < after.len();

    let operators =
        [("===", Form::Prose), ("==", Form::Prose), ("=>", Form::Code), (":=", Form::Code)];
    for (operator, form) in operators {
        if let Some(value) = rest.strip_prefix(operator) {
            return Some((skip_blanks(value), form));
        }
    }
    if let Some(value) = rest.strip_prefix('=') {
        let is_argument = before.ends_with('(') || before.ends_with(", ");
        let is_code = is_spaced || is_quoted || is_argument || value.starts_with([' ', '\t']);
        return Some((skip_blanks(value), if is_code { Form::Code } else { Form::Setting }));
    }
    if let Some(value) = rest.strip_prefix(':') {
        return skip_colon(before, value, is_quoted);
    }
    if before.ends_with('<') {
        return Some((after.strip_prefix('>')?, Form::Code));
    }
    if let Some(value) = rest.strip_prefix(if is_quoted { ',' } else { '(' }) {
        let value = skip_blanks(value);
        return (!quote(value).is_empty()).then_some((value, Form::Prose));
    }
    if is_quoted || !is_spaced || name == "pass" {
        return None;
    }
    if name.starts_with('-') {
        let switches = ["--no-", "--ask-", "--with-", "--use-", "--show-", "--prompt-"];
        let is_switch = switches.iter().any(|start| name.starts_with(start));
        return (!is_switch && !rest.starts_with('-')).then_some((rest, Form::Setting));
    }
    let verbs = ["is: ", "is ", "was ", "to "];
    match verbs.iter().find_map(|verb| rest.strip_prefix(verb)) {
        Some(value) => Some((value, Form::Prose)),
        None => Some((rest, Form::Adjacent)),
    }
}

fn skip_colon<'t>(before: &str, after: &'t str, is_quoted: bool) -> Option<(&'t str, Form)> {
    if before.ends_with("${") {
        return Some((after.strip_prefix(['-', '='])?, Form::Setting));
    }
    let value = skip_blanks(after);
    if value.len() == after.len() {
        // These are parts of a path, an ARN, a URL or a name such as `Token::Comma`.
        let is_a_part = before.ends_with([':', '/']) || value.starts_with([':', '/']);
        return (!is_a_part).then_some((value, Form::Code));
    }
    if let Some(typed) = TYPE.find(value.as_bytes()) {
        return Some((&value[typed.end() - 1..], Form::Code));
    }
    if let Some(block) = BLOCK.find(value.as_bytes()) {
        return Some((&value[block.end()..], Form::Block));
    }
    let line = before.trim_end_matches([' ', '\t', '-']);
    let starts_a_line = line.is_empty() || line.ends_with('\n') || line.ends_with(r"\n");
    let is_header = before.ends_with(['"', '\'']) && !is_quoted;
    let word_end = value.find([' ', '\t', '\r', '\n', '"', '\'', '\\']).unwrap_or(value.len());
    let after_word = &value[word_end..];
    let is_one_word = !after_word.starts_with(' ') || skip_blanks(after_word).starts_with('#');
    if (starts_a_line || is_header) && is_one_word {
        return Some((value, Form::Setting));
    }
    Some((value, if starts_a_line { Form::Line } else { Form::Code }))
}

/// The quotation mark that starts the text, with the backslashes that escape it, or nothing.
pub fn quote(text: &str) -> &str {
    let backslashes = text.bytes().take(3).take_while(|&byte| byte == b'\\').count();
    if text[backslashes..].starts_with(['"', '\'']) { &text[..=backslashes] } else { "" }
}

/// Skips spaces, tabs and a shell's line continuations.
pub fn skip_blanks(text: &str) -> &str {
    let mut rest = text.trim_start_matches([' ', '\t']);
    while let Some(line) = CONTINUATIONS.iter().find_map(|mark| rest.strip_prefix(mark)) {
        rest = line.trim_start_matches([' ', '\t']);
    }
    rest
}

/// Like [`skip_blanks`], but from the end of the text.
pub fn trim_blanks(text: &str) -> &str {
    let mut rest = text.trim_end_matches([' ', '\t']);
    while let Some(line) = CONTINUATIONS.iter().find_map(|mark| rest.strip_suffix(mark)) {
        rest = line.trim_end_matches([' ', '\t']);
    }
    rest
}
