//! The lines at the top of every page, while sayso does not work as usual.

use super::{page::Notice, visitor::Visitor};
use crate::model::domain::text::{excerpt, list};

const MAX_FREEZES: usize = 2;
const TEXT_BYTES: usize = 300;

pub fn all(visitor: &Visitor) -> Vec<Notice> {
    let mut alerts = Vec::new();
    // The Freezes page lists them itself.
    if !visitor.here.starts_with("freezes") {
        alerts.extend(freezes(visitor));
    }
    alerts.extend(observing(visitor));
    alerts
}

fn freezes(visitor: &Visitor) -> Vec<Notice> {
    let state = visitor.app.policy_state();
    let mut lines = Vec::from_iter(state.freezes_in_force(visitor.app.clock.now()).map(|freeze| {
        let until = freeze.ends_at.map(|end| format!(" until {}", end.to_minute()));
        format!(
            "Frozen{}: {}. {} says: “{}”",
            until.unwrap_or_default(),
            excerpt(&freeze.scope(), TEXT_BYTES),
            freeze.by,
            excerpt(freeze.reason.as_str(), TEXT_BYTES)
        )
    }));
    if lines.len() > MAX_FREEZES {
        lines = vec![format!("Frozen: {} freezes are in force.", lines.len())];
    }
    lines.iter().map(|words| Notice::fault(words).linking("See freezes", "freezes")).collect()
}

fn observing(visitor: &Visitor) -> Option<Notice> {
    let (policy, now) = (&visitor.config.policy, visitor.app.clock.now());
    let agents = policy.observed_agents.iter().filter(|(_, until)| now < **until);
    let mut sentences = Vec::from_iter(agents.map(|(agent, until)| {
        format!("Until {}, what {agent} asks is approved unseen.", until.to_minute())
    }));
    let rules = policy.rules.iter().filter(|rule| rule.is_observing).map(|rule| &rule.name);
    match Vec::from_iter(rules).as_slice() {
        [] => {}
        [only] => sentences.push(format!("The rule {only} changes no verdict.")),
        several => sentences.push(format!(
            "The rules {} change no verdict.",
            excerpt(&list(several, "and"), TEXT_BYTES)
        )),
    }
    let words = format!("Observing: {}", sentences.join(" "));
    (!sentences.is_empty())
        .then(|| Notice::done(&words).linking("See the report", "insights#observing"))
}
