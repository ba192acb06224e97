use std::sync::Mutex;

use tempfile::TempDir;

use super::{scheduler::WORKERS_PER_PARTY, *};
use crate::{
    model::domain::{change::Change, job::Job, time::Timestamp},
    services::config::Database,
};

const NOW: Timestamp = Timestamp(1_000);

struct Queue {
    store: Store,
    scheduler: Scheduler,
    _folder: TempDir,
}

impl Queue {
    async fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(&Database::Sqlite(folder.path().join("sayso.db"))).await.unwrap();
        Self { scheduler: Scheduler::new(store.clone()), store, _folder: folder }
    }

    async fn add(&self, job: Job) {
        let change = Change { jobs: vec![job], ..Change::default() };
        assert_eq!(self.store.commit(change).await.unwrap(), Committed::Yes);
    }

    async fn lease(&mut self, now: Timestamp) -> Vec<LeasedJob> {
        self.scheduler.lease_due_jobs(now).await.unwrap().jobs
    }

    async fn finish(&self, job: &LeasedJob) {
        self.store.release(&job.lease, None, None).await.unwrap();
    }

    /// Runs a job at `now` through a handler that answers `next`. Returns whether it was called.
    async fn work(&self, job: LeasedJob, now: Timestamp, next: Next) -> bool {
        let was_called = Arc::new(Mutex::new(false));
        let flag = was_called.clone();
        let handler: Handler = Arc::new(move |_| {
            *flag.lock().unwrap() = true;
            Box::pin(async move { Ok(JobResult { next, pause: Duration::ZERO }) })
        });
        let clock = Clock(Arc::new(move || now));
        Runner { store: self.store.clone(), clock, handler }
            .work(job, CancellationToken::new())
            .await;
        *was_called.lock().unwrap()
    }

    /// Finishes every due job, and returns their ids in the order in which they were leased.
    async fn drain(&mut self, now: Timestamp) -> Vec<String> {
        let mut order = Vec::new();
        loop {
            let jobs = self.lease(now).await;
            if jobs.is_empty() {
                return order;
            }
            for job in jobs {
                self.finish(&job).await;
                order.push(job.lease.queued.job.id);
            }
        }
    }
}

fn in_shared_lane(party: &str, id: &str, priority: Priority, due_at: i64) -> Job {
    let lane = "shared".to_owned();
    Job { lane, party: party.to_owned(), priority, due_at: Timestamp(due_at), ..Job::callback(id) }
}

#[tokio::test]
async fn a_leased_job_is_leased_again_only_once_its_lease_has_expired() {
    let mut queue = Queue::new().await;
    queue.add(Job::callback("a")).await;

    assert_eq!(queue.lease(NOW).await.len(), 1);
    assert!(queue.drain(NOW).await.is_empty());
    assert_eq!(queue.drain(NOW + LEASE_TERM).await, ["a"]);
}

#[tokio::test]
async fn a_job_that_is_queued_again_while_it_runs_is_run_again_afterwards() {
    let mut queue = Queue::new().await;
    queue.add(Job::callback("a")).await;
    let running = queue.lease(NOW).await;
    queue.add(Job::callback("a")).await;

    assert!(queue.drain(NOW).await.is_empty());
    queue.finish(&running[0]).await;
    assert_eq!(queue.drain(NOW).await, ["a"]);
}

#[tokio::test]
async fn a_job_that_is_left_goes_to_another_replica_at_once_and_comes_back_later() {
    let mut queue = Queue::new().await;
    queue.add(Job::callback("a")).await;
    let job = queue.lease(NOW).await.remove(0);
    queue.work(job, NOW, Next::Leave).await;
    queue.add(Job::callback("b")).await;

    assert!(queue.lease(NOW).await.is_empty());
    let mut other = Scheduler::new(queue.store.clone());
    assert_eq!(other.lease_due_jobs(NOW).await.unwrap().jobs.len(), 2);
    assert_eq!(queue.drain(NOW + LEASE_TERM).await.len(), 2);
}

#[tokio::test]
async fn a_busy_party_delays_only_its_own_jobs() {
    let mut queue = Queue::new().await;
    for number in 0..WORKERS_PER_PARTY + 2 {
        queue.add(Job::callback(&number.to_string())).await;
    }
    let mut running = queue.lease(NOW).await;
    assert_eq!(running.len(), WORKERS_PER_PARTY);

    queue.add(in_shared_lane("agent:other", "other", Priority::Normal, 1)).await;
    assert_eq!(queue.drain(NOW).await, ["other"]);
    running.pop();
    assert_eq!(queue.lease(NOW).await.len(), 1);
}

#[tokio::test]
async fn high_priority_jobs_go_first_in_the_order_in_which_they_were_raised() {
    for party in ["chat", "mail"] {
        let mut queue = Queue::new().await;
        for (id, priority, due_at) in [
            ("old", Priority::Normal, 1),
            ("raised", Priority::Normal, 2),
            ("high", Priority::High, 3),
            ("raised", Priority::High, 4),
            ("high", Priority::Normal, 5),
            ("from a fast clock", Priority::High, NOW.0 + 1),
            ("not due", Priority::Normal, NOW.0 + 1),
        ] {
            queue.add(in_shared_lane(party, id, priority, due_at)).await;
        }
        assert_eq!(queue.drain(NOW).await, ["high", "raised", "from a fast clock", "old"]);
    }
}

#[tokio::test]
async fn a_job_keeps_its_priority_unless_it_must_wait_for_its_retry() {
    let wait = Duration::from_secs(1);
    for (next, order) in [(Next::Again, ["high", "old"]), (Next::After(wait), ["old", "high"])] {
        let mut queue = Queue::new().await;
        queue.add(in_shared_lane("chat", "old", Priority::Normal, 1)).await;
        queue.add(in_shared_lane("chat", "high", Priority::High, 2)).await;

        let job = queue.lease(NOW).await.remove(0);
        assert!(queue.work(job, NOW, next).await);
        assert_eq!(queue.drain(NOW + wait).await, order);
    }
}

#[tokio::test]
async fn a_worker_that_lost_its_lease_cannot_end_a_newer_job() {
    let mut queue = Queue::new().await;
    queue.add(Job::callback("a")).await;
    let stalled = queue.lease(NOW).await;
    assert_eq!(queue.drain(NOW + LEASE_TERM).await, ["a"]);
    queue.add(Job::callback("a")).await;

    queue.finish(&stalled[0]).await;
    assert_eq!(queue.drain(NOW + LEASE_TERM).await, ["a"]);
}

#[tokio::test]
async fn a_lease_that_arrives_expired_is_used_only_if_nobody_took_over() {
    let mut queue = Queue::new().await;
    let later = NOW + LEASE_TERM;

    queue.add(Job::callback("alone")).await;
    let alone = queue.lease(NOW).await.remove(0);
    assert!(queue.work(alone, later, Next::Done).await);

    queue.add(Job::callback("overtaken")).await;
    let overtaken = queue.lease(NOW).await.remove(0);
    assert_eq!(queue.lease(later).await.len(), 1);
    assert!(!queue.work(overtaken, later, Next::Done).await);
}
