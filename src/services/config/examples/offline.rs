//! The part of `sayso.toml` that decides verdicts. It loads where no secret is at hand, as in CI.

use std::path::Path;

use anyhow::Context as _;

use crate::{
    model::{domain::text::unknown, policy::Policy},
    services::config::{
        Database, People, connections,
        file::File,
        people,
        place::{Document, Place},
        policy, read,
    },
};

pub struct OfflinePolicy {
    pub people: People,
    pub policy: Policy,
    agents: Vec<String>,
}

impl OfflinePolicy {
    pub fn load(path: &Path) -> anyhow::Result<Self> {
        Ok(Self::load_with(path, |_, _| ())?.0)
    }

    pub fn load_with_database(path: &Path) -> anyhow::Result<(Self, Database)> {
        let (offline, database) = Self::load_with(path, connections::database)?;
        Ok((offline, database.context("the database is not set")?))
    }

    fn load_with<T>(path: &Path, more: fn(&File, &Place) -> T) -> anyhow::Result<(Self, T)> {
        let text = read(path)?;
        let (document, mut file) = Document::parse::<File>(&text, path)?;
        let root = document.root();
        let people = people::check(&file, &root);
        let policy = policy::check(&mut file, &people, &root);
        let more = more(&file, &root);
        document.finish()?;
        Ok((Self { people, policy, agents: file.agents.into_keys().collect() }, more))
    }

    /// Resolves the agent's name. A name that is not in the file must match some rule, since it is
    /// more often a typo than a registered agent.
    pub fn agent(&self, given: Option<&str>) -> Result<String, String> {
        let mut patterns = self.policy.rules.iter().flat_map(|rule| &rule.agents).flatten();
        match (given, self.agents.as_slice()) {
            (None, [only]) => Ok(only.clone()),
            (None, _) if patterns.next().is_none() => Ok(String::new()),
            (None, _) => Err("the rules differ between agents, so say which one calls".to_owned()),
            (Some(name), listed) => (listed.iter().find(|known| *known == name))
                .or_else(|| listed.iter().find(|known| known.eq_ignore_ascii_case(name)))
                .cloned()
                .or_else(|| patterns.any(|glob| glob.matches(name)).then(|| name.to_owned()))
                .ok_or_else(|| unknown("agent", name, listed)),
        }
    }
}
