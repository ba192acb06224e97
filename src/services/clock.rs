//! The one source of the time, so that tests can step it.
//!
//! Work that waits for a time of day sleeps here. A network timeout uses tokio's timer directly,
//! because a step of the clock must not cut off a call that is under way.

use std::{sync::Arc, time::Duration};

use tokio::time::Instant;

use crate::model::domain::time::Timestamp;

#[derive(Clone)]
pub struct Clock(pub Arc<dyn Fn() -> Timestamp + Send + Sync>);

impl Clock {
    #[expect(clippy::disallowed_methods, reason = "this is the clock that everything else reads")]
    pub fn system() -> Self {
        Self(Arc::new(|| Timestamp(chrono::Utc::now().timestamp_micros()) + stepped()))
    }

    pub fn now(&self) -> Timestamp {
        (self.0)()
    }

    /// For measuring a wait. Unlike `now`, it ignores corrections of the system's time.
    pub fn instant(&self) -> Instant {
        Instant::now() + stepped()
    }

    pub async fn sleep(&self, duration: Duration) {
        self.sleep_until(self.instant() + duration).await;
    }

    /// Returns `None` if `work` has not finished after `duration`.
    pub async fn timeout<T>(&self, duration: Duration, work: impl Future<Output = T>) -> Option<T> {
        self.timeout_at(self.instant() + duration, work).await
    }

    /// Returns `None` if `work` has not finished by `deadline`, which comes from `instant`.
    pub async fn timeout_at<T>(
        &self,
        deadline: Instant,
        work: impl Future<Output = T>,
    ) -> Option<T> {
        tokio::select! {
            biased;
            output = work => Some(output),
            () = self.sleep_until(deadline) => None,
        }
    }

    async fn sleep_until(&self, deadline: Instant) {
        #[cfg(debug_assertions)]
        if test_clock::FILE.is_some() {
            while self.instant() < deadline {
                let left = deadline.saturating_duration_since(self.instant());
                tokio::time::sleep(left.min(test_clock::POLL)).await;
            }
            return;
        }
        tokio::time::sleep_until(deadline).await;
    }
}

#[cfg(debug_assertions)]
use test_clock::stepped;

/// A release build has no way to step its clock.
#[cfg(not(debug_assertions))]
fn stepped() -> Duration {
    Duration::ZERO
}

/// Lets the end-to-end tests move the clock of a debug build. `SAYSO_TEST_CLOCK` names a file that
/// holds how many microseconds the clock is ahead. A file reaches every replica and command, and
/// outlasts a restart.
#[cfg(debug_assertions)]
pub mod test_clock {
    use std::{env, fs, path::PathBuf, sync::LazyLock, time::Duration};

    /// How soon a sleeping task notices a step.
    pub(super) const POLL: Duration = Duration::from_millis(25);

    pub(super) static FILE: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
        env::var_os("SAYSO_TEST_CLOCK").filter(|path| !path.is_empty()).map(PathBuf::from)
    });

    pub(super) fn stepped() -> Duration {
        let Some(file) = &*FILE else { return Duration::ZERO };
        let text = fs::read_to_string(file).expect("SAYSO_TEST_CLOCK names a readable file");
        let micros = text.trim().parse().expect("SAYSO_TEST_CLOCK's file holds microseconds");
        Duration::from_micros(micros)
    }

    pub fn warn_if_on() {
        if let Some(file) = &*FILE {
            tracing::warn!(
                "the test clock is on: whoever can write {} sets this server's time",
                file.display()
            );
        }
    }
}
