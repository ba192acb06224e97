//! Guesses what a block of text is written in. The guess decides only its colours.

use super::TextKind;

const SHELL_KEYS: [&str; 5] = ["command", "cmd", "shell", "bash", "script"];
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
    if text.starts_with("diff --git ") || (text.starts_with("--- ") && first.starts_with("+++ ")) {
        TextKind::Patch
    } else if is_named(&"sql") || SQL_OPENINGS.iter().any(|opening| first.starts_with(opening)) {
        TextKind::Sql
    } else if runs_in_a_shell {
        TextKind::Shell
    } else {
        TextKind::Plain
    }
}
