//! Waiting. The product has no test clock, so tests use short deadlines and poll.

use std::time::{Duration, Instant};

use chrono::{DateTime, Utc};
use tokio::time::sleep;

/// Long enough for the lease of a job that was cut off by a crash to run out.
pub const PATIENCE: Duration = seconds(45);

pub const fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

/// Polls until `probe` finds something, and fails the test if it never does.
pub async fn eventually<T>(what: &str, mut probe: impl AsyncFnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = probe().await {
            return found;
        }
        assert!(start.elapsed() < PATIENCE, "gave up waiting for {what}");
        sleep(Duration::from_millis(50)).await;
    }
}

/// Outlasts a first retry and the pacing of posts, before a test asserts that nothing more
/// happened.
pub async fn a_quiet_moment() {
    sleep(Duration::from_millis(2500)).await;
}

pub async fn sleep_past(deadline: DateTime<Utc>) {
    let left = (deadline - Utc::now()).to_std().unwrap_or_default();
    assert!(left < PATIENCE, "{deadline} is too far away to wait for");
    sleep(left + Duration::from_millis(5)).await;
}
