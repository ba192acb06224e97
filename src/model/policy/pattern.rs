//! Globs over tool and agent names, in any letter case and whatever spaces surround the name.

use globset::{GlobBuilder, GlobMatcher};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Pattern {
    matcher: GlobMatcher,
    /// The letters before the first wildcard. Comparing them first rules out most names cheaply.
    start: String,
}

impl Pattern {
    pub fn new(glob: &str) -> Result<Self, String> {
        let glob = glob.to_lowercase();
        let start = glob.chars().take_while(|c| c.is_alphanumeric() || *c == '_').collect();
        let glob = GlobBuilder::new(&glob).backslash_escape(true).build();
        Ok(Self {
            matcher: glob.map_err(|error| error.kind().to_string())?.compile_matcher(),
            start,
        })
    }

    /// Whether it names exactly one thing.
    pub fn is_literal(&self) -> bool {
        !self.matcher.glob().glob().contains(['*', '?', '[', '{'])
    }

    pub fn matches_everything(&self) -> bool {
        self.matcher.glob().glob().chars().all(|character| character == '*')
    }

    pub fn matches(&self, name: &str) -> bool {
        self.matches_lowered(&name.trim().to_lowercase())
    }

    /// Whether a list of patterns, where `None` means all, covers the name.
    pub fn coverage(name: &str) -> impl Fn(&Option<Vec<Self>>) -> bool {
        let name = name.trim().to_lowercase();
        move |list| list.as_ref().is_none_or(|any| any.iter().any(|one| one.matches_lowered(&name)))
    }

    /// False only if no name is covered by both lists.
    pub fn may_overlap(one: &Option<Vec<Self>>, other: &Option<Vec<Self>>) -> bool {
        let (Some(one), Some(other)) = (one, other) else { return true };
        let overlaps = |one: &Self, other: &Self| match (one.is_literal(), other.is_literal()) {
            (true, _) => other.matches(&one.to_string()),
            (_, true) => one.matches(&other.to_string()),
            _ => one.start.starts_with(&other.start) || other.start.starts_with(&one.start),
        };
        one.iter().any(|one| other.iter().any(|other| overlaps(one, other)))
    }

    fn matches_lowered(&self, name: &str) -> bool {
        name.starts_with(&self.start) && self.matcher.is_match(name)
    }
}

impl From<Pattern> for String {
    fn from(pattern: Pattern) -> Self {
        pattern.to_string()
    }
}

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(glob: String) -> Result<Self, String> {
        Self::new(&glob)
    }
}

impl std::fmt::Display for Pattern {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.matcher.glob().glob())
    }
}
