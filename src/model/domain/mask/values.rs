//! What a value looks like, whatever its name.

use super::MASK;

/// Words that stand where a value would, in source code and in prose.
const KEYWORDS: &[&str] = &[
    "none",
    "null",
    "nil",
    "undefined",
    "true",
    "false",
    "yes",
    "no",
    "on",
    "off",
    "str",
    "string",
    "int",
    "number",
    "bool",
    "boolean",
    "bytes",
    "any",
    "text",
    "secretstr",
    "buffer",
    "required",
    "optional",
    "write",
    "read",
    "inherit",
    "include",
    "omit",
    "same-origin",
];

/// Whether no shell or parser would read the value as more than one word.
pub fn is_plain(value: &str) -> bool {
    value.chars().all(|c| c.is_alphanumeric() || "%._~+=!*,@:-/^#?".contains(c))
}

/// Outside quotes, these would also start a comment or a second assignment.
pub fn is_plain_unquoted(value: &str) -> bool {
    let assigns_again = value.contains(',') && value.contains('=');
    is_plain(value) && !assigns_again && !["#", "--", "/*"].iter().any(|mark| value.contains(mark))
}

/// Whether it is a variable, a command substitution or a template's slot, which holds no secret.
pub fn is_reference(value: &str) -> bool {
    if let Some(rest) = value.strip_prefix('$') {
        let name = &rest[..rest.find(|c| !is_identifier_char(c)).unwrap_or(rest.len())];
        let is_capitals = name.starts_with(|c: char| c.is_ascii_uppercase() || c == '_')
            && !name.contains(char::is_lowercase);
        let is_word = name == rest && !name.contains(|c: char| c.is_ascii_digit());
        let is_parameter = name == rest && name.len() == 1;
        return rest.starts_with(['(', '{']) || is_capitals || is_word || is_parameter;
    }
    let is_between = |open, close| value.starts_with(open) && value.ends_with(close);
    value.starts_with('`')
        || value.starts_with("{{")
        || value.starts_with("%(")
        || value == "%s"
        || (is_between('{', '}') && !value.contains([':', '-']))
        || is_between('<', '>')
        || is_between('%', '%')
        || is_between('+', '+')
}

/// Whether it is a keyword, a version, a path, an address or only punctuation.
pub fn is_ordinary(value: &str) -> bool {
    // A generated password may start with a slash, but a top-level folder's name is not random.
    let top = value.strip_prefix('/').and_then(|rest| rest.split('/').next()).unwrap_or_default();
    let is_generated = is_random(top) || is_mixed(top);
    let is_path = !is_generated && ["/", "./", "../", "~/"].iter().any(|it| value.starts_with(it));
    let is_version = value.matches('.').count() == 2
        && value.chars().all(|c| c.is_ascii_digit() || ".^~>=".contains(c));
    value == MASK
        || is_version
        || !value.contains(char::is_alphanumeric)
        || KEYWORDS.iter().any(|word| value.eq_ignore_ascii_case(word))
        || (is_path && is_plain(value) && !is_base64(value))
        || value.starts_with("https://")
        || value.starts_with("http://")
}

/// Whether it is unlike a word, a name from source code or a file's name.
pub fn is_unlike_a_word(value: &str) -> bool {
    if value.len() < 6 || value.contains(char::is_whitespace) || value.starts_with('-') {
        return false;
    }
    if is_base64(value) {
        return true;
    }
    let is_dotted_name = value.contains('.')
        && value.split('.').all(|part| part.starts_with(|c: char| c.is_alphabetic() || c == '_'))
        && value.chars().filter(char::is_ascii_digit).count() < 4;
    let has_digit = value.contains(|c: char| c.is_ascii_digit());
    let has_symbol = value.trim_end_matches('!').contains(['!', '@', '#', '^']);
    let is_phrase = value.matches('-').count() >= 2;
    !is_dotted_name
        && (!value.contains('/') || (has_digit && has_both_cases(value) && !value.contains('.')))
        && value.contains(char::is_alphabetic)
        && (has_digit || has_symbol || is_phrase)
}

/// Whether it is only words and numbers with punctuation between them, such as `prod-db-1`.
pub fn is_made_of_words(value: &str) -> bool {
    let is_word = |part: &str| part.len() < 6 || part.chars().all(char::is_alphabetic);
    let is_number = |part: &str| part.chars().all(|c| c.is_ascii_digit());
    !is_base64(value) && value.split(['-', '_', ':', '.']).all(|it| is_word(it) || is_number(it))
}

pub fn is_random(value: &str) -> bool {
    value.len() >= 12 && is_unlike_a_word(value)
}

/// Random base64 has far more capitals than a name in camel case or a path.
pub fn is_base64(value: &str) -> bool {
    let capitals = value.bytes().filter(u8::is_ascii_uppercase).count();
    value.len() >= 16
        && capitals * 4 >= value.len()
        && has_both_cases(value)
        && value.chars().all(|c| c.is_ascii_alphanumeric() || "+/=_-".contains(c))
}

/// Whether it has small letters, capitals and digits, as a generated password does.
pub fn is_mixed(value: &str) -> bool {
    has_both_cases(value) && value.contains(|c: char| c.is_ascii_digit())
}

pub fn has_both_cases(value: &str) -> bool {
    value.contains(char::is_lowercase) && value.contains(char::is_uppercase)
}

pub fn is_identifier_char(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}
