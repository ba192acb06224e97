//! The stored requests and jobs that this release cannot read. Each holds up only itself.

use std::time::Duration;

use super::StoreError;
use crate::services::cache::Cache;

/// How long one is left before it is tried again. A newer replica may be able to read it.
pub const SET_ASIDE_FOR: Duration = Duration::from_secs(30);
const COUNTED_FOR: Duration = Duration::from_secs(600);

#[derive(Clone)]
pub struct SetAside(Cache<()>);

impl Default for SetAside {
    fn default() -> Self {
        Self(Cache::with_idle_time(COUNTED_FOR, 100_000))
    }
}

impl SetAside {
    pub async fn add(&self, id: &str, error: &StoreError) {
        let warn = async { tracing::error!(id, %error, "set aside a request or job") };
        self.0.get_or_make(id, warn).await;
    }

    pub fn holds(&self, id: &str) -> bool {
        self.0.contains(id)
    }

    /// How many this process has come across lately.
    pub fn count(&self) -> usize {
        self.0.count()
    }
}
