//! One word of a shell command, with its quotes removed.

#[derive(Debug, Clone)]
pub struct Word {
    pub text: String,
    /// It has the form `NAME=value`.
    pub assigns: bool,
}

impl Word {
    /// Also returns whether the shell passes exactly this text on, with nothing expanded.
    pub fn read(source: &str) -> (Self, bool) {
        let mut text = String::new();
        // zsh replaces `=ls` with the program's path.
        let mut is_literal = !source.starts_with('=') || source.bytes().all(|it| it == b'=');
        let mut quote = None;
        let mut characters = source.chars();
        let has_list = source.contains(',') || source.contains("..");
        while let Some(character) = characters.next() {
            match (quote, character) {
                (None, '\'' | '"') => quote = Some(character),
                (Some(open), _) if open == character => quote = None,
                (Some('\''), _) => text.push(character),
                (_, '\\') => match characters.next() {
                    Some('\n') => {}
                    Some(next) if quote.is_none() || "$`\"\\".contains(next) => text.push(next),
                    Some(next) => text.extend(['\\', next]),
                    None => is_literal = false,
                },
                (Some(_), _) => {
                    // A dollar sign before the closing quote, as in a pattern, stays as it is.
                    let is_last = characters.as_str().starts_with('"');
                    is_literal &= character != '`' && (character != '$' || is_last);
                    text.push(character);
                }
                (None, _) => {
                    let is_special = "$`*?[()<>|&; ".contains(character) || character.is_control();
                    is_literal &= !(is_special || character == '{' && has_list);
                    text.push(character);
                }
            }
        }
        let name = source.split_once('=').map_or("", |(name, _)| name.trim_end_matches('+'));
        let assigns = name.starts_with(|it: char| !it.is_ascii_digit())
            && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
        (Self { text, assigns }, is_literal && quote.is_none() && !source.starts_with('#'))
    }
}
