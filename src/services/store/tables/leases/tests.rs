use futures_util::FutureExt;
use tempfile::TempDir;

use super::*;
use crate::{model::domain::change::Change, services::config::Database};

const NOW: Timestamp = Timestamp::EPOCH;

async fn leasing_store() -> (Store, UnboundedReceiver<Lease>, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(&Database::Sqlite(folder.path().join("sayso.db"))).await.unwrap();
    let leases = store.start_leasing();
    (store, leases, folder)
}

fn callback(id: &str) -> Change<'static> {
    Change { jobs: vec![Job::callback(id)], ..Change::default() }
}

async fn queue(store: &Store, id: &str) {
    assert_eq!(store.commit(callback(id)).await.unwrap(), Committed::Yes);
}

async fn due(store: &Store, now: Timestamp) -> Vec<String> {
    store.due_jobs(now).await.unwrap().into_iter().map(|queued| queued.job.id).collect()
}

async fn lease_due(store: &Store, now: Timestamp) {
    for queued in store.due_jobs(now).await.unwrap() {
        store.lease(queued, now).await.unwrap();
    }
}

#[tokio::test]
async fn a_callback_is_leased_by_the_commit_that_queues_it() {
    let (store, mut leases, _folder) = leasing_store().await;
    queue(&store, "a").await;

    let lease = leases.try_recv().unwrap();
    assert!(due(&store, NOW).await.is_empty());
    assert_eq!(due(&store, NOW + Lease::TERM).await, ["a"], "it must outlive a crash");
    store.release(&lease, None, None).await.unwrap();
    assert!(due(&store, NOW + Lease::TERM).await.is_empty());
}

#[tokio::test]
async fn a_callback_that_is_queued_again_waits_for_its_try() {
    let (store, mut leases, _folder) = leasing_store().await;
    queue(&store, "a").await;
    queue(&store, "a").await;

    let lease = leases.try_recv().unwrap();
    assert!(leases.is_empty());
    store.release(&lease, None, None).await.unwrap();
    assert_eq!(due(&store, NOW).await, ["a"]);
}

#[tokio::test]
async fn a_callback_in_the_lane_of_a_thread_waits_its_turn() {
    let (store, leases, _folder) = leasing_store().await;
    let jobs = vec![Job { lane: "deliver:billing:conv-1".to_owned(), ..Job::callback("a") }];

    assert_eq!(store.commit(Change { jobs, ..Change::default() }).await.unwrap(), Committed::Yes);
    assert!(leases.is_empty());
    assert_eq!(due(&store, NOW).await, ["a"]);
}

#[tokio::test]
async fn a_refused_change_leases_nothing() {
    let (store, leases, _folder) = leasing_store().await;
    let change = Change { relies_on: vec!["a revoked grant".to_owned()], ..callback("a") };

    assert_eq!(store.commit(change).await.unwrap(), Committed::Conflict);
    assert!(leases.is_empty());
}

#[tokio::test]
async fn the_runner_gets_the_lease_of_a_caller_who_has_gone() {
    let (store, mut leases, _folder) = leasing_store().await;
    let _ = store.commit(callback("a")).now_or_never();
    store.stop_leasing();
    queue(&store, "late").await;

    assert_eq!(leases.recv().await.unwrap().queued.job.id, "a");
    assert!(leases.recv().await.is_none());
    assert_eq!(due(&store, NOW).await, ["late"]);
}

#[tokio::test]
async fn new_callbacks_leave_half_of_the_workers_to_the_backlog() {
    let (store, mut leases, _folder) = leasing_store().await;
    for id in (0..=workers::PER_PARTY).map(|n| n.to_string()) {
        queue(&store, &id).await;
    }
    assert_eq!(leases.len(), workers::PER_PARTY / 2);

    lease_due(&store, NOW).await;
    assert_eq!(leases.len(), workers::PER_PARTY);
    assert!(due(&store, NOW).await.is_empty());
    drop(leases.try_recv());
    assert_eq!(due(&store, NOW).await.len(), 1);
}

#[tokio::test]
async fn a_worker_that_lost_its_lease_cannot_end_a_newer_job() {
    let (store, mut leases, _folder) = leasing_store().await;
    queue(&store, "a").await;
    let stalled = leases.try_recv().unwrap();
    lease_due(&store, NOW + Lease::TERM).await;
    store.release(&leases.try_recv().unwrap(), None, None).await.unwrap();
    queue(&store, "a").await;

    store.release(&stalled, None, None).await.unwrap();
    assert_eq!(due(&store, NOW + Lease::TERM).await, ["a"]);
}
