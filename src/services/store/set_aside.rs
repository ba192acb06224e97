//! The stored requests and jobs that this release cannot read. Each holds up only itself.

use std::time::Duration;

use moka::future::Cache;

use super::StoreError;

/// How long one is left before it is tried again. A newer replica may be able to read it.
pub const SET_ASIDE_FOR: Duration = Duration::from_secs(30);
const COUNTED_FOR: Duration = Duration::from_secs(600);

#[derive(Clone)]
pub struct SetAside(Cache<String, ()>);

impl Default for SetAside {
    fn default() -> Self {
        Self(Cache::builder().time_to_idle(COUNTED_FOR).max_capacity(100_000).build())
    }
}

impl SetAside {
    pub async fn add(&self, id: &str, error: &StoreError) {
        let warn = async { tracing::error!(id, %error, "set aside a request or job") };
        self.0.get_with_by_ref(id, warn).await;
    }

    pub fn holds(&self, id: &str) -> bool {
        self.0.contains_key(id)
    }

    /// How many this process has come across lately.
    pub fn count(&self) -> usize {
        self.0.iter().count()
    }
}
