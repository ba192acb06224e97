//! Running totals as data: what a transition reads of them, relies on, and adds to them.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{amount::Amount, time::Timestamp};

/// An account tells this many audiences apart. Beyond them, its figure is shown to nobody.
const MAX_CONTRIBUTORS: usize = 32;

/// The keyed digest of one value of `per` in one total.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Account(pub String);

/// What one approved call adds to an account.
#[derive(Debug, Clone)]
pub struct Entry {
    pub account: Account,
    /// The call's place among all calls.
    pub call: String,
    /// When it leaves the window.
    pub ends_at: Timestamp,
    pub amount: Amount,
    pub contributor: Contributor,
}

/// The stored form of a counted call's audience. It is empty if that audience is not known.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Contributor(pub String);

/// The audiences of an account's calls, each with the microsecond at which its last call ends.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Contributors(BTreeMap<Contributor, i64>);

impl Contributors {
    pub fn add(&mut self, entry: &Entry, now: Timestamp) {
        self.0.retain(|_, ends_at| *ends_at > now.0);
        let has_room = self.0.len() < MAX_CONTRIBUTORS || self.0.contains_key(&entry.contributor);
        let contributor = if has_room { entry.contributor.clone() } else { Contributor::default() };
        let ends_at = self.0.entry(contributor).or_default();
        *ends_at = entry.ends_at.0.max(*ends_at);
    }

    pub fn at(&self, now: Timestamp) -> impl Iterator<Item = &Contributor> {
        self.0.iter().filter(move |(_, ends_at)| **ends_at > now.0).map(|(it, _)| it)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct SumQuery {
    pub account: Account,
    /// For the sum as it was: that instant, and the end of an entry that was added at it.
    pub past: Option<(Timestamp, Timestamp)>,
}

#[derive(Debug, Clone, Default)]
pub struct StoredSum {
    pub amount: Amount,
    pub contributors: Contributors,
}

pub type StoredSums = BTreeMap<SumQuery, StoredSum>;

/// What an approval assumes of an account: that its sum is on the same side of each mark as the sum
/// that was read. Calls that are far from a cap therefore never conflict with each other.
#[derive(Debug, Clone)]
pub struct Bound {
    pub account: Account,
    pub read: Amount,
    pub marks: Vec<Amount>,
}

impl Bound {
    pub fn holds_for(&self, sum: &Amount) -> bool {
        self.marks.iter().all(|mark| sum.cmp(mark) == self.read.cmp(mark))
    }
}

/// What one change needs of the totals, and does to them.
#[derive(Debug)]
pub struct TotalsChange {
    pub now: Timestamp,
    pub bounds: Vec<Bound>,
    pub added: Vec<Entry>,
    pub removed: Vec<Entry>,
    /// Accounts whose stored sum is only brought up to `now`.
    pub aged: Vec<Account>,
}

impl TotalsChange {
    pub fn at(now: Timestamp) -> Self {
        Self { now, bounds: Vec::new(), added: Vec::new(), removed: Vec::new(), aged: Vec::new() }
    }

    pub fn accounts(&self) -> impl Iterator<Item = &Account> {
        let entries = self.added.iter().chain(&self.removed).map(|entry| &entry.account);
        self.bounds.iter().map(|bound| &bound.account).chain(entries).chain(&self.aged)
    }
}

/// The totals with which a call was last judged.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TotalsRead {
    pub at: Timestamp,
    /// By the digest of each total's definition.
    pub values: BTreeMap<String, TotalValue>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TotalValue {
    pub amount: Amount,
    /// The call itself counts toward it.
    pub includes_call: bool,
    /// The amount if the earlier calls of the batch that wait were approved, where that differs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub with_waiting: Option<Amount>,
    /// The audiences of the other calls in it. They are kept only for a call that people are asked
    /// about, since no other shows the figure.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub contributors: BTreeSet<Contributor>,
}

/// A total that is a reason to ask, in words.
#[derive(Debug, Clone)]
pub struct TotalLine {
    pub name: String,
    /// `None` if it counts calls that the reader may not see.
    pub figure: Option<String>,
    pub at: Timestamp,
}

impl TotalLine {
    pub fn words(&self) -> &str {
        self.figure.as_deref().unwrap_or("not shown, since it counts calls that others may not see")
    }
}
