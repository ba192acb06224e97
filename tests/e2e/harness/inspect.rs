//! Assertions on JSON and text that print what they were given when they fail.

use chrono::{DateTime, TimeDelta, Utc};
use serde_json::Value;

pub trait Json {
    /// Asserts that every key of `expected` is here with that value, at any depth. Lists must match
    /// in length and order.
    fn assert_has(&self, expected: Value);
    /// This object with the keys of `extra` added.
    fn with(self, extra: Value) -> Value;
    fn text(&self) -> &str;
    fn items(&self) -> &[Value];
    fn time(&self) -> DateTime<Utc>;
    /// The time from one field of this object to another.
    fn span(&self, from: &str, to: &str) -> TimeDelta;
}

impl Json for Value {
    #[track_caller]
    fn assert_has(&self, expected: Value) {
        assert!(includes(self, &expected), "expected {expected}\n      in {self}");
    }

    fn with(mut self, extra: Value) -> Value {
        for (key, value) in extra.as_object().expect("an object") {
            self[key] = value.clone();
        }
        self
    }

    #[track_caller]
    fn text(&self) -> &str {
        let Value::String(text) = self else { panic!("not a string: {self}") };
        text
    }

    #[track_caller]
    fn items(&self) -> &[Value] {
        let Value::Array(items) = self else { panic!("not a list: {self}") };
        items
    }

    #[track_caller]
    fn time(&self) -> DateTime<Utc> {
        self.text().assert_contains("Z");
        self.text().parse().expect("an RFC 3339 time")
    }

    #[track_caller]
    fn span(&self, from: &str, to: &str) -> TimeDelta {
        self[to].time() - self[from].time()
    }
}

fn includes(actual: &Value, expected: &Value) -> bool {
    match (actual, expected) {
        (Value::Object(_), Value::Object(expected)) => {
            expected.iter().all(|(key, value)| includes(&actual[key], value))
        }
        (Value::Array(actual), Value::Array(expected)) => {
            actual.len() == expected.len()
                && actual.iter().zip(expected).all(|(actual, expected)| includes(actual, expected))
        }
        _ => actual == expected,
    }
}

pub trait Text {
    fn assert_contains(&self, part: &str);
    /// Like `assert_contains` in any letter case, for words that may open a sentence.
    fn assert_says(&self, words: &str);
    fn assert_lacks(&self, part: &str);
}

impl Text for str {
    #[track_caller]
    fn assert_contains(&self, part: &str) {
        assert!(self.contains(part), "expected {part:?} in:\n{self:.4000}");
    }

    #[track_caller]
    fn assert_says(&self, words: &str) {
        self.to_lowercase().assert_contains(&words.to_lowercase());
    }

    #[track_caller]
    fn assert_lacks(&self, part: &str) {
        assert!(!self.contains(part), "did not expect {part:?} in:\n{self:.4000}");
    }
}
