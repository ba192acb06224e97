//! The totals that a call is judged on, and what its approval or withdrawal does to them.
//!
//! A draft cannot read the store. It notes each sum that it lacks, and its caller reads those and
//! runs the transition again.

use std::collections::{BTreeMap, BTreeSet};

use super::{Draft, ParsedCall, RawCalls};
use crate::model::{
    domain::{
        amount::Amount,
        call::Call,
        queue::Place,
        request::Request,
        time::Timestamp,
        total::{
            Account, Bound, Entry, StoredSum, StoredSums, SumQuery, TotalValue, TotalsChange,
            TotalsRead,
        },
    },
    policy::{
        condition::{Budget, Totals, Variables},
        total::{Ledger, Share},
    },
};

/// What a draft knows of the totals.
#[derive(Clone, Default)]
pub(super) struct Counting {
    sums: StoredSums,
    unread: BTreeSet<SumQuery>,
    /// By position and total. Each is worked out once, so that a call adds what it was judged on.
    shares: BTreeMap<(usize, String), Result<Share, String>>,
    budget: Budget,
    /// The positions of the calls that the stored sums include.
    stored: BTreeSet<usize>,
    /// By position, what the call's last judgement assumed.
    bounds: BTreeMap<usize, Vec<Bound>>,
}

/// The totals of one call, as policy takes them.
#[derive(Default)]
pub(super) struct CallTotals {
    pub values: Totals,
    pub with_waiting: Option<Totals>,
}

const NOT_READY: &str = "is still being counted";

impl Counting {
    pub fn of(request: &Request) -> Self {
        let counts = |position: &usize| request.calls[*position].counts_from().is_some();
        Self { stored: (0..request.calls.len()).filter(counts).collect(), ..Self::default() }
    }

    /// The call's arguments have changed.
    pub fn forget(&mut self, position: usize) {
        self.shares.retain(|(at, _), _| *at != position);
    }
}

impl Draft<'_> {
    /// The sums that the transition lacked. If there are any, its result must be thrown away.
    pub fn unread_sums(&self) -> &BTreeSet<SumQuery> {
        &self.counting.unread
    }

    pub fn give_sums(&mut self, sums: StoredSums) {
        self.counting.unread.clear();
        self.counting.sums = sums;
    }

    /// Brings the totals that waiting calls show up to date. No verdict changes.
    pub fn refresh_totals(&mut self) {
        let Ok(raw) = self.raw_calls() else { return };
        for position in self.request.pending() {
            let values = |call: &Call| call.totals.as_ref().map(|read| read.values.clone());
            let before = values(&self.request.calls[position]);
            self.current_totals(position, &raw);
            if values(&self.request.calls[position]) != before {
                self.queue_card_updates();
            }
        }
    }

    /// A waiting call's totals are those of now, and a settled call's those of its settlement.
    pub(super) fn totals_of(&mut self, position: usize, raw: &RawCalls) -> CallTotals {
        match self.request.calls[position].state.settlement() {
            Some(settlement) => self.past_totals(position, settlement.at, raw),
            None => self.current_totals(position, raw),
        }
    }

    /// Also records them on the call, with the bounds within which its verdict holds.
    fn current_totals(&mut self, position: usize, raw: &RawCalls) -> CallTotals {
        let (policy, state) = (self.policy, self.state.clone());
        let mut totals = CallTotals::default();
        let mut with_waiting = Totals::new();
        let mut values = BTreeMap::new();
        let mut bounds = Vec::new();
        let read = policy.totals_read(&self.request.agent, &self.request.calls[position].tool);
        for (name, thresholds) in read {
            let digest = &policy.totals[name].digest;
            let ledger = state.ledger(digest).filter(|ledger| ledger.is_filled);
            let found = ledger.ok_or_else(|| NOT_READY.to_owned());
            let found = found.and_then(|ledger| self.current_value(position, ledger, raw));
            let amounts = found.map(|(value, mut bound)| {
                bound.marks = marks(thresholds, &value, &bound.read);
                bounds.push(bound);
                let amount = value.amount.clone();
                let later = value.with_waiting.clone().unwrap_or_else(|| amount.clone());
                values.insert(digest.clone(), value);
                (amount, later)
            });
            totals.values.insert(name.to_owned(), amounts.clone().map(|(amount, _)| amount));
            with_waiting.insert(name.to_owned(), amounts.map(|(_, later)| later));
        }
        totals.with_waiting = (with_waiting != totals.values).then_some(with_waiting);
        self.counting.bounds.insert(position, bounds);
        self.request.calls[position].totals =
            (!values.is_empty()).then_some(TotalsRead { at: self.now, values });
        totals
    }

    /// The bound has no marks yet.
    fn current_value(
        &mut self,
        position: usize,
        ledger: &Ledger,
        raw: &RawCalls,
    ) -> Result<(TotalValue, Bound), String> {
        let Share { account, amount: own } = self.share(position, ledger, &raw.calls[position])?;
        let stored = self.stored_sum(SumQuery { account: account.clone(), past: None });
        let mut contributors = BTreeSet::from_iter(stored.contributors.at(self.now).cloned());
        let mut amount = &stored.amount + &own.clone().unwrap_or_default();
        let mut waiting = Amount::default();
        for other in (0..self.request.calls.len()).filter(|other| *other != position) {
            let call = &self.request.calls[other];
            let sum = if call.is_pending() && other < position {
                &mut waiting
            } else if call.counts_from().is_some() && !self.counting.stored.contains(&other) {
                &mut amount
            } else {
                continue;
            };
            if let Some(added) = self.added_to(&account, other, ledger, raw) {
                *sum += &added;
                contributors.insert(self.request.contributor(&self.request.calls[other]));
            }
        }
        let with_waiting = waiting.is_positive().then(|| &amount + &waiting);
        let value = TotalValue { amount, includes_call: own.is_some(), with_waiting, contributors };
        Ok((value, Bound { account, read: stored.amount, marks: Vec::new() }))
    }

    fn past_totals(&mut self, position: usize, at: Timestamp, raw: &RawCalls) -> CallTotals {
        let (policy, state) = (self.policy, self.state.clone());
        let mut totals = CallTotals::default();
        let read = policy.totals_read(&self.request.agent, &self.request.calls[position].tool);
        for name in read.into_keys() {
            let digest = &policy.totals[name].digest;
            let recorded = self.request.calls[position].totals.as_ref();
            let amount = match (recorded.and_then(|it| it.values.get(digest)), state.ledger(digest))
            {
                (Some(value), _) => Ok(value.amount.clone()),
                (None, Some(ledger)) if ledger.is_filled => {
                    self.past_value(position, at, ledger, raw)
                }
                (None, _) => Err(NOT_READY.to_owned()),
            };
            totals.values.insert(name.to_owned(), amount);
        }
        totals
    }

    /// Works out a total that no rule read when the call was settled.
    fn past_value(
        &mut self,
        position: usize,
        at: Timestamp,
        ledger: &Ledger,
        raw: &RawCalls,
    ) -> Result<Amount, String> {
        let Share { account, amount: own } = self.share(position, ledger, &raw.calls[position])?;
        let past = Some((at, at + ledger.total.window));
        let stored = self.stored_sum(SumQuery { account: account.clone(), past });
        let mut amount = &stored.amount + &own.unwrap_or_default();
        // The stored sum has this call already, and the later ones that were approved with it.
        for other in position..self.request.calls.len() {
            if self.request.calls[other].counts_from() == Some(at)
                && let Some(added) = self.added_to(&account, other, ledger, raw)
            {
                amount += &-&added;
            }
        }
        Ok(amount)
    }

    fn stored_sum(&mut self, query: SumQuery) -> StoredSum {
        self.counting.sums.get(&query).cloned().unwrap_or_else(|| {
            self.counting.unread.insert(query);
            StoredSum::default()
        })
    }

    fn added_to(
        &mut self,
        account: &Account,
        position: usize,
        ledger: &Ledger,
        raw: &RawCalls,
    ) -> Option<Amount> {
        let share = self.share(position, ledger, &raw.calls[position]).ok()?;
        share.amount.filter(|_| share.account == *account)
    }

    fn share(
        &mut self,
        position: usize,
        ledger: &Ledger,
        parsed: &ParsedCall,
    ) -> Result<Share, String> {
        let key = (position, ledger.total.digest.clone());
        if let Some(known) = self.counting.shares.get(&key) {
            return known.clone();
        }
        let none = CallTotals::default();
        let mut variables =
            self.policy.variables(self.subject(position, parsed, &none, &self.counting.budget));
        let call = &self.request.calls[position];
        // A settled call counts as it was then, whatever `[tools]` says of it today.
        if !call.is_pending() {
            variables =
                Variables { effect: call.judgement.effect, risk: call.judgement.risk, ..variables };
        }
        let share = ledger.total.share(&variables, &ledger.secret);
        self.counting.shares.insert(key, share.clone());
        share
    }

    /// What an approved call adds to a ledger. If its raw arguments are erased, the masked ones serve.
    pub fn entry_in(&mut self, ledger: &Ledger, position: usize) -> Option<Entry> {
        let call = &self.request.calls[position];
        let approved_at = call.state.settlement()?.at;
        if !ledger.total.covers(&self.request.agent, &call.tool) {
            return None;
        }
        let share = match self.counting.shares.get(&(position, ledger.total.digest.clone())) {
            Some(known) => known.clone(),
            None => self.share(position, ledger, &ParsedCall::of(&self.request, position)),
        };
        let Share { account, amount } = share.ok()?;
        Some(Entry {
            account,
            call: Place { request: self.request.id.clone(), position }.to_string(),
            ends_at: approved_at + ledger.total.window,
            amount: amount.filter(Amount::is_positive)?,
            contributor: self.request.contributor(&self.request.calls[position]),
        })
    }

    /// What the calls that this draft approved or withdrew assume of the totals, and do to them.
    pub(super) fn totals_change(&mut self) -> Option<TotalsChange> {
        let state = self.state.clone();
        let mut change = TotalsChange::at(self.now);
        for position in 0..self.request.calls.len() {
            let counts = self.request.calls[position].counts_from().is_some();
            let entries = if counts && self.counting.stored.insert(position) {
                change.bounds.extend(self.counting.bounds.remove(&position).into_iter().flatten());
                &mut change.added
            } else if !counts && self.counting.stored.remove(&position) {
                &mut change.removed
            } else {
                continue;
            };
            entries
                .extend(state.ledgers.iter().filter_map(|ledger| self.entry_in(ledger, position)));
        }
        change.bounds.retain(|bound| !bound.marks.is_empty());
        let is_empty = change.accounts().next().is_none();
        (!is_empty).then_some(change)
    }
}

/// The stored sums at which the verdict could change, with and without the waiting calls.
fn marks(thresholds: Option<Vec<&Amount>>, value: &TotalValue, stored: &Amount) -> Vec<Amount> {
    let Some(thresholds) = thresholds else { return vec![stored.clone()] };
    let amounts = [&value.amount].into_iter().chain(&value.with_waiting);
    let unstored = amounts.map(|amount| amount - stored);
    unstored.flat_map(|added| thresholds.iter().map(move |it| *it - &added)).collect()
}
