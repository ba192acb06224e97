//! Waiting in real time. `Sayso::advance` moves the clock instead.

use std::time::{Duration, Instant};

use chrono::{DateTime, Utc};
use tokio::time::sleep;

use super::clock;

/// Long enough for the lease of a job that was cut off by a crash to run out.
pub const WAIT_LIMIT: Duration = seconds(45);

pub const fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

pub const fn minutes(count: u64) -> Duration {
    seconds(count * 60)
}

pub const fn hours(count: u64) -> Duration {
    minutes(count * 60)
}

pub const fn days(count: u64) -> Duration {
    hours(count * 24)
}

/// Polls until `probe` finds something, and fails the test if it never does.
pub async fn eventually<T>(what: &str, mut probe: impl AsyncFnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = probe().await {
            return found;
        }
        assert!(start.elapsed() < WAIT_LIMIT, "gave up waiting for {what}");
        sleep(Duration::from_millis(50)).await;
    }
}

/// Outlasts a first retry and the pacing of posts, before a test asserts that nothing more
/// happened.
pub async fn a_quiet_moment() {
    if !clock::is_followed() {
        return sleep(Duration::from_millis(2500)).await;
    }
    // The steps are small, so that each leaves sayso real time to act and no lease runs out.
    for _ in 0..5 {
        clock::step(Duration::from_millis(350));
        sleep(Duration::from_millis(150)).await;
    }
}

/// Only for a test that must also run on a release binary. Others use `Sayso::advance_past`.
pub async fn sleep_past(deadline: DateTime<Utc>) {
    let left = (deadline - clock::now()).to_std().unwrap_or_default();
    assert!(left < WAIT_LIMIT, "{deadline} is too far away to wait for");
    sleep(left + Duration::from_millis(5)).await;
}
