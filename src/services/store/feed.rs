//! Wakes long-polls and the job runner after a commit, here or on another replica.
//!
//! A wake-up is only a hint: the task that wakes reads the database, and also polls on a timer.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use sqlx::{
    Executor, PgPool,
    postgres::{PgListener, PgPoolOptions},
};
use tokio::{
    sync::{Notify, futures::Notified},
    time::timeout,
};

use crate::model::domain::id::RequestId;

pub(super) const CHANNEL: &str = "sayso";

/// A quiet connection is asked for a sign of life after this long, and has as long to answer.
const PING_AFTER: Duration = Duration::from_secs(2);

/// The topics for "there are new jobs", "a registered agent has changed" and "a freeze or a ledger
/// has changed". Every other topic is the id of a decided request.
pub(super) const JOBS: &str = "jobs";
pub(super) const AGENTS: &str = "agents";
pub(super) const POLICY_STATE: &str = "policy_state";

#[derive(Default)]
pub struct Feed {
    waiters: Mutex<HashMap<String, Arc<Notify>>>,
    pub jobs: Notify,
}

pub struct Watch<'a> {
    feed: &'a Feed,
    topic: &'a str,
    /// Shared by all watchers of the topic. The last one to be dropped removes it from the feed.
    notify: Option<Arc<Notify>>,
}

impl Feed {
    pub fn watch<'a>(&'a self, request: &'a RequestId) -> Watch<'a> {
        self.watch_topic(request.as_str())
    }

    pub(super) fn watch_topic<'a>(&'a self, topic: &'a str) -> Watch<'a> {
        let notify = Some(self.waiters().entry(topic.to_owned()).or_default().clone());
        Watch { feed: self, topic, notify }
    }

    pub(super) fn publish(&self, topic: &str) {
        if topic == JOBS {
            self.jobs.notify_one();
        } else if let Some(waiters) = self.waiters().get(topic) {
            waiters.notify_waiters();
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
        // A silent connection is never handed back, so it must not come from the readers' pool.
        let own = PgPoolOptions::new().max_connections(1).acquire_timeout(2 * PING_AFTER);
        let own = own.connect_lazy_with((*pool.connect_options()).clone());
        let silent = |_| std::io::Error::from(std::io::ErrorKind::TimedOut);
        let mut listener = PgListener::connect_with(&own).await?;
        timeout(PING_AFTER, listener.listen(CHANNEL)).await.map_err(silent)??;
        // Wake every watcher, because notifications were lost while there was no connection.
        self.waiters().values().for_each(|waiters| waiters.notify_waiters());
        loop {
            let Ok(received) = timeout(PING_AFTER, listener.try_recv()).await else {
                timeout(PING_AFTER, listener.execute("SELECT 1")).await.map_err(silent)??;
                continue;
            };
            let Some(notification) = received? else { return Ok(()) };
            notification.payload().split(' ').for_each(|topic| self.publish(topic));
        }
    }

    fn waiters(&self) -> MutexGuard<'_, HashMap<String, Arc<Notify>>> {
        self.waiters.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Watch<'_> {
    /// Completes at the first wake-up after this call. Call it before reading the database, so that
    /// no change is missed.
    pub fn next(&self) -> Notified<'_> {
        self.notify.as_ref().expect("it is taken only when dropped").notified()
    }
}

impl Drop for Watch<'_> {
    fn drop(&mut self) {
        let mut waiters = self.feed.waiters();
        // Drop our reference under the lock. Otherwise two watchers that end together could each
        // see the other's reference, and neither would remove the topic.
        self.notify = None;
        if waiters.get(self.topic).is_some_and(|notify| Arc::strong_count(notify) == 1) {
            waiters.remove(self.topic);
        }
    }
}
