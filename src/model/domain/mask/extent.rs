//! Where a value starts and ends in text, with or without quotation marks.

use super::{separators::quote, values::is_mixed};

/// A longer word beside a secret's name is a secret, whatever it looks like.
pub const MAX_JUDGED_BYTES: usize = 200;

/// The length of a generated password such as `Xk9(mP2q)z`, which starts like a call or an index.
pub fn bracketed_password(name: &str, text: &str) -> Option<usize> {
    let is_in_word = |byte: &u8| byte.is_ascii_graphic() && !b"\"'`\\;&|<>,".contains(byte);
    let word = &text[..text.bytes().take(MAX_JUDGED_BYTES).take_while(is_in_word).count()];
    let head = &word[..word.find(['(', ')', '[', ']'])?];
    if word.starts_with(['$', '%', '{']) || word.contains("$(") || word.contains("${") {
        return None;
    }
    // In source code, no letter or digit directly follows a closing bracket.
    let mut pairs = word.as_bytes().windows(2);
    let continues = pairs.any(|pair| b")]".contains(&pair[0]) && pair[1].is_ascii_alphanumeric());
    let is_variable = !name.contains(char::is_lowercase);
    let is_generated = (is_mixed(head) || (is_variable && is_mixed(word)))
        && word.contains(['(', '['])
        && !word.contains(['_', '.'])
        && !word.ends_with(['(', '['])
        && !word.contains("()");
    (continues || is_generated).then_some(word.len())
}

/// Python and SQL put a letter before some strings.
pub fn skip_string_prefix(text: &str) -> &str {
    match text.strip_prefix(['b', 'r', 'f', 'u', 'E', 'N']) {
        Some(rest) if !quote(rest).is_empty() => rest,
        _ => text,
    }
}

/// The length up to the closing mark, if that is on the same line.
pub fn quoted_length(text: &str, mark: &str) -> Option<usize> {
    let bytes = text.as_bytes();
    let mut at = 0;
    while at < bytes.len() && bytes[at] != b'\n' {
        let rest = &bytes[at..];
        // SQL writes a quotation mark inside a string as two.
        if mark == "'" && at > 0 && rest.starts_with(b"''") {
            at += 2;
        } else if rest.starts_with(mark.as_bytes()) {
            return Some(at);
        } else {
            at += if rest[0] == b'\\' && mark.len() == 1 { 2 } else { 1 };
        }
    }
    None
}

/// The length of a value that has no quotation marks.
pub fn word_length(text: &str) -> usize {
    if text.starts_with(['[', '{']) && !text[1..].starts_with(char::is_alphabetic) {
        return 0;
    }
    let end = text.char_indices().find(|&(at, character)| {
        let rest = &text[at + character.len_utf8()..];
        match character {
            '"' | '\'' | '`' | '(' | ')' | '<' | '>' => true,
            '\\' => rest.starts_with(['n', 'r', 't', '"', '\'', '\\', '\r', '\n']),
            '$' => at > 0 && rest.starts_with(['(', '{']),
            ';' | '&' | '|' | ',' => !continues_a_password(rest),
            _ => character.is_whitespace(),
        }
    });
    let word = &text[..end.map_or(text.len(), |(at, _)| at)];
    if word.len() > MAX_JUDGED_BYTES || word.starts_with(['{', '[']) {
        return word.len();
    }
    word.trim_end_matches(['.', '}', ']']).len()
}

/// After `&` or `;` comes the rest of a password, unless it is a space or the next `name=`.
fn continues_a_password(rest: &str) -> bool {
    let is_in_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-.[]% ".contains(byte);
    let name_length = rest.bytes().take(40).take_while(is_in_name).count();
    rest.starts_with(|c: char| c.is_alphanumeric() || "!@#%^*".contains(c))
        && !rest[name_length..].starts_with(['=', ':'])
}
