//! A requirement in words, for showing one and for comparing two.

use std::collections::BTreeMap;

use crate::model::domain::{
    quota::Escalation,
    requirement::Requirement,
    text::{joined, list},
    time::format_duration,
};

/// The terms of a requirement, mostly under the rule key that sets each. Terms that are off or
/// empty are left out.
pub type Terms = BTreeMap<&'static str, String>;

pub fn terms(requirement: &Requirement) -> Terms {
    let flag = |is_on: bool| if is_on { "true".to_owned() } else { String::new() };
    let viewers = requirement.viewers.lists().iter().map(|all| list(&Vec::from_iter(all), "or"));
    let grant_scope =
        if requirement.grants.is_empty() { None } else { Some(requirement.grant_scope) };
    let all = [
        ("approvers", requirement.describe()),
        ("channel", joined(&requirement.channels, ", ")),
        ("escalate", joined(requirement.escalations().map(escalation), "; ")),
        ("expires", format_duration(requirement.expires)),
        ("grant_scope", joined(grant_scope, "")),
        ("grants", joined(&requirement.grants, ", ")),
        ("notify", joined(&requirement.notify, ", ")),
        ("private", flag(requirement.private)),
        ("remind_after", joined(requirement.remind_after.map(format_duration), "")),
        ("self_approval", flag(requirement.self_approval)),
        ("valid_for", format_duration(requirement.valid_for)),
        ("viewers", joined(viewers, ", and also ")),
    ];
    all.into_iter().filter(|(_, words)| !words.is_empty()).collect()
}

fn escalation(step: &Escalation) -> String {
    let mut words = format!("after {}", format_duration(step.after));
    if let Some(channel) = &step.channel {
        words += &format!(" to {channel}");
    }
    if !step.groups.is_empty() {
        words += &format!(", adding {}", list(&Vec::from_iter(&step.groups), "and"));
    }
    words
}
