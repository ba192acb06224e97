//! How the operator wants one tool's calls shown. The serde form is that of `sayso.toml`.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{
    Link, Reading, TextKind,
    reading::{self, currency},
    template::Template,
};
use crate::model::domain::{
    json::Json,
    mask::MASK,
    named::named_enum,
    text::{excerpt, is_invisible},
};

const MAX_LABEL_CHARS: usize = 40;
const MAX_TITLE_CHARS: usize = 120;
/// How much of one value a title shows.
const TITLE_VALUE_BYTES: usize = 60;

named_enum! {
    Format {
        Money = "money", Time = "time", Text = "text", Sql = "sql", Shell = "shell", Diff = "diff"
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Formats {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub title: Option<Template>,
    /// By key. A nested key is its path with dots, and without positions in lists.
    #[serde(default)]
    pub fields: BTreeMap<String, FieldFormat>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FieldFormat {
    #[serde(rename = "as", skip_serializing_if = "Option::is_none")]
    format: Option<Format>,
    #[serde(skip_serializing_if = "Option::is_none")]
    currency: Option<Template>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    minor_units: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    label: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    link: Option<Template>,
}

/// Where a placeholder is looked up: beside the value first, and then among the arguments.
#[derive(Clone, Copy)]
pub(super) struct Scope<'a> {
    pub parent: &'a Json,
    pub arguments: &'a Json,
}

impl<'a> Scope<'a> {
    fn find(self, path: &str) -> Option<&'a Json> {
        find(self.parent, path).or_else(|| find(self.arguments, path)).map(|(value, _)| value)
    }
}

/// Returns the value and the object that holds it.
fn find<'a>(json: &'a Json, path: &str) -> Option<(&'a Json, &'a Json)> {
    path.split('.').try_fold((json, json), |(parent, _), key| Some((parent.member(key)?, parent)))
}

impl Formats {
    /// `None` without a title, and when an argument that it names is absent, a list or an object.
    pub fn title(&self, arguments: &Json) -> Option<String> {
        self.title.as_ref()?.fill(|path| {
            let (value, parent) = find(arguments, path)?;
            let format = self.fields.get(path);
            let shown = match format.and_then(|it| it.reading(value, Scope { parent, arguments })) {
                Some(reading) => reading.to_string(),
                None => excerpt(value.scalar_text()?, TITLE_VALUE_BYTES),
            };
            // A value must not seem to close its own quotation.
            let is_quote = |it| "“”„‟\"″＂«»❝❞〝〞ˮ".contains(it);
            Some(format!("“{}”", shown.replace(is_quote, "'")))
        })
    }

    /// What to tell someone who edits this argument, if it is money in minor units.
    pub fn unit_hint(&self, key: &str, arguments: &Json) -> Option<String> {
        let format = self.fields.get(key).filter(|format| format.minor_units)?;
        let value = arguments.member(key)?;
        let reading = format.reading(value, Scope { parent: arguments, arguments });
        Some(match reading.zip(value.scalar_text()) {
            Some((money, raw)) => format!("In minor units: {raw} is {money}."),
            None => "In minor units, such as cents.".to_owned(),
        })
    }

    /// Writes a sum of this argument as money in this call's currency, if that is its format.
    pub fn money(&self, path: &str, sum: &str, arguments: &Json) -> Option<String> {
        let format = self.fields.get(path).filter(|it| it.format == Some(Format::Money))?;
        let text_at = |path: &str| Some(find(arguments, path)?.0.scalar_text()?.to_owned());
        reading::money(sum, &format.currency.as_ref()?.fill(text_at)?, format.minor_units)
    }

    /// Whether calls have one currency for this argument, if they agree where `is_alike` says.
    pub fn has_one_currency(&self, path: &str, is_alike: impl Fn(&str) -> bool) -> bool {
        let currency = self.fields.get(path).and_then(|format| format.currency.as_ref());
        currency.is_some_and(|it| it.fill(|path| is_alike(path).then(String::new)).is_some())
    }

    pub fn label(&self, path: &str) -> Option<&str> {
        self.fields.get(path)?.label()
    }

    pub fn paths_in_minor_units(&self) -> impl Iterator<Item = &str> {
        self.fields.iter().filter(|(_, format)| format.minor_units).map(|(path, _)| path.as_str())
    }

    pub fn title_fault(&self) -> Option<String> {
        words_fault(self.title.as_ref()?.source(), MAX_TITLE_CHARS)
    }

    /// Each fault, with the key of its field.
    pub fn field_faults(&self) -> Vec<(&str, String)> {
        let mut labels = BTreeSet::new();
        let mut faults = Vec::new();
        for (key, field) in &self.fields {
            faults.extend(field.fault().map(|fault| (key.as_str(), fault)));
            let parent = key.rsplit_once('.').map(|(parent, _)| parent);
            if field.label.as_ref().is_some_and(|label| !labels.insert((parent, label))) {
                faults.push((key, "another field has the same label".to_owned()));
            }
        }
        faults
    }
}

fn words_fault(words: &str, max_chars: usize) -> Option<String> {
    let is_fit = !words.trim().is_empty()
        && words.chars().count() <= max_chars
        && !words.contains(|it: char| it.is_ascii() && is_invisible(it));
    (!is_fit).then(|| format!("must be one line of 1 to {max_chars} characters"))
}

impl FieldFormat {
    fn fault(&self) -> Option<String> {
        let is_money = self.format == Some(Format::Money);
        if is_money && self.currency.is_none() {
            return Some("money needs a `currency`, such as \"EUR\" or \"{currency}\"".to_owned());
        }
        if !is_money && (self.currency.is_some() || self.minor_units) {
            return Some("`currency` and `minor_units` need `as = \"money\"`".to_owned());
        }
        if let Some(code) = self.currency.as_ref().and_then(|it| it.fill(|_| None))
            && currency(&code).is_none()
        {
            return Some(format!("\"{code}\" is not an ISO 4217 currency code"));
        }
        if let Some(fault) = self.label.as_ref().and_then(|it| words_fault(it, MAX_LABEL_CHARS)) {
            return Some(format!("its label {fault}"));
        }
        self.link.as_ref()?.check_link().err().map(|fault| format!("its link {fault}"))
    }

    pub fn link_host(&self) -> Option<String> {
        Some(self.link.as_ref()?.site()?.host_str()?.to_owned())
    }

    pub(super) fn label(&self) -> Option<&str> {
        self.label.as_deref().map(str::trim)
    }

    pub(super) fn text_kind(&self) -> Option<TextKind> {
        match self.format? {
            Format::Text => Some(TextKind::Plain),
            Format::Sql => Some(TextKind::Sql),
            Format::Shell => Some(TextKind::Shell),
            Format::Diff => Some(TextKind::Patch),
            Format::Money | Format::Time => None,
        }
    }

    /// `None` for a value that does not fit the format.
    pub(super) fn reading(&self, value: &Json, scope: Scope) -> Option<Reading> {
        let text = value.scalar_text()?;
        match self.format? {
            Format::Money => {
                let code = self.currency.as_ref()?;
                let code = code.fill(|path| Some(scope.find(path)?.scalar_text()?.to_owned()))?;
                reading::money(text, &code, self.minor_units).map(Reading::Money)
            }
            Format::Time => reading::time(text).map(Reading::Time),
            Format::Text | Format::Sql | Format::Shell | Format::Diff => None,
        }
    }

    pub(super) fn link(&self, name: &str, scope: Scope) -> Option<Link> {
        let url = self.link.as_ref()?.fill_link(|path| {
            let value = scope.find(path).filter(|value| **value != Json::Null)?;
            value.scalar_text().filter(|text| !text.contains(MASK))
        })?;
        Some(Link { label: self.label().unwrap_or(name).to_owned(), url })
    }
}
