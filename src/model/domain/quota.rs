//! Whose votes one rule needs.

use std::{collections::BTreeSet, time::Duration};

use serde::{Deserialize, Serialize};

use super::{person::Person, text::list};

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Quota {
    pub quorum: usize,
    /// The groups whose members may vote. If it is empty, anyone may.
    pub groups: BTreeSet<String>,
    pub one_from_each: bool,
    pub escalation: Option<Escalation>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Escalation {
    pub after: Duration,
    pub channel: Option<String>,
    /// Members of these groups count toward the quorum, but not toward `one_from_each`.
    pub groups: BTreeSet<String>,
    #[serde(skip)]
    pub is_in_force: bool,
}

impl Default for Quota {
    fn default() -> Self {
        Self { quorum: 1, groups: BTreeSet::new(), one_from_each: false, escalation: None }
    }
}

impl Quota {
    /// The groups that an escalation has added by now.
    pub fn added_groups(&self) -> impl Iterator<Item = &String> {
        self.escalation.iter().filter(|step| step.is_in_force).flat_map(|step| &step.groups)
    }

    pub fn fewest_voters(&self) -> usize {
        self.quorum.max(if self.one_from_each { self.groups.len() } else { 1 })
    }

    pub fn is_met_by(&self, voters: &[&Person]) -> bool {
        let counts = |voter: &&&Person| {
            self.groups.is_empty() || voter.is_in_any(self.groups.iter().chain(self.added_groups()))
        };
        let mut assigned = vec![None; voters.len()];
        let mut is_covered =
            |group| assign_voter(group, voters, &mut assigned, &mut vec![false; voters.len()]);
        voters.iter().filter(counts).count() >= self.quorum
            && (!self.one_from_each || self.groups.iter().all(&mut is_covered))
    }

    /// Whether it asks for more than the other, and whoever meets it has met the other too.
    pub fn implies(&self, other: &Self) -> bool {
        let voters = |quota: &Self| -> BTreeSet<String> {
            quota.groups.iter().chain(quota.added_groups()).cloned().collect()
        };
        if other.groups.is_empty() && !self.groups.is_empty() {
            return self.fewest_voters() >= other.quorum;
        }
        !other.one_from_each && self.quorum > other.quorum && voters(self) == voters(other)
    }

    /// Describes the quota in words. Returns `None` if one vote from anyone is enough.
    pub fn describe(&self) -> Option<String> {
        let named: Vec<&String> = self.groups.iter().collect();
        let all: Vec<&String> = self.groups.iter().chain(self.added_groups()).collect();
        let each =
            list(&Vec::from_iter(named.iter().map(|name| format!("one from {name}"))), "and");
        let people = match self.quorum {
            1 => "someone".to_owned(),
            quorum => format!("{quorum} people"),
        };
        if named.is_empty() {
            (self.quorum > 1).then_some(people)
        } else if !self.one_from_each {
            Some(format!("{people} from {}", list(&all, "or")))
        } else if self.quorum <= named.len() {
            Some(each)
        } else {
            Some(format!("{people} from {}, with {each}", list(&all, "or")))
        }
    }
}

/// Assigns the group a voter that no other group uses. A voter in two groups may have to be
/// reassigned, so this is the augmenting-path search of bipartite matching.
fn assign_voter<'g>(
    group: &'g String,
    voters: &[&Person],
    assigned: &mut [Option<&'g String>],
    visited: &mut [bool],
) -> bool {
    for (index, voter) in voters.iter().enumerate() {
        if voter.groups.contains(group)
            && !std::mem::replace(&mut visited[index], true)
            && assigned[index].is_none_or(|held| assign_voter(held, voters, assigned, visited))
        {
            assigned[index] = Some(group);
            return true;
        }
    }
    false
}
