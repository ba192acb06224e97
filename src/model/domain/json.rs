//! Lossless JSON, so that policy and people see exactly what the tool receives.
//!
//! `serde_json::Value` rounds long numbers and keeps the last of two equal keys, so arguments are
//! stored as the text that arrived ([`RawJson`]) and read only through [`RawJson::parse`].

#![expect(
    clippy::wildcard_enum_match_arm,
    reason = "most matches on `Json` pick out one or two kinds"
)]

use std::{collections::HashSet, fmt};

use serde::{Deserialize, Serialize};
use serde_json::{Value, value::RawValue};

use super::text::excerpt;

pub const MAX_DEPTH: usize = 64;

/// serde_json reads an object with this key as the JSON inside its value.
const SERDE_MARKER: &str = "$serde_json::private::";

/// Well-formed JSON, byte for byte as it was written.
#[derive(Debug, Clone, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(transparent)]
#[schema(value_type = Value)]
pub struct RawJson(Box<RawValue>);

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Json {
    Null,
    Bool(bool),
    /// The digits as written.
    Number(String),
    String(String),
    Array(Vec<Json>),
    Object(Vec<(String, Json)>),
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum JsonError {
    #[error("not valid JSON: {0}")]
    Syntax(String),
    #[error("the key \"{0}\" appears twice in one object")]
    DuplicateKey(String),
    #[error("keys that start with {SERDE_MARKER} are reserved")]
    ReservedKey,
    #[error("nested deeper than {MAX_DEPTH} levels")]
    TooDeep,
    #[error("expected a JSON object")]
    NotAnObject,
}

impl From<serde_json::Error> for JsonError {
    fn from(error: serde_json::Error) -> Self {
        Self::Syntax(error.to_string())
    }
}

impl RawJson {
    pub fn new(text: &str) -> Result<Self, JsonError> {
        Ok(serde_json::from_str(text)?)
    }

    pub fn of(value: &impl Serialize) -> Self {
        Self(serde_json::value::to_raw_value(value).expect("our types have only string keys"))
    }

    pub fn text(&self) -> &str {
        self.0.get()
    }

    pub fn parse(&self) -> Result<Json, JsonError> {
        Reader { rest: self.text() }.value(0)
    }

    pub fn object(&self) -> Result<Json, JsonError> {
        Some(self.parse()?)
            .filter(|parsed| matches!(parsed, Json::Object(_)))
            .ok_or(JsonError::NotAnObject)
    }

    /// Reads arguments in each spelling that frameworks use: an object, a string that holds one,
    /// or nothing at all (absent, `null`, and PHP's `[]`).
    pub fn arguments(sent: Option<Self>) -> Result<(Self, Json), JsonError> {
        let none = || (Json::Object(Vec::new()).to_raw(), Json::Object(Vec::new()));
        let Some(mut raw) = sent else { return Ok(none()) };
        let mut parsed = raw.parse()?;
        if let Json::String(inner) = &parsed {
            raw = Self::new(inner)?;
            parsed = raw.parse()?;
        }
        match parsed {
            Json::Object(_) => Ok((raw, parsed)),
            Json::Null => Ok(none()),
            Json::Array(items) if items.is_empty() => Ok(none()),
            _ => Err(JsonError::NotAnObject),
        }
    }
}

impl PartialEq for RawJson {
    fn eq(&self, other: &Self) -> bool {
        self.text() == other.text()
    }
}

/// Splits text that serde_json has already found well-formed, so it need not check the grammar.
struct Reader<'a> {
    rest: &'a str,
}

impl<'a> Reader<'a> {
    fn peek(&mut self) -> Option<u8> {
        self.take(self.rest.bytes().take_while(|byte| b" \t\r\n,:".contains(byte)).count());
        self.rest.bytes().next()
    }

    fn eat(&mut self, mark: u8) -> bool {
        let found = self.peek() == Some(mark);
        self.take(usize::from(found));
        found
    }

    fn take(&mut self, bytes: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(bytes);
        self.rest = rest;
        taken
    }

    fn value(&mut self, depth: usize) -> Result<Json, JsonError> {
        match self.peek() {
            Some(b'[' | b'{') if depth == MAX_DEPTH => Err(JsonError::TooDeep),
            Some(b'[') => self.array(depth + 1),
            Some(b'{') => self.object(depth + 1),
            Some(b'"') => self.string().map(Json::String),
            _ => {
                let end = self.rest.find([' ', '\t', '\r', '\n', ',', ']', '}']);
                Ok(match self.take(end.unwrap_or(self.rest.len())) {
                    "null" => Json::Null,
                    "true" => Json::Bool(true),
                    "false" => Json::Bool(false),
                    digits => Json::Number(digits.to_owned()),
                })
            }
        }
    }

    fn string(&mut self) -> Result<String, JsonError> {
        if let Some(end) = self.rest.bytes().skip(1).position(|byte| byte == b'"' || byte == b'\\')
            && self.rest.as_bytes()[end + 1] == b'"'
        {
            return Ok(self.take(end + 2)[1..end + 1].to_owned());
        }
        let mut strings = serde_json::Deserializer::from_str(self.rest).into_iter::<String>();
        let text = strings.next().transpose()?.unwrap_or_default();
        self.take(strings.byte_offset());
        Ok(text)
    }

    fn array(&mut self, depth: usize) -> Result<Json, JsonError> {
        self.take(1);
        // A vector otherwise starts with room for four, which triples the cost of deep nesting.
        let mut items = Vec::with_capacity(1);
        while !self.eat(b']') {
            items.push(self.value(depth)?);
        }
        items.shrink_to_fit();
        Ok(Json::Array(items))
    }

    fn object(&mut self, depth: usize) -> Result<Json, JsonError> {
        self.take(1);
        let mut members = Vec::with_capacity(1);
        while !self.eat(b'}') {
            members.push((self.string()?, self.value(depth)?));
        }
        let mut seen = HashSet::with_capacity(members.len());
        for (key, _) in &members {
            if key.starts_with(SERDE_MARKER) {
                return Err(JsonError::ReservedKey);
            }
            if !seen.insert(key) {
                return Err(JsonError::DuplicateKey(excerpt(key, 80)));
            }
        }
        members.shrink_to_fit();
        Ok(Json::Object(members))
    }
}

impl Json {
    pub fn members(&self) -> &[(String, Json)] {
        match self {
            Self::Object(members) => members,
            _ => &[],
        }
    }

    pub fn member(&self, key: &str) -> Option<&Json> {
        self.members().iter().find(|(name, _)| name == key).map(|(_, value)| value)
    }

    pub fn member_mut(&mut self, key: &str) -> Option<&mut Json> {
        let Self::Object(members) = self else { return None };
        members.iter_mut().find(|(name, _)| name == key).map(|(_, value)| value)
    }

    /// Adds or replaces a member, if this is an object.
    pub fn set(&mut self, key: &str, value: Json) {
        if let Some(old) = self.member_mut(key) {
            *old = value;
        } else if let Self::Object(members) = self {
            members.push((key.to_owned(), value));
        }
    }

    pub fn remove(&mut self, key: &str) {
        if let Self::Object(members) = self {
            members.retain(|(name, _)| name != key);
        }
    }

    pub fn items(&self) -> &[Json] {
        match self {
            Self::Array(items) => items,
            _ => &[],
        }
    }

    /// This value and all that it holds.
    pub fn count_values(&self) -> usize {
        let members = self.members().iter().map(|(_, value)| value);
        1 + self.items().iter().chain(members).map(Self::count_values).sum::<usize>()
    }

    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::String(text) => Some(text),
            _ => None,
        }
    }

    /// The text of anything but a list or an object, without a string's quotation marks.
    pub fn scalar_text(&self) -> Option<&str> {
        match self {
            Self::Null => Some("null"),
            Self::Bool(value) => Some(if *value { "true" } else { "false" }),
            Self::Number(text) | Self::String(text) => Some(text),
            Self::Array(_) | Self::Object(_) => None,
        }
    }

    pub fn to_raw(&self) -> RawJson {
        RawJson::new(&self.to_string()).expect("Display writes well-formed JSON")
    }

    /// Returns a copy with sorted keys, so that equal values compare equal.
    pub fn sorted(&self) -> Self {
        match self {
            Self::Array(items) => Self::Array(items.iter().map(Self::sorted).collect()),
            Self::Object(members) => {
                let mut members: Vec<_> =
                    members.iter().map(|(key, value)| (key.clone(), value.sorted())).collect();
                members.sort_by(|(a, _), (b, _)| a.cmp(b));
                Self::Object(members)
            }
            scalar => scalar.clone(),
        }
    }

    /// For schema validation only: numbers beyond 64 bits are rounded.
    pub fn to_rounded_value(&self) -> Value {
        match self {
            Self::Null => Value::Null,
            Self::Bool(value) => Value::Bool(*value),
            Self::Number(digits) => digits.parse().map(Value::Number).unwrap_or_else(|_| {
                Value::from(if digits.starts_with('-') { f64::MIN } else { f64::MAX })
            }),
            Self::String(text) => Value::from(text.as_str()),
            Self::Array(items) => items.iter().map(Self::to_rounded_value).collect(),
            Self::Object(members) => {
                members.iter().map(|(key, value)| (key, value.to_rounded_value())).collect()
            }
        }
    }
}

pub fn quote(text: &str) -> String {
    serde_json::to_string(text).expect("a string always serialises")
}

impl Serialize for Json {
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Array(items) => to.collect_seq(items),
            Self::Object(members) => {
                to.collect_map(members.iter().map(|(key, value)| (key, value)))
            }
            Self::Null => to.serialize_unit(),
            Self::Bool(value) => to.serialize_bool(*value),
            Self::String(text) => to.serialize_str(text),
            Self::Number(digits) => (serde_json::from_str::<&RawValue>(digits))
                .map_err(serde::ser::Error::custom)?
                .serialize(to),
        }
    }
}

/// Compact JSON.
impl fmt::Display for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let comma = |index| if index == 0 { "" } else { "," };
        match self {
            Self::Null => f.write_str("null"),
            Self::Bool(value) => write!(f, "{value}"),
            Self::Number(digits) => f.write_str(digits),
            Self::String(text) => f.write_str(&quote(text)),
            Self::Array(items) => {
                f.write_str("[")?;
                for (index, item) in items.iter().enumerate() {
                    write!(f, "{}{item}", comma(index))?;
                }
                f.write_str("]")
            }
            Self::Object(members) => {
                f.write_str("{")?;
                for (index, (key, value)) in members.iter().enumerate() {
                    write!(f, "{}{}:{value}", comma(index), quote(key))?;
                }
                f.write_str("}")
            }
        }
    }
}

#[cfg(test)]
pub fn json(text: &str) -> Json {
    RawJson::new(text).unwrap().parse().unwrap()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Json, JsonError> {
        RawJson::new(text)?.parse()
    }

    #[test]
    fn digits_and_key_order_survive() {
        let text =
            r#"{"z":9007199254740993,"a":[18446744073709551617,1.10,-0,1e999],"s":",]:\"","e":{}}"#;
        assert_eq!(json(text).to_string(), text);
        assert_eq!(
            json(" { \"a\" :\r\n[ 1 , null ,true] } ").to_string(),
            r#"{"a":[1,null,true]}"#
        );
    }

    #[test]
    fn text_that_two_parsers_would_read_differently_is_refused() {
        assert_eq!(parse(r#"[{"a":1,"\u0061":2}]"#), Err(JsonError::DuplicateKey("a".into())));
        assert_eq!(parse(r#"[{"$serde_json::private::Number":"1"}]"#), Err(JsonError::ReservedKey));
        assert!(matches!(parse(r#"["\ud800"]"#), Err(JsonError::Syntax(_))));
    }

    #[test]
    fn nesting_stops_at_the_limit() {
        let nested = |depth| format!("{}{}", "[".repeat(depth), "]".repeat(depth));
        assert!(parse(&nested(64)).is_ok());
        assert_eq!(parse(&nested(65)), Err(JsonError::TooDeep));
        assert_eq!(parse(&nested(200_000)), Err(JsonError::TooDeep));
    }

    #[test]
    fn arguments_come_in_several_spellings() {
        let read = |text| {
            RawJson::arguments(RawJson::new(text).ok()).map(|(raw, _)| raw.text().to_owned())
        };
        assert_eq!(read(r#""{\"a\": 1.10}""#).unwrap(), r#"{"a": 1.10}"#);
        assert_eq!(read("[]").unwrap(), "{}");
        assert_eq!(read("null").unwrap(), "{}");
        assert_eq!(read("[1]"), Err(JsonError::NotAnObject));
    }
}
