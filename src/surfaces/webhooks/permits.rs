//! Limits how many large replies are in memory at once.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, PoisonError},
};

use tokio::sync::{OwnedSemaphorePermit, Semaphore, SemaphorePermit};

/// There are two permits and an agent holds one at most, so its stalled replies delay only itself.
pub struct ReplyPermits {
    shared: Semaphore,
    by_agent: Mutex<BTreeMap<String, Arc<Semaphore>>>,
}

pub type ReplyPermit<'a> = (OwnedSemaphorePermit, SemaphorePermit<'a>);

impl ReplyPermits {
    pub const fn new() -> Self {
        Self { shared: Semaphore::const_new(2), by_agent: Mutex::new(BTreeMap::new()) }
    }

    pub async fn take(&self, agent: &str) -> ReplyPermit<'_> {
        let own = (self.by_agent.lock().unwrap_or_else(PoisonError::into_inner))
            .entry(agent.to_owned())
            .or_insert_with(|| Arc::new(Semaphore::new(1)))
            .clone();
        let own = own.acquire_owned().await.expect("it is never closed");
        (own, self.shared.acquire().await.expect("it is never closed"))
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn one_agent_cannot_take_both_permits() {
        let permits = ReplyPermits::new();
        let take = |agent| permits.take(agent).now_or_never();

        let held = take("slow");
        assert!(held.is_some() && take("slow").is_none());
        let other = take("other");
        assert!(other.is_some() && take("third").is_none());

        drop(held);
        assert!(take("third").is_some());
    }
}
