//! What one request adds to the stats. A commit stores the difference between the tallies before
//! and after it, so a change to what is counted needs a migration that counts again.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use super::{
    call::{Call, CallState, OutcomeStatus, Resolution, Verdict, Via},
    named::named_enum,
    person::Viewers,
    request::Request,
};

/// An approval that comes sooner than this after the submission is "fast".
pub const FAST: Duration = Duration::from_secs(5);

/// An approval this soon after the same person's approval of another request is part of a burst.
pub const BURST: Duration = Duration::from_secs(2);

const MINUTE: u64 = 60;
const HOUR: u64 = 60 * MINUTE;
const DAY: u64 = 24 * HOUR;

/// What a time to decide is rounded up to, for each unit. Beyond these come whole weeks.
const WAITS: [(u64, &[u64]); 4] = [
    (1, &[1, 2, 3, 5, 7, 10, 15, 20, 30, 45, 60, 90]),
    (MINUTE, &[2, 3, 5, 7, 10, 15, 20, 30, 45, 60, 90]),
    (HOUR, &[2, 3, 4, 6, 8, 12, 18, 24, 36]),
    (DAY, &[2, 3, 5, 7, 10]),
];

named_enum! {
    /// What a count is kept by. Within a tool, rule or reviewer, no two facts overlap.
    Facet {
        All = "all",
        Tool = "tool",
        Rule = "rule",
        Reviewer = "reviewer",
        Wait = "wait",
        ObservingRule = "observing_rule",
        ObservedAgent = "observed_agent",
    }
}

named_enum! {
    Fact {
        Pending = "pending",
        Allowed = "allowed",
        Blanket = "blanket",
        Denied = "denied",
        Granted = "granted",
        Observed = "observed",
        Approved = "approved",
        Rejected = "rejected",
        AskedBack = "asked_back",
        Expired = "expired",
        Cancelled = "cancelled",
        Withdrawn = "withdrawn",
        Claimed = "claimed",
        Succeeded = "succeeded",
        Failed = "failed",
        Unclaimed = "unclaimed",
        Fast = "fast",
        InBurst = "in_burst",
        Edited = "edited",
        Decided = "decided",
        WouldAllow = "would_allow",
        WouldAsk = "would_ask",
        WouldDeny = "would_deny",
        WouldNotChange = "would_not_change",
    }
}

pub type Counts = BTreeMap<(Facet, String, Fact), i64>;

/// Calls that are counted together, because the same people may see them.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cohort {
    pub viewers: Viewers,
    /// The rules that matched, which may be given `viewers` later.
    pub rules: BTreeSet<String>,
    /// Only restrictions of later epochs apply to these calls.
    pub epoch: i64,
    /// Present only if the viewers name it.
    pub tenant: Option<String>,
}

#[derive(Debug, Clone, Default)]
pub struct Tally {
    pub counts: BTreeMap<Cohort, Counts>,
}

impl Cohort {
    fn of(request: &Request, calls: &[Call]) -> Self {
        let mut cohort = Self { epoch: request.epoch, ..Self::default() };
        for call in calls {
            cohort.viewers = cohort.viewers.and(&request.stored_audience(call).viewers);
            // Stored counts of requests with one shared audience have no rules, so none are added.
            if request.has_call_audiences {
                cohort.rules.extend(call.matched_rules());
            }
        }
        cohort.tenant = request.tenant().filter(|_| cohort.viewers.names_tenant()).map(Into::into);
        cohort
    }
}

impl Tally {
    pub fn of(request: &Request) -> Self {
        let mut tally = Self::default();
        for call in &request.calls {
            let mut counter = tally.counter(Cohort::of(request, std::slice::from_ref(call)));
            counter.add_result(request, call);
            counter.add_use(call);
            counter.add_observations(request, call);
        }
        tally.counter(Cohort::of(request, &request.calls)).add_reviewers(request);
        tally
    }

    /// What to add to the stats to get from this tally to a later one.
    pub fn steps_to(mut self, later: &Self) -> Self {
        self.counts.values_mut().flat_map(Counts::values_mut).for_each(|count| *count = -*count);
        for (cohort, counts) in &later.counts {
            let steps = self.counts.entry(cohort.clone()).or_default();
            for (key, count) in counts {
                *steps.entry(key.clone()).or_default() += count;
            }
            steps.retain(|_, step| *step != 0);
        }
        self.counts.retain(|_, steps| !steps.is_empty());
        self
    }

    fn counter(&mut self, cohort: Cohort) -> Counter<'_> {
        Counter(self.counts.entry(cohort).or_default())
    }
}

struct Counter<'a>(&'a mut Counts);

impl Counter<'_> {
    fn add(&mut self, facet: Facet, name: impl Into<String>, fact: Fact) {
        *self.0.entry((facet, name.into(), fact)).or_default() += 1;
    }

    fn add_result(&mut self, request: &Request, call: &Call) {
        let Some((resolution, settlement)) = call.state.settled() else {
            if call.counted_under.is_some() {
                self.add_by_name(call, Fact::Pending);
            }
            return self.add(Facet::All, "", Fact::Pending);
        };
        let is_by_policy = settlement.via == Via::Policy;
        let fact = match resolution {
            Resolution::Approved if is_by_policy && call.judgement.is_blanket => Fact::Blanket,
            Resolution::Approved if is_by_policy => Fact::Allowed,
            Resolution::Approved if settlement.via == Via::Grant => Fact::Granted,
            Resolution::Approved if settlement.via == Via::Observe => Fact::Observed,
            Resolution::Approved => Fact::Approved,
            Resolution::Rejected if is_by_policy || settlement.via == Via::Stop => Fact::Denied,
            Resolution::Rejected if settlement.is_question => Fact::AskedBack,
            Resolution::Rejected => Fact::Rejected,
            Resolution::Expired => Fact::Expired,
            Resolution::Cancelled => Fact::Cancelled,
        };
        self.add(Facet::All, "", fact);
        self.add_by_name(call, fact);
        if matches!(fact, Fact::Approved | Fact::Rejected | Fact::AskedBack) {
            let wait = round_up(settlement.at.since(request.created_at));
            self.add(Facet::Wait, wait.to_string(), Fact::Decided);
        }
    }

    fn add_by_name(&mut self, call: &Call, fact: Fact) {
        let rules = call.counted_under.as_ref().unwrap_or(&call.judgement.rules);
        for rule in rules.iter().map(String::as_str).chain(rules.is_empty().then_some("")) {
            self.add(Facet::Rule, rule, fact);
        }
        // Only calls that need review are counted by tool, as each invented name would add a row.
        if call.judgement.verdict == Verdict::Ask {
            self.add(Facet::Tool, call.tool.to_lowercase(), fact);
        }
    }

    fn add_observations(&mut self, request: &Request, call: &Call) {
        for observation in &call.observations {
            let fact = match observation.would {
                Some(Verdict::Allow) => Fact::WouldAllow,
                Some(Verdict::Ask) => Fact::WouldAsk,
                Some(Verdict::Deny) => Fact::WouldDeny,
                None => Fact::WouldNotChange,
            };
            self.add(Facet::ObservingRule, &observation.rule, fact);
        }
        if call.state.settlement().is_some_and(|settlement| settlement.via == Via::Observe) {
            self.add(Facet::ObservedAgent, &request.agent, Fact::WouldAsk);
        }
    }

    fn add_use(&mut self, call: &Call) {
        if call.state.withdrawal().is_some() {
            self.add(Facet::All, "", Fact::Withdrawn);
        }
        let Some(claim) = call.state.claim() else { return };
        let is_claimed = claim.claimant_digest.is_some();
        self.add(Facet::All, "", if is_claimed { Fact::Claimed } else { Fact::Unclaimed });
        match claim.outcome.as_ref().map(|outcome| outcome.status) {
            Some(OutcomeStatus::Succeeded) => self.add(Facet::All, "", Fact::Succeeded),
            Some(OutcomeStatus::Failed) => self.add(Facet::All, "", Fact::Failed),
            Some(OutcomeStatus::Unknown) | None => {}
        }
    }

    /// Counts each reviewer once, by their most careful action, as one click can decide 50 calls.
    fn add_reviewers(&mut self, request: &Request) {
        const BY_PRECEDENCE: [Fact; 6] = [
            Fact::Fast,
            Fact::InBurst,
            Fact::Approved,
            Fact::Edited,
            Fact::AskedBack,
            Fact::Rejected,
        ];
        let mut acts: BTreeMap<&str, Vec<Fact>> = BTreeMap::new();
        for call in &request.calls {
            for editor in call.edit.iter().flat_map(|edit| &edit.by) {
                acts.entry(editor).or_default().push(Fact::Edited);
            }
            for vote in call.approvals() {
                let act = if vote.at.since(request.created_at) < FAST {
                    Fact::Fast
                } else if vote.is_in_burst {
                    Fact::InBurst
                } else {
                    Fact::Approved
                };
                acts.entry(&vote.person.actor).or_default().push(act);
            }
            if let CallState::Rejected(rejection) = &call.state
                && rejection.via == Via::Person
            {
                let act = if rejection.is_question { Fact::AskedBack } else { Fact::Rejected };
                for person in &rejection.by {
                    acts.entry(person).or_default().push(act);
                }
            }
        }
        for (person, acts) in acts {
            if let Some(&act) = BY_PRECEDENCE.iter().rfind(|act| acts.contains(act)) {
                self.add(Facet::Reviewer, person, act);
            }
        }
    }
}

/// In seconds.
fn round_up(wait: Duration) -> u64 {
    let seconds = wait.as_secs() + u64::from(wait.subsec_nanos() > 0);
    let mut steps = WAITS.iter().flat_map(|&(unit, steps)| steps.iter().map(move |it| it * unit));
    steps.find(|step| seconds <= *step).unwrap_or(seconds.next_multiple_of(7 * DAY))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_is_rounded_up_and_never_down() {
        let cases = [(0, 1), (1000, 1), (1001, 2), (90_001, 120), (3_600_000, HOUR)];
        for (millis, seconds) in cases {
            assert_eq!(round_up(Duration::from_millis(millis)), seconds);
        }
        assert_eq!(round_up(Duration::from_secs(15 * DAY)), 21 * DAY);
    }
}
