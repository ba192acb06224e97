//! The `since` and `until` of a filter.

use std::time::Duration;

use crate::model::domain::{refusal::Refusal, time::Timestamp};

const DAY: Duration = Duration::from_secs(86_400);

/// Returns the start and the exclusive end. The same date twice means that whole day.
pub fn read(
    since: &Option<String>,
    until: &Option<String>,
    now: Timestamp,
) -> Result<(Option<Timestamp>, Option<Timestamp>), Refusal> {
    let date = |text: &Option<String>| Timestamp::of_date(text.as_ref()?);
    if let Some(day) = date(since).filter(|day| date(until) == Some(*day)) {
        return Ok((Some(day), Some(day + DAY)));
    }
    let time = |name: &str, text: &Option<String>| {
        let time = text.as_ref().map(|text| Timestamp::typed(text, now));
        time.transpose().map_err(|fault| Refusal::Invalid(format!("{name}: {fault}")))
    };
    Ok((time("since", since)?, time("until", until)?))
}
