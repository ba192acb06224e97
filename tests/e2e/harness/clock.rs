//! The test's clock: the real time, plus every step that the test has taken.
//!
//! A test runs on one thread with its stand-ins, so the clock belongs to the thread. Each process
//! that the test starts reads the steps from the file that `SAYSO_TEST_CLOCK` names.

use std::cell::Cell;
use std::fs;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use chrono::{DateTime, Utc};
use tempfile::TempDir;

thread_local! {
    static CLOCK: Clock = Clock::new();
}

struct Clock {
    folder: TempDir,
    stepped: Cell<Duration>,
    is_followed: Cell<bool>,
}

impl Clock {
    fn new() -> Self {
        let folder = TempDir::new().expect("a temporary folder");
        let clock = Self { folder, stepped: Cell::default(), is_followed: Cell::new(false) };
        clock.step(Duration::ZERO);
        clock
    }

    fn file(&self) -> PathBuf {
        self.folder.path().join("clock")
    }

    fn step(&self, duration: Duration) {
        self.set(self.stepped.get() + duration);
    }

    fn set(&self, ahead: Duration) {
        self.stepped.set(ahead);
        // The file is replaced by a rename, so that sayso never reads half of it.
        let next = self.folder.path().join("next");
        fs::write(&next, self.stepped.get().as_micros().to_string()).expect("a written file");
        fs::rename(next, self.file()).expect("a renamed file");
    }
}

/// The time that sayso, the agents and the stand-ins agree on.
#[expect(clippy::disallowed_methods, reason = "this is the clock that the tests read")]
pub fn now() -> DateTime<Utc> {
    Utc::now() + CLOCK.with(|clock| clock.stepped.get())
}

/// Like `now`, for measuring the time between two events.
pub fn instant() -> Instant {
    Instant::now() + CLOCK.with(|clock| clock.stepped.get())
}

pub(super) fn file() -> PathBuf {
    CLOCK.with(Clock::file)
}

/// Takes back every step. Do this only while no server runs.
pub fn put_right() {
    CLOCK.with(|clock| clock.set(Duration::ZERO));
}

pub(super) fn step(duration: Duration) {
    CLOCK.with(|clock| clock.step(duration));
}

/// Whether the server reads this clock. A release binary does not.
pub(super) fn is_followed() -> bool {
    CLOCK.with(|clock| clock.is_followed.get())
}

pub(super) fn set_followed(is_followed: bool) {
    CLOCK.with(|clock| clock.is_followed.set(is_followed));
}
