//! This process among the replicas: that it lives, can write, and has the right time.

use std::time::Duration;

use super::App;
use crate::{
    model::domain::time::Timestamp,
    services::store::{ClockStep, StoreError},
};

const HEARTBEAT: Duration = Duration::from_secs(5);

impl App {
    pub async fn beat_forever(&self) {
        let mut last_seen = Timestamp::EPOCH;
        loop {
            let now = self.clock.now();
            match self.beat(last_seen, now).await {
                Ok(()) => last_seen = now,
                Err(error) => tracing::error!(%error, "this server cannot write to its database"),
            }
            tokio::time::sleep(HEARTBEAT).await;
        }
    }

    async fn beat(&self, last_seen: Timestamp, now: Timestamp) -> Result<(), StoreError> {
        self.store.notice_clock_step(last_seen, now).await?;
        if let Some(ClockStep { from, to }) = self.store.handle_clock_step(now).await? {
            tracing::warn!(%from, %to, "the clock went back; check the time on every replica");
        }
        self.report_alive().await
    }

    async fn report_alive(&self) -> Result<(), StoreError> {
        let digest = &self.config().policy.digest;
        self.store.report_replica(&self.replica_id, digest, self.clock.now()).await
    }

    /// Checks that the database answers, and writes to it only if the last write failed.
    pub async fn check_database(&self) -> Result<(), StoreError> {
        self.store.audit_head().await?;
        if self.store.has_failed() { self.report_alive().await } else { Ok(()) }
    }

    /// Whether a change of configuration is under way, so that another replica may know of an agent
    /// or a channel that this one does not.
    pub async fn is_rolling(&self) -> Result<bool, StoreError> {
        let digest = &self.config().policy.digest;
        self.store.has_replica_unlike(&self.replica_id, digest, self.clock.now()).await
    }

    pub async fn leave(&self) {
        // The others notice by themselves after a while.
        let _ = self.store.remove_replica(&self.replica_id).await;
    }

    /// Resolves only if this process can never write again.
    pub async fn writer_stopped(&self) {
        self.store.writer_stopped().await;
    }
}
