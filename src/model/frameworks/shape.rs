//! Helpers for reading pauses and building resumes without rounding any number.

#![expect(clippy::wildcard_enum_match_arm, reason = "each match on `Json` picks out one kind")]

use crate::model::domain::json::Json;

impl Json {
    /// A member. Null counts as absent.
    pub(super) fn get(&self, key: &str) -> Option<&Self> {
        self.member(key).filter(|value| **value != Self::Null)
    }

    pub(super) fn has(&self, key: &str) -> bool {
        self.member(key).is_some()
    }

    pub(super) fn is_true(&self, key: &str) -> bool {
        self.get(key) == Some(&Self::Bool(true))
    }

    /// The items of a member, and none if it is no list.
    pub(super) fn list(&self, key: &str) -> &[Self] {
        self.get(key).map_or(&[], Self::items)
    }

    /// A member that is text. The empty string counts as absent.
    pub(super) fn text(&self, key: &str) -> Option<&str> {
        self.get(key)?.as_str().filter(|text| !text.is_empty())
    }

    pub(super) fn optional_text(&self, key: &str) -> Option<String> {
        self.text(key).map(str::to_owned)
    }

    pub(super) fn required_text(&self, key: &str) -> Result<String, String> {
        self.optional_text(key).ok_or_else(|| format!("a call has no \"{key}\""))
    }

    /// Reads the arguments from the first of `keys` that is present. Having none is an error, since
    /// people would approve what they cannot see.
    pub(super) fn arguments(&self, keys: &[&str]) -> Result<Option<Self>, String> {
        let key = keys.iter().find(|key| self.has(key));
        let key = key.ok_or_else(|| format!("a call has no \"{}\"", keys[0]))?;
        Ok(self.get(key).filter(|value| **value != Self::from("")).cloned())
    }

    /// Arguments from a framework whose tools take any JSON value.
    pub(super) fn input(&self) -> Option<Self> {
        self.get("input").map(|input| match input {
            Self::Object(_) => input.clone(),
            _ => object([("input", input.clone())]),
        })
    }

    /// This object with one member set, or removed if the value is null.
    pub(super) fn with(&self, key: &str, value: impl Into<Self>) -> Self {
        let others = self.members().iter().filter(|(name, _)| name != key).cloned();
        let added = Some((key.to_owned(), value.into())).filter(|(_, value)| *value != Self::Null);
        Self::Object(others.chain(added).collect())
    }
}

/// Leaves out null members, which strict frameworks refuse.
pub fn object<'a>(members: impl IntoIterator<Item = (&'a str, Json)>) -> Json {
    let present = members.into_iter().filter(|(_, value)| *value != Json::Null);
    Json::Object(present.map(|(key, value)| (key.to_owned(), value)).collect())
}

impl From<&str> for Json {
    fn from(text: &str) -> Self {
        Self::String(text.to_owned())
    }
}

impl From<bool> for Json {
    fn from(value: bool) -> Self {
        Self::Bool(value)
    }
}

impl<T: Into<Json>> From<Option<T>> for Json {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}
