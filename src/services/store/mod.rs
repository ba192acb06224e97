//! All SQL. Reads use a pool; every write goes through one writer, which commits them in groups.

mod commit;
mod db;
mod feed;
mod holder;
mod offline;
mod set_aside;
mod tables;
mod write;
mod writer;

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use self::{db::pool::Pool, feed::Feed, set_aside::SetAside, write::QueuedWrite};
pub use self::{
    db::{
        connect::{lock_sqlite, probe},
        sqlite::Shrinking,
    },
    offline::{
        backup::back_up,
        copy::copy_to_postgres,
        health::{last_clock_step, stream_backlog},
        history::History,
    },
    tables::{
        audit::{AuditQuery, AuditRows},
        clock_steps::ClockStep,
        erasures::Erasable,
        gauges::Gauges,
        installs::Install,
        jobs::QueuedJob,
        leases::{Lease, Retry},
        ledgers::Filling,
        mail::{MailResult, QueuedMail},
        mcp_tools::Sighting,
        queues::{CountedQueue, WaitingQuery},
        records::RequestPage,
        search::CallQuery,
        sessions::SignIn,
        stats::{StatsQuery, Sum},
    },
};
use super::config::Database;
use crate::model::wire::Order;

/// A page ends with the item that takes it past this size.
pub const PAGE_BYTES: usize = 2 << 20;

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
    #[error("a newer sayso has changed the database, so this one writes nothing more")]
    Newer,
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
    pub set_aside: SetAside,
    has_failed: Arc<AtomicBool>,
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
        let (set_aside, has_failed) = (SetAside::default(), Arc::default());
        Ok(Self { readers, writing, writes, feed, set_aside, has_failed, _listener })
    }

    /// Whether the last write of this process failed.
    pub fn has_failed(&self) -> bool {
        self.has_failed.load(Ordering::Relaxed)
    }

    /// Resolves only if the writer has died.
    pub async fn writer_stopped(&self) {
        self.writes.closed().await;
    }

    pub async fn close(&self) {
        self.readers.close().await;
        self.writing.close().await;
    }
}
