//! The Policy page: the loaded policy and its warnings.

use askama::Template;

use super::{
    call::Badge,
    page::{self, Frame, PageResult},
    visitor::Visitor,
};
use crate::{
    model::{
        domain::{
            audience::Audience, call::Verdict, requirement::Requirement, text::joined,
            time::format_duration,
        },
        policy::{Rule, pattern::Pattern},
    },
    services::config::Config,
};

#[derive(Template)]
#[template(path = "policy.html")]
struct PolicyPage<'a> {
    frame: Frame,
    config: &'a Config,
    rules: Vec<RuleCard>,
}

struct RuleCard {
    name: String,
    verdict: Badge,
    reason: Option<String>,
    /// The label and source text of each selector: tools, agents and condition.
    matches: Vec<(&'static str, String)>,
    terms: Vec<(&'static str, String)>,
}

pub async fn show(visitor: Visitor) -> PageResult {
    let policy = &visitor.config.policy;
    let mut rules: Vec<&Rule> = policy.rules.iter().collect();
    // Deny rules come first, then ask, then allow, which is their order of precedence.
    rules.sort_by_key(|rule| std::cmp::Reverse(rule.verdict));
    let defaults = RuleCard {
        name: "When no rule matches".to_owned(),
        verdict: badge(policy.default_verdict),
        reason: policy.default_reason.clone(),
        matches: Vec::new(),
        terms: terms(policy.default_verdict, &policy.defaults, policy.defaults.audience()),
    };
    let rules = rules.into_iter().map(card).chain([defaults]).collect();
    page::draw(&PolicyPage { frame: visitor.frame("Policy"), config: &visitor.config, rules })
}

fn badge(verdict: Verdict) -> Badge {
    let tone = match verdict {
        Verdict::Allow => "good",
        Verdict::Ask => "wait",
        Verdict::Deny => "bad",
    };
    Badge { words: verdict.to_string(), tone }
}

fn card(rule: &Rule) -> RuleCard {
    let globs = |patterns: &Option<Vec<Pattern>>| patterns.as_ref().map(|all| joined(all, ", "));
    let matches = [
        ("Tools", globs(&rule.tools).or(Some("*".to_owned()))),
        ("Agents", globs(&rule.agents)),
        ("When", rule.when.as_ref().map(|when| when.source.clone())),
    ];
    RuleCard {
        name: rule.name.clone(),
        verdict: badge(rule.verdict),
        reason: rule.reason.clone(),
        matches: matches.into_iter().filter_map(|(label, it)| Some((label, it?))).collect(),
        terms: terms(rule.verdict, &rule.requirement, rule.audience.clone().unwrap_or_default()),
    }
}

fn terms(verdict: Verdict, terms: &Requirement, audience: Audience) -> Vec<(&'static str, String)> {
    let only_if = |holds: bool, words: &str| if holds { words.to_owned() } else { String::new() };
    let all = [
        ("Who can decide", terms.describe()),
        ("Expires after", format_duration(terms.expires)),
        (
            "Escalates after",
            joined(terms.escalations().map(|step| format_duration(step.after)), ", "),
        ),
        ("Channels", joined(&terms.channels, ", ")),
        ("Grants", joined(&terms.grants, ", ")),
        ("Own requests", only_if(terms.self_approval, "may be approved")),
    ];
    let mut shown = if verdict == Verdict::Ask { all.to_vec() } else { Vec::new() };
    shown.push(("Seen only by", joined(audience.viewers.lists().iter().flatten(), ", ")));
    shown.push(("In channels", only_if(audience.is_private, "kept private")));
    shown.retain(|(_, words)| !words.is_empty());
    shown
}
