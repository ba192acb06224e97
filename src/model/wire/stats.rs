//! Review quality and volume. `docs/insights.md` defines each figure.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::model::domain::{named::named_enum, time::Timestamp};

#[derive(Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct StatsFilter {
    /// A UTC date, an RFC 3339 time or an age such as 7d. By default 7 days before `until`.
    pub since: Option<String>,
    /// Exclusive. By default now.
    pub until: Option<String>,
    pub agent: Option<String>,
    pub tenant: Option<String>,
}

/// About the calls submitted in the period, as they stand now.
#[derive(Debug, Serialize, ToSchema)]
pub struct Stats {
    /// Rounded down to a whole hour.
    pub since: Timestamp,
    /// Rounded up to a whole hour.
    pub until: Timestamp,
    pub calls: u64,
    pub pending: u64,
    pub verdicts: VerdictCounts,
    pub outcomes: OutcomeCounts,
    pub time_to_decide: TimeToDecide,
    pub passed: Passed,
    pub execution: Execution,
    /// The length of each entry of `series`. The first and last may be cut by the period.
    pub step_seconds: u64,
    pub series: Vec<StatsSlot>,
    /// Of the calls that policy asked about.
    pub tools: Vec<NamedOutcomes>,
    pub rules: Vec<NamedOutcomes>,
    pub reviewers: Vec<ReviewerStats>,
    /// What the rules with `observe` would have done.
    pub observing_rules: Vec<ObservingRule>,
    /// What was approved unseen for the agents with `observe_until`.
    pub observed_agents: Vec<ObservedAgent>,
    /// Which of these tables left out their least busy rows.
    pub truncated: Vec<&'static str>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct VerdictCounts {
    pub allow: u64,
    pub ask: u64,
    pub deny: u64,
}

/// Each settled call is in one count.
#[derive(Debug, Serialize, ToSchema)]
pub struct OutcomeCounts {
    /// By policy.
    pub allowed: u64,
    /// By policy.
    pub denied: u64,
    /// By a standing grant.
    pub granted: u64,
    /// Approved without review, since the agent was observed.
    pub observed: u64,
    /// By people.
    pub approved: u64,
    /// By a person, without a question.
    pub rejected: u64,
    /// Sent back by a person with a question.
    pub asked_back: u64,
    pub expired: u64,
    pub cancelled: u64,
    /// From 0 to 1, of the approved, rejected, asked back and expired. Null when there are none.
    pub rejection_rate: Option<f64>,
    pub expiry_rate: Option<f64>,
}

/// Upper bounds, for the calls that people approved, rejected or sent back.
#[derive(Debug, Serialize, ToSchema)]
pub struct TimeToDecide {
    pub median_seconds: Option<u64>,
    pub p90_seconds: Option<u64>,
}

/// How the approved calls came to be approved.
#[derive(Debug, Serialize, ToSchema)]
pub struct Passed {
    pub total: u64,
    pub by_people: u64,
    pub by_grants: u64,
    pub by_observing: u64,
    /// Blanket rules apart.
    pub by_rules: u64,
    pub by_blanket_rules: u64,
    /// From 0 to 1, of `total`.
    pub grant_share: Option<f64>,
    pub blanket_share: Option<f64>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Execution {
    pub approved: u64,
    pub withdrawn: u64,
    pub claimed: u64,
    /// An outcome was reported.
    pub executed: u64,
    pub failed: u64,
    pub executed_unclaimed: u64,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct StatsSlot {
    pub start: Timestamp,
    pub verdicts: VerdictCounts,
    pub time_to_decide: TimeToDecide,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct NamedOutcomes {
    /// Null for the calls that no rule decided.
    pub name: Option<String>,
    /// `allowed`, `denied` and `asked` add up to this, as do `pending` and `settled`.
    pub calls: u64,
    /// The calls with the verdict `ask`, whatever became of them.
    pub asked: u64,
    pub pending: u64,
    pub settled: u64,
    #[serde(flatten)]
    pub outcomes: OutcomeCounts,
}

/// The calls that the rule matched, by the verdict that they would have got in place of their own.
#[derive(Debug, Serialize, ToSchema)]
pub struct ObservingRule {
    pub name: String,
    pub matched: u64,
    pub would_allow: u64,
    pub would_ask: u64,
    pub would_deny: u64,
    pub unchanged: u64,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct ObservedAgent {
    pub name: String,
    pub would_ask: u64,
}

/// Counts requests, not calls.
#[derive(Debug, Serialize, ToSchema)]
pub struct ReviewerStats {
    pub person: String,
    pub decisions: u64,
    pub approved: u64,
    /// Those of `approved` that came within 5 seconds of the submission.
    pub fast: u64,
    /// Other approvals that came within 2 seconds of the person's approval of another request.
    pub in_bursts: u64,
    pub edited: u64,
    pub rejected: u64,
    pub asked_back: u64,
    /// Signs of rubber-stamping, not proof. Null with fewer than 20 decisions.
    pub signs: Option<Vec<Sign>>,
}

named_enum! { Sign { FastApprovals = "fast_approvals", NeverRejects = "never_rejects" } }
