//! Wakes long-polls and the job runner after a commit, here or on another replica.
//!
//! A wake-up is only a hint: whoever wakes reads the database, and also looks on a timer.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use sqlx::{PgPool, postgres::PgListener};
use tokio::sync::{Notify, watch};

pub(super) const CHANNEL: &str = "sayso";

/// The topics for "there are new jobs" and "a registered agent has changed". Every other topic is
/// the id of a decided request.
pub(super) const JOBS: &str = "jobs";
pub(super) const AGENTS: &str = "agents";

#[derive(Default)]
pub struct Feed {
    waiters: Mutex<HashMap<String, watch::Sender<()>>>,
    pub jobs: Notify,
}

pub struct Watch<'a> {
    feed: &'a Feed,
    request: &'a str,
    receiver: watch::Receiver<()>,
}

impl Feed {
    /// Start watching before reading the request, so that no decision falls in between.
    pub fn watch<'a>(&'a self, request: &'a str) -> Watch<'a> {
        let receiver = self.waiters().entry(request.to_owned()).or_default().subscribe();
        Watch { feed: self, request, receiver }
    }

    pub(super) fn publish(&self, topic: &str) {
        if topic == JOBS {
            self.jobs.notify_one();
        } else if let Some(waiters) = self.waiters().get(topic) {
            waiters.send_replace(());
        }
    }

    pub(super) async fn listen(self: Arc<Self>, pool: PgPool) {
        while !pool.is_closed() {
            if let Err(error) = self.relay(&pool).await
                && !pool.is_closed()
            {
                tracing::warn!(%error, "lost the database's change feed; reconnecting");
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
        }
    }

    /// Returns when the connection is lost.
    async fn relay(&self, pool: &PgPool) -> sqlx::Result<()> {
        let mut listener = PgListener::connect_with(pool).await?;
        listener.listen(CHANNEL).await?;
        // Anything may have happened while nobody listened.
        self.waiters().values().for_each(|waiters| waiters.send_replace(()));
        while let Some(notification) = listener.try_recv().await? {
            notification.payload().split(' ').for_each(|topic| self.publish(topic));
        }
        Ok(())
    }

    fn waiters(&self) -> MutexGuard<'_, HashMap<String, watch::Sender<()>>> {
        self.waiters.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Watch<'_> {
    pub async fn woken(&mut self) {
        self.receiver.changed().await.expect("the sender lives as long as any watch");
    }
}

impl Drop for Watch<'_> {
    fn drop(&mut self) {
        let mut waiters = self.feed.waiters();
        // Leaves under the lock, or two that end together would each count the other.
        drop(std::mem::replace(&mut self.receiver, watch::channel(()).1));
        if waiters.get(self.request).is_some_and(|sender| sender.receiver_count() == 0) {
            waiters.remove(self.request);
        }
    }
}
