//! Runs stored jobs through the handler that it is given. A handler must be safe to run twice.

use std::{
    collections::{HashMap, HashSet},
    panic::AssertUnwindSafe,
    sync::Arc,
    time::Duration,
};

use futures_util::{
    FutureExt,
    future::{BoxFuture, join_all},
};
use tokio::{task::JoinSet, time::sleep};
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use crate::{
    clock::Clock,
    store::{Lease, QueuedJob, Store, StoreError},
};

/// After a crash, a job waits this long at most for another worker.
const LEASE: Duration = Duration::from_secs(15);
const RENEW_EVERY: Duration = Duration::from_secs(4);
/// The safety net under the change feed.
const POLL: Duration = Duration::from_secs(1);
const WORKERS_PER_PARTY: usize = 32;
const SHUTDOWN_GRACE: Duration = Duration::from_secs(3);

pub type Handler =
    Arc<dyn Fn(QueuedJob) -> BoxFuture<'static, anyhow::Result<Outcome>> + Send + Sync>;

#[derive(Debug, Default, Clone, Copy)]
pub struct Outcome {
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

impl Outcome {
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

#[derive(Default)]
struct Workers {
    tasks: JoinSet<String>,
    by_party: HashMap<String, usize>,
}

impl Runner {
    pub async fn run(self, stopping: CancellationToken) {
        let mut workers = Workers::default();
        while !stopping.is_cancelled() {
            let pause = self.start_due_jobs(&mut workers).await.unwrap_or_else(|error| {
                tracing::warn!(%error, "could not fetch jobs");
                POLL
            });
            if pause.is_zero() {
                // The jobs just started go ahead of the next look.
                tokio::task::yield_now().await;
                continue;
            }
            tokio::select! {
                () = sleep(pause) => {}
                () = stopping.cancelled() => {}
                () = self.store.feed.jobs.notified() => {}
                Some(Ok(party)) = workers.tasks.join_next() => workers.leave(&party),
            }
        }
        // Jobs still running after this are cut off, and run again when their leases lapse.
        let _ = tokio::time::timeout(SHUTDOWN_GRACE, workers.tasks.join_all()).await;
    }

    /// Returns how long nothing more can be started, unless something changes.
    async fn start_due_jobs(&self, workers: &mut Workers) -> Result<Duration, StoreError> {
        while let Some(Ok(party)) = workers.tasks.try_join_next() {
            workers.leave(&party);
        }
        let now = self.clock.now();
        let busy = workers.by_party.iter().filter(|(_, running)| **running >= WORKERS_PER_PARTY);
        let busy: Vec<&str> = busy.map(|(party, _)| party.as_str()).collect();
        let mut due = self.store.due_jobs(now, &busy, WORKERS_PER_PARTY).await?;
        if due.is_empty() {
            return Ok(self
                .store
                .next_job_event(now)
                .await?
                .map_or(POLL, |next| next.since(now).min(POLL)));
        }
        let (mut lanes, mut planned) = (HashSet::new(), workers.by_party.clone());
        due.retain(|QueuedJob { job, .. }| {
            let running = planned.entry(job.party.clone()).or_default();
            let has_room = *running < WORKERS_PER_PARTY && lanes.insert(job.lane.clone());
            *running += usize::from(has_room);
            has_room
        });
        let mut result = Ok(Duration::ZERO);
        for leased in
            join_all(due.into_iter().map(|queued| self.store.lease(queued, now, now + LEASE))).await
        {
            match leased {
                Ok(Some(lease)) => {
                    *workers.by_party.entry(lease.queued.job.party.clone()).or_default() += 1;
                    workers.tasks.spawn(self.clone().work(lease));
                }
                Ok(None) => {}
                Err(error) => result = Err(error),
            }
        }
        result
    }

    /// Returns the job's party.
    async fn work(self, lease: Lease) -> String {
        let QueuedJob { job, attempts, .. } = &lease.queued;
        let span = tracing::error_span!("job", request = job.request);
        let handling = (self.handler)(lease.queued.clone()).instrument(span);
        let handled = tokio::select! {
            handled = AssertUnwindSafe(handling).catch_unwind() => handled,
            never = self.keep(&lease) => match never {},
        };
        let Outcome { next, pause } = handled
            .unwrap_or_else(|_| Err(anyhow::anyhow!("it panicked")))
            .unwrap_or_else(|error| {
                tracing::warn!(
                    job = job.id,
                    "a job failed and will be tried again: {}",
                    crate::domain::text::causes(&*error)
                );
                Outcome::retry_after(backoff(*attempts, Duration::from_secs(30)))
            });
        let now = self.clock.now();
        let retry_at = match next {
            Next::Done => None,
            Next::Again => Some(job.due_at),
            Next::After(wait) => Some(now + wait),
        };
        if let Err(error) =
            self.store.release(&lease, retry_at, (!pause.is_zero()).then(|| now + pause)).await
        {
            tracing::warn!(job = job.id, %error, "could not release a job; it runs again when its lease lapses");
        }
        job.party.clone()
    }

    async fn keep(&self, lease: &Lease) -> std::convert::Infallible {
        loop {
            sleep(RENEW_EVERY).await;
            if let Err(error) = self.store.renew(lease, self.clock.now() + LEASE).await {
                tracing::warn!(job = lease.queued.job.id, %error, "could not renew a lease");
            }
        }
    }
}

impl Workers {
    fn leave(&mut self, party: &str) {
        if let Some(running) = self.by_party.get_mut(party) {
            *running -= 1;
        }
    }
}
