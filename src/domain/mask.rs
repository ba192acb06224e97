//! Hiding secrets before anything is shown or chained into the audit log.
//!
//! Views and audit entries take only the `Masked*` types, and only a [`Masker`] makes them.

use std::{
    borrow::Cow,
    cell::Cell,
    collections::{BTreeSet, HashSet},
    ops::Range,
    sync::LazyLock,
};

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use regex::Regex;
use serde::{Deserialize, Serialize, Serializer, ser::SerializeMap};

use super::json::{Json, RawJson};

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
        MaskedText(self.mask_text(text, &mut false).into_owned())
    }

    pub fn json(&self, value: &Json) -> MaskedJson {
        let rewrite = Rewrite { masker: self, keeps_concealed: false, conceals: Cell::new(false) };
        let json = RawJson::of(&Rewritten(&rewrite, value));
        MaskedJson { json, conceals: rewrite.conceals.get() }
    }

    /// What Details shows an eligible person: secret keys stay hidden, and nothing else conceals.
    pub fn unconcealed(&self, value: &Json) -> Json {
        let rewrite = Rewrite { masker: self, keeps_concealed: true, conceals: Cell::new(false) };
        let json = RawJson::of(&Rewritten(&rewrite, value));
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

    fn mask_text<'t>(&self, text: &'t str, conceals: &mut bool) -> Cow<'t, str> {
        let mut spans: Vec<Range<usize>> = url_passwords(text).collect();
        // `https://a:$(reboot)@host` is a command and `https://evil:1#@good` another host.
        let is_plain = |c: char| c.is_alphanumeric() || "%._~+=!*,@:-".contains(c);
        *conceals |= spans.iter().any(|at| !text[at.clone()].chars().all(is_plain));
        let passwords = spans.len();
        for found in self.repeats.iter().flat_map(|repeats| repeats.find_overlapping_iter(text)) {
            // Secrets that nest in each other could otherwise make this quadratic.
            if spans.len() > text.len() {
                *conceals = true;
                return MASK.into();
            }
            let before = spans[..passwords].partition_point(|at| at.end < found.end());
            *conceals |= spans[..passwords].get(before).is_none_or(|at| at.start > found.start());
            spans.push(found.range());
        }
        if spans.is_empty() {
            return text.into();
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
        (masked + &text[done..]).into()
    }
}

/// One pass over a value, which hides what is under secret keys and masks all other text.
struct Rewrite<'a> {
    masker: &'a Masker,
    /// Text stays as it is where a mask would conceal.
    keeps_concealed: bool,
    conceals: Cell<bool>,
}

impl Rewrite<'_> {
    fn mask<'t>(&self, text: &'t str) -> Cow<'t, str> {
        let mut conceals = false;
        let masked = self.masker.mask_text(text, &mut conceals);
        self.conceals.update(|so_far| so_far || conceals);
        if conceals && self.keeps_concealed { text.into() } else { masked }
    }

    fn keys<'t>(&self, members: &'t [(String, Json)]) -> Vec<Cow<'t, str>> {
        let mut keys = Vec::from_iter(members.iter().map(|(key, _)| self.mask(key)));
        // Two keys may differ only in what was just hidden.
        if keys.iter().zip(members).any(|(shown, (key, _))| shown != key) {
            let mut taken = HashSet::new();
            for (index, shown) in keys.iter_mut().enumerate() {
                while !taken.insert(shown.clone()) {
                    *shown = format!("{shown} ({index})").into();
                }
            }
        }
        keys
    }
}

/// Goes straight to text: a second tree would double what a large call costs.
struct Rewritten<'a>(&'a Rewrite<'a>, &'a Json);

impl Serialize for Rewritten<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let Self(rewrite, value) = *self;
        match value {
            Json::String(text) => to.serialize_str(&rewrite.mask(text)),
            Json::Number(digits) => match rewrite.mask(digits) {
                same if same == *digits => value.serialize(to),
                masked => to.serialize_str(&masked),
            },
            Json::Array(items) => to.collect_seq(items.iter().map(|item| Self(rewrite, item))),
            Json::Object(members) => {
                let mut object = to.serialize_map(Some(members.len()))?;
                for (shown, (key, member)) in rewrite.keys(members).iter().zip(members) {
                    match member {
                        Json::Null | Json::Bool(_) => object.serialize_entry(shown, member)?,
                        _ if rewrite.masker.is_secret_key(key) => {
                            object.serialize_entry(shown, MASK)?
                        }
                        _ => object.serialize_entry(shown, &Self(rewrite, member))?,
                    }
                }
                object.end()
            }
            Json::Null | Json::Bool(_) => value.serialize(to),
        }
    }
}

/// `X-API-Key`, `apiKey` and `api_key` are one key.
fn normalise(key: &str) -> String {
    let mut plain = String::with_capacity(key.len());
    for letter in key.chars().filter(|c| c.is_alphanumeric()) {
        match letter.is_ascii() {
            true => plain.push(letter.to_ascii_lowercase()),
            false => plain.extend(letter.to_lowercase()),
        }
    }
    plain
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
