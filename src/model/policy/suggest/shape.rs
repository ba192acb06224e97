//! The narrowest condition that a set of arguments has in common.

use std::collections::{BTreeMap, BTreeSet};

use super::MIN_APPROVALS;
use crate::model::domain::{
    amount::Amount,
    json::Json,
    mask::MASK,
    text::{is_invisible, joined},
};

/// A chain of more conditions than this would be too deep to compile.
const MAX_KEYS: usize = 12;
const MAX_CHOICES: usize = 8;
const MAX_VALUE_BYTES: usize = 200;
/// How often a value must have been approved to be listed.
const MIN_REPEATS: usize = 3;

/// An argument whose name ends in one of these says what runs, where it goes or what it costs. It is
/// never left open.
const CONSEQUENTIAL: &str = "account address amount arg args argv bcc branch cc cmd code command \
    database destination email env environment file host iban namespace path payee permission price \
    query recipient role script sql statement table target to uri url";
/// An argument of such a name only tells things apart, so a range of it would mean nothing.
const IDENTIFIERS: &str = "customer id invoice no number order ticket user";
const PROSE: &str = "comment description message note reason subject summary thought title";

pub struct Shape<'a>(BTreeMap<&'a str, Argument>);

struct Argument {
    is_optional: bool,
    limit: Limit,
}

enum Limit {
    Range(Amount, Amount),
    /// Each value as JSON, which is also how CEL writes it.
    OneOf(BTreeSet<String>),
    Open,
}

impl<'a> Shape<'a> {
    /// Drops from `calls` those that no narrow condition can describe.
    pub fn of(calls: &mut Vec<&'a Json>) -> Option<Self> {
        let is_word =
            |key: &str| key.chars().all(|it| it.is_ascii_alphanumeric() || "_-".contains(it));
        calls.retain(|call| {
            call.members().len() <= MAX_KEYS && call.members().iter().all(|(key, _)| is_word(key))
        });
        loop {
            let before = calls.len();
            let keys = BTreeSet::from_iter(
                calls.iter().flat_map(|it| it.members()).map(|it| it.0.as_str()),
            );
            if before < MIN_APPROVALS || keys.len() > MAX_KEYS {
                return None;
            }
            let arguments = keys.into_iter().map(|key| {
                let values = Vec::from_iter(calls.iter().filter_map(|call| call.member(key)));
                (
                    key,
                    Argument { is_optional: values.len() < before, limit: Limit::of(key, &values) },
                )
            });
            let shape = Self(arguments.collect());
            let fits = |(key, value): &(String, Json)| match &shape.0[key.as_str()].limit {
                Limit::OneOf(choices) => literal(value).is_some_and(|it| choices.contains(&it)),
                Limit::Range(..) | Limit::Open => true,
            };
            calls.retain(|call| call.members().iter().all(fits));
            if calls.len() == before {
                return Some(shape);
            }
        }
    }

    /// The most calls that one tighter limit can keep while it shuts out these arguments.
    pub fn without(&self, unwanted: &Json, calls: &[&'a Json]) -> Option<Vec<&'a Json>> {
        let choices = self.0.iter().filter_map(|(key, argument)| {
            let unwanted = unwanted.member(key)?;
            let is_kept = |value: &Json| match argument.limit {
                Limit::Range(..) => number(value) < number(unwanted),
                Limit::OneOf(_) => value != unwanted,
                Limit::Open => false,
            };
            let kept = calls.iter().copied().filter(|call| call.member(key).is_none_or(is_kept));
            Some(Vec::from_iter(kept))
        });
        choices.filter(|kept| kept.len() < calls.len()).max_by_key(Vec::len)
    }

    pub fn condition(&self) -> String {
        if self.0.is_empty() {
            return "size(args) == 0".to_owned();
        }
        let limits = self.0.iter().filter_map(|(key, Argument { is_optional, limit })| {
            let is_field = key.starts_with(char::is_alphabetic)
                && !key.contains('-')
                && !["false", "in", "null", "true"].contains(key);
            let value = if is_field { format!("args.{key}") } else { format!("args[\"{key}\"]") };
            let limit = match limit {
                Limit::Range(low, high) => format!("{value} >= {low} && {value} <= {high}"),
                Limit::OneOf(choices) => format!("{value} in [{}]", joined(choices, ", ")),
                Limit::Open => return None,
            };
            Some(if *is_optional { format!("(!(\"{key}\" in args) || {limit})") } else { limit })
        });
        let keys = joined(self.0.keys().map(|key| format!("\"{key}\"")), ", ");
        joined(limits.chain([format!("args.all(key, key in [{keys}])")]), " && ")
    }

    pub fn open_keys(&self) -> Vec<String> {
        let open = self.0.iter().filter(|(_, it)| matches!(it.limit, Limit::Open));
        open.map(|(key, _)| (*key).to_owned()).collect()
    }

    pub fn has_range(&self) -> bool {
        self.0.values().any(|argument| matches!(argument.limit, Limit::Range(..)))
    }
}

impl Limit {
    fn of(key: &str, values: &[&Json]) -> Self {
        let numbers = values.iter().map(|value| number(value)).collect::<Option<BTreeSet<_>>>();
        if let Some(numbers) = numbers.filter(|_| !ends_in(IDENTIFIERS, key))
            && let (Some(low), Some(high)) = (numbers.first(), numbers.last())
        {
            return Self::Range(low.clone(), high.clone());
        }
        let mut counts: BTreeMap<String, usize> = BTreeMap::new();
        for value in values.iter().filter_map(|value| literal(value)) {
            *counts.entry(value).or_default() += 1;
        }
        let mut usual =
            Vec::from_iter(counts.into_iter().filter(|(_, count)| *count >= MIN_REPEATS));
        usual.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
        usual.truncate(MAX_CHOICES);
        let covered: usize = usual.iter().map(|(_, count)| count).sum();
        if covered == values.len() || values.iter().any(|value| is_consequential(key, value)) {
            Self::OneOf(usual.into_iter().map(|(value, _)| value).collect())
        } else {
            Self::Open
        }
    }
}

fn is_consequential(key: &str, value: &Json) -> bool {
    ends_in(CONSEQUENTIAL, key)
        || match value {
            // Text with spaces or slashes may be a command, a statement or an address.
            Json::String(text) => {
                !ends_in(PROSE, key)
                    && text.contains(|it: char| it.is_whitespace() || "/@;|".contains(it))
            }
            Json::Array(items) => items.iter().any(|item| is_consequential(key, item)),
            Json::Object(members) => {
                members.iter().any(|(key, value)| is_consequential(key, value))
            }
            Json::Null | Json::Bool(_) | Json::Number(_) => false,
        }
}

/// Whether the last word of the key, or its singular, is among these.
fn ends_in(words: &str, key: &str) -> bool {
    let is_boundary = |at: &usize| {
        let (before, rest) = key.split_at(*at);
        before.ends_with(['_', '-'])
            || (before.ends_with(char::is_lowercase) && rest.starts_with(char::is_uppercase))
    };
    let last = key
        [(0..key.len()).filter(|at| key.is_char_boundary(*at)).rfind(is_boundary).unwrap_or(0)..]
        .to_lowercase();
    words.split(' ').any(|word| last == word || last.strip_suffix('s') == Some(word))
}

fn number(value: &Json) -> Option<Amount> {
    let Json::Number(digits) = value else { return None };
    digits.parse().ok().filter(|_| digits.len() <= 15)
}

/// `None` for a value that a rule should not quote.
fn literal(value: &Json) -> Option<String> {
    let is_fit = match value {
        Json::String(text) => {
            text.len() <= MAX_VALUE_BYTES && !text.contains(MASK) && !text.contains(is_invisible)
        }
        Json::Number(_) => number(value).is_some(),
        Json::Null | Json::Bool(_) => true,
        Json::Array(_) | Json::Object(_) => false,
    };
    is_fit.then(|| value.to_string())
}
