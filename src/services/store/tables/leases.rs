//! Leases on lanes. A worker leases its job's lane, so that no two jobs of a lane overlap.

use std::sync::{Arc, atomic::Ordering};

use super::jobs::QueuedJob;
use crate::{
    model::domain::{job::Priority, time::Timestamp},
    services::store::{
        Committed, Store, StoreError,
        db::sql::{Sql, params},
        holder::{HOLDER, Holder},
        write::{Guard, Write},
    },
};

pub struct Lease {
    pub queued: QueuedJob,
    /// When the lease expires if it is never renewed.
    pub until: Timestamp,
    holder: Holder,
}

impl Lease {
    /// Runs the job's work so that it can write only while the lease is held.
    pub fn guard<Work: Future>(
        &self,
        work: Work,
    ) -> impl Future<Output = Work::Output> + use<Work> {
        HOLDER.scope(self.holder.clone(), work)
    }

    /// Whether the job has begun something that must not be cut off.
    pub fn is_extended(&self) -> bool {
        self.holder.is_extended.load(Ordering::Relaxed)
    }
}

/// The place in the queue of a job that must run again.
#[derive(Clone, Copy)]
pub struct Retry {
    pub due_at: Timestamp,
    pub priority: Priority,
}

impl Store {
    /// Returns `None` if the lane is blocked at `now`, or the job has changed since it was read.
    pub async fn lease(
        &self,
        queued: QueuedJob,
        now: Timestamp,
        until: Timestamp,
    ) -> Result<Option<Lease>, StoreError> {
        let (lane, id) = (queued.job.lane.clone(), uuid::Uuid::now_v7().to_string());
        let holder = Holder { lane, id, is_extended: Arc::default() };
        let guard = Guard::Statement(Sql::new(
            "INSERT INTO lanes (name, holder, blocked_until)
             SELECT lane, $1, $2 FROM jobs WHERE id = $3 AND generation = $4
             ON CONFLICT (name) DO UPDATE SET holder = $1, blocked_until = $2
             WHERE lanes.blocked_until <= $5",
            params![&holder.id, until, &queued.job.id, queued.generation, now],
        ));
        let committed = self.write(Write { guard, ..Write::default() }).await?;
        Ok((committed == Committed::Yes).then_some(Lease { queued, until, holder }))
    }

    /// A conflict means that the lease expired and another worker has taken the lane.
    pub async fn renew(&self, lease: &Lease, until: Timestamp) -> Result<Committed, StoreError> {
        self.block_lane(&lease.holder, until).await
    }

    /// Keeps the running job's lane until then, even if this process stops renewing its lease.
    pub async fn extend_lease(&self, until: Timestamp) -> Result<(), StoreError> {
        let Some(holder) = Holder::current() else { return Ok(()) };
        holder.is_extended.store(true, Ordering::Relaxed);
        self.block_lane(&holder, until).await.map(drop)
    }

    async fn block_lane(&self, holder: &Holder, until: Timestamp) -> Result<Committed, StoreError> {
        let sql = "UPDATE lanes SET blocked_until = CASE WHEN blocked_until > $3 \
                   THEN blocked_until ELSE $3 END WHERE name = $1 AND holder = $2";
        let guard = Guard::Statement(Sql::new(sql, params![&holder.lane, &holder.id, until]));
        self.write(Write { guard, ..Write::default() }).await
    }

    /// Frees the lane, and deletes the job unless it is to be retried or was queued again meanwhile.
    /// A worker that has lost its lease changes nothing, because the id may now name a newer job.
    pub async fn release(
        &self,
        lease: &Lease,
        retry: Option<Retry>,
        pause_until: Option<Timestamp>,
    ) -> Result<(), StoreError> {
        let Lease { queued: QueuedJob { job, generation, .. }, holder, .. } = lease;
        let job_statement = match retry {
            Some(Retry { due_at, priority }) => Sql::new(
                "UPDATE jobs SET due_at = $3, priority = $4, attempts = attempts + 1,
                 generation = generation + 1 WHERE id = $1 AND generation = $2",
                params![&job.id, *generation, due_at, priority as i64],
            ),
            None => Sql::new(
                "DELETE FROM jobs WHERE id = $1 AND generation = $2",
                params![&job.id, *generation],
            ),
        };
        let guard = Guard::Statement(match pause_until {
            Some(until) => Sql::new(
                "UPDATE lanes SET holder = NULL, blocked_until = $3 WHERE name = $1 AND holder = $2",
                params![&job.lane, &holder.id, until],
            ),
            None => Sql::new(
                "DELETE FROM lanes WHERE name = $1 AND holder = $2",
                params![&job.lane, &holder.id],
            ),
        });
        self.write(Write { guard, statements: vec![job_statement], ..Write::default() })
            .await
            .map(drop)
    }

    /// Makes every lease end at `until`. This is safe only when no other server uses the database.
    pub async fn shorten_leases(&self, until: Timestamp) -> Result<(), StoreError> {
        let sql = "UPDATE lanes SET holder = NULL, blocked_until = $1 WHERE holder IS NOT NULL";
        self.execute(vec![Sql::new(sql, params![until])]).await
    }
}
