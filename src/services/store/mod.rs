//! All SQL. Reads use a pool; every write goes through one writer, which commits them in groups.

mod agents;
mod audit;
mod backup;
mod checkpoints;
mod commit;
mod connect;
mod copy;
mod feed;
mod gauges;
mod grants;
mod history;
mod installs;
mod jobs;
mod leases;
mod lists;
mod mail;
mod payloads;
mod pool;
mod postgres;
mod requests;
mod restores;
mod restrictions;
mod row;
mod schema;
mod sessions;
mod sql;
mod sqlite;
mod stats;
mod stops;
mod threads;
mod workers;
mod writer;

use std::sync::Arc;

use arc_swap::ArcSwapOption;
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

pub use self::{
    audit::AuditQuery,
    backup::back_up,
    connect::{lock_sqlite, probe},
    copy::copy_to_postgres,
    gauges::Gauges,
    history::History,
    installs::Install,
    jobs::QueuedJob,
    leases::Lease,
    mail::{MailResult, OwedMail},
    stats::{StatsQuery, Sum},
};
use self::{feed::Feed, pool::Pool, workers::Workers, writer::Queued};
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
    writes: mpsc::Sender<Queued>,
    workers: Workers,
    /// Where leases go, while this process runs jobs.
    runner: Arc<ArcSwapOption<mpsc::UnboundedSender<Lease>>>,
    pub feed: Arc<Feed>,
    _listener: Option<Arc<AbortOnDropHandle<()>>>,
}

impl Store {
    /// Opens the database, creating and migrating it as needed.
    pub async fn open(database: &Database) -> anyhow::Result<Self> {
        let (readers, writing) = connect::open(database).await?;
        let feed = Arc::new(Feed::default());
        let listener = match &readers {
            Pool::Postgres(pool) => Some(tokio::spawn(feed.clone().listen(pool.clone()))),
            Pool::Sqlite(_) => None,
        };
        let writes = writer::spawn(writing.clone(), feed.clone())?;
        let _listener = listener.map(|task| Arc::new(AbortOnDropHandle::new(task)));
        let (workers, runner) = Default::default();
        Ok(Self { readers, writing, writes, workers, runner, feed, _listener })
    }

    pub async fn close(&self) {
        self.readers.close().await;
        self.writing.close().await;
    }
}
