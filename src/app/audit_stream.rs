//! Which rows of the audit log the stream still owes.

use std::time::Duration;

use super::App;
use crate::{
    model::{domain::job::Job, wire::Order},
    services::store::{AuditQuery, AuditRows, StoreError, Window},
};

const POLL: Duration = Duration::from_secs(1);
const BATCH_ROWS: usize = 500;

impl App {
    /// The stream is a job, so that one replica at a time sends it, and in order.
    pub(super) async fn queue_stream_forever(&self) {
        loop {
            if self.config().audit.stream.is_some()
                && let Err(error) = self.queue_stream().await
            {
                tracing::warn!(%error, "could not queue the audit stream");
            }
            self.clock.sleep(POLL).await;
        }
    }

    async fn queue_stream(&self) -> Result<(), StoreError> {
        let job = Job::of_audit_stream(self.clock.now());
        let is_behind = self.store.streamed_seq().await? < self.store.audit_head().await?.seq;
        // Queueing it again would cut its back-off short.
        if is_behind && !self.store.is_queued(&job).await? {
            self.queue(job).await?;
        }
        Ok(())
    }

    pub async fn unstreamed_rows(&self) -> Result<AuditRows, StoreError> {
        let after = Some(self.store.streamed_seq().await?);
        let window = Window { after, order: Order::Ascending, limit: BATCH_ROWS };
        self.store.audit(&AuditQuery::default(), &window).await
    }

    pub async fn record_streamed(&self, seq: i64) -> Result<(), StoreError> {
        self.store.record_streamed(seq).await
    }
}
