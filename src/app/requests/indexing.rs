//! Makes the requests of earlier releases known to the inbox and to search.

use futures_util::future::try_join_all;

use crate::{
    app::App,
    model::domain::id::RequestId,
    services::{config::Config, store::StoreError},
};

/// Requests in memory at a time. Their rows share a commit.
const BATCH: usize = 128;

impl App {
    /// Must finish before anything is served. If it is cut off, the next start goes on from there.
    pub async fn index_older_requests(&self) -> Result<(), StoreError> {
        let config = self.config();
        let mut after = RequestId::new("");
        let mut indexed = 0;
        loop {
            let mut ids = self.store.unindexed_requests(&after, BATCH).await?;
            if indexed == 0 && !ids.is_empty() {
                tracing::info!("indexing the requests of an earlier release");
            }
            try_join_all(ids.iter().map(|id| self.index_request(&config, id))).await?;
            indexed += ids.len();
            let Some(last) = ids.pop() else { break };
            after = last;
        }
        if indexed > 0 {
            tracing::info!(requests = indexed, "indexed the requests of an earlier release");
        }
        Ok(())
    }

    async fn index_request(&self, config: &Config, id: &RequestId) -> Result<(), StoreError> {
        match self.store.request(id).await {
            Ok(Some(mut request)) => {
                // This masks it again, so that no search finds a secret that was missed then.
                config.prepare_request(&mut request);
                self.store.index_request(&request).await
            }
            Ok(None) => Ok(()),
            // One damaged record must not keep the server down.
            Err(error @ StoreError::Unreadable(_)) => {
                tracing::warn!(request = id.as_str(), %error, "could not index a request");
                Ok(())
            }
            Err(error) => Err(error),
        }
    }
}
