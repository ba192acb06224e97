//! What policy requires before a call is approved.

use std::{collections::BTreeSet, time::Duration};

use serde::{Deserialize, Serialize};

use super::{
    audience::Audience,
    grant::{GrantScope, Term},
    person::{Person, Surface, Tier, Viewers},
    quota::{Escalation, Quota},
    refusal::Refusal,
    tenant,
    text::list,
};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Requirement {
    pub tier: Tier,
    /// One for each rule. All must be met.
    pub quotas: BTreeSet<Quota>,
    pub self_approval: bool,
    pub require_comment: bool,
    pub private: bool,
    pub viewers: Viewers,
    /// The surfaces on which the call may be approved. `None` means all of them.
    pub surfaces: Option<BTreeSet<Surface>>,
    pub grants: BTreeSet<Term>,
    pub grant_scope: GrantScope,
    pub expires: Duration,
    pub valid_for: Duration,
    pub remind_after: Option<Duration>,
    /// Channels that the rules state; empty leaves the choice to the agent or the default.
    pub channels: BTreeSet<String>,
    /// Groups and people to mention.
    pub notify: BTreeSet<String>,
}

impl Requirement {
    /// Returns the defaults for settings that the configuration omits.
    pub fn built_in(tier: Tier) -> Self {
        const DAY: Duration = Duration::from_secs(86_400);
        Self {
            tier,
            quotas: [Quota::default()].into(),
            self_approval: false,
            require_comment: false,
            private: false,
            viewers: Viewers::default(),
            surfaces: None,
            grants: BTreeSet::new(),
            grant_scope: GrantScope::Arguments,
            expires: DAY,
            valid_for: DAY,
            remind_after: None,
            channels: BTreeSet::new(),
            notify: BTreeSet::new(),
        }
    }

    /// Combines two requirements. The stricter value of each setting wins.
    pub fn and(self, other: &Self) -> Self {
        Self {
            tier: self.tier.max(other.tier.clone()),
            quotas: &self.quotas | &other.quotas,
            self_approval: self.self_approval && other.self_approval,
            require_comment: self.require_comment || other.require_comment,
            private: self.private || other.private,
            viewers: self.viewers.and(&other.viewers),
            surfaces: match (self.surfaces, &other.surfaces) {
                (Some(ours), Some(theirs)) => Some(&ours & theirs),
                (ours, theirs) => ours.or(theirs.clone()),
            },
            grants: &self.grants & &other.grants,
            grant_scope: self.grant_scope.min(other.grant_scope),
            expires: self.expires.min(other.expires),
            valid_for: self.valid_for.min(other.valid_for),
            remind_after: self.remind_after.into_iter().chain(other.remind_after).min(),
            channels: &self.channels | &other.channels,
            notify: &self.notify | &other.notify,
        }
    }

    pub fn audience(&self) -> Audience {
        Audience { viewers: self.viewers.clone(), is_private: self.private }
    }

    /// Returns a copy in which the escalations that are due at this age are in force.
    pub fn after(&self, age: Duration) -> Self {
        let quotas = self.quotas.iter().cloned().map(|mut quota| {
            quota.escalation.iter_mut().for_each(|step| step.is_in_force = step.after <= age);
            quota
        });
        Self { quotas: quotas.collect(), ..self.clone() }
    }

    /// Returns a copy in which every escalation is in force.
    pub fn escalated(&self) -> Self {
        self.after(Duration::MAX)
    }

    pub fn escalations(&self) -> impl Iterator<Item = &Escalation> {
        self.quotas.iter().flat_map(|quota| &quota.escalation)
    }

    pub fn for_tenant(self, tenant: Option<&str>) -> Self {
        let fill = |names: &BTreeSet<String>| tenant::fill(names, tenant);
        let quotas = self.quotas.into_iter().map(|mut quota| {
            quota.groups = fill(&quota.groups);
            quota.escalation.iter_mut().for_each(|step| step.groups = fill(&step.groups));
            quota
        });
        Self {
            quotas: quotas.collect(),
            viewers: self.viewers.for_tenant(tenant),
            notify: fill(&self.notify),
            ..self
        }
    }

    /// Drops the quotas that anyone could vote for and that have their votes, so that a further vote
    /// from outside the groups is not taken in vain.
    pub fn of_next_vote(mut self, votes: usize) -> Self {
        if self.quotas.iter().any(|quota| !quota.groups.is_empty()) {
            self.quotas.retain(|quota| !quota.groups.is_empty() || quota.quorum > votes);
        }
        self
    }

    /// The quotas that the others do not already see to.
    fn needed_quotas(&self) -> impl Iterator<Item = &Quota> {
        self.quotas.iter().filter(|quota| !self.quotas.iter().any(|other| other.implies(quota)))
    }

    /// Returns the groups of which a voter must be in one. It is empty if a rule can use anyone's
    /// vote.
    pub fn groups(&self) -> BTreeSet<&String> {
        if self.needed_quotas().any(|quota| quota.groups.is_empty()) {
            return BTreeSet::new();
        }
        self.named_groups()
    }

    pub fn named_groups(&self) -> BTreeSet<&String> {
        let mut groups: BTreeSet<_> = self.quotas.iter().flat_map(|quota| &quota.groups).collect();
        if !groups.is_empty() {
            groups.extend(self.quotas.iter().flat_map(Quota::added_groups));
        }
        groups
    }

    pub fn asks_the_same_people(&self, other: &Self) -> bool {
        self.tier == other.tier
            && self.quotas == other.quotas
            && self.self_approval == other.self_approval
    }

    /// Whether it refuses an approval that the other would take, from the same people.
    pub fn is_stricter_than(&self, other: &Self) -> bool {
        let both = self.clone().and(other);
        (both.require_comment, &both.surfaces, &both.grants, both.grant_scope)
            != (other.require_comment, &other.surfaces, &other.grants, other.grant_scope)
    }

    pub fn may_reject(&self, person: &Person) -> Result<(), Refusal> {
        self.viewers.check_member(person)?;
        if let Some(held) = person.tier.as_ref().filter(|held| held.rank < self.tier.rank) {
            let needed = self.tier.name.clone();
            let held = held.name.clone();
            return Err(Refusal::TierTooLow { needed, held });
        }
        let groups = Vec::from_iter(self.groups());
        if !groups.is_empty() && !person.is_in_any(groups.iter().copied()) {
            return Err(Refusal::NotInGroup(list(&groups, "or")));
        }
        Ok(())
    }

    /// Checks that the person may approve, ignoring which surface they use.
    pub fn is_eligible(&self, person: &Person, requester: Option<&str>) -> Result<(), Refusal> {
        self.may_reject(person)?;
        if !self.self_approval && requester == Some(&person.actor) {
            return Err(Refusal::OwnRequest);
        }
        Ok(())
    }

    pub fn may_approve(&self, person: &Person, requester: Option<&str>) -> Result<(), Refusal> {
        self.is_eligible(person, requester)?;
        match self.place() {
            Some(place) if !self.allows_surface(person.identity.surface) => {
                Err(Refusal::WrongSurface(place))
            }
            _ => Ok(()),
        }
    }

    pub fn allows_surface(&self, surface: Surface) -> bool {
        self.surfaces.as_ref().is_none_or(|surfaces| surfaces.contains(&surface))
    }

    pub fn is_met_by(&self, voters: &[&Person]) -> bool {
        self.counted(voters).is_some()
    }

    /// Returns the voters who together meet the requirement. Only `[[people]]` proves that accounts
    /// on two surfaces are different people, so an unlisted voter counts only with voters on the
    /// same surface.
    pub fn counted<'p>(&self, voters: &[&'p Person]) -> Option<Vec<&'p Person>> {
        let those = |belongs: &dyn Fn(&Person) -> bool| -> Vec<&'p Person> {
            voters.iter().copied().filter(|voter| belongs(voter)).collect()
        };
        let by_surface =
            Surface::ALL.iter().map(|&surface| those(&|voter| voter.identity.surface == surface));
        std::iter::once(those(&|voter| voter.is_listed))
            .chain(by_surface)
            .filter(|some| self.quotas.iter().all(|quota| quota.is_met_by(some)))
            .max_by_key(Vec::len)
    }

    /// Who may decide, in words that complete "Who can decide:".
    pub fn describe(&self) -> String {
        let viewers = self.viewers.lists().iter().map(|names| {
            let (people, groups): (Vec<_>, Vec<_>) = names.iter().partition(|it| it.contains('@'));
            let groups = (!groups.is_empty()).then(|| format!("in {}", list(&groups, "or")));
            list(&Vec::from_iter(groups.into_iter().chain(people.into_iter().cloned())), "or")
        });
        let tier = format!("{} or above", self.tier.name);
        let standing = list(&Vec::from_iter([tier].into_iter().chain(viewers)), "and");
        let who = match self.voters() {
            None if self.viewers.is_everyone() => standing,
            None => format!("anyone who is {standing}"),
            Some((voters, false)) => format!("{voters} who is {standing}"),
            Some((voters, true)) => format!("{voters}, each {standing}"),
        };
        let comment = self.require_comment.then(|| "with a comment".to_owned());
        let place = self.place().map(|place| format!("approving {place}"));
        Vec::from_iter([who].into_iter().chain(comment).chain(place)).join(", ")
    }

    /// Whose votes are needed, and whether those are several. `None` if anyone's one vote is enough.
    fn voters(&self) -> Option<(String, bool)> {
        let (of_anyone, of_groups): (Vec<_>, Vec<_>) =
            self.needed_quotas().partition(|it| it.groups.is_empty());
        let described = |quotas: &[&Quota]| {
            let parts = BTreeSet::from_iter(quotas.iter().filter_map(|quota| quota.describe()));
            list(&Vec::from_iter(parts), "and")
        };
        let Some(quorum) = of_anyone.iter().map(|it| it.quorum).max().filter(|it| *it > 1) else {
            let are_several =
                of_groups.len() > 1 || of_groups.iter().any(|it| it.fewest_voters() > 1);
            return (!of_groups.is_empty()).then(|| (described(&of_groups), are_several));
        };
        let everyone = Quota { quorum, ..Quota::default() }.describe()?;
        if of_groups.is_empty() {
            return Some((everyone, true));
        }
        Some((format!("{everyone}, including {}", described(&of_groups)), true))
    }

    /// Completes "approved …".
    fn place(&self) -> Option<String> {
        let surfaces = self.surfaces.as_ref()?;
        let is_implied = |one| one == Surface::Sso && surfaces.contains(&Surface::Console);
        let named = surfaces.iter().filter(|one| !is_implied(**one));
        let places: Vec<_> = named.map(|one| one.place()).collect();
        if places.is_empty() {
            return Some("nowhere, since its rules agree on no surface".to_owned());
        }
        Some(format!("only {}", list(&places, "or")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(names: &[&str]) -> BTreeSet<String> {
        names.iter().map(|name| (*name).to_owned()).collect()
    }

    fn described(quotas: &[(usize, &[&str])], viewers: &[&str]) -> String {
        let quota = |&(quorum, groups)| Quota { quorum, groups: names(groups), ..Quota::default() };
        let requirement = Requirement {
            quotas: quotas.iter().map(quota).collect(),
            viewers: Viewers::only(Some(names(viewers)).filter(|names| !names.is_empty())),
            ..Requirement::built_in(Tier { rank: 2, name: "manager".into() })
        };
        requirement.describe()
    }

    #[test]
    fn who_can_decide_is_one_true_sentence() {
        assert_eq!(described(&[(1, &[])], &[]), "manager or above");
        assert_eq!(described(&[(1, &[])], &["hr"]), "anyone who is manager or above and in hr");
        assert_eq!(described(&[(1, &["a"])], &[]), "someone from a who is manager or above");
        assert_eq!(described(&[(2, &[])], &[]), "2 people, each manager or above");
        assert_eq!(
            described(&[(1, &["a"]), (2, &[])], &[]),
            "2 people, including someone from a, each manager or above"
        );
        assert_eq!(
            described(&[(3, &["a"]), (1, &["a"]), (2, &[])], &[]),
            "3 people from a, each manager or above"
        );
        assert_eq!(
            described(&[(1, &["a"]), (1, &["b"]), (3, &[])], &[]),
            "3 people, including someone from a and someone from b, each manager or above"
        );
    }
}
