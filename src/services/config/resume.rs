//! Where an agent's callbacks go: an operator's address, with placeholders for a request to fill.

use std::{collections::BTreeMap, sync::LazyLock, time::Duration};

use http::{HeaderMap, HeaderName, HeaderValue};
use percent_encoding::{AsciiSet, CONTROLS, NON_ALPHANUMERIC, utf8_percent_encode};
use regex::Regex;
use secrecy::ExposeSecret;
use url::{Position, Url};

use super::{place::Place, secret::Secret};
use crate::model::domain::{id::CallId, request::Context};

static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{(\w+)\}").expect("a valid pattern"));

const IN_URL: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
const IN_HEADER: &AsciiSet = &CONTROLS.add(b'%');

/// sayso sets these itself.
const OWN_HEADERS: &[&str] = &[
    "host",
    "content-length",
    "content-type",
    "webhook-id",
    "webhook-timestamp",
    "webhook-signature",
];

#[derive(Clone)]
pub struct Resume {
    url: String,
    headers: Vec<(HeaderName, Header)>,
    pub timeout: Duration,
}

#[derive(Clone)]
enum Header {
    Template(String),
    /// A value from the environment or a file. Braces in it are not placeholders.
    Fixed(HeaderValue),
}

impl Resume {
    pub(super) fn check(
        url: &str,
        headers: &BTreeMap<String, Secret>,
        timeout: Duration,
        agent: &Place,
    ) -> Option<Self> {
        let headers = headers.iter().filter_map(|(name, value)| {
            let place = agent.at("resume_headers").at(name);
            place.check(check_header(name, value, value.resolve(&place)?.expose_secret()))
        });
        let headers = headers.collect();
        agent.at("resume_url").check(check_url(url))?;
        Some(Self { url: url.to_owned(), headers, timeout })
    }

    /// The error names the placeholder that the request cannot fill.
    pub fn fill(&self, context: &Context, first_call: &CallId) -> Result<(Url, HeaderMap), String> {
        let first_call = first_call.as_str();
        let url = parse_url(&fill(&self.url, context, first_call, IN_URL)?)?;
        let mut headers = HeaderMap::new();
        for (name, header) in &self.headers {
            let value = match header {
                Header::Fixed(value) => value.clone(),
                Header::Template(template) => {
                    header_value(&fill(template, context, first_call, IN_HEADER)?)?
                }
            };
            headers.insert(name.clone(), value);
        }
        Ok((url, headers))
    }
}

fn fill(
    template: &str,
    context: &Context,
    first_call: &str,
    unsafe_bytes: &'static AsciiSet,
) -> Result<String, String> {
    let mut filled = String::new();
    let mut done = 0;
    for found in PLACEHOLDER.find_iter(template) {
        let name = found.as_str().trim_matches(['{', '}']);
        let value = match name {
            "thread" => context.thread.as_deref(),
            "run" => context.run.as_deref(),
            "tenant" => context.tenant.as_deref(),
            "requested_by" => context.requested_by.as_deref(),
            "call" => Some(first_call),
            _ => {
                return Err(format!(
                    "{{{name}}} is no placeholder; use thread, run, tenant, requested_by or call"
                ));
            }
        };
        let value = value
            .ok_or_else(|| format!("{name}: this agent's callback needs it, and it is missing"))?;
        // Even when percent-encoded, `.` and `..` would change the URL's path.
        if matches!(value, "." | "..") {
            return Err(format!("{name}: \"{value}\" cannot be part of the callback's address"));
        }
        filled.push_str(&template[done..found.start()]);
        filled.extend(utf8_percent_encode(value, unsafe_bytes));
        done = found.end();
    }
    Ok(filled + &template[done..])
}

fn fill_with(template: &str, word: &str) -> Result<String, String> {
    let some = || Some(word.to_owned());
    let context = Context {
        tenant: some(),
        thread: some(),
        run: some(),
        parent_run: None,
        requested_by: some(),
    };
    fill(template, &context, word, IN_URL)
}

fn check_url(template: &str) -> Result<(), String> {
    let (one, other) =
        (parse_url(&fill_with(template, "a")?)?, parse_url(&fill_with(template, "b")?)?);
    if one[..Position::BeforePath] != other[..Position::BeforePath] {
        return Err(
            "a placeholder cannot be in the host: a submission would choose where callbacks go"
                .into(),
        );
    }
    Ok(())
}

fn check_header(name: &str, source: &Secret, text: &str) -> Result<(HeaderName, Header), String> {
    let name = header_name(name)?;
    let header = match source {
        Secret::Inline(_) => {
            header_value(&fill_with(text, "a")?).map(|_| Header::Template(text.to_owned()))?
        }
        _ => Header::Fixed(header_value(text)?),
    };
    Ok((name, header))
}

pub(super) fn parse_url(text: &str) -> Result<Url, String> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| "expected an http or https address".to_owned())
}

pub(super) fn header_name(name: &str) -> Result<HeaderName, String> {
    let name = HeaderName::try_from(name).map_err(|_| "not a valid header name")?;
    if OWN_HEADERS.contains(&name.as_str()) {
        return Err("sayso sets this header itself".into());
    }
    Ok(name)
}

pub(super) fn header_value(text: &str) -> Result<HeaderValue, String> {
    let mut value =
        HeaderValue::from_str(text).map_err(|_| "a header cannot hold control characters")?;
    value.set_sensitive(true);
    Ok(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn address(thread: &str) -> Result<String, String> {
        let context = Context { thread: Some(thread.to_owned()), ..Context::default() };
        let resume = Resume {
            url: "https://app.example/c/{thread}/go".into(),
            headers: Vec::new(),
            timeout: Duration::ZERO,
        };
        resume.fill(&context, &CallId::new("0")).map(|(url, _)| url.into())
    }

    #[test]
    fn a_value_fills_exactly_one_segment() {
        assert_eq!(
            address("../a?b#{run}").unwrap(),
            "https://app.example/c/..%2Fa%3Fb%23%7Brun%7D/go"
        );
        assert_eq!(address("%2e%2e").unwrap(), "https://app.example/c/%252e%252e/go");
        assert!(address("..").is_err());
    }

    #[test]
    fn a_submission_cannot_choose_the_host() {
        assert!(check_url("https://app.example/{tenant}?t={thread}").is_ok());
        for template in [
            "https://{tenant}.example/",
            "https://app.example{thread}",
            "https://{run}@app.example/",
        ] {
            assert!(check_url(template).unwrap_err().contains("host"), "{template}");
        }
    }
}
