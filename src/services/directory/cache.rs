//! A short-lived cache of a directory's answers.

use std::{sync::Arc, time::Duration};

use crate::services::apis::PlatformError;

/// With this lifetime, a change in the directory takes effect within a minute.
const LIFETIME: Duration = Duration::from_secs(60);
const CAPACITY: u64 = 10_000;

pub struct Cache<Answer>(moka::future::Cache<String, Answer>);

impl<Answer: Clone + Send + Sync + 'static> Cache<Answer> {
    pub fn new() -> Self {
        Self(moka::future::Cache::builder().time_to_live(LIFETIME).max_capacity(CAPACITY).build())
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
        let answer = tokio::spawn(async move { cache.try_get_with(key, look_up).await }).await;
        let answer = answer.map_err(|error| PlatformError::Transient(error.to_string()))?;
        answer.map_err(Arc::unwrap_or_clone)
    }
}
