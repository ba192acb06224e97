//! Review quality and volume, worked out from the hourly roll-ups.

mod access;
pub(super) mod period;

use std::collections::BTreeMap;

use self::period::Period;
use super::Viewer;
use crate::{
    app::{App, AppError},
    model::{
        domain::{
            tally::{Facet, Fact},
            time::Timestamp,
        },
        wire::stats::{
            Execution, NamedOutcomes, ObservedAgent, ObservingRule, OutcomeCounts, Passed,
            ReviewerStats, Sign, Stats, StatsFilter, StatsSlot, TimeToDecide, VerdictCounts,
        },
    },
    services::store::{StatsQuery, StoreError},
};

/// In each of the tables of tools, rules and reviewers.
pub const MAX_ROWS: usize = 50;

/// With fewer decisions than this, a reviewer's habits are not assessed.
pub const ENOUGH_DECISIONS: u64 = 20;

pub async fn read(app: &App, viewer: &Viewer<'_>, filter: &StatsFilter) -> Result<Stats, AppError> {
    let period = Period::read(filter, app.clock.now())?;
    let mut query = StatsQuery {
        bounds: viewer.visibility.bounds(),
        agent: filter.agent.as_deref(),
        tenant: filter.tenant.as_deref(),
        cohorts: None,
        hidden_agents: BTreeMap::new(),
        hidden_names: BTreeMap::new(),
        hours: period.hours.clone(),
        origin: period.origin,
        step: period.step,
        max_names: MAX_ROWS + 1,
    };
    let found = match &viewer.person {
        Some(person) => access::sums_for(&mut query, &app.store, &viewer.config, person).await?,
        None => app.store.stats(&query).await?,
    };
    let mut all = Sums::default();
    let mut slots = Vec::from_iter(period.slots().map(|start| (start, Sums::default())));
    let mut tables: BTreeMap<Facet, Vec<(String, Sums)>> = BTreeMap::new();
    for sum in found {
        match sum.facet {
            Facet::All => {
                for sums in [&mut all, &mut slots[sum.slot].1] {
                    *sums.facts.entry(sum.fact).or_default() += sum.amount;
                }
            }
            Facet::Wait => {
                let unreadable = |_| StoreError::Unreadable("a time to decide".into());
                let seconds = sum.name.parse().map_err(unreadable)?;
                for sums in [&mut all, &mut slots[sum.slot].1] {
                    *sums.waits.entry(seconds).or_default() += sum.amount;
                }
            }
            facet @ (Facet::Tool
            | Facet::Rule
            | Facet::Reviewer
            | Facet::ObservingRule
            | Facet::ObservedAgent) => match tables.entry(facet).or_default() {
                rows if rows.last().is_some_and(|(name, _)| *name == sum.name) => {
                    let last = rows.len() - 1;
                    rows[last].1.facts.insert(sum.fact, sum.amount);
                }
                rows => {
                    let facts = [(sum.fact, sum.amount)].into();
                    rows.push((sum.name, Sums { facts, ..Sums::default() }));
                }
            },
        }
    }

    let mut truncated = Vec::new();
    let mut table = |facet, label| {
        let rows = tables.remove(&facet).unwrap_or_default();
        truncated.extend((rows.len() > MAX_ROWS).then_some(label));
        rows.into_iter().take(MAX_ROWS)
    };
    let slot = |(start, sums): (Timestamp, Sums)| StatsSlot {
        start,
        verdicts: sums.verdicts(),
        time_to_decide: sums.time_to_decide(),
    };
    let verdicts = all.verdicts();
    Ok(Stats {
        since: Timestamp::of_hour(period.hours.start),
        until: Timestamp::of_hour(period.hours.end),
        calls: verdicts.allow + verdicts.ask + verdicts.deny,
        pending: all.of([Fact::Pending]),
        verdicts,
        outcomes: all.outcomes(),
        time_to_decide: all.time_to_decide(),
        passed: all.passed(),
        execution: all.execution(),
        step_seconds: period.step as u64 * 3600,
        series: slots.into_iter().map(slot).collect(),
        tools: table(Facet::Tool, "tools").map(named).collect(),
        rules: table(Facet::Rule, "rules").map(named).collect(),
        reviewers: table(Facet::Reviewer, "reviewers").map(reviewer).collect(),
        observing_rules: table(Facet::ObservingRule, "observing_rules").map(observing).collect(),
        observed_agents: table(Facet::ObservedAgent, "observed_agents").map(observed).collect(),
        truncated,
    })
}

/// Returns `part / whole`, or `None` if `whole` is zero.
pub fn share(part: u64, whole: u64) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}

#[derive(Default)]
struct Sums {
    facts: BTreeMap<Fact, u64>,
    /// How many calls were decided in each number of seconds.
    waits: BTreeMap<u64, u64>,
}

impl Sums {
    fn of<const N: usize>(&self, facts: [Fact; N]) -> u64 {
        facts.iter().filter_map(|fact| self.facts.get(fact)).sum()
    }

    fn verdicts(&self) -> VerdictCounts {
        VerdictCounts {
            allow: self.of([Fact::Allowed, Fact::Blanket]),
            ask: self.reviewed()
                + self.of([Fact::Pending, Fact::Granted, Fact::Observed, Fact::Cancelled]),
            deny: self.of([Fact::Denied]),
        }
    }

    /// Counts the calls that reviewers approved, rejected, sent back or left to expire.
    fn reviewed(&self) -> u64 {
        self.of([Fact::Approved, Fact::Rejected, Fact::AskedBack, Fact::Expired])
    }

    fn outcomes(&self) -> OutcomeCounts {
        let rejected = self.of([Fact::Rejected]);
        let expired = self.of([Fact::Expired]);
        OutcomeCounts {
            allowed: self.of([Fact::Allowed, Fact::Blanket]),
            denied: self.of([Fact::Denied]),
            granted: self.of([Fact::Granted]),
            observed: self.of([Fact::Observed]),
            approved: self.of([Fact::Approved]),
            rejected,
            asked_back: self.of([Fact::AskedBack]),
            expired,
            cancelled: self.of([Fact::Cancelled]),
            rejection_rate: share(rejected, self.reviewed()),
            expiry_rate: share(expired, self.reviewed()),
        }
    }

    fn time_to_decide(&self) -> TimeToDecide {
        TimeToDecide { median_seconds: self.percentile(50), p90_seconds: self.percentile(90) }
    }

    /// By nearest rank.
    fn percentile(&self, percent: u64) -> Option<u64> {
        let rank = (self.waits.values().sum::<u64>() * percent).div_ceil(100);
        let mut seen = 0;
        self.waits.iter().find_map(|(&seconds, count)| {
            seen += count;
            (seen >= rank).then_some(seconds)
        })
    }

    fn passed(&self) -> Passed {
        let ways = [Fact::Approved, Fact::Granted, Fact::Observed, Fact::Allowed, Fact::Blanket];
        let [by_people, by_grants, by_observing, by_rules, by_blanket_rules] =
            ways.map(|way| self.of([way]));
        let total = self.of(ways);
        Passed {
            total,
            by_people,
            by_grants,
            by_observing,
            by_rules,
            by_blanket_rules,
            grant_share: share(by_grants, total),
            blanket_share: share(by_blanket_rules, total),
        }
    }

    fn execution(&self) -> Execution {
        Execution {
            approved: self.passed().total,
            withdrawn: self.of([Fact::Withdrawn]),
            claimed: self.of([Fact::Claimed]),
            executed: self.of([Fact::Succeeded, Fact::Failed]),
            failed: self.of([Fact::Failed]),
            executed_unclaimed: self.of([Fact::Unclaimed]),
        }
    }
}

fn named((name, sums): (String, Sums)) -> NamedOutcomes {
    let (calls, pending) = (sums.facts.values().sum(), sums.of([Fact::Pending]));
    NamedOutcomes {
        name: Some(name).filter(|name| !name.is_empty()),
        calls,
        asked: sums.verdicts().ask,
        pending,
        settled: calls - pending,
        outcomes: sums.outcomes(),
    }
}

fn observing((name, sums): (String, Sums)) -> ObservingRule {
    ObservingRule {
        name,
        matched: sums.facts.values().sum(),
        would_allow: sums.of([Fact::WouldAllow]),
        would_ask: sums.of([Fact::WouldAsk]),
        would_deny: sums.of([Fact::WouldDeny]),
        unchanged: sums.of([Fact::WouldNotChange]),
    }
}

fn observed((name, sums): (String, Sums)) -> ObservedAgent {
    ObservedAgent { name, would_ask: sums.of([Fact::WouldAsk]) }
}

fn reviewer((person, sums): (String, Sums)) -> ReviewerStats {
    let [slow, fast, in_bursts, edited, rejected, asked_back] =
        [Fact::Approved, Fact::Fast, Fact::InBurst, Fact::Edited, Fact::Rejected, Fact::AskedBack]
            .map(|fact| sums.of([fact]));
    let approved = slow + fast + in_bursts;
    let decisions = approved + edited + rejected + asked_back;
    let signs = [
        ((fast + in_bursts) * 2 >= decisions).then_some(Sign::FastApprovals),
        (edited + rejected + asked_back == 0).then_some(Sign::NeverRejects),
    ];
    let signs = (decisions >= ENOUGH_DECISIONS).then(|| signs.into_iter().flatten().collect());
    ReviewerStats {
        person,
        decisions,
        approved,
        fast,
        in_bursts,
        edited,
        rejected,
        asked_back,
        signs,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_go_by_nearest_rank() {
        let percentiles = |waits: &[(u64, u64)]| {
            let sums = Sums { waits: waits.iter().copied().collect(), ..Sums::default() };
            (sums.percentile(50), sums.percentile(90))
        };
        assert_eq!(percentiles(&[]), (None, None));
        assert_eq!(percentiles(&[(5, 5), (60, 4), (3600, 1)]), (Some(5), Some(60)));
        assert_eq!(percentiles(&[(5, 5), (60, 4), (3600, 2)]), (Some(60), Some(3600)));
    }

    #[test]
    fn signs_need_enough_decisions_and_an_edit_or_a_question_counts_as_care() {
        let signs = |facts: &[(Fact, u64)]| {
            let sums = Sums { facts: facts.iter().copied().collect(), ..Sums::default() };
            reviewer((String::new(), sums)).signs
        };
        assert_eq!(signs(&[(Fact::Fast, 19)]), None);
        assert_eq!(signs(&[(Fact::Fast, 9), (Fact::Approved, 11)]), Some(vec![Sign::NeverRejects]));
        assert_eq!(
            signs(&[(Fact::Fast, 10), (Fact::Rejected, 10)]),
            Some(vec![Sign::FastApprovals])
        );
        assert_eq!(signs(&[(Fact::Approved, 19), (Fact::Edited, 1)]), Some(vec![]));
        assert_eq!(signs(&[(Fact::Approved, 19), (Fact::AskedBack, 1)]), Some(vec![]));
    }
}
