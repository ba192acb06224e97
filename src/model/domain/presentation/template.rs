//! The operator's text with `{placeholders}` for arguments.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use url::Url;

/// Longer addresses are refused by some browsers and by Slack.
const MAX_LINK_BYTES: usize = 2000;
const ENCODED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Template {
    source: String,
    /// Each placeholder's name, with the text before it.
    placeholders: Vec<(String, String)>,
    end: String,
}

impl Template {
    pub(super) fn source(&self) -> &str {
        &self.source
    }

    /// `None` if any placeholder has no value.
    pub(super) fn fill(&self, value_of: impl Fn(&str) -> Option<String>) -> Option<String> {
        let mut filled = String::new();
        for (before, name) in &self.placeholders {
            filled += before;
            filled += &value_of(name)?;
        }
        Some(filled + &self.end)
    }

    pub(super) fn fill_link<'a>(
        &self,
        value_of: impl Fn(&str) -> Option<&'a str>,
    ) -> Option<String> {
        let filled = self.fill(|name| {
            let value = value_of(name).filter(|value| value.len() <= MAX_LINK_BYTES)?;
            // Browsers resolve `.` and `..` even when they are encoded, which would change the path.
            let names_something = value.contains(|it| it != '.');
            names_something.then(|| utf8_percent_encode(value, ENCODED).to_string())
        })?;
        Url::parse(&filled).ok().map(String::from).filter(|url| url.len() <= MAX_LINK_BYTES)
    }

    /// The site that a link leads to.
    pub(super) fn site(&self) -> Option<Url> {
        let fixed = self.placeholders.first().map_or(&self.end, |(before, _)| before);
        Url::parse(fixed).ok().filter(|it| matches!(it.scheme(), "https" | "http"))
    }

    /// The error completes "its link …".
    pub(super) fn check_link(&self) -> Result<(), &'static str> {
        let Some(site) = self.site() else {
            return Err("must start with https:// or http://, and a host");
        };
        if !site.username().is_empty() || site.password().is_some() {
            return Err("must hold no user or password, since everyone who sees a call sees it");
        }
        let sample = self.fill_link(|_| Some("1")).and_then(|it| Url::parse(&it).ok());
        if sample.is_none_or(|it| it.origin() != site.origin()) {
            return Err("may have placeholders only after its host and a /");
        }
        Ok(())
    }
}

impl TryFrom<String> for Template {
    type Error = &'static str;

    fn try_from(source: String) -> Result<Self, Self::Error> {
        const FAULT: &str = "braces must come in pairs around an argument's name, as in {order}";
        let mut placeholders = Vec::new();
        let mut rest = source.trim();
        while let Some((before, after)) = rest.split_once('{') {
            let (name, after) = after.split_once('}').ok_or(FAULT)?;
            if before.contains('}') || name.contains('{') || name.trim().is_empty() {
                return Err(FAULT);
            }
            placeholders.push((before.to_owned(), name.trim().to_owned()));
            rest = after;
        }
        if rest.contains('}') {
            return Err(FAULT);
        }
        Ok(Self { end: rest.to_owned(), placeholders, source })
    }
}

impl From<Template> for String {
    fn from(template: Template) -> Self {
        template.source
    }
}
