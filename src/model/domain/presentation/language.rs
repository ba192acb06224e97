//! Guesses what a block of text is written in. The guess changes none of its characters.

use super::TextKind;

const SHELL_KEYS: [&str; 5] = ["command", "cmd", "shell", "bash", "script"];
/// Under these keys, SQL is also known in lower case.
const QUERY_KEYS: [&str; 3] = ["query", "statement", "migration"];
const SQL_OPENINGS: [&str; 12] = [
    "SELECT ",
    "INSERT INTO ",
    "UPDATE ",
    "DELETE FROM ",
    "CREATE ",
    "ALTER ",
    "DROP ",
    "TRUNCATE ",
    "GRANT ",
    "WITH ",
    "BEGIN;",
    "MERGE INTO ",
];

pub fn guess(key: &str, text: &str) -> TextKind {
    let is_named = |name: &&str| key.eq_ignore_ascii_case(name);
    let mut code = text.lines().map(str::trim).filter(|it| !it.is_empty() && !it.starts_with("--"));
    let first = code.next().unwrap_or_default();
    let runs_in_a_shell = match first.strip_prefix("#!") {
        Some(interpreter) => interpreter.split_whitespace().any(|word| word.ends_with("sh")),
        None => SHELL_KEYS.iter().any(is_named),
    };
    let opens_sql = |opening: &&str| {
        first.get(..opening.len()).is_some_and(|start| {
            start == *opening
                || (start.eq_ignore_ascii_case(opening) && QUERY_KEYS.iter().any(is_named))
        })
    };
    if text.starts_with("diff --git ") || (text.starts_with("--- ") && first.starts_with("+++ ")) {
        TextKind::Patch
    } else if is_named(&"sql") || SQL_OPENINGS.iter().any(opens_sql) {
        TextKind::Sql
    } else if runs_in_a_shell {
        TextKind::Shell
    } else {
        TextKind::Plain
    }
}

/// However short such a statement is, it gets a block, in which its comment can be marked.
pub fn is_sql_with_a_comment(key: &str, text: &str) -> bool {
    (text.contains("--") || text.contains("/*")) && guess(key, text) == TextKind::Sql
}
