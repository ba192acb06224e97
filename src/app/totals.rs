//! Keeping a ledger for each total of the policy, and the ledgers small.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use super::App;
use crate::{
    model::{
        domain::{
            audit::{Event, storable},
            time::Timestamp,
            total::TotalsChange,
        },
        lifecycle::Draft,
        policy::{Policy, total::Ledger},
        wire::{AuditFilter, Order},
    },
    services::{
        blocking,
        store::{AuditQuery, AuditRows, Filling, StoreError, Window},
    },
};

/// Rows of the audit log that one step of filling reads.
const FILLED_AT_ONCE: usize = 512;
/// Requests in memory at a time, each with a payload of up to a megabyte.
const LOADED_AT_ONCE: usize = 32;
const AGED_AT_ONCE: usize = 512;
const UPKEEP_EVERY: Duration = Duration::from_secs(60);
/// A total that is taken out of the file and put back within this time is not counted again.
const KEPT_UNUSED: Duration = Duration::from_secs(24 * 3600);

impl App {
    /// Returns once each total of the policy has a ledger that holds its history. If it is cut
    /// off, the next replica to need the ledger goes on from there.
    pub(super) async fn open_ledgers(&self, policy: &Policy) -> Result<(), StoreError> {
        for (name, total) in &policy.totals {
            if self.fresh_policy_state().await?.ledger(&total.digest).is_none() {
                let secret = crate::services::random::hex::<32>();
                self.store.add_ledger(total, &secret, self.clock.now()).await?;
            }
            let state = self.fresh_policy_state().await?;
            if let Some(ledger) = state.ledger(&total.digest).filter(|it| !it.is_filled) {
                tracing::info!(total = name, "counting the stored calls");
                while let Some(seq) = self.store.unfilled_seq(&ledger.secret).await? {
                    let step = self.next_filling(policy, ledger, seq).await?;
                    let _ = self.store.fill_ledger(&ledger.secret, step).await?;
                }
            }
        }
        self.fresh_policy_state().await.map(drop)
    }

    async fn next_filling(
        &self,
        policy: &Policy,
        ledger: &Ledger,
        seq: i64,
    ) -> Result<Filling, StoreError> {
        let now = self.clock.now();
        let read_at_seq = self.store.audit_head().await?.seq;
        let query = AuditQuery {
            filter: AuditFilter { event: Some(Event::Approved), ..AuditFilter::default() },
            since: Some(now - ledger.total.window - policy.longest_approval()),
            last: Some(seq),
            ..AuditQuery::default()
        };
        let newest = Window { after: None, order: Order::Descending, limit: FILLED_AT_ONCE };
        let AuditRows { rows, is_last } = self.store.audit(&query, &newest).await?;
        let next_seq = rows.last().filter(|_| !is_last).map_or(0, |last| last.seq - 1);
        let approvals = BTreeSet::from_iter(rows.iter().filter_map(|row| {
            let is_covered = ledger.total.covers(row.agent.as_ref()?, row.tool.as_ref()?);
            row.request.as_deref().zip(row.call.clone()).filter(|_| is_covered)
        }));
        let mut requests = Vec::from_iter(approvals.iter().map(|(id, _)| (*id).to_owned()));
        requests.dedup();

        let mut entries = TotalsChange::at(now);
        for ids in requests.chunks(LOADED_AT_ONCE) {
            for request in self.store.requests_with_payloads(ids).await? {
                let counted = request.calls.iter().enumerate().filter(|(_, call)| {
                    call.counts_from().is_some()
                        && approvals.contains(&(request.id.as_str(), storable(call.id.as_str())))
                });
                let positions = Vec::from_iter(counted.map(|(position, _)| position));
                let mut draft = Draft::new(request, policy, Arc::default(), now);
                blocking::run(draft.is_costly(), || {
                    entries
                        .added
                        .extend(positions.iter().filter_map(|at| draft.entry_in(ledger, *at)));
                });
            }
        }
        Ok(Filling { seq, next_seq, requests, read_at_seq, entries })
    }

    pub(super) async fn keep_totals_forever(&self) {
        let mut aged_until = Timestamp::EPOCH;
        loop {
            match self.keep_totals(aged_until).await {
                Ok(now) => aged_until = now - UPKEEP_EVERY,
                Err(error) => tracing::warn!(%error, "could not tidy the totals"),
            }
            self.clock.sleep(UPKEEP_EVERY).await;
        }
    }

    /// Returns the time up to which the accounts have been aged.
    pub(super) async fn keep_totals(&self, mut from: Timestamp) -> Result<Timestamp, StoreError> {
        let (config, now) = (self.config(), self.clock.now());
        if !self.policy_state().ledgers.is_empty() {
            let wanted = Vec::from_iter(config.policy.totals.values().map(|it| it.digest.clone()));
            self.store.keep_ledgers(&wanted, now, now - KEPT_UNUSED).await?;
        }
        self.open_ledgers(&config.policy).await?;
        while let Some(last) = self.store.age_accounts(from, now, AGED_AT_ONCE).await? {
            from = last;
        }
        // An approval can be judged again on a total as it was, which needs the entries of then.
        let ended_by = now - config.policy.longest_approval();
        while self.store.prune_accounts(ended_by, AGED_AT_ONCE).await? {}
        Ok(now)
    }
}
