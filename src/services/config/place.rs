//! Reporting a problem in a TOML file with its line, and without the line's text, which may hold
//! a secret.

use std::{
    cell::RefCell,
    fmt::Display,
    ops::Range,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use anyhow::{anyhow, bail};
use regex::Regex;
use serde::de::DeserializeOwned;
use toml::de::{DeTable, DeValue};

use crate::model::domain::text::visible;

/// Matches the value that serde quotes in an error, which may be a secret.
static QUOTED_VALUE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?s)(string|integer|floating point) ["`].*["`], expected"#)
        .expect("a valid pattern")
});

pub struct Document<'a> {
    text: &'a str,
    path: &'a Path,
    root: DeValue<'a>,
    errors: RefCell<Vec<(usize, String)>>,
    warnings: RefCell<Vec<(usize, String)>>,
}

/// A key in the document. If the file leaves it out, its problems point at the enclosing table.
#[derive(Clone)]
pub struct Place<'a> {
    document: &'a Document<'a>,
    value: Option<&'a DeValue<'a>>,
    offset: usize,
    label: String,
}

impl<'a> Document<'a> {
    pub fn parse<T: DeserializeOwned>(text: &'a str, path: &'a Path) -> anyhow::Result<(Self, T)> {
        let describe = |key: &str, error: &toml::de::Error| {
            let message = QUOTED_VALUE.replace(error.message(), "$1, expected");
            let message = format!("{key}{}", message.replace("unknown field", "unknown key"));
            let before = 0..error.span().map_or(0, |span| span.start);
            anyhow!(located(path, 1 + line_breaks(text, before), &message))
        };
        let table = DeTable::parse(text).map_err(|error| describe("", &error))?;
        let content = serde_path_to_error::deserialize(toml::Deserializer::from(table.clone()))
            .map_err(|error| describe(&format!("{}: ", error.path()), error.inner()))?;
        let root = DeValue::Table(table.into_inner());
        Ok((
            Self { text, path, root, errors: RefCell::default(), warnings: RefCell::default() },
            content,
        ))
    }

    /// Parses text that came over the network. Its errors have no line numbers, and it may not
    /// refer to files or variables.
    pub fn parse_remote<T: DeserializeOwned>(text: &'a str) -> anyhow::Result<(Self, T)> {
        Self::parse(text, Path::new(""))
    }

    pub fn root(&'a self) -> Place<'a> {
        Place { document: self, value: Some(&self.root), offset: 0, label: String::new() }
    }

    /// The warnings, or an error that lists every problem.
    pub fn finish(&self) -> anyhow::Result<Vec<String>> {
        let in_order = |found: &RefCell<Vec<(usize, String)>>| -> Vec<String> {
            let mut found = found.take();
            found.sort();
            found.dedup();
            let (mut line, mut counted) = (1, 0);
            let in_place = found.iter().map(|(offset, message)| {
                line += line_breaks(self.text, counted..*offset);
                counted = *offset;
                located(self.path, line, message)
            });
            in_place.collect()
        };
        match in_order(&self.errors) {
            errors if errors.is_empty() => Ok(in_order(&self.warnings)),
            errors => bail!(errors.join("\n")),
        }
    }
}

fn is_remote(path: &Path) -> bool {
    path.as_os_str().is_empty()
}

fn line_breaks(text: &str, range: Range<usize>) -> usize {
    let bytes = text.as_bytes().get(range).unwrap_or_default();
    bytes.iter().filter(|&&byte| byte == b'\n').count()
}

fn located(path: &Path, line: usize, message: &str) -> String {
    if is_remote(path) {
        return visible(message).to_string();
    }
    format!("{}, line {line}: {}", path.display(), visible(message))
}

impl<'a> Place<'a> {
    pub fn at(&self, key: &str) -> Self {
        let label =
            if self.label.is_empty() { key.to_owned() } else { format!("{}.{key}", self.label) };
        self.child(self.value.and_then(|value| value.get(key)), label)
    }

    pub fn item(&self, index: usize) -> Self {
        self.child(self.value.and_then(|value| value.get(index)), self.label.clone())
    }

    fn child(&self, found: Option<&'a toml::Spanned<DeValue<'a>>>, label: String) -> Self {
        let offset = found.map_or(self.offset, |value| value.span().start);
        Self { document: self.document, value: found.map(toml::Spanned::get_ref), offset, label }
    }

    /// The keys written in this table.
    pub fn keys(&self) -> impl Iterator<Item = &'a str> {
        let table = self.value.and_then(DeValue::as_table);
        table.into_iter().flat_map(|table| table.keys()).map(|key| key.get_ref().as_ref())
    }

    pub fn fail(&self, message: impl Display) {
        self.document.errors.borrow_mut().push((self.offset, format!("{}: {message}", self.label)));
    }

    pub fn warn(&self, message: impl Display) {
        self.document
            .warnings
            .borrow_mut()
            .push((self.offset, format!("{}: {message}", self.label)));
    }

    pub fn check<T>(&self, result: Result<T, impl Display>) -> Option<T> {
        result.map_err(|message| self.fail(message)).ok()
    }

    /// Checks each item of the list at this place, and keeps the good ones.
    pub fn check_each<T, All: FromIterator<T>>(
        &self,
        items: &[String],
        check: impl Fn(&str) -> Result<T, String>,
    ) -> All {
        items
            .iter()
            .enumerate()
            .filter_map(|(index, item)| self.item(index).check(check(item)))
            .collect()
    }

    /// Relative paths start at the file's folder.
    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.document.path.parent().unwrap_or(Path::new("")).join(path)
    }

    /// Refuses a reference to a file or variable in remote text. Otherwise a token's holder could
    /// have the server's secrets sent to them.
    pub fn may_refer(&self) -> Result<(), String> {
        if is_remote(self.document.path) {
            return Err(
                "give the value itself; only sayso.toml may name a variable or a file".into()
            );
        }
        Ok(())
    }

    /// Reads a file that the document names, without any byte order mark.
    pub fn read(&self, path: &str) -> Result<String, String> {
        self.may_refer()?;
        Ok(read_text(&self.path(path))?.trim_start_matches('\u{FEFF}').to_owned())
    }
}

pub fn read_text(path: &Path) -> Result<String, String> {
    let bytes =
        std::fs::read(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
    match String::from_utf8(bytes) {
        // UTF-16 with no byte order mark passes for UTF-8 that is full of zeros.
        Ok(text) if !text.contains('\0') => Ok(text),
        _ => Err(format!("{} is in another encoding; save it as UTF-8", path.display())),
    }
}
