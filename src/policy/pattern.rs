//! Globs over tool and agent names, in any letter case.

use globset::{GlobBuilder, GlobMatcher};

#[derive(Debug)]
pub struct Pattern(GlobMatcher);

impl Pattern {
    pub fn new(glob: &str) -> Result<Self, String> {
        let glob = GlobBuilder::new(&glob.to_lowercase()).backslash_escape(true).build();
        Ok(Self(glob.map_err(|error| error.kind().to_string())?.compile_matcher()))
    }

    /// Whether it names exactly one thing.
    pub fn is_literal(&self) -> bool {
        !self.0.glob().glob().contains(['*', '?', '[', '{'])
    }

    pub fn matches_everything(&self) -> bool {
        self.0.glob().glob().chars().all(|character| character == '*')
    }

    pub fn matches(&self, name: &str) -> bool {
        self.0.is_match(name.to_lowercase())
    }
}

impl std::fmt::Display for Pattern {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.0.glob().glob())
    }
}
