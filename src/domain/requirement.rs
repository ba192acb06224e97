//! What policy asks before a call is approved.

use std::{collections::BTreeSet, time::Duration};

use serde::{Deserialize, Serialize};

use super::{
    call::Vote,
    person::{Person, Tier},
    refusal::Refusal,
};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Requirement {
    pub tier: Tier,
    pub self_approval: bool,
    pub expires: Duration,
    pub valid_for: Duration,
    /// Channels that the rules state; empty leaves the choice to the agent or the default.
    pub channels: BTreeSet<String>,
    /// Groups and people to mention.
    pub notify: BTreeSet<String>,
}

impl Requirement {
    /// Meets both: the higher bar and the shorter time hold, and a permission needs both.
    pub fn and(self, other: &Self) -> Self {
        Self {
            tier: self.tier.max(other.tier.clone()),
            self_approval: self.self_approval && other.self_approval,
            expires: self.expires.min(other.expires),
            valid_for: self.valid_for.min(other.valid_for),
            channels: &self.channels | &other.channels,
            notify: &self.notify | &other.notify,
        }
    }

    pub fn may_see(&self, person: &Person) -> Result<(), Refusal> {
        person.tier.as_ref().map(drop).ok_or(Refusal::NoRole)
    }

    pub fn may_reject(&self, person: &Person) -> Result<(), Refusal> {
        self.may_see(person)?;
        match &person.tier {
            Some(held) if held.rank < self.tier.rank => {
                Err(Refusal::TierTooLow { needed: self.tier.name.clone(), held: held.name.clone() })
            }
            _ => Ok(()),
        }
    }

    pub fn may_approve(&self, person: &Person, requester: Option<&str>) -> Result<(), Refusal> {
        self.may_reject(person)?;
        if !self.self_approval && requester == Some(&person.actor) {
            return Err(Refusal::OwnRequest);
        }
        Ok(())
    }

    pub fn is_met_by(&self, votes: &[Vote]) -> bool {
        !votes.is_empty()
    }

    /// Who may decide, in words.
    pub fn describe(&self) -> String {
        format!("{} or above", self.tier.name)
    }
}
