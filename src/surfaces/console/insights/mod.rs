//! Volume, speed and review quality over a period.

mod chart;

use std::time::Duration;

use askama::Template;
use http::StatusCode;

use self::chart::Chart;
use super::{
    page::{self, Frame, PageResult, name},
    visitor::Visitor,
};
use crate::{
    app::{
        AppError,
        queries::{
            self,
            stats::{self, ENOUGH_DECISIONS, MAX_ROWS, share},
        },
    },
    model::{
        domain::{
            presentation::number,
            refusal::Refusal,
            tally::{BURST, FAST},
            time::format_duration,
        },
        policy::suggest::{MIN_APPROVALS, Suggestion},
        wire::stats::{NamedOutcomes, Sign, Stats, StatsFilter},
    },
};

const PERIODS: [(&str, &str); 4] =
    [("24h", "24 hours"), ("7d", "7 days"), ("30d", "30 days"), ("90d", "90 days")];

#[derive(Template)]
#[template(path = "insights.html")]
struct Insights {
    frame: Frame,
    filter: StatsFilter,
    volume: Chart,
    waits: Chart,
    stats: Stats,
    suggestions: Vec<Suggestion>,
    /// Some rule or agent is on trial, whether or not that has come to anything yet.
    is_observing: bool,
}

/// The form again, with what was typed and what is wrong with it.
#[derive(Template)]
#[template(path = "insights_refused.html")]
struct Refused {
    frame: Frame,
    filter: StatsFilter,
    fault: String,
}

impl Insights {
    /// The URL and name of each period, and whether it is the one shown.
    fn periods(&self) -> Vec<(String, &'static str, bool)> {
        let StatsFilter { since, until, agent, tenant } = &self.filter;
        let link = |(age, words): (&str, &'static str)| {
            let pairs =
                [("since", Some(age)), ("agent", agent.as_deref()), ("tenant", tenant.as_deref())];
            let query = serde_urlencoded::to_string(pairs).unwrap_or_default();
            let is_shown = until.is_none() && since.as_deref().unwrap_or("7d") == age;
            (format!("insights?{query}"), words, is_shown)
        };
        PERIODS.map(link).into()
    }

    fn is_customised(&self) -> bool {
        self.filter.agent.is_some()
            || self.filter.tenant.is_some()
            || self.periods().iter().all(|(.., is_shown)| !is_shown)
    }

    fn is_cut(&self, table: &str) -> bool {
        self.stats.truncated.contains(&table)
    }

    /// Each way to be approved, with its colour and count.
    fn ways(&self) -> Vec<(&'static str, &'static str, u64)> {
        let passed = &self.stats.passed;
        let mut ways = vec![
            ("People", "ask", passed.by_people),
            ("Standing grants", "ask", passed.by_grants),
            ("Specific rules", "allow", passed.by_rules),
            ("Blanket rules", "caution", passed.by_blanket_rules),
        ];
        ways.extend((passed.by_observing > 0).then_some((
            "Observing",
            "caution",
            passed.by_observing,
        )));
        ways
    }

    fn stages(&self) -> [(&'static str, &'static str, u64); 3] {
        let calls = &self.stats.execution;
        [
            ("Approved", "ask", calls.approved),
            ("Claimed", "ask", calls.claimed),
            ("Executed", "ask", calls.executed),
        ]
    }
}

pub async fn show(visitor: Visitor) -> PageResult {
    let filter = page::read_query(visitor.query())?;
    let frame = visitor.frame("Insights");
    let stats = match stats::read(&visitor.app, &visitor.viewer(), &filter).await {
        Ok(stats) => stats,
        Err(AppError::Refused(Refusal::Invalid(fault), _)) => {
            let refused = Refused { frame, filter, fault };
            return page::draw_with(StatusCode::UNPROCESSABLE_ENTITY, &refused);
        }
        Err(failure) => return Err(failure.into()),
    };
    let volume = Chart::volume(&stats);
    let waits = Chart::waits(&stats);
    let suggestions = queries::suggestions(&visitor.app, &visitor.viewer(), &filter).await?;
    let policy = &visitor.config.policy;
    let is_observing =
        !policy.observed_agents.is_empty() || policy.rules.iter().any(|rule| rule.is_observing);
    page::draw(&Insights { frame, filter, volume, waits, stats, suggestions, is_observing })
}

/// A share that is not exactly 0% or 100% is never rounded to either.
fn percent(rate: &Option<f64>) -> String {
    match rate.map(|rate| rate * 100.0) {
        None => "–".to_owned(),
        Some(percent) if percent > 0.0 && percent < 1.0 => "<1%".to_owned(),
        Some(percent) if percent > 99.0 && percent < 100.0 => ">99%".to_owned(),
        Some(percent) => format!("{percent:.0}%"),
    }
}

/// What became of the calls that were asked about. The counts add up to `asked`.
fn endings(row: &NamedOutcomes) -> [(&'static str, u64); 7] {
    let it = &row.outcomes;
    [
        ("Waiting", row.pending),
        ("Approved", it.approved),
        ("Passed unseen", it.granted + it.observed),
        ("Asked back", it.asked_back),
        ("Rejected", it.rejected),
        ("Expired", it.expired),
        ("Cancelled", it.cancelled),
    ]
}

fn rate(part: &u64, whole: &u64) -> Option<f64> {
    share(*part, *whole)
}

/// The width of a bar, in percent.
fn width(rate: &Option<f64>) -> String {
    format!("{:.1}%", rate.unwrap_or_default() * 100.0)
}

fn wait(seconds: &Option<u64>) -> String {
    seconds.map_or("–".to_owned(), |seconds| {
        format!("≤ {}", format_duration(Duration::from_secs(seconds)))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_are_written_for_people() {
        assert_eq!(
            [0, 999, 1000, 1_234_567].map(|it| number(&it)),
            ["0", "999", "1,000", "1,234,567"]
        );
        let rates = [None, Some(0.0), Some(0.001), Some(0.254), Some(0.999), Some(1.0)];
        assert_eq!(rates.map(|it| percent(&it)), ["–", "0%", "<1%", "25%", ">99%", "100%"]);
    }
}
