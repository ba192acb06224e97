//! The totals as they stood at any time in the past, worked out from what was really approved.

use std::collections::BTreeMap;

use super::trial;
use crate::model::{
    domain::{amount::Amount, call::Resolution, request::Request, time::Timestamp, total::Account},
    policy::{
        Policy,
        condition::{Budget, Totals},
        total::{Share, Total},
        trial::TrialCall,
    },
};

/// When an account changed, and whether a call came in. At one instant, those that leave go first.
type Instant = (Timestamp, bool);

/// By the digest of a total and an account, each change to it.
#[derive(Default)]
pub struct Changes(BTreeMap<(String, Account), Vec<(Instant, Amount)>>);

/// The same, with the sum after each change.
pub struct PastTotals(Changes);

fn share(policy: &Policy, total: &Total, call: &TrialCall) -> Result<Share, String> {
    total.share(&policy.variables(call.subject(&Totals::new(), &Budget::default())), "")
}

impl Changes {
    pub fn add(&mut self, policy: &Policy, request: &Request) {
        // Two totals with one definition have the same accounts.
        let totals = BTreeMap::from_iter(policy.totals.values().map(|it| (&it.digest, it)));
        for (position, call) in request.calls.iter().enumerate() {
            let Some(approval) = call.state.settlement() else { continue };
            let released_at = call.withdrawn_at.filter(|_| call.counts_from().is_none());
            if call.counts_from().is_none() && released_at.is_none() {
                continue;
            }
            let approved = TrialCall { now: approval.at, ..trial(request, position) };
            for total in totals.values().filter(|it| it.covers(&request.agent, &call.tool)) {
                let Ok(Share { account, amount: Some(amount) }) = share(policy, total, &approved)
                else {
                    continue;
                };
                let end = released_at.into_iter().fold(approval.at + total.window, Ord::min);
                if end > approval.at {
                    let changes = self.0.entry((total.digest.clone(), account)).or_default();
                    changes.extend([((end, false), -&amount), ((approval.at, true), amount)]);
                }
            }
        }
    }

    pub fn add_up(mut self) -> PastTotals {
        for changes in self.0.values_mut() {
            changes.sort();
            let mut sum = Amount::default();
            for (_, amount) in changes {
                sum += amount;
                amount.clone_from(&sum);
            }
        }
        PastTotals(self)
    }
}

impl PastTotals {
    /// The totals of a call as it arrived, without and with the waiting calls before it in its batch.
    pub fn of(
        &self,
        policy: &Policy,
        request: &Request,
        calls: &[TrialCall],
        position: usize,
    ) -> [Totals; 2] {
        let (mut alone, mut with_waiting) = (Totals::new(), Totals::new());
        for name in policy.totals_read(&request.agent, &calls[position].tool).into_keys() {
            let total = &policy.totals[name];
            let amounts =
                share(policy, total, &calls[position]).map(|Share { account, amount }| {
                    let mut amount = &self.before(total, &account, request.created_at)
                        + &amount.unwrap_or_default();
                    let mut waiting = Amount::default();
                    for (earlier, call) in request.calls.iter().zip(&calls[..position]) {
                        let added =
                            share(policy, total, call).ok().filter(|it| it.account == account);
                        let added = added.and_then(|it| it.amount).unwrap_or_default();
                        let is_settled = earlier
                            .state
                            .settlement()
                            .is_some_and(|it| it.at == request.created_at);
                        if !is_settled {
                            waiting += &added;
                        } else if earlier
                            .state
                            .settled()
                            .is_some_and(|(how, _)| how == Resolution::Approved)
                        {
                            amount += &added;
                        }
                    }
                    (&amount + &waiting, amount)
                });
            with_waiting.insert(name.to_owned(), amounts.clone().map(|(later, _)| later));
            alone.insert(name.to_owned(), amounts.map(|(_, amount)| amount));
        }
        [alone, with_waiting]
    }

    fn before(&self, total: &Total, account: &Account, time: Timestamp) -> Amount {
        let Some(sums) = self.0.0.get(&(total.digest.clone(), account.clone())) else {
            return Amount::default();
        };
        let past = &sums[..sums.partition_point(|(instant, _)| *instant < (time, true))];
        past.last().map(|(_, sum)| sum.clone()).unwrap_or_default()
    }
}
