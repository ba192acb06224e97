//! Slack's rate limits: a steady rate with room for a short burst.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use crate::harness::{clock, seconds};

const BURST: u32 = 3;
/// A call that arrives this soon after a 429 may have been sent before the 429 was read.
const IN_FLIGHT: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct Throttle {
    /// When each bucket will be empty again.
    drained_at: HashMap<String, Instant>,
    /// From when to when each method must not be called.
    pauses: HashMap<String, (Instant, Instant)>,
}

impl Throttle {
    /// Counts a call, or gives the seconds that it must wait.
    pub fn admit(&mut self, method: &str, channel: &str) -> Result<(), u64> {
        let (bucket, interval) = match method {
            "chat.postMessage" => (channel, seconds(1)),
            "chat.update" => (method, seconds(60) / 50),
            _ => return Ok(()),
        };
        let now = clock::instant();
        let drained_at = self.drained_at.entry(bucket.to_owned()).or_insert(now);
        // Slack's own clock was not ahead with the test's.
        let backlog =
            Some(drained_at.saturating_duration_since(now)).filter(|it| *it < seconds(3600));
        let backlog = backlog.unwrap_or_default();
        if backlog > interval * (BURST - 1) {
            return Err(2);
        }
        *drained_at = now + backlog + interval;
        Ok(())
    }

    pub fn pause(&mut self, method: &str, wait: u64) {
        let now = clock::instant();
        self.pauses.insert(method.to_owned(), (now + IN_FLIGHT, now + seconds(wait)));
    }

    pub fn is_paused(&self, method: &str) -> bool {
        self.pauses.get(method).is_some_and(|(from, to)| (*from..*to).contains(&clock::instant()))
    }
}
