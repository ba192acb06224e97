//! Whether a script for sed, awk or printf does nothing but print.

use std::sync::LazyLock;

use regex::Regex;

const AWK_WORDS: &str = "BEGIN END FNR FS NF NR OFS else exit for if in int length next print \
    printf split sub gsub substr sum tolower toupper total count";

/// Other conversions can set a variable, or evaluate their argument.
pub fn is_plain_format(format: &str) -> bool {
    format.replace("%%", "").split('%').skip(1).all(|rest| rest.starts_with(['s', 'b']))
}

/// A `>` compares before the first action, and may write a file after it.
pub fn is_plain_awk(script: &str) -> bool {
    let mut words = script.split(|it: char| !it.is_ascii_alphabetic() && it != '_');
    let actions = script.split_once('{').map_or("", |(_, actions)| actions);
    words.all(|word| word.len() <= 1 || AWK_WORDS.split(' ').any(|known| known == word))
        && !script.contains(['|', '@'])
        && !script.contains("\\\n")
        && !actions.contains('>')
}

/// Accepts only commands that change the stream. Those that read, write or run are left out.
pub fn is_plain_sed(script: &str) -> bool {
    let mut rest = script;
    loop {
        rest = rest.trim_start_matches([' ', '\t', '\n', ';', '}']);
        if rest.is_empty() {
            return !script.is_empty();
        }
        match after_addresses(rest).and_then(after_command) {
            Some(after) => rest = after,
            None => return false,
        }
    }
}

fn after_addresses(mut rest: &str) -> Option<&str> {
    loop {
        rest = rest.trim_start_matches(|it: char| it.is_ascii_digit() || "$,+~! ".contains(it));
        let Some(pattern) = rest.strip_prefix('/') else { return Some(rest) };
        rest = after_pattern(pattern, '/')?.trim_start_matches('I');
    }
}

fn after_command(text: &str) -> Option<&str> {
    let mut characters = text.chars();
    let rest = match characters.next()? {
        '{' => return Some(characters.as_str()),
        'a' | 'i' | 'c' => return after_text(characters.as_str()),
        'p' | 'P' | 'd' | 'D' | 'q' | 'n' | 'N' | 'g' | 'G' | 'h' | 'H' | 'x' | 'l' | '=' => {
            characters.as_str()
        }
        's' | 'y' => {
            let delimiter = characters.next().filter(|it| "/|#,:@!%~".contains(*it))?;
            let replacement = after_pattern(characters.as_str(), delimiter)?;
            let flags = &replacement[end_of(replacement, delimiter)? + 1..];
            flags.trim_start_matches(|it: char| it.is_ascii_digit() || "gpiI".contains(it))
        }
        _ => return None,
    };
    let rest = rest.trim_start_matches([' ', '\t']);
    (rest.is_empty() || rest.starts_with([';', '\n', '}'])).then_some(rest)
}

/// The text of `a`, `i` or `c` lasts to the first line break that is not escaped.
fn after_text(text: &str) -> Option<&str> {
    match end_of(text, '\n') {
        Some(end) => Some(&text[end..]),
        // The text would go on in the next `-e`.
        None => (!text.ends_with('\\')).then_some(""),
    }
}

/// Versions of sed disagree on whether a delimiter within brackets ends the pattern.
fn after_pattern(text: &str, delimiter: char) -> Option<&str> {
    static CLOSED: LazyLock<Regex> = LazyLock::new(|| {
        let bracket =
            r"\[(?:\^\]|\]|\^[^\]\[]|[^\^\]\[]|\^?\[:[a-z]+:\])(?:\[:[a-z]+:\]|[^\]\[])*\]";
        Regex::new(&format!(r"(?s)^(?:\\.|[^\\\[]|{bracket})*$")).expect("a valid pattern")
    });
    let end = end_of(text, delimiter)?;
    let pattern = &text[..end];
    (!pattern.contains('[') || CLOSED.is_match(pattern)).then(|| &text[end + 1..])
}

/// The position of the first `delimiter` that no backslash escapes.
fn end_of(text: &str, delimiter: char) -> Option<usize> {
    let mut characters = text.char_indices();
    while let Some((at, character)) = characters.next() {
        if character == delimiter {
            return Some(at);
        } else if character == '\\' {
            characters.next();
        }
    }
    None
}
