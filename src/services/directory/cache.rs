//! A short-lived cache of a directory's answers.

use std::time::Duration;

use crate::services::{apis::PlatformError, cache};

/// With this lifetime, a change in the directory takes effect within a minute.
const LIFETIME: Duration = Duration::from_secs(60);
const CAPACITY: u64 = 10_000;

pub struct Cache<Answer>(cache::Cache<Answer>);

impl<Answer: Clone + Send + Sync + 'static> Cache<Answer> {
    pub fn new() -> Self {
        Self(cache::Cache::with_lifetime(LIFETIME, CAPACITY))
    }

    /// Failures are not cached. The look-up continues after its caller gives up, so that a slow
    /// directory has answered by the time the person tries again.
    pub async fn get(
        &self,
        key: &str,
        look_up: impl Future<Output = Result<Answer, PlatformError>> + Send + 'static,
    ) -> Result<Answer, PlatformError> {
        if let Some(answer) = self.0.get(key).await {
            return Ok(answer);
        }
        let (cache, key) = (self.0.clone(), key.to_owned());
        let answer = tokio::spawn(async move { cache.try_get_or_make(&key, look_up).await }).await;
        answer.map_err(|error| PlatformError::Transient(error.to_string()))?
    }
}
