//! The limits on who sees calls that have been in force. Each binds the calls that are older than
//! it for good, so that removing or renaming a rule uncovers nothing.
//!
//! Age is counted in epochs, since the clocks of replicas differ. An epoch begins whenever a
//! replica puts a different set of restrictions in force.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::Config;
use crate::model::{
    domain::{audience::Audience, audit::sha256_hex, json::RawJson},
    policy::pattern::Pattern,
};

/// The serde form is the stored format.
#[derive(Debug, Serialize, Deserialize)]
pub struct Restriction {
    pub source: Source,
    pub audience: Audience,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    Rule {
        name: String,
        tools: Option<Vec<Pattern>>,
        agents: Option<Vec<Pattern>>,
        has_condition: bool,
    },
    Agent(String),
    /// The defaults apply to a call that matches none of these rules.
    Defaults {
        except: BTreeSet<String>,
    },
}

/// One row of the history.
#[derive(Debug)]
pub struct Recorded {
    pub digest: String,
    /// The last epoch in which it was in force.
    pub epoch: i64,
    /// `None` in the row that stands for all the restrictions of one configuration.
    pub restriction: Option<Restriction>,
}

impl Config {
    /// The epoch of the calls that are submitted under this configuration.
    pub fn epoch(&self) -> i64 {
        self.epoch
    }

    /// The restrictions that came into force after this epoch, each with its own.
    pub fn restrictions_after(&self, epoch: i64) -> impl Iterator<Item = (i64, &Restriction)> {
        let later = self.history.iter().filter(move |row| row.epoch > epoch);
        later.filter_map(|row| Some((row.epoch, row.restriction.as_ref()?)))
    }

    pub fn has_history(&self, history: &[Recorded]) -> bool {
        let known = self.history.iter().map(|row| (&row.digest, row.epoch));
        known.eq(history.iter().map(|row| (&row.digest, row.epoch)))
    }

    pub fn set_history(&mut self, history: Vec<Recorded>) {
        let digest = digest(&self.restrictions());
        self.epoch = history.iter().find(|row| row.digest == digest).map_or(0, |row| row.epoch);
        self.history = history.into();
    }

    /// The rows that begin an epoch for this configuration. There are none if the newest epoch
    /// already has its restrictions.
    pub fn new_epoch(&self) -> Vec<Recorded> {
        let restrictions = self.restrictions();
        let newest = self.history.iter().map(|row| row.epoch).max().unwrap_or(0);
        if self.epoch == newest && (newest > 0 || restrictions.is_empty()) {
            return Vec::new();
        }
        let epoch = newest + 1;
        let mut rows = vec![Recorded { digest: digest(&restrictions), epoch, restriction: None }];
        for restriction in restrictions {
            let digest = digest(&restriction);
            rows.push(Recorded { digest, epoch, restriction: Some(restriction) });
        }
        rows
    }

    fn restrictions(&self) -> Vec<Restriction> {
        let mut all = Vec::new();
        let mut except = BTreeSet::new();
        for rule in &self.policy.rules {
            let Some(audience) = rule.audience.clone() else { continue };
            except.insert(rule.name.clone());
            let source = Source::Rule {
                name: rule.name.clone(),
                tools: rule.tools.clone(),
                agents: rule.agents.clone(),
                has_condition: rule.when.is_some(),
            };
            all.push(Restriction { source, audience });
        }
        let audience = self.policy.defaults.audience();
        all.push(Restriction { source: Source::Defaults { except }, audience });
        for (name, agent) in &self.agents {
            let audience = agent.audience.clone();
            all.push(Restriction { source: Source::Agent(name.clone()), audience });
        }
        all.retain(|restriction| !restriction.audience.is_open());
        all
    }
}

fn digest(value: &impl Serialize) -> String {
    sha256_hex(RawJson::of(value).text())
}
