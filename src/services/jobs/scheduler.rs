//! Chooses which due jobs start next, and leases them.

use std::{
    collections::{HashMap, HashSet},
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering},
    },
    time::Duration,
};

use futures_util::future::join_all;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::{
    model::domain::time::Timestamp,
    services::store::{Lease, Store, StoreError},
};

/// After a crash, a job waits this long at most for another worker.
pub const LEASE_TERM: Duration = Duration::from_secs(15);
/// The limit for each party in this process, so that a slow party delays only its own jobs.
pub const WORKERS_PER_PARTY: usize = 32;
/// The longest time between two reads of the queue, in case a wake-up was lost.
pub const POLL: Duration = Duration::from_secs(1);
/// Long enough for every other replica to have read the queue.
const AVOID_FOR: Duration = Duration::from_secs(5);

pub struct Scheduler {
    store: Store,
    parties: HashMap<String, Party>,
}

struct Party {
    permits: Arc<Semaphore>,
    avoided_until: Arc<AtomicI64>,
}

/// Counts as one of its party's workers until it is dropped.
pub struct LeasedJob {
    pub lease: Lease,
    _permit: OwnedSemaphorePermit,
    avoided_until: Arc<AtomicI64>,
}

impl LeasedJob {
    /// Without this, a replica that cannot run the job could win it again and again.
    pub fn avoid_party(&self, now: Timestamp) {
        self.avoided_until.store((now + AVOID_FOR).0, Ordering::Relaxed);
    }
}

pub struct Batch {
    pub jobs: Vec<LeasedJob>,
    /// How long to wait for a wake-up before reading the queue again.
    pub wait: Duration,
}

impl Scheduler {
    pub fn new(store: Store) -> Self {
        Self { store, parties: HashMap::new() }
    }

    pub async fn lease_due_jobs(&mut self, now: Timestamp) -> Result<Batch, StoreError> {
        let mut due = self.store.due_jobs(now, &self.busy_parties(now), WORKERS_PER_PARTY).await?;
        if due.is_empty() {
            let next = self.store.next_job_event(now).await?;
            let wait = next.map_or(POLL, |next| next.since(now).min(POLL));
            return Ok(Batch { jobs: Vec::new(), wait });
        }
        due.sort_by_key(|queued| queued.job.queue_order());
        let mut lanes = HashSet::new();
        due.retain(|queued| lanes.insert(queued.job.lane.clone()));

        let store = self.store.clone();
        let mut permits = Vec::new();
        let mut leasing = Vec::new();
        for queued in due {
            if let Some(permit) = self.take_permit(&queued.job.party) {
                permits.push(permit);
                leasing.push(store.lease(queued, now, now + LEASE_TERM));
            }
        }
        // The leases are requested together, so that the writer can commit them as a group.
        let results = join_all(leasing).await;

        let mut batch = Batch { jobs: Vec::new(), wait: Duration::ZERO };
        let mut failure = None;
        for (result, (_permit, avoided_until)) in results.into_iter().zip(permits) {
            match result {
                Ok(Some(lease)) => batch.jobs.push(LeasedJob { lease, _permit, avoided_until }),
                Ok(None) => {}
                Err(error) => failure = Some(error),
            }
        }
        // The jobs that were leased must still run, or their lanes would stay blocked.
        if let Some(error) = failure {
            tracing::warn!(%error, "could not lease jobs");
            batch.wait = POLL;
        }
        Ok(batch)
    }

    fn busy_parties(&self, now: Timestamp) -> Vec<String> {
        let busy = self.parties.iter().filter(|(_, party)| {
            let until = Timestamp(party.avoided_until.load(Ordering::Relaxed));
            // The upper bound ends the wait if the clock has gone back.
            party.permits.available_permits() == 0 || (now < until && until <= now + AVOID_FOR)
        });
        busy.map(|(party, _)| party.clone()).collect()
    }

    fn take_permit(&mut self, party: &str) -> Option<(OwnedSemaphorePermit, Arc<AtomicI64>)> {
        let party = self.parties.entry(party.to_owned()).or_insert_with(|| Party {
            permits: Arc::new(Semaphore::new(WORKERS_PER_PARTY)),
            avoided_until: Arc::default(),
        });
        Some((party.permits.clone().try_acquire_owned().ok()?, party.avoided_until.clone()))
    }
}
