//! What one atomic write holds, and how it is queued for the writer.

use std::{sync::atomic::Ordering, time::Instant};

use tokio::sync::oneshot;

use super::{
    Committed, Store, StoreError,
    db::sql::{Param, Sql, Table},
    holder::Holder,
    tables::{audit::Entry, calls, stats, stops::NotStopped},
};
use crate::model::domain::{id::GrantId, job::Job, request::Request, total::TotalsChange};

#[derive(Default)]
pub struct Write {
    pub guard: Guard,
    /// Set for what a job writes. The write fails if another worker has taken its lane.
    pub holder: Option<Holder>,
    /// The ids of grants. The write conflicts if any of them has been revoked.
    pub relies_on: Vec<GrantId>,
    /// The write also conflicts if a stop covers this new request.
    pub not_stopped: Option<NotStopped>,
    /// The write is outdated unless this is still the version of the freezes and ledgers.
    pub state_version: Option<i64>,
    /// It is also outdated unless these bounds hold.
    pub totals: Option<TotalsChange>,
    /// It gets a transaction to itself, and so sees all writes before it and is seen by all after.
    pub is_alone: bool,
    /// A request that stops its run. The writer stores that stop.
    pub stopping: Option<Box<Request>>,
    pub statements: Vec<Sql>,
    pub rows: Vec<(&'static Table, Vec<Param>)>,
    pub audit: Vec<Entry>,
    pub jobs: Vec<Job>,
    /// An agent, and the amount to add to its count of pending requests.
    pub pending: Option<(String, i64)>,
    pub indexes: Vec<calls::Index>,
    pub stats: stats::Update,
    /// The topics to publish on the feed after the commit.
    pub topics: Vec<String>,
}

/// The rest of a write happens only if its guard passes.
#[derive(Default)]
pub enum Guard {
    #[default]
    None,
    /// Passes if the statement affects a row.
    Statement(Sql),
    /// Passes if the idempotency key is unused and the agent is under its limit.
    NewRequest { row: Vec<Param>, key_digest: String, pending_limit: i64 },
}

pub struct QueuedWrite {
    pub write: Write,
    pub queued_at: Instant,
    pub reply: oneshot::Sender<Result<Committed, String>>,
}

impl Store {
    pub(super) async fn write(&self, mut write: Write) -> Result<Committed, StoreError> {
        write.holder = Holder::current();
        let (reply, answer) = oneshot::channel();
        let queued = QueuedWrite { write, queued_at: Instant::now(), reply };
        if self.writes.try_send(queued).is_err() {
            return Err(StoreError::Write("too many writes are waiting".into()));
        }
        let result = answer.await.unwrap_or_else(|_| Err("the writer stopped".into()));
        self.has_failed.store(result.is_err(), Ordering::Relaxed);
        result.map_err(StoreError::Write)
    }

    /// Runs statements that have no precondition, in one transaction.
    pub(super) async fn execute(&self, statements: Vec<Sql>) -> Result<(), StoreError> {
        self.write(Write { statements, ..Write::default() }).await.map(drop)
    }
}
