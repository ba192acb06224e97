//! Closing all that was open in a restored database.
//!
//! One commit records the restore, and another that all is closed. Any process that starts between
//! the two does the closing, and each step of it is safe to repeat.

use std::time::Duration;

use anyhow::Context;
use futures_util::future::try_join_all;

use super::{App, Visibility};
use crate::{
    model::{
        domain::{
            audit::{AuditEntry, Detail},
            call::Via,
            id::RequestId,
            time::Timestamp,
        },
        lifecycle::Draft,
        wire::Order,
    },
    services::store::{Committed, Window},
};

/// Ids read at a time.
const BATCH: usize = 1000;
/// Requests or grants in memory at a time. Their changes share a commit.
const BATCH_SIZE: usize = 32;
const POLL_INTERVAL: Duration = Duration::from_secs(1);

/// What one process closed.
#[derive(Default)]
pub struct Closed {
    pub requests: usize,
    pub grants: usize,
}

fn restored_entry(noticed_by: &'static str, now: Timestamp) -> AuditEntry {
    AuditEntry::new(now, &Detail::Restored { noticed_by })
}

impl App {
    /// Records a restore that the database shows, which also ends its sessions and sign-in links.
    pub async fn notice_restore(&self) -> anyhow::Result<()> {
        let is_restored = self.store.shows_restore().await.context(
        "cannot tell whether the database was restored; a dump must be loaded whole before sayso starts",
    )?;
        if is_restored {
            let entry = restored_entry("sayso", self.clock.now());
            let _ = self.store.record_shown_restore(entry).await?;
        }
        Ok(())
    }

    /// Must finish before anything is served or delivered.
    pub async fn close_if_restored(&self) -> anyhow::Result<()> {
        self.notice_restore().await?;
        let Some(number) = self.store.unclosed_restore().await? else { return Ok(()) };
        tracing::warn!("the database was restored from a backup; closing all that was open in it");
        let Closed { requests, grants } = self.close_all(number).await?;
        tracing::warn!(requests, grants, "closed all that was open in the backup");
        Ok(())
    }

    /// Records a restore that sayso cannot detect, and closes what was open.
    pub async fn declare_restore(&self) -> anyhow::Result<Closed> {
        self.store.record_restore(restored_entry("operator", self.clock.now())).await?;
        match self.store.unclosed_restore().await? {
            Some(number) => self.close_all(number).await,
            None => Ok(Closed::default()),
        }
    }

    /// Polls for a dump that was loaded while the server kept running.
    pub async fn watch_for_restores(&self) {
        loop {
            tokio::time::sleep(POLL_INTERVAL).await;
            if let Err(error) = self.close_if_restored().await {
                tracing::warn!("{error:#}");
            }
        }
    }

    async fn close_all(&self, number: i64) -> anyhow::Result<Closed> {
        let grants = self.revoke_restored_grants(number).await?;
        let requests = self.close_restored_requests(number).await?;
        self.store.record_restore_closed(number).await?;
        Ok(Closed { requests, grants })
    }

    async fn revoke_restored_grants(&self, number: i64) -> anyhow::Result<usize> {
        let first = Window { after: None, order: Order::Ascending, limit: BATCH_SIZE };
        let mut revoked = 0;
        loop {
            let grants = self.store.grants(&first, self.clock.now()).await?;
            // If another replica has finished and is serving, these grants may be new.
            if grants.is_empty() || self.store.is_restore_closed(number).await? {
                return Ok(revoked);
            }
            let results = grants.iter().map(|grant| self.end_grant(grant, None, Via::Restore));
            let results = try_join_all(results).await?;
            revoked += results.iter().filter(|result| **result == Committed::Yes).count();
        }
    }

    async fn close_restored_requests(&self, number: i64) -> anyhow::Result<usize> {
        let mut after = RequestId::new("");
        let mut closed = 0;
        loop {
            let batch = self.store.batch_after(&after, BATCH, self.clock.now()).await?;
            let Some(last) = batch.last else { return Ok(closed) };
            // If another replica has finished and is serving, these requests may be new.
            if self.store.is_restore_closed(number).await? {
                return Ok(closed);
            }
            for ids in batch.open.chunks(BATCH_SIZE) {
                let results = try_join_all(ids.iter().map(|id| self.close_request(id))).await?;
                closed += results.iter().filter(|was_open| **was_open).count();
            }
            after = last;
        }
    }

    /// Returns whether it was open. Unlike other updates, it does not apply the deadline first.
    async fn close_request(&self, id: &RequestId) -> anyhow::Result<bool> {
        let config = self.config();
        let failed = || format!("cannot close {id} in the restored database");
        loop {
            let (request, state) =
                self.load_with_state(Visibility::All, id).await.with_context(failed)?;
            let mut draft = Draft::new(request, &config.policy, state, self.clock.now());
            let was_open = draft.close_after_restore();
            if self.commit(&mut draft).await.with_context(failed)? == Committed::Yes {
                return Ok(was_open);
            }
        }
    }
}
