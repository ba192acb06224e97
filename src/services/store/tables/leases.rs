//! A worker leases its job's lane, so no two jobs of a lane ever overlap.

use std::time::Duration;

use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};

use crate::{
    model::domain::{job::Job, time::Timestamp},
    services::{
        jobs::workers::{self, Worker},
        store::{
            Committed, QueuedJob, Store, StoreError,
            db::sql::{Sql, params},
            writer::{Guard, Write},
        },
    },
};

pub struct Lease {
    pub queued: QueuedJob,
    /// When it lapses, unless it is renewed.
    pub until: Timestamp,
    holder: String,
    _worker: Worker,
}

impl Lease {
    /// After a crash, a job waits this long at most for another worker.
    pub const TERM: Duration = Duration::from_secs(15);
}

/// Asks for a lease in a write. The writer hands it to the runner, so a caller who has gone by
/// then strands nothing.
pub struct Bid {
    /// Affects a row if the lane is free and the job is still as it was read.
    pub statement: Sql,
    lease: Lease,
    runner: UnboundedSender<Lease>,
}

impl Bid {
    pub fn hand_over(self) {
        // If the runner has gone, the lease lapses.
        let _ = self.runner.send(self.lease);
    }
}

impl Store {
    /// Every lease that this process wins from now on.
    pub fn start_leasing(&self) -> UnboundedReceiver<Lease> {
        let (runner, leases) = mpsc::unbounded_channel();
        self.runner.store(Some(runner.into()));
        leases
    }

    /// The leases end once the writes under way are answered.
    pub fn stop_leasing(&self) {
        self.runner.store(None);
    }

    /// Does nothing if another worker was first, the job has changed, or its party has no worker.
    pub async fn lease(&self, queued: QueuedJob, now: Timestamp) -> Result<(), StoreError> {
        let Some(bid) = self.bid(queued, now, workers::PER_PARTY) else { return Ok(()) };
        self.write(Write { bid: Some(bid), ..Write::default() }).await.map(drop)
    }

    /// A callback is due as it is queued, and is leased in that commit so that it waits for no
    /// second one. Half of the party's workers are kept for older callbacks.
    pub(in crate::services::store) fn bid_for_callback(&self, jobs: &[Job]) -> Option<Bid> {
        let job = jobs.iter().find(|job| job.is_lone_callback())?;
        let queued = QueuedJob { job: job.clone(), attempts: 0, generation: 0 };
        self.bid(queued, job.due_at, workers::PER_PARTY / 2)
    }

    fn bid(&self, queued: QueuedJob, now: Timestamp, most_workers: usize) -> Option<Bid> {
        let runner = self.runner.load().as_deref()?.clone();
        let _worker = self.workers.take(&queued.job.party, most_workers)?;
        let (holder, until) = (uuid::Uuid::now_v7().to_string(), now + Lease::TERM);
        let statement = Sql::new(
            "INSERT INTO lanes (name, holder, blocked_until) SELECT lane, $1, $2 FROM jobs WHERE id = $3 AND generation = $4
             ON CONFLICT (name) DO UPDATE SET holder = $1, blocked_until = $2 WHERE lanes.blocked_until <= $5",
            params![&holder, until, &queued.job.id, queued.generation, now],
        );
        Some(Bid { statement, lease: Lease { queued, until, holder, _worker }, runner })
    }

    /// A conflict means that it had lapsed, and another worker has taken the lane.
    pub async fn renew(&self, lease: &Lease, now: Timestamp) -> Result<Committed, StoreError> {
        let sql = "UPDATE lanes SET blocked_until = $3 WHERE name = $1 AND holder = $2";
        let params = params![&lease.queued.job.lane, &lease.holder, now + Lease::TERM];
        let guard = Guard::Statement(Sql::new(sql, params));
        self.write(Write { guard, ..Write::default() }).await
    }

    /// Ends a run. The job is deleted unless `retry_at` is given or it was queued again meanwhile.
    /// Only the lane's holder changes anything: to another, the same id may name a newer job.
    pub async fn release(
        &self,
        lease: &Lease,
        retry_at: Option<Timestamp>,
        pause_until: Option<Timestamp>,
    ) -> Result<(), StoreError> {
        let Lease { queued: QueuedJob { job, generation, .. }, holder, .. } = lease;
        let job_statement = match retry_at {
            Some(due_at) => Sql::new(
                "UPDATE jobs SET due_at = $3, attempts = attempts + 1, generation = generation + 1 WHERE id = $1 AND generation = $2",
                params![&job.id, *generation, due_at],
            ),
            None => Sql::new(
                "DELETE FROM jobs WHERE id = $1 AND generation = $2",
                params![&job.id, *generation],
            ),
        };
        let guard = Guard::Statement(match pause_until {
            Some(until) => Sql::new(
                "UPDATE lanes SET holder = NULL, blocked_until = $3 WHERE name = $1 AND holder = $2",
                params![&job.lane, holder, until],
            ),
            None => Sql::new(
                "DELETE FROM lanes WHERE name = $1 AND holder = $2",
                params![&job.lane, holder],
            ),
        });
        self.write(Write { guard, statements: vec![job_statement], ..Write::default() })
            .await
            .map(drop)
    }

    /// For the only server of a database, whose predecessor's leases cannot still be in use.
    pub async fn shorten_leases(&self, until: Timestamp) -> Result<(), StoreError> {
        let sql = "UPDATE lanes SET holder = NULL, blocked_until = $1 WHERE holder IS NOT NULL";
        self.execute(vec![Sql::new(sql, params![until])]).await
    }
}

#[cfg(test)]
mod tests;
