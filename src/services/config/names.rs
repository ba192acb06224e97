//! Names as people type them. One that could never match is refused, so that no rule misses.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::model::domain::text::{is_invisible, joined};

static CHOICES: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{(.*?)\}").expect("a valid pattern"));

/// How a name is compared.
pub(super) fn normalise(name: &str) -> String {
    name.trim().to_lowercase()
}

/// One name, without the spaces around it.
pub(super) fn single(name: &str) -> Result<String, String> {
    let name = name.trim();
    if name.is_empty() {
        return Err("the name is empty".to_owned());
    }
    if name.contains(is_invisible) {
        return Err(format!("\"{name}\" holds an invisible character; type it again"));
    }
    if name.contains([',', ';', '|']) {
        return Err(format!("\"{name}\" would be read as one name; give each in its own quotes"));
    }
    Ok(name.to_owned())
}

/// One glob, without the spaces around it or around the choices in its braces.
pub fn glob(text: &str) -> Result<String, String> {
    // Between braces a comma separates choices, and elsewhere it is a mistake.
    let outside = CHOICES.replace_all(text, "{…}");
    single(&outside)?;
    let tidy = CHOICES.replace_all(text.trim(), |found: &Captures| {
        format!("{{{}}}", joined(found[1].split(',').map(str::trim), ","))
    });
    single(&tidy.replace(',', " "))?;
    Ok(tidy.into_owned())
}
