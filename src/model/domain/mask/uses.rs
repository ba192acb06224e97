//! Whether a request could run a hidden value, or act on it as anything but a secret.
//!
//! No parser could settle this for every language, so a doubtful call counts as cut, and its
//! reviewer has to open Details.

use std::{collections::HashSet, sync::LazyLock};

use regex::bytes::Regex;

use super::{names::normalise, values::is_identifier_char};

/// A longer key is not worth reading again for each value under it.
const MAX_NAME_BYTES: usize = 256;

static RUNS_TEXT: LazyLock<Regex> = LazyLock::new(|| {
    let shell = r"(?:[\w/]*/)?(?:ba|z|da|k|fi|a|c)?sh\b";
    let wrappers = r"(?:(?:sudo|env|exec|command|nohup|time|busybox)\s+(?:-\S+\s+)*)*";
    let interpreter = r"(?:[\w/]*/)?(?:python[\d.]*|node|perl|ruby|php|pwsh|powershell|cmd)";
    // In PHP and PowerShell, `$name = …` only assigns.
    let variable = r"\$(?:[({@*]|[a-z_][\w:]*(?:$|[^\w: ]| +(?:$|[^= ])))";
    let ways = [
        // Text is piped or redirected to a program that runs it.
        format!(r"\|&?\s*{wrappers}(?:{shell}|(?:xargs|source|iex|at|crontab|parallel)\b)"),
        format!(r#"\|&?\s*{wrappers}{interpreter}(?: +-)? *(?:$|[\n;&|)"'])"#),
        format!(r#"(?:\b{shell}|\bsource|\s\.) +(?:<\(|<<<|-\w*c +["']?(?:\$|`))"#),
        // A file is written, and then a shell runs one.
        format!(r"(?s:>.*)[;&\n]\s*{wrappers}{shell} +\S"),
        // The name of a command comes from a variable or from another command.
        format!(r#"(?:^|[;&|\n`]|\$\(|\b(?:then|do|else) )\s*{wrappers}"?{variable}"#),
        r"\$\{!|\$\{\w+@P\}".to_owned(),
        // A function evaluates text, or starts a process.
        r#"\beval\s*[("'$`]|\binvoke-expression\b|\bexecute\s+immediate\b"#.to_owned(),
        r"\b(?:exec\w{0,8}|system|popen|spawn\w{0,4}|shell_exec|subprocess\.\w+)\(".to_owned(),
    ];
    Regex::new(&format!("(?i-u){}", ways.join("|"))).expect("a valid pattern")
});

#[derive(Default)]
pub struct Uses {
    /// The normalised names that were given a secret, or another name's value.
    holders: HashSet<String>,
    mentioned: HashSet<String>,
    may_execute: bool,
}

impl Uses {
    pub fn add_holder(&mut self, name: &str) {
        if name.len() <= MAX_NAME_BYTES {
            self.holders.insert(normalise(name.rsplit('.').next().unwrap_or(name)));
        } else {
            self.may_execute = true;
        }
    }

    /// Call it once all holders are known. `references` are the places in the text where a secret
    /// belongs, in order, such as after `Bearer`.
    pub fn read(&mut self, text: &str, references: &[usize]) {
        self.may_execute |= RUNS_TEXT.is_match(text.as_bytes());
        let mut next = 0;
        for piece in text.split_inclusive(|c| !is_identifier_char(c)) {
            let start = next;
            next += piece.len();
            let word = piece.trim_end_matches(|c| !is_identifier_char(c));
            let name = normalise(word);
            if word.is_empty() || !self.holders.contains(&name) {
                continue;
            }
            // At most `${` stands between such a place and the name.
            let nearest = references.partition_point(|&at| at + 2 < start);
            let is_in_place = references.get(nearest).is_some_and(|&at| at <= start);
            self.may_execute |=
                !is_in_place && reads_a_variable(&text[..start], &text[start + word.len()..]);
            self.mentioned.insert(name);
        }
    }

    /// Whether a secret that is written inside text may be more than a secret.
    pub fn may_execute_text(&self) -> bool {
        self.may_execute
    }

    /// A value under a secret key reaches a command only through its name.
    pub fn may_execute_key(&self, key: &str) -> bool {
        let name = key.rsplit('.').next().unwrap_or(key);
        self.may_execute
            && (key.len() > MAX_NAME_BYTES || self.mentioned.contains(&normalise(name)))
    }
}

fn reads_a_variable(before: &str, after: &str) -> bool {
    if ["$", "${", "$env:"].iter().any(|sigil| before.ends_with(sigil)) {
        return !after.starts_with(" = ");
    }
    if before.ends_with('%') && after.starts_with('%') {
        return true;
    }
    let before = before.strip_suffix("self.").unwrap_or(before).trim_end_matches(' ');
    let is_operand = before.ends_with(['(', '[', '{', '+', ',', '=', '%']);
    let after = after.trim_start_matches(' ');
    is_operand && (after.is_empty() || after.starts_with([')', ']', '}', '+', ',', '.', ';', '\n']))
}
