//! Applies deadlines to requests that nobody is looking at.

use std::time::Duration;

use futures_util::future::join_all;

use crate::{
    app::{App, AppError, Visibility},
    services::store::StoreError,
};

/// Small, so that a click never queues behind many expiries.
const BATCH: usize = 32;

/// The sweep polls for new deadlines, and a new deadline is always at least this far away.
const MAX_SLEEP: Duration = Duration::from_secs(1);

impl App {
    pub async fn sweep_forever(&self) {
        loop {
            let pause = self.sweep().await.unwrap_or_else(|error| {
                tracing::warn!(%error, "could not apply deadlines");
                MAX_SLEEP
            });
            self.clock.sleep(pause.min(MAX_SLEEP)).await;
        }
    }

    /// Handles one batch, and returns how long it is until more is due.
    pub(crate) async fn sweep(&self) -> Result<Duration, AppError> {
        let soonest = self.store.next_due(BATCH).await?;
        let now = self.clock.now();
        let due = soonest.iter().filter(|(_, due_at)| *due_at <= now);
        let loads = join_all(due.clone().map(|(id, _)| self.request(Visibility::All, id))).await;
        for ((id, _), loaded) in due.zip(loads) {
            match loaded {
                Err(AppError::Store(StoreError::Unreadable(_))) => {
                    self.store.postpone(id, now).await?
                }
                loaded => drop(loaded?),
            }
        }
        Ok(soonest.first().map_or(Duration::MAX, |(_, due_at)| due_at.since(now)))
    }
}
