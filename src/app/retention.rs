//! Forgetting by age: payloads, then all text, then whole requests and audit rows.

use std::time::Duration;

use anyhow::{Context, ensure};
use futures_util::future::join_all;

use super::{App, AppError, Visibility, archive, erasure::Cause, queries};
use crate::{
    model::{
        domain::{
            audit::{Attestations, AuditEntry, AuditRow, CLOCK_TOLERANCE, Detail, Head},
            call::Via,
            checkpoint::Checkpoint,
            request::Request,
            text::causes,
            time::Timestamp,
        },
        lifecycle::Draft,
        wire::{Order, SeqRange},
    },
    services::{
        blocking,
        config::Config,
        store::{AuditQuery, AuditRows, Committed, Shrinking, StoreError, Window},
    },
};

/// These are small, so that a click never queues behind much.
const BATCH: usize = 32;
const BATCH_ROWS: usize = 500;
const MAX_SLEEP: Duration = Duration::from_secs(60);
/// Rows gather for this long, or for a hundredth of `keep`, so that the archive has few files.
const MAX_GATHERING: Duration = Duration::from_secs(3600);
const WHILE_BLOCKED: Duration = Duration::from_millis(500);

impl App {
    pub(super) async fn forget_forever(&self) {
        let mut last_pass = (self.clock.now(), self.clock.instant());
        loop {
            let config = self.config();
            // Nothing brings deleted rows back, so one reading of a clock that has jumped is ignored.
            let pass = (self.clock.now(), self.clock.instant());
            let now = pass.0.min(last_pass.0 + (pass.1 - last_pass.1) + CLOCK_TOLERANCE);
            last_pass = pass;
            let audit = &config.audit;
            let results = [
                self.erase_payloads(audit.erase_payloads_after, now)
                    .await
                    .context("erase old payloads"),
                self.erase_old_text(audit.erase_arguments_after, now)
                    .await
                    .context("erase old arguments"),
                self.delete_old(&config, now).await.context("delete old rows"),
            ];
            for error in results.into_iter().filter_map(Result::err) {
                tracing::warn!("could not {}", causes(&*error));
            }
            let periods = [audit.erase_payloads_after, audit.erase_arguments_after, audit.keep];
            self.clock.sleep(periods.into_iter().flatten().fold(MAX_SLEEP, Duration::min)).await;
        }
    }

    /// It also runs at the start, since the last server may have stopped right after an erasure.
    pub(super) async fn shrink_forever(&self) {
        loop {
            self.shrink().await;
            self.has_erased.notified().await;
        }
    }

    /// Returns once no file of the database holds an old copy of a page.
    pub(super) async fn shrink(&self) {
        loop {
            match self.store.shrink().await {
                Ok(Shrinking::Done) => return,
                Ok(Shrinking::Unfinished) => tokio::task::yield_now().await,
                Ok(Shrinking::Blocked) => tokio::time::sleep(WHILE_BLOCKED).await,
                Err(error) => {
                    tracing::warn!(%error, "could not give space back");
                    self.clock.sleep(MAX_SLEEP).await;
                }
            }
        }
    }

    async fn erase_payloads(&self, age: Option<Duration>, now: Timestamp) -> Result<(), AppError> {
        let Some(age) = age else { return Ok(()) };
        let erase = |draft: &mut Draft| {
            draft.erase_payload();
            Ok(())
        };
        // A request that cannot be read stays at the front, so each read reaches past those.
        let mut skipped = 0;
        loop {
            let ids = self.store.erasable(now - age, now, skipped + BATCH).await?;
            let ids = ids.get(skipped..).unwrap_or_default();
            for result in
                join_all(ids.iter().map(|id| self.update(Visibility::All, id, erase))).await
            {
                match result {
                    Ok((request, ())) if request.payload.is_none() => self.has_erased.notify_one(),
                    Ok(_)
                    | Err(AppError::NotFound | AppError::Store(StoreError::Unreadable(_))) => {
                        skipped += 1
                    }
                    Err(failure) => return Err(failure),
                }
            }
            if ids.len() < BATCH {
                return Ok(());
            }
        }
    }

    async fn erase_old_text(&self, age: Option<Duration>, now: Timestamp) -> Result<(), AppError> {
        let Some(age) = age else { return Ok(()) };
        let mut window = Window { after: None, order: Order::Ascending, limit: BATCH };
        loop {
            let page = self.store.stored_requests(true, &window).await?;
            let is_last = page.requests.last().is_some_and(|last| last.created_at + age > now);
            let old = page.requests.iter().filter(|request| is_older(request, age, now));
            self.erase_requests(&Vec::from_iter(old), &Cause::Age).await?;
            window.after = page.next;
            if is_last || window.after.is_none() {
                return Ok(());
            }
        }
    }

    async fn delete_old(&self, config: &Config, now: Timestamp) -> anyhow::Result<()> {
        self.sign_start_again(config).await?;
        let Some(keep) = config.audit.keep else { return Ok(()) };
        let mut due_by = now - keep - (keep / 100).min(MAX_GATHERING);
        while self.prune_audit(config, due_by, now - keep).await? {
            due_by = now - keep;
        }
        if self.store.last_policy_row().await?.is_none() {
            self.audit_policy(config).await?;
        }
        let mut window = Window { after: None, order: Order::Ascending, limit: BATCH };
        loop {
            let mut page = self.store.requests_without_rows(&window).await?;
            page.requests.retain(|request| is_older(request, keep, now));
            if !page.requests.is_empty() {
                let _ = self.store.delete_requests(&page.requests, now).await?;
                self.has_erased.notify_one();
            }
            window.after = page.next;
            if window.after.is_none() {
                return Ok(self.store.delete_leftovers(now - keep, now).await?);
            }
        }
    }

    /// Deletes one batch of the rows up to `until`, if the oldest is from `due_by` or earlier.
    /// Returns whether it was.
    async fn prune_audit(
        &self,
        config: &Config,
        due_by: Timestamp,
        until: Timestamp,
    ) -> anyhow::Result<bool> {
        let from = self.store.audit_start().await?.map_or(0, |start| start.seq);
        let last = match config.audit.stream {
            Some(_) => Some(self.store.streamed_seq().await?),
            None => None,
        };
        let window = Window { after: Some(from), order: Order::Ascending, limit: BATCH_ROWS };
        let query = AuditQuery { last, ..AuditQuery::default() };
        let AuditRows { mut rows, .. } = self.store.audit(&query, &window).await?;
        if rows.first().is_none_or(|oldest| oldest.at > due_by) {
            return Ok(false);
        }
        rows.truncate(rows.iter().take_while(|row| row.at <= until).count());
        let mut end = Head::of(rows.last().context("the oldest row is not old enough")?);
        if let Some(folder) = &config.audit.archive {
            let mut attestations = Attestations::default();
            for row in &rows {
                let _ = attestations.add(row);
            }
            for seq in attestations.wanted() {
                let row = self.store.audit_row(seq).await?;
                rows.extend(row.map(|row| AuditRow { out_of_sequence: true, ..row }));
            }
            self.require_whole(from, &end).await?;
            end = blocking::run(true, || archive::write(folder, from + 1, &rows))?;
        }
        self.require_whole(from, &end).await?;
        self.store_start(config, from, end).await?;
        Ok(true)
    }

    /// A new start must not cover up a row that was changed or removed.
    async fn require_whole(&self, from: i64, end: &Head) -> anyhow::Result<()> {
        let checked = queries::verify(self, SeqRange { from: None, to: Some(end.seq) }).await?;
        ensure!(checked.ok, "the audit chain is broken at row {}", checked.rows + 1);
        let has_moved_on = checked.first > from + 1;
        ensure!(
            has_moved_on || checked.head == end.hash,
            "the archive's file from row {} is of another log; move it away",
            from + 1
        );
        Ok(())
    }

    /// The start must outlast a rotation of the key that signed it.
    async fn sign_start_again(&self, config: &Config) -> anyhow::Result<()> {
        let Some(start) = self.store.audit_start().await? else { return Ok(()) };
        if config.signing_keys.iter().skip(1).any(|key| start.is_start_signed_by(key)) {
            let same = Head { seq: start.seq, at: start.at, hash: start.hash };
            self.store_start(config, start.seq, same).await?;
        }
        Ok(())
    }

    async fn store_start(&self, config: &Config, from: i64, end: Head) -> anyhow::Result<()> {
        let key = config.signing_keys.first().context("there is no signing_key")?;
        let start = Checkpoint::sign_start(end, self.clock.now(), key);
        let detail = Detail::Pruned { start: &start, archived: config.audit.archive.is_some() };
        let entry = AuditEntry::new(start.at, &detail).by(None, Via::Expiry);
        let committed = self.store.prune_audit(from, start.seq, entry).await?;
        self.has_erased.notify_one();
        let recorded = self.store.audit_start().await?.map_or(0, |start| start.seq);
        ensure!(
            committed == Committed::Yes || recorded > from,
            "the newest pruned row of the audit log is missing"
        );
        Ok(())
    }
}

fn is_older(request: &Request, age: Duration, now: Timestamp) -> bool {
    request.is_spent(now) && request.decided_at.is_some_and(|at| at + age <= now)
}
