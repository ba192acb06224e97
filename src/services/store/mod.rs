//! All SQL. Reads use a pool; every write goes through one writer, which commits them in groups.

mod commit;
mod db;
mod feed;
mod offline;
mod tables;
mod write;
mod writer;

use std::sync::Arc;

use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

pub use self::{
    db::connect::{lock_sqlite, probe},
    offline::{backup::back_up, copy::copy_to_postgres, history::History},
    tables::{
        audit::AuditQuery,
        gauges::Gauges,
        installs::Install,
        jobs::QueuedJob,
        leases::{Lease, Retry},
        ledgers::Filling,
        mail::{MailResult, QueuedMail},
        queues::{CountedQueue, WaitingQuery},
        search::CallQuery,
        sessions::SignIn,
        stats::{StatsQuery, Sum},
    },
};
use self::{db::pool::Pool, feed::Feed, write::QueuedWrite};
use super::config::Database;
use crate::model::wire::Order;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("the database failed: {0}")]
    Database(#[from] sqlx::Error),
    #[error("the database failed: {0}")]
    Sqlite(#[from] rusqlite::Error),
    #[error("the database did not take the write: {0}")]
    Write(String),
    #[error("the database holds a record that cannot be read: {0}")]
    Unreadable(String),
}

/// Whether a write's precondition held. Nothing is stored when it did not.
#[derive(Debug, Clone, Copy, PartialEq)]
#[must_use]
pub enum Committed {
    Yes,
    Conflict,
    TooManyPending,
    /// A freeze or a total has changed in a way that could change a verdict.
    Outdated,
}

/// A page of a list in keyset order.
#[derive(Debug, Clone)]
pub struct Window<Key> {
    pub after: Option<Key>,
    pub order: Order,
    pub limit: usize,
}

#[derive(Clone)]
pub struct Store {
    readers: Pool,
    writing: Pool,
    writes: mpsc::Sender<QueuedWrite>,
    pub feed: Arc<Feed>,
    _listener: Option<Arc<AbortOnDropHandle<()>>>,
}

impl Store {
    /// Opens the database, creating and migrating it as needed.
    pub async fn open(database: &Database) -> anyhow::Result<Self> {
        let (readers, writing) = db::connect::open(database).await?;
        let feed = Arc::new(Feed::default());
        let listener = match &readers {
            Pool::Postgres(pool) => Some(tokio::spawn(feed.clone().listen(pool.clone()))),
            Pool::Sqlite(_) => None,
        };
        let writes = writer::spawn(writing.clone(), feed.clone())?;
        let _listener = listener.map(|task| Arc::new(AbortOnDropHandle::new(task)));
        Ok(Self { readers, writing, writes, feed, _listener })
    }

    pub async fn close(&self) {
        self.readers.close().await;
        self.writing.close().await;
    }
}
