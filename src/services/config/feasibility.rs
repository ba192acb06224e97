//! Warns of a rule that nobody could meet.

use super::{Listed, People, place::Place};
use crate::model::domain::{quota::Quota, requirement::Requirement};

pub(super) fn check(requirement: &Requirement, people: &People, place: &Place) {
    // `sayso check` warns once that there are no people, which is clearer than a warning for each
    // rule.
    if people.is_empty() {
        return;
    }
    if !could_be_met(&requirement.escalated(), people) {
        place.warn(format!(
            "the people in this file could never approve, since it needs {}",
            requirement.describe()
        ));
    }
}

/// Assumes that each directory group holds everyone listed, and as many more people as needed.
fn could_be_met(requirement: &Requirement, people: &People) -> bool {
    let in_directory = Vec::from_iter(people.directory_groups().map(|(name, _)| name.clone()));
    let listed =
        people.by_email.values().map(|one| (one.email.clone(), &one.groups[..], &one.tier));
    let voter_counts = requirement.quotas.iter().map(Quota::fewest_voters);
    let others =
        (0..voter_counts.max().unwrap_or(1)).map(|number| (number.to_string(), &[][..], &None));
    let voters = listed.chain(others).filter_map(|(email, groups, tier)| {
        let groups = [groups, &in_directory].concat();
        let hopeful = Listed { email, tier: tier.clone(), groups, slack: None, teams: None };
        people.voter(&hopeful, requirement, None).ok()
    });
    requirement.is_met_by(&Vec::from_iter(&Vec::from_iter(voters)))
}
