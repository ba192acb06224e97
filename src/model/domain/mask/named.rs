//! Secrets that follow a name: variables, options, headers, queries, SQL, JSON and YAML.
//!
//! The scan takes linear time, because it visits each word once. Any look-ahead is either skipped
//! afterwards, or stops at a fixed length, the next quotation mark or the next space.

use std::{ops::Range, sync::LazyLock};

use regex::bytes::Regex;

use super::{
    Findings, Span,
    extent::{
        MAX_JUDGED_BYTES, bracketed_password, quoted_length, skip_string_prefix, word_length,
    },
    names::{Kind, Names},
    programs::{Program, ends_a_command},
    separators::{self, Form, pattern, quote, skip_blanks, trim_blanks},
    values::{
        has_both_cases, is_base64, is_identifier_char, is_made_of_words, is_ordinary, is_plain,
        is_plain_unquoted, is_random, is_reference, is_unlike_a_word,
    },
};

/// Text that holds none of these has no built-in name or option in it. Most text holds none.
static PREFILTER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"pass|pw|secret|token|key|auth|bearer|credential|cookie|card|cc.?num|cv[vc]|sig|_pat",
        r"|identified|curl|-u|mysql|mariadb|mongosh|login|redis-cli|sqlcmd|bcp|osql|sudo",
    ))
});

/// The name that follows its value, as in `{"value":"…","name":"DB_PASSWORD"}`.
static LATER_NAME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"^[\\"',\s]{1,40}(?:name|key)[\\"']{0,4} ?[:=] ?[\\"']{0,4}([\w.-]{1,80})"#)
});

static READS_A_PASSWORD: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r#"^["']? ?\| ?(?:[^|;&\n]{0,80}--(?:password-stdin|with-token)|(?:sudo )?chpasswd"#,
        r"|sudo (?:-\w{1,8} (?:\w{1,32} )??){0,4}?(?:(?-i:-[a-zA-Z]{0,4}S)|--stdin))",
    ))
});

/// What stands between `auth` and the password in `auth=("bob", "…")`.
static USER_OF_A_PAIR: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"^[\\"']{0,4} ?[=:]? ?[(\[]\s{0,40}[\w\\"'.@+-]{1,80} ?,\s{0,40}"#));

/// A line such as `[client]`, which starts a section of an INI file.
static SECTION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"(?:^|\n|\\n| ["'])[ \t]*\[[a-z][\w .:-]{0,60}\][ \t]*(?:\r?\n|\\[rn])"#)
});

/// A value that holds one of these words is taken for a sentence.
const SMALL_WORDS: &[&str] = &[
    "the", "a", "an", "to", "of", "for", "is", "be", "or", "and", "if", "not", "in", "user",
    "password",
];

struct Scan<'a> {
    text: &'a str,
    names: Names<'a>,
    program: Program,
    /// Where the first section of an INI file starts.
    first_section: Option<usize>,
    found: &'a mut Findings,
}

/// A value as it is written, without its quotation marks.
struct Value {
    at: Range<usize>,
    is_quoted: bool,
}

pub fn find(text: &str, names: Names, found: &mut Findings) {
    if names.redact.is_empty() && !PREFILTER.is_match(text.as_bytes()) {
        return;
    }
    let first_section = SECTION.find(text.as_bytes()).map(|section| section.start());
    let mut scan = Scan { text, names, program: Program::Other, first_section, found };
    let mut previous = 0..0;
    let mut done = 0;
    let mut is_comment = false;
    while let Some(word) = next_word(text, done) {
        let gap = &text[done..word.start];
        if ends_a_command(gap) {
            scan.program = Program::Other;
        }
        // After other punctuation, a word may be another command and not the token.
        if scan.program == Program::VaultLogin && gap.contains(['(', '`', '&', '<', '>']) {
            scan.program = Program::Other;
        }
        is_comment = match gap.rsplit_once('\n') {
            Some((_, line)) => line.contains('#'),
            None => is_comment || gap.contains('#'),
        };
        let known = scan.found.spans.len();
        let mut name = word.clone();
        let is_second_word =
            ["key", "number"].iter().any(|second| text[word.clone()].eq_ignore_ascii_case(second));
        if is_second_word && previous.end + 1 == word.start && gap == " " {
            name.start = previous.start;
        }
        let end = scan.option(word.clone()).or_else(|| scan.named(name));
        // A comment ends with its line, even after a backslash, so the next line is a command.
        if is_comment && end.is_some_and(|end| text[word.start..end].contains('\n')) {
            scan.found.spans[known..].iter_mut().for_each(|span| span.conceals = true);
        }
        if text[word.end..].starts_with(' ') {
            scan.program = scan.program.after(&text[word.clone()]);
        }
        done = end.unwrap_or(word.end);
        previous = word;
    }
}

fn next_word(text: &str, from: usize) -> Option<Range<usize>> {
    let is_in_name = |c: char| c.is_alphanumeric() || matches!(c, '_' | '-' | '.');
    let start = from + text[from..].find(is_in_name)?;
    let length = text[start..].find(|c| !is_in_name(c)).unwrap_or(text.len() - start);
    Some(start..start + length)
}

/// The methods that look for a secret return where it ends, if there is one.
impl Scan<'_> {
    /// Options and keywords that take a password, though their name does not say so.
    fn option(&mut self, word: Range<usize>) -> Option<usize> {
        let name = &self.text[word.clone()];
        let after = &self.text[word.end..];
        let before = &self.text[..word.start];
        let next = self.text.len() - skip_blanks(after.strip_prefix('=').unwrap_or(after)).len();
        let is_short_options = name.starts_with('-') && !name.starts_with("--");
        match (self.program, name) {
            (_, "-u" | "--user" | "--proxy-user") if after.starts_with([' ', '=']) => {
                self.user_and_password(next, self.program == Program::Curl)
            }
            (Program::Curl, _)
                if is_short_options && name.ends_with('u') && after.starts_with(' ') =>
            {
                self.user_and_password(next, true)
            }
            (Program::Curl, _) if name.starts_with("-u") => {
                self.user_and_password(word.start + 2, true)
            }
            (Program::Login, "-p") | (Program::Redis, "-a") | (Program::SqlServer, "-P")
                if after.starts_with(' ') =>
            {
                self.secret(next, name, Kind::Password, Form::Setting)
            }
            (Program::Mysql | Program::Login, _) if name.starts_with("-p") => {
                self.secret(word.start + 2, name, Kind::Password, Form::Setting)
            }
            (Program::SqlServer, _) if name.starts_with("-P") => {
                self.secret(word.start + 2, name, Kind::Password, Form::Setting)
            }
            (Program::Curl, _)
                if is_short_options && name.ends_with('b') && after.starts_with(' ') =>
            {
                self.cookies(next)
            }
            (Program::VaultLogin, _)
                if before.ends_with([' ', '\n', '"', '\''])
                    && !name.starts_with('-')
                    && !after.starts_with('=')
                    && !is_made_of_words(name) =>
            {
                self.secret(word.start, "token", Kind::Token, Form::Setting)
            }
            (_, "key") if before.ends_with(['?', '&']) && after.starts_with('=') => {
                self.secret(word.end + 1, name, self.names.query_key_kind()?, Form::Setting)
            }
            _ if name.ends_with("auth") || name.ends_with("Auth") => self.second_of_a_pair(word),
            (Program::Sql, "BY" | "by") if after.starts_with(" '") || after.starts_with(" \"") => {
                self.secret(next, name, Kind::Password, Form::Code)
            }
            (_, "echo" | "printf") if after.starts_with(' ') => self.piped_password(next),
            (_, "value") => self.value_before_its_name(word),
            _ => None,
        }
    }

    fn named(&mut self, word: Range<usize>) -> Option<usize> {
        let text = self.text;
        let before = &text[..word.start];
        let name = &text[word.clone()];
        let kind = self.names.kind(name)?;
        let (value, mut form) = separators::skip(before, name, &text[word.end..])?;
        let start = text.len() - value.len();
        if form == Form::Block {
            return self.block(before, start);
        }
        if form == Form::Code && self.is_ini_setting(&word) {
            let word_end = value.bytes().take(MAX_JUDGED_BYTES).position(|it| b" \n".contains(&it));
            let has_more_words = word_end.is_some_and(|end| {
                value[end..]
                    .strip_prefix(' ')
                    .is_some_and(|it| it.starts_with(char::is_alphanumeric))
            });
            form = if has_more_words { Form::Line } else { Form::Setting };
        }
        let is_sql = self.program == Program::Sql || name == "PASSWORD";
        if form == Form::Adjacent && is_sql && !quote(value).is_empty() {
            form = Form::Code;
        }
        let lower = name.to_ascii_lowercase();
        if form.assigns() || lower == "bearer" {
            self.found.holders.push(word.clone());
            if !self.program.acts_on_words() {
                self.found.references.push(start + quote(value).len());
            }
        }
        let end = if kind == Kind::Card {
            self.card_digits(start)
        } else if lower.ends_with("cookie") && form.assigns() {
            self.cookies(start)
        } else if kind == Kind::Password && form == Form::Line {
            self.passphrase(start)
        } else if form.assigns() {
            self.after_a_scheme(start, &lower)
        } else {
            None
        };
        end.or_else(|| self.secret(start, name, kind, form))
    }

    /// In an INI file, a bare word after `name =` is a value and not a variable.
    fn is_ini_setting(&self, name: &Range<usize>) -> bool {
        let before = self.text[..name.start].trim_end_matches([' ', '\t']);
        self.first_section.is_some_and(|section| section < name.start)
            && (before.ends_with('\n') || before.ends_with(r"\n"))
    }

    fn second_of_a_pair(&mut self, word: Range<usize>) -> Option<usize> {
        let start = word.end + USER_OF_A_PAIR.find(&self.text.as_bytes()[word.end..])?.end();
        let Value { at, is_quoted } = self.value_at(start)?;
        let after = &self.text[at.end..];
        if !is_quoted || !after[quote(after).len()..].trim_start().starts_with([')', ']']) {
            return None;
        }
        self.secret(start, "auth", Kind::Password, Form::Code)
    }

    fn secret(&mut self, start: usize, name: &str, kind: Kind, form: Form) -> Option<usize> {
        if form.assigns()
            && let Some(length) = bracketed_password(name, &self.text[start..])
        {
            return self.hide(start..start + length, true);
        }
        let Value { at, is_quoted } = self.value_at(start)?;
        let before = &self.text[..start];
        let value = &self.text[at.clone()];
        let is_long_word = !is_quoted && value.len() > MAX_JUDGED_BYTES;
        if !is_long_word && is_reference(value) {
            if form == Form::Setting && !self.program.acts_on_words() {
                self.found.references.push(at.start);
            }
            return None;
        }
        if !is_long_word && !self.is_secret(&at, is_quoted, name, kind, form) {
            return None;
        }
        // In a shell, `NAME= word` runs the word.
        let assigned = trim_blanks(before).strip_suffix('=');
        let is_spaced = trim_blanks(before).len() < before.len();
        let is_run = is_spaced && assigned.is_some_and(|name| name.ends_with(is_identifier_char));
        let may_be_a_target =
            form == Form::Adjacent && value.len() < 16 && !name.eq_ignore_ascii_case("bearer");
        let is_acted_on = may_be_a_target || (is_spaced && self.program.acts_on_words());
        let is_one_word = if is_quoted { is_plain(value) } else { is_plain_unquoted(value) };
        self.hide(at, is_run || is_acted_on || !is_one_word)
    }

    fn is_secret(
        &self,
        at: &Range<usize>,
        is_quoted: bool,
        name: &str,
        kind: Kind,
        form: Form,
    ) -> bool {
        let value = &self.text[at.clone()];
        let after = &self.text[at.end..];
        // A private key is found by its shape, which leaves its first line readable.
        if is_ordinary(value) || value.starts_with("-----BEGIN") {
            return false;
        }
        if kind == Kind::Ambiguous {
            return is_random(value) && (is_quoted || !is_source_code(name, value, after));
        }
        if form == Form::Prose {
            return is_unlike_a_word(value);
        }
        if form == Form::Adjacent {
            let is_bearer = name.eq_ignore_ascii_case("bearer") && value.len() >= 16;
            return is_bearer || (is_unlike_a_word(value) && !is_made_of_words(value));
        }
        if kind != Kind::Password && value.len() < 4 {
            return false;
        }
        if is_quoted || after.starts_with("</") {
            return true;
        }
        if is_source_code(name, value, after) {
            return false;
        }
        let is_number = value.len() >= 4 && value.bytes().all(|byte| byte.is_ascii_digit());
        let is_argument = after.starts_with([',', ')']);
        (form == Form::Setting && !is_argument) || is_number || is_unlike_a_word(value)
    }

    fn value_at(&self, start: usize) -> Option<Value> {
        let rest = skip_string_prefix(&self.text[start..]);
        let mark = quote(rest);
        let inner = &rest[mark.len()..];
        let start = self.text.len() - inner.len();
        // Here the mark closes a string that ends in the name, as in `print("token: ", x)`.
        if !mark.is_empty() && inner.starts_with([' ', ')', ',', ';', ']', '}', '\n']) {
            return None;
        }
        let quoted = if mark.is_empty() { None } else { quoted_length(inner, mark) };
        let length = quoted.unwrap_or_else(|| word_length(inner));
        (length > 0).then(|| Value { at: start..start + length, is_quoted: quoted.is_some() })
    }

    /// `Bearer …`, whose scheme stays readable.
    fn after_a_scheme(&mut self, start: usize, name: &str) -> Option<usize> {
        let rest = skip_string_prefix(&self.text[start..]);
        let rest = &rest[quote(rest).len()..];
        let length = rest.bytes().take(12).take_while(u8::is_ascii_alphabetic).count();
        let scheme = rest[..length].to_ascii_lowercase();
        let value = rest[length..].strip_prefix(' ')?;
        let start = self.text.len() - value.len();
        let is_header = name.ends_with("authorization");
        let form = match scheme.as_str() {
            "bearer" | "basic" => Form::Setting,
            "token" if is_header => Form::Setting,
            _ if is_header && length > 0 => Form::Prose,
            _ => return None,
        };
        let end = self.secret(start, name, Kind::Password, form);
        if form == Form::Setting { end.or(Some(start)) } else { end }
    }

    /// `is_certain` says that the program takes nothing else in this place.
    fn user_and_password(&mut self, start: usize, is_certain: bool) -> Option<usize> {
        let Value { at, is_quoted } = self.value_at(start)?;
        let pair = &self.text[at.clone()];
        if pair.len() > MAX_JUDGED_BYTES && !is_quoted {
            let start = at.start + pair.find(':').map_or(0, |colon| colon + 1);
            return self.hide(start..at.end, !is_plain(pair) || !is_certain);
        }
        let (user, password) = pair.split_once(':')?;
        if password.is_empty() && is_certain && is_random(user) && is_plain(user) {
            return self.hide(at.start..at.end - 1, false);
        }
        let start = at.start + user.len() + 1;
        if is_reference(password) {
            self.found.references.extend(is_certain.then_some(start));
            return Some(start);
        }
        // Other programs take a user and a group, a time or a host and a path after `-u`.
        let is_unusual = is_unlike_a_word(password) || has_both_cases(password);
        let is_password = is_certain || (is_unusual && !user.starts_with(['+', '%']));
        if !is_password || password.is_empty() || password.starts_with("//") {
            return Some(start);
        }
        self.hide(start..at.end, !is_plain(password) || self.program.acts_on_words())
    }

    fn value_before_its_name(&mut self, word: Range<usize>) -> Option<usize> {
        let text = self.text;
        let (value, _) = separators::skip(&text[..word.start], "value", &text[word.end..])?;
        if quote(value).is_empty() {
            return None;
        }
        let start = text.len() - value.len();
        let Value { at, .. } = self.value_at(start)?;
        let name = LATER_NAME.captures(&text.as_bytes()[at.end..])?.get(1)?;
        let name = &text[at.end + name.start()..at.end + name.end()];
        self.secret(start, name, self.names.kind(name)?, Form::Code)
    }

    /// `echo … | docker login --password-stdin`.
    fn piped_password(&mut self, start: usize) -> Option<usize> {
        let Value { at, .. } = self.value_at(start)?;
        let reader = READS_A_PASSWORD.find(&self.text.as_bytes()[at.end..])?;
        if reader.as_bytes().ends_with(b"chpasswd") {
            return self.user_and_password(start, true);
        }
        self.found.references.push(at.start);
        self.secret(start, "echo", Kind::Password, Form::Setting)
    }

    /// The rest of a line of YAML, unless it reads as a sentence or as source code.
    fn passphrase(&mut self, start: usize) -> Option<usize> {
        let rest = &self.text[start..];
        let length = rest.find(|c: char| !c.is_alphanumeric() && !" -_!".contains(c));
        let (phrase, after) = rest.split_at(length.unwrap_or(rest.len()));
        let ends_the_line = after.is_empty() || after.starts_with(['\r', '\n']);
        let is_sentence = phrase.split(' ').any(|word| {
            is_ordinary(word) || SMALL_WORDS.iter().any(|small| word.eq_ignore_ascii_case(small))
        });
        if !ends_the_line || is_sentence {
            return None;
        }
        self.hide(start..start + phrase.len(), true)
    }

    /// A card's number may be written in groups.
    fn card_digits(&mut self, start: usize) -> Option<usize> {
        let start = start + quote(&self.text[start..]).len();
        let rest = &self.text[start..];
        let length = rest.find(|c: char| !c.is_ascii_digit() && c != ' ' && c != '-');
        let digits = rest[..length.unwrap_or(rest.len())].trim_end_matches([' ', '-']);
        if digits.len() < 3 || rest[digits.len()..].starts_with(is_identifier_char) {
            return None;
        }
        self.hide(start..start + digits.len(), self.program.acts_on_words())
    }

    /// The value of each cookie in `a=1; b=2`.
    fn cookies(&mut self, start: usize) -> Option<usize> {
        let mut next = start + quote(&self.text[start..]).len();
        let mut end = None;
        let attributes = ["path", "domain", "expires", "max-age", "samesite"];
        while let Some(name) = next_word(self.text, next).filter(|name| name.start == next) {
            let Some(rest) = self.text[name.end..].strip_prefix('=') else { break };
            let length = rest.find(|c: char| c.is_whitespace() || ";\"'\\`".contains(c));
            let value = &rest[..length.unwrap_or(rest.len())];
            let at = name.end + 1..name.end + 1 + value.len();
            // Base64 ends in `=`, and is then one value without a name.
            if value.bytes().all(|byte| byte == b'=') {
                break;
            }
            if is_reference(value) {
                self.found.references.push(at.start);
            } else if !attributes.iter().any(|it| self.text[name.clone()].eq_ignore_ascii_case(it))
            {
                self.hide(at.clone(), !is_plain(value));
            }
            end = Some(at.end);
            let Some(rest) = self.text[at.end..].strip_prefix(';') else { break };
            next = self.text.len() - rest.trim_start_matches(' ').len();
        }
        end
    }

    /// The lines that are indented further than their name.
    fn block(&mut self, before: &str, start: usize) -> Option<usize> {
        let indent = |line: &str| line.len() - line.trim_start_matches(' ').len();
        let outer = before.len() - before.trim_end_matches([' ', '-']).len();
        let lines = self.text[start..].split_inclusive('\n');
        let length: usize = lines.take_while(|line| indent(line) > outer).map(str::len).sum();
        let block = self.text[start..start + length].trim_end();
        let value = block.trim_start();
        let end = start + block.len();
        if value.is_empty() || value.starts_with("-----BEGIN") {
            return Some(end);
        }
        // To a shell, the `|` is a pipe and the next line a command.
        self.hide(end - value.len()..end, !is_base64(value))
    }

    fn hide(&mut self, at: Range<usize>, conceals: bool) -> Option<usize> {
        let end = at.end;
        if !at.is_empty() {
            self.found.spans.push(Span { at, conceals });
        }
        Some(end)
    }
}

/// Whether a bare value is a call, an index, a type or a variable that is named like a secret.
fn is_source_code(name: &str, value: &str, after: &str) -> bool {
    let head = value.split('[').next().unwrap_or(value);
    let is_name = head.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && head.chars().all(|c| is_identifier_char(c) || c == '.' || c == ':');
    let is_called = head.len() < value.len() || after.starts_with('(');
    let is_type = value.starts_with(char::is_uppercase)
        && value.chars().all(char::is_alphabetic)
        && (value.starts_with("Token") || value.ends_with("Token") || value.contains("Credential"));
    let owners = ["self.", "this.", "os.", "process.", "settings.", "config.", "args.", "var."];
    let is_member = owners.iter().any(|owner| value.starts_with(owner))
        || value.strip_suffix(name).is_some_and(|owner| owner.ends_with('.'));
    let unnumbered = value.strip_suffix(|c: char| c.is_ascii_digit()).unwrap_or(value);
    (is_name && !is_base64(head) && (is_called || is_type || is_member))
        || value == name
        || unnumbered == name
}
