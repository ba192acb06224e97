//! Counts what happens again and again, so that it cannot fill a log.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use crate::services::cache::Cache;

const WINDOW: Duration = Duration::from_secs(3600);
const CAPACITY: u64 = 100_000;

/// Each replica counts for itself.
pub(super) struct Repeats(Cache<Arc<AtomicU64>>);

impl Default for Repeats {
    fn default() -> Self {
        Self(Cache::with_lifetime(WINDOW, CAPACITY))
    }
}

impl Repeats {
    /// How often this has happened within an hour of its first time, with this time.
    pub async fn count(&self, what: String) -> u64 {
        let times = self.0.get_or_make(&what, async { Arc::default() }).await;
        times.fetch_add(1, Ordering::Relaxed) + 1
    }
}
