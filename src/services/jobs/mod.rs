//! Runs stored jobs through the handler that it is given. A handler must be safe to run twice.

mod scheduler;

use std::{panic::AssertUnwindSafe, sync::Arc, time::Duration};

use futures_util::{FutureExt, future::BoxFuture};
use tokio::{task::JoinSet, time::sleep};
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

pub use self::scheduler::LEASE_TERM;
use self::scheduler::{Batch, LeasedJob, POLL, Scheduler};
use super::{
    clock::Clock,
    store::{Committed, Lease, QueuedJob, Retry, Store},
};
use crate::model::domain::{job::Priority, text::causes};

/// New jobs may keep arriving in a lane that is paused. Each read of the queue that finds nothing to
/// start widens the gap to the next read by this step, up to the maximum.
const READ_GAP_STEP: Duration = Duration::from_millis(2);
const MAX_READ_GAP: Duration = Duration::from_millis(50);
const RENEW_EVERY: Duration = Duration::from_secs(4);
/// How long a running job may go on after the server is told to stop. It then runs again once its
/// lease has expired.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(3);

pub type Handler =
    Arc<dyn Fn(QueuedJob) -> BoxFuture<'static, anyhow::Result<JobResult>> + Send + Sync>;

#[derive(Debug, Default, Clone, Copy)]
pub struct JobResult {
    pub next: Next,
    /// Nothing else runs in the job's lane for this long.
    pub pause: Duration,
}

#[derive(Debug, Default, Clone, Copy)]
pub enum Next {
    #[default]
    Done,
    /// Runs again without losing its place in the lane.
    Again,
    /// Runs again after this wait, at normal priority.
    After(Duration),
    /// Keeps its place for another replica, while this one stays away from its party.
    Leave,
}

impl JobResult {
    /// Leaves a job that only another replica's configuration can run.
    pub fn for_another_replica() -> Self {
        Self { next: Next::Leave, pause: Duration::ZERO }
    }

    pub fn retry_after(wait: Duration) -> Self {
        Self { next: Next::After(wait), pause: Duration::ZERO }
    }
}

/// Returns a wait that starts at 1 s and doubles with each failure up to `longest`, with jitter.
pub fn backoff(failures: u32, longest: Duration) -> Duration {
    Duration::from_secs(1 << failures.min(20)).min(longest).mul_f64(rand::random_range(0.75..1.25))
}

#[derive(Clone)]
pub struct Runner {
    pub store: Store,
    pub clock: Clock,
    pub handler: Handler,
}

impl Runner {
    /// Starts jobs until told to stop, and then waits for those that are running.
    pub async fn run(self, stopping: CancellationToken) {
        let mut scheduler = Scheduler::new(self.store.clone());
        let mut running = JoinSet::new();
        let mut gap = Duration::ZERO;
        while !stopping.is_cancelled() {
            let batch = scheduler.lease_due_jobs(self.clock.now()).await.unwrap_or_else(|error| {
                tracing::warn!(%error, "could not fetch jobs");
                Batch { jobs: Vec::new(), wait: POLL }
            });
            for job in batch.jobs {
                running.spawn(self.clone().work(job, stopping.clone()));
            }
            if batch.wait.is_zero() {
                gap = Duration::ZERO;
                // Yield, so that the new jobs start before the queue is read again.
                tokio::task::yield_now().await;
            } else {
                let new_job = async {
                    if !gap.is_zero() {
                        sleep(gap).await;
                    }
                    self.store.feed.jobs.notified().await;
                };
                tokio::select! {
                    () = stopping.cancelled() => {}
                    _ = self.clock.timeout(batch.wait, new_job) => {}
                    // A finished job frees a lane and a permit.
                    Some(_) = running.join_next() => {}
                }
                gap = MAX_READ_GAP.min(gap + READ_GAP_STEP);
            }
            while running.try_join_next().is_some() {}
        }
        while running.join_next().await.is_some() {}
    }

    async fn work(self, leased: LeasedJob, stopping: CancellationToken) {
        let lease = &leased.lease;
        if !self.confirm_lease(lease).await {
            return;
        }
        let QueuedJob { job, attempts, .. } = &lease.queued;
        let span = tracing::error_span!("job", request = job.request.as_str());
        let handling = lease.guard((self.handler)(lease.queued.clone()).instrument(span));
        let grace_ends = async {
            stopping.cancelled().await;
            sleep(SHUTDOWN_GRACE).await;
            (!lease.is_extended()).then_some(())
        };
        let handled = tokio::select! {
            handled = AssertUnwindSafe(handling).catch_unwind() => handled,
            () = self.renew_while_held(lease) => {
                return tracing::warn!(job = job.id, "another worker has taken over a job");
            }
            Some(()) = grace_ends => return,
        };
        let JobResult { next, pause } = handled
            .unwrap_or_else(|_| Err(anyhow::anyhow!("it panicked")))
            .unwrap_or_else(|error| {
                tracing::warn!(
                    job = job.id,
                    "a job failed and will be tried again: {}",
                    causes(&*error)
                );
                JobResult::retry_after(backoff(*attempts, Duration::from_secs(30)))
            });
        let now = self.clock.now();
        if matches!(next, Next::Leave) {
            leased.avoid_party(now);
        }
        let retry = match next {
            Next::Done => None,
            Next::Again | Next::Leave => Some(Retry { due_at: job.due_at, priority: job.priority }),
            Next::After(wait) => Some(Retry { due_at: now + wait, priority: Priority::Normal }),
        };
        let pause_until = (!pause.is_zero()).then(|| now + pause);
        // The release is retried, because the lease blocks every other job in the lane.
        while let Err(error) = self.store.release(lease, retry, pause_until).await {
            if self.clock.now() >= now + LEASE_TERM {
                return tracing::warn!(job = job.id, %error, "could not release a job; it will run again");
            }
            sleep(POLL).await;
        }
    }

    /// Renews a lease that has little time left because its commit was slow. Returns false if that
    /// fails, since another worker may have taken the lane.
    async fn confirm_lease(&self, lease: &Lease) -> bool {
        let mut until = lease.until;
        loop {
            let now = self.clock.now();
            if now + 2 * RENEW_EVERY < until {
                return true;
            }
            match self.store.renew(lease, now + LEASE_TERM).await {
                Ok(Committed::Yes) => until = now + LEASE_TERM,
                _ => return false,
            }
        }
    }

    async fn renew_while_held(&self, lease: &Lease) {
        loop {
            sleep(RENEW_EVERY).await;
            match self.store.renew(lease, self.clock.now() + LEASE_TERM).await {
                Ok(Committed::Yes) => {}
                Ok(_) => return,
                Err(error) => {
                    tracing::warn!(job = lease.queued.job.id, %error, "could not renew a lease");
                }
            }
        }
    }
}

#[cfg(test)]
mod tests;
