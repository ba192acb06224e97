//! Runs stored jobs through the handler that it is given. A handler must be safe to run twice.

pub mod workers;

use std::{
    collections::HashSet, convert::Infallible, panic::AssertUnwindSafe, sync::Arc, time::Duration,
};

use futures_util::{
    FutureExt,
    future::{BoxFuture, try_join_all},
};
use tokio::{task::JoinSet, time::sleep};
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use super::{
    clock::Clock,
    store::{Committed, Lease, QueuedJob, Store, StoreError},
};

const RENEW_EVERY: Duration = Duration::from_secs(4);
/// The safety net under the change feed.
const POLL: Duration = Duration::from_secs(1);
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
    After(Duration),
}

impl JobResult {
    pub fn retry_after(wait: Duration) -> Self {
        Self { next: Next::After(wait), pause: Duration::ZERO }
    }
}

/// About 1 s, doubling with each failure up to `longest`, with jitter.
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
    pub async fn run(self, stopping: CancellationToken) {
        let (mut leases, mut running) = (self.store.start_leasing(), JoinSet::new());
        let mut finding = Box::pin(self.find_jobs());
        loop {
            tokio::select! {
                biased;
                () = stopping.cancelled() => break,
                Some(lease) = leases.recv() => drop(running.spawn(self.clone().work(lease))),
                Some(_) = running.join_next() => self.store.feed.jobs.notify_one(),
                never = &mut finding => match never {},
            }
        }
        drop(finding);
        self.store.stop_leasing();
        let finishing = async {
            while let Some(lease) = leases.recv().await {
                running.spawn(self.clone().work(lease));
            }
            running.join_all().await
        };
        // Jobs still running after this are cut off, and run again when their leases lapse.
        let _ = tokio::time::timeout(SHUTDOWN_GRACE, finishing).await;
    }

    async fn find_jobs(&self) -> Infallible {
        loop {
            let pause = self.lease_due_jobs().await.unwrap_or_else(|error| {
                tracing::warn!(%error, "could not fetch jobs");
                POLL
            });
            if pause.is_zero() {
                // The jobs just leased go ahead of the next look.
                tokio::task::yield_now().await;
            } else {
                self.clock.timeout(pause, self.store.feed.jobs.notified()).await;
            }
        }
    }

    /// Returns how long nothing more can be started, unless something changes.
    async fn lease_due_jobs(&self) -> Result<Duration, StoreError> {
        let now = self.clock.now();
        let mut due = self.store.due_jobs(now).await?;
        if due.is_empty() {
            let next = self.store.next_job_event(now).await?;
            return Ok(next.map_or(POLL, |next| next.since(now).min(POLL)));
        }
        let mut lanes = HashSet::new();
        due.retain(|queued| lanes.insert(queued.job.lane.clone()));
        try_join_all(due.into_iter().map(|queued| self.store.lease(queued, now))).await?;
        Ok(Duration::ZERO)
    }

    async fn work(self, lease: Lease) {
        if !self.secure(&lease).await {
            return;
        }
        let QueuedJob { job, attempts, .. } = &lease.queued;
        let span = tracing::error_span!("job", request = job.request);
        let handling = (self.handler)(lease.queued.clone()).instrument(span);
        let handled = tokio::select! {
            handled = AssertUnwindSafe(handling).catch_unwind() => handled,
            never = self.keep(&lease) => match never {},
        };
        let JobResult { next, pause } = handled
            .unwrap_or_else(|_| Err(anyhow::anyhow!("it panicked")))
            .unwrap_or_else(|error| {
                tracing::warn!(
                    job = job.id,
                    "a job failed and will be tried again: {}",
                    crate::model::domain::text::causes(&*error)
                );
                JobResult::retry_after(backoff(*attempts, Duration::from_secs(30)))
            });
        let now = self.clock.now();
        let retry_at = match next {
            Next::Done => None,
            Next::Again => Some(job.due_at),
            Next::After(wait) => Some(now + wait),
        };
        let pause_until = (!pause.is_zero()).then(|| now + pause);
        // Until it is released, the lease holds up the whole lane.
        while let Err(error) = self.store.release(&lease, retry_at, pause_until).await {
            if self.clock.now() >= now + Lease::TERM {
                return tracing::warn!(job = job.id, %error, "could not release a job; it will run again");
            }
            sleep(POLL).await;
        }
    }

    /// A slow commit may have used up the lease that it won, and let another worker in.
    async fn secure(&self, lease: &Lease) -> bool {
        let mut until = lease.until;
        loop {
            let now = self.clock.now();
            if now + 2 * RENEW_EVERY < until {
                return true;
            }
            match self.store.renew(lease, now).await {
                Ok(Committed::Yes) => until = now + Lease::TERM,
                _ => return false,
            }
        }
    }

    async fn keep(&self, lease: &Lease) -> Infallible {
        loop {
            sleep(RENEW_EVERY).await;
            if let Err(error) = self.store.renew(lease, self.clock.now()).await {
                tracing::warn!(job = lease.queued.job.id, %error, "could not renew a lease");
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

    use super::*;
    use crate::{
        model::domain::{change::Change, job::Job, time::Timestamp},
        services::config::Database,
    };

    #[tokio::test]
    async fn a_lease_that_arrives_lapsed_is_used_only_if_nobody_took_over() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(&Database::Sqlite(folder.path().join("sayso.db"))).await.unwrap();
        let mut leases = store.start_leasing();
        let runs = Arc::new(AtomicU32::new(0));
        let counted = runs.clone();
        let runner = Runner {
            store: store.clone(),
            clock: Clock(Arc::new(|| Timestamp::EPOCH + Lease::TERM)),
            handler: Arc::new(move |_| {
                counted.fetch_add(1, SeqCst);
                Box::pin(async { Ok(JobResult::default()) })
            }),
        };
        let mut lapsed_lease = async |request| {
            let change = Change { jobs: vec![Job::callback(request)], ..Change::default() };
            assert_eq!(store.commit(change).await.unwrap(), Committed::Yes);
            leases.try_recv().unwrap()
        };

        runner.clone().work(lapsed_lease("alone").await).await;
        assert_eq!(runs.swap(0, SeqCst), 1);

        let overtaken = lapsed_lease("overtaken").await;
        runner.lease_due_jobs().await.unwrap();
        runner.work(overtaken).await;
        assert_eq!(runs.load(SeqCst), 0);
    }
}
