//! The whole hours that stats cover, and the slots of their series.

use std::ops::Range;

use crate::{
    app::queries::dates,
    model::{
        domain::{refusal::Refusal, time::Timestamp},
        wire::stats::StatsFilter,
    },
};

const DAY: i64 = 24;
const WEEK: i64 = 7 * DAY;
const MAX_SLOTS: i64 = 92;

/// The last hour that RFC 3339 can write, at the end of 9999.
const LAST_HOUR: i64 = 70_389_527;

/// All in hours since 1970.
#[derive(Debug, PartialEq)]
pub struct Period {
    pub hours: Range<i64>,
    pub origin: i64,
    pub step: i64,
}

impl Period {
    pub fn read(filter: &StatsFilter, now: Timestamp) -> Result<Self, Refusal> {
        let (since, until) = dates::read(&filter.since, &filter.until, now)?;
        let until = until.unwrap_or(now);
        if since.is_some_and(|since| since >= until) {
            return Err(Refusal::Invalid("since: must be before until, by default now".into()));
        }
        let start = since.map_or(until.hour() - WEEK, Timestamp::hour).clamp(0, LAST_HOUR - 1);
        let end = (Timestamp(until.0 - 1).hour() + 1).clamp(start + 1, LAST_HOUR);

        let midnight = start - start % DAY;
        let (origin, step) = match end - midnight {
            _ if end - start <= 2 * DAY + 1 => (start, 1),
            span if span <= MAX_SLOTS * DAY => (midnight, DAY),
            span => (midnight, ((span - 1) / (MAX_SLOTS * WEEK) + 1) * WEEK),
        };
        Ok(Self { hours: start..end, origin, step })
    }

    /// When each slot starts.
    pub fn slots(&self) -> impl Iterator<Item = Timestamp> {
        let starts = (self.origin..self.hours.end).step_by(self.step as usize);
        starts.map(|hour| Timestamp::of_hour(hour.max(self.hours.start)))
    }
}
