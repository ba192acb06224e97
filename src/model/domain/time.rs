//! Instants, kept as whole microseconds so that both databases store them exactly.

use std::{
    fmt,
    ops::{Add, Sub},
    str::FromStr,
    time::Duration,
};

use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime, SecondsFormat, Utc};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
#[derive(utoipa::ToSchema)]
#[schema(value_type = String, format = DateTime)]
pub struct Timestamp(pub i64);

impl Timestamp {
    pub const EPOCH: Self = Self(0);
    /// The fault to report when [`Self::written`] cannot read a text.
    pub const EXPECTED: &str = "expected a date (2027-01-15) or a time (2027-01-15T09:00:00Z)";

    pub fn seconds(self) -> i64 {
        self.0.div_euclid(1_000_000)
    }

    /// Whole hours since 1970.
    pub fn hour(self) -> i64 {
        self.seconds().div_euclid(3600)
    }

    pub fn of_hour(hour: i64) -> Self {
        Self(hour * 3_600_000_000)
    }

    /// Zero when `earlier` is in fact later.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_micros(self.0.saturating_sub(earlier.0).try_into().unwrap_or(0))
    }

    /// Reads a filter as people type it: a date, a time, or an age such as `7d`. UTC by default.
    pub fn typed(text: &str, now: Self) -> Result<Self, String> {
        if let Some(time) = Self::written(text) {
            return Ok(time);
        }
        let expected = "expected a date (2026-12-01), a time (2026-12-01T09:00:00Z) or an age (7d)";
        let age = humantime::parse_duration(&text.trim().to_lowercase()).map_err(|_| expected)?;
        check_units(text)?;
        Ok(now - age)
    }

    /// Reads a date or a time as people type it. UTC by default.
    pub fn written(text: &str) -> Option<Self> {
        let text = text.trim();
        if let Some(midnight) = Self::of_date(text) {
            return Some(midnight);
        }
        let plain = text.to_uppercase().trim_end_matches("UTC").trim_end().replace('T', " ");
        for shape in ["%F %R", "%F %RZ", "%F %T%.f"] {
            if let Ok(time) = NaiveDateTime::parse_from_str(&plain, shape)
                && starts_with_year(text)
            {
                return Some(Self(time.and_utc().timestamp_micros()));
            }
        }
        text.parse().ok()
    }

    /// The start of the day, if the text is only a date.
    pub fn of_date(text: &str) -> Option<Self> {
        let text = text.trim();
        let date = text.parse::<NaiveDate>().ok().filter(|_| starts_with_year(text))?;
        Some(Self(date.and_time(NaiveTime::MIN).and_utc().timestamp_micros()))
    }

    /// For people: `2026-12-25 18:04 UTC`.
    pub fn to_minute(self) -> String {
        self.date_time().format("%Y-%m-%d %H:%M UTC").to_string()
    }

    pub fn date_time(self) -> DateTime<Utc> {
        DateTime::from_timestamp_micros(self.0).unwrap_or(DateTime::<Utc>::MAX_UTC)
    }
}

impl Add<Duration> for Timestamp {
    type Output = Self;

    fn add(self, span: Duration) -> Self {
        Self(self.0.saturating_add(span.as_micros().try_into().unwrap_or(i64::MAX)))
    }
}

impl Sub<Duration> for Timestamp {
    type Output = Self;

    fn sub(self, span: Duration) -> Self {
        Self(self.0.saturating_sub(span.as_micros().try_into().unwrap_or(i64::MAX)))
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&String::from(*self))
    }
}

impl FromStr for Timestamp {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        DateTime::parse_from_rfc3339(text)
            .map(|time| Self(time.timestamp_micros()))
            .map_err(|_| "expected an RFC 3339 time, such as 2026-12-01T09:00:00Z".to_owned())
    }
}

impl From<Timestamp> for String {
    fn from(time: Timestamp) -> Self {
        time.date_time().to_rfc3339_opts(SecondsFormat::Micros, true)
    }
}

impl TryFrom<String> for Timestamp {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

/// The date parser would read `01-12-26` as a day of the year 1.
fn starts_with_year(text: &str) -> bool {
    text.bytes().take_while(u8::is_ascii_digit).count() == 4
}

/// Refuses the unit `M`, which is months to some people and minutes to others.
pub fn check_units(span: &str) -> Result<(), &'static str> {
    if span.split(|c: char| !c.is_alphabetic()).any(|unit| unit == "M") {
        return Err("M could mean minutes or months, so write the unit out, as in 3min or 3months");
    }
    Ok(())
}

/// A span as the configuration writes it: `90s`, `15m`, `24h`, `7d`.
pub fn format_duration(span: Duration) -> String {
    match span.as_secs() {
        seconds if seconds > 86_400 && seconds % 86_400 == 0 => format!("{}d", seconds / 86_400),
        seconds if seconds > 0 && seconds % 3600 == 0 => format!("{}h", seconds / 3600),
        seconds if seconds > 0 && seconds % 60 == 0 => format!("{}m", seconds / 60),
        seconds => format!("{seconds}s"),
    }
}

pub fn parse_duration(text: &str) -> Result<Duration, &'static str> {
    const YEAR: Duration = Duration::from_secs(365 * 86_400);
    // Lower-cased, because the parser reads `15M` as fifteen months.
    match humantime::parse_duration(&text.trim().to_lowercase()) {
        Ok(span) if span >= Duration::from_secs(1) && span <= 100 * YEAR => {
            Ok(Duration::from_secs(span.as_secs()))
        }
        Ok(_) => Err("a duration must be between 1s and 100 years"),
        Err(_) => Err(r#"expected a duration with its unit, such as "90s", "15m", "24h" or "7d""#),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_read_as_people_type_them() {
        let now = "2026-12-08T09:00:00Z".parse().unwrap();
        for text in [
            "2026-12-01T09:00:00Z",
            "2026-12-01t10:00:00+01:00",
            "2026-12-01T09:00",
            "2026-12-01 09:00:00",
            "2026-12-01 09:00 UTC",
            " 7D ",
            "1 week",
        ] {
            assert_eq!(Timestamp::typed(text, now), "2026-12-01T09:00:00Z".parse(), "{text}");
        }
        assert_eq!(Timestamp::typed("2026-12-1", now), "2026-12-01T00:00:00Z".parse());
        for text in ["", "2026", "01/12/2026", "2026-02-30", "2026-12-01T10:00:00 01:00"] {
            assert!(Timestamp::typed(text, now).is_err(), "{text}");
        }
    }

    #[test]
    fn a_time_with_two_readings_is_refused() {
        let now = "2026-12-08T09:00:00Z".parse().unwrap();
        for text in ["3M", "3 M", "1y3M2d", "01-12-26", "01-12-26 09:00"] {
            assert!(Timestamp::typed(text, now).is_err(), "{text}");
        }
        for text in ["3m", "3Min"] {
            assert_eq!(Timestamp::typed(text, now), "2026-12-08T08:57:00Z".parse(), "{text}");
        }
        assert_eq!(Timestamp::typed("3 Months", now).unwrap().to_minute()[..7], *"2026-09");
    }
}
