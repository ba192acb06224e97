//! The geometry of the time charts. Positions are percentages, so that a chart fills any width
//! while its text keeps its size.

use std::time::Duration;

use chrono::DateTime;

use super::{number, wait};
use crate::model::{
    domain::time::format_duration,
    wire::stats::{Stats, StatsSlot, TimeToDecide, VerdictCounts},
};

/// This many date labels fit on a phone.
const MAX_DATES: usize = 4;

/// The grid lines of the waiting-time chart, in seconds.
const WAIT_LINES: [u64; 8] = [1, 10, 60, 600, 3600, 21_600, 172_800, 1_209_600];

pub struct Chart {
    /// Each line's distance from the top, and its label.
    pub lines: Vec<(f32, String)>,
    pub columns: Vec<Column>,
    pub bar_width: f32,
}

pub struct Column {
    pub middle: f32,
    pub date: String,
    pub shows_date: bool,
    pub cells: Vec<String>,
    pub marks: Vec<Mark>,
}

pub struct Mark {
    pub class: &'static str,
    pub top: f32,
    pub bottom: f32,
}

impl Chart {
    /// Stacked bars.
    pub fn volume(stats: &Stats) -> Self {
        let parts = |&VerdictCounts { allow, ask, deny }: &VerdictCounts| {
            [("allow", allow), ("ask", ask), ("deny", deny)]
        };
        let total =
            |slot: &StatsSlot| parts(&slot.verdicts).iter().map(|(_, count)| count).sum::<u64>();
        let highest: u64 = stats.series.iter().map(total).max().unwrap_or_default().max(1);
        let step = round_step(highest.div_ceil(4));
        let top = highest.next_multiple_of(step);
        let place = |count: u64| 100.0 - 100.0 * count as f32 / top as f32;
        let lines = (0..=top).step_by(step as usize).map(|count| (place(count), short(count)));
        Self::new(stats, lines.collect(), |slot| {
            let parts = parts(&slot.verdicts);
            let mut below = 0;
            let marks = parts.iter().filter(|(_, count)| *count > 0).map(|&(class, count)| {
                below += count;
                Mark { class, top: place(below), bottom: place(below - count) }
            });
            (parts.map(|(_, count)| number(&count)).into(), marks.collect())
        })
    }

    /// A span from the median to the 90th percentile, on a logarithmic scale.
    pub fn waits(stats: &Stats) -> Self {
        let longest = stats.series.iter().filter_map(|slot| slot.time_to_decide.p90_seconds).max();
        let longest = longest.unwrap_or_default().max(60);
        let top = WAIT_LINES.into_iter().find(|line| *line >= longest).unwrap_or(longest);
        let place = |seconds: u64| 100.0 - 100.0 * (seconds as f32).log(top as f32);
        let lines = WAIT_LINES.into_iter().filter(|line| *line <= top);
        let lines = lines.map(|line| (place(line), format_duration(Duration::from_secs(line))));
        Self::new(stats, lines.collect(), |slot| {
            let TimeToDecide { median_seconds, p90_seconds } = slot.time_to_decide;
            let span =
                |(median, p90)| Mark { class: "span", top: place(p90), bottom: place(median) };
            let marks = Vec::from_iter(median_seconds.zip(p90_seconds).map(span));
            (vec![wait(&median_seconds), wait(&p90_seconds)], marks)
        })
    }

    fn new(
        stats: &Stats,
        lines: Vec<(f32, String)>,
        draw: impl Fn(&StatsSlot) -> (Vec<String>, Vec<Mark>),
    ) -> Self {
        let count = stats.series.len();
        let width = 100.0 / count as f32;
        let every = count.div_ceil(MAX_DATES);
        let format = match stats.step_seconds {
            3600 => "%a %H:%M",
            86_400 => "%-d %b",
            _ => "%Y-%m-%d",
        };
        let columns = stats.series.iter().enumerate().map(|(index, slot)| {
            let (cells, marks) = draw(slot);
            let start = DateTime::from_timestamp_micros(slot.start.0).unwrap_or_default();
            Column {
                middle: width * (index as f32 + 0.5),
                date: start.format(format).to_string(),
                shows_date: index % every == every / 3,
                cells,
                marks,
            }
        });
        Self { lines, columns: columns.collect(), bar_width: (width * 0.7).min(10.0) }
    }
}

/// The first of 1, 2, 5, 10, 20, … that is at least this.
fn round_step(least: u64) -> u64 {
    let unit = 10_u64.pow(least.ilog10());
    [1, 2, 5].into_iter().map(|it| it * unit).find(|step| *step >= least).unwrap_or(10 * unit)
}

/// Abbreviates a round number for an axis.
fn short(count: u64) -> String {
    match count {
        1_000_000.. => format!("{}M", count as f64 / 1e6),
        1000.. => format!("{}k", count as f64 / 1e3),
        _ => count.to_string(),
    }
}
