//! Hiding secrets before anything is shown or chained into the audit log.
//!
//! Views and audit entries take only the `Masked*` types, and only a [`Masker`] makes them.

use std::{
    collections::{BTreeSet, HashSet},
    ops::Range,
    sync::LazyLock,
};

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use regex::Regex;
use serde::{Deserialize, Serialize};

use super::json::{Json, RawJson, quote};

pub const MASK: &str = "[hidden]";

/// Shorter values are too likely to appear in other text by chance.
const MIN_REPEAT_CHARS: usize = 8;

const SECRET_KEY_ENDINGS: &[&str] = &[
    "passwd",
    "passphrase",
    "secret",
    "secrets",
    "token",
    "apikey",
    "apikeys",
    "accesskey",
    "secretkey",
    "privatekey",
    "authorization",
    "credential",
    "credentials",
    "cookie",
];

static URL_PASSWORD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"://[^/\s:]*:([^/\s]+)@").expect("a valid pattern"));

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct MaskedText(String);

impl MaskedText {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct MaskedJson {
    json: RawJson,
    /// A mask covers part of an ordinary argument, so it could be hiding a payload.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    conceals: bool,
}

impl MaskedJson {
    pub fn raw(&self) -> &RawJson {
        &self.json
    }

    pub fn parse(&self) -> Json {
        self.json.parse().expect("masking keeps keys unique and adds no depth")
    }

    pub fn conceals(&self) -> bool {
        self.conceals
    }
}

/// Knows the secrets of one request.
pub struct Masker {
    /// The `redact` keys of the request's tools, normalised.
    redact: Vec<String>,
    repeats: Option<AhoCorasick>,
}

impl Masker {
    pub fn new<'a>(
        sources: impl IntoIterator<Item = &'a Json>,
        redact: impl IntoIterator<Item = &'a String>,
    ) -> Self {
        let redact = redact.into_iter().map(|key| normalise(key)).collect();
        let mut masker = Self { redact, repeats: None };
        let mut secrets = BTreeSet::new();
        for source in sources {
            masker.collect(source, false, &mut secrets);
        }
        secrets.retain(|secret| secret.chars().nth(MIN_REPEAT_CHARS - 1).is_some());
        if !secrets.is_empty() {
            let mut builder = AhoCorasick::builder();
            // The other automata cost far more memory for each byte of a long secret.
            builder.kind(Some(AhoCorasickKind::NoncontiguousNFA));
            masker.repeats = Some(builder.build(secrets).expect("a body is far below 2 GiB"));
        }
        masker
    }

    pub fn text(&self, text: &str) -> MaskedText {
        MaskedText(self.mask_text(text, &mut false))
    }

    pub fn json(&self, value: &Json) -> MaskedJson {
        let mut conceals = false;
        let json = self.rewrite(value, &mut |text| self.mask_text(text, &mut conceals));
        MaskedJson { json, conceals }
    }

    /// What Details shows an eligible person: secret keys stay hidden, and nothing else conceals.
    pub fn unconcealed(&self, value: &Json) -> Json {
        let json = self.rewrite(value, &mut |text| {
            let mut conceals = false;
            let masked = self.mask_text(text, &mut conceals);
            if conceals { text.to_owned() } else { masked }
        });
        json.parse().expect("masking keeps keys unique and adds no depth")
    }

    fn is_secret_key(&self, key: &str) -> bool {
        let key = normalise(key);
        key.contains("password")
            || SECRET_KEY_ENDINGS.iter().any(|ending| key.ends_with(ending))
            || self.redact.contains(&key)
    }

    fn collect<'a>(&self, value: &'a Json, is_secret: bool, secrets: &mut BTreeSet<&'a str>) {
        match value {
            Json::String(text) | Json::Number(text) if is_secret => {
                secrets.insert(text);
                secrets.extend(
                    ["Bearer ", "Basic "].iter().find_map(|scheme| text.strip_prefix(scheme)),
                );
            }
            Json::String(text) => secrets.extend(url_passwords(text).map(|at| &text[at])),
            Json::Array(items) => {
                items.iter().for_each(|item| self.collect(item, is_secret, secrets));
            }
            Json::Object(members) => {
                for (key, member) in members {
                    self.collect(member, is_secret || self.is_secret_key(key), secrets);
                }
            }
            _ => {}
        }
    }

    /// Hides values under secret keys, and passes all other text through `mask`.
    fn rewrite(&self, value: &Json, mask: &mut dyn FnMut(&str) -> String) -> RawJson {
        let mut text = String::new();
        self.write(value, mask, &mut text);
        RawJson::new(&text).expect("what is written is well-formed")
    }

    /// Straight to text: a second tree would double what a large call costs.
    fn write(&self, value: &Json, mask: &mut dyn FnMut(&str) -> String, out: &mut String) {
        let comma = |index| if index == 0 { "" } else { "," };
        match value {
            Json::String(text) => *out += &quote(&mask(text)),
            Json::Number(digits) => match mask(digits) {
                same if same == *digits => *out += digits,
                masked => *out += &quote(&masked),
            },
            Json::Array(items) => {
                out.push('[');
                for (index, item) in items.iter().enumerate() {
                    *out += comma(index);
                    self.write(item, mask, out);
                }
                out.push(']');
            }
            Json::Object(members) => {
                let mut taken = HashSet::new();
                out.push('{');
                for (index, (key, member)) in members.iter().enumerate() {
                    let mut shown = mask(key);
                    // Two keys may differ only in what was just hidden.
                    while !taken.insert(shown.clone()) {
                        shown = format!("{shown} ({index})");
                    }
                    out.extend([comma(index), &quote(&shown), ":"]);
                    if self.is_secret_key(key) && !matches!(member, Json::Null | Json::Bool(_)) {
                        *out += &quote(MASK);
                    } else {
                        self.write(member, mask, out);
                    }
                }
                out.push('}');
            }
            Json::Null | Json::Bool(_) => *out += &value.to_string(),
        }
    }

    fn mask_text(&self, text: &str, conceals: &mut bool) -> String {
        let mut spans: Vec<Range<usize>> = url_passwords(text).collect();
        // `https://a:$(reboot)@host` is a command and `https://evil:1#@good` another host.
        let is_plain = |c: char| c.is_alphanumeric() || "%._~+=!*,@:-".contains(c);
        *conceals |= spans.iter().any(|at| !text[at.clone()].chars().all(is_plain));
        let passwords = spans.len();
        for found in self.repeats.iter().flat_map(|repeats| repeats.find_overlapping_iter(text)) {
            // Secrets that nest in each other could otherwise make this quadratic.
            if spans.len() > text.len() {
                *conceals = true;
                return MASK.to_owned();
            }
            let before = spans[..passwords].partition_point(|at| at.end < found.end());
            *conceals |= spans[..passwords].get(before).is_none_or(|at| at.start > found.start());
            spans.push(found.range());
        }
        spans.sort_unstable_by_key(|at| at.start);
        let mut masked = String::with_capacity(text.len());
        let mut done = 0;
        for at in spans {
            if at.start >= done {
                masked.push_str(&text[done..at.start]);
                masked.push_str(MASK);
            }
            done = done.max(at.end);
        }
        masked + &text[done..]
    }
}

/// `X-API-Key`, `apiKey` and `api_key` are one key.
fn normalise(key: &str) -> String {
    key.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

fn url_passwords(text: &str) -> impl Iterator<Item = Range<usize>> {
    let found = text.contains("://").then(|| URL_PASSWORD.captures_iter(text));
    found.into_iter().flatten().filter_map(|parts| Some(parts.get(1)?.range()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::json::json;

    fn mask(text: &str) -> (String, bool) {
        let value = json(text);
        let masked = Masker::new([&value], &["Card Number".to_owned()]).json(&value);
        (masked.parse().to_string(), masked.conceals())
    }

    #[test]
    fn secret_keys_are_hidden_in_any_case_and_depth() {
        let (shown, conceals) = mask(
            r#"{"a":[{"X-API-Key":"k"}],"card_number":42,"Secret":{"b":1},"max_tokens":5,"reset_password":true}"#,
        );
        assert_eq!(
            shown,
            r#"{"a":[{"X-API-Key":"[hidden]"}],"card_number":"[hidden]","Secret":"[hidden]","max_tokens":5,"reset_password":true}"#
        );
        assert!(!conceals);
    }

    #[test]
    fn repeats_are_hidden_in_other_text_from_eight_characters() {
        let value = json(r#"{"Authorization":"Bearer abcd1234","token":"seven77"}"#);
        let masker = Masker::new([&value], []);
        assert_eq!(masker.text("use abcd1234, seven77").as_str(), "use [hidden], seven77");
    }

    #[test]
    fn overlapping_secrets_leave_nothing_behind() {
        let value = json(r#"{"token":"abcdefgh","secret":"abcdefgh-and-more"}"#);
        assert_eq!(Masker::new([&value], []).text("<abcdefgh-and-more>").as_str(), "<[hidden]>");
    }

    #[test]
    fn a_repeat_inside_an_argument_conceals_until_details() {
        let text = r#"{"token":"DROP TABLE users","sql":"DROP TABLE users"}"#;
        assert_eq!(mask(text), (r#"{"token":"[hidden]","sql":"[hidden]"}"#.into(), true));
        let value = json(text);
        assert_eq!(
            Masker::new([&value], []).unconcealed(&value).to_string(),
            r#"{"token":"[hidden]","sql":"DROP TABLE users"}"#
        );
        assert!(mask(r#"{"token":"99999999","amount":99999999}"#).1);
    }

    #[test]
    fn a_url_password_conceals_only_when_it_could_be_more_than_a_password() {
        assert_eq!(
            mask(r#"{"url":"postgres://app:p@ssw0rd-long@db/x"}"#),
            (r#"{"url":"postgres://app:[hidden]@db/x"}"#.into(), false)
        );
        assert!(mask(r#"{"cmd":"curl https://a:$(reboot)@host"}"#).1);
        assert!(mask(r#"{"url":"https://evil.example:1#@good.example"}"#).1);
    }

    #[test]
    fn keys_that_mask_alike_stay_apart() {
        let (shown, _) = mask(r#"{"secret":["aaaaaaaa","bbbbbbbb"],"aaaaaaaa":1,"bbbbbbbb":2}"#);
        assert_eq!(shown, r#"{"secret":"[hidden]","[hidden]":1,"[hidden] (2)":2}"#);
    }
}
