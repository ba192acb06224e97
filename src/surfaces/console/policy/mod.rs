//! The Policy page: the loaded policy, who can decide under it, and a form to try a call.

mod deciders;
mod trial;

use std::{collections::BTreeMap, sync::Arc};

use askama::Template;
use http::StatusCode;

use self::{deciders::Deciders, trial::Tried};
use super::{
    call::Badge,
    page::{self, Frame, PageResult, name},
    visitor::{Fields, Posted, Visitor},
};
use crate::{
    app::RefusedReload,
    model::{
        domain::{
            audience::Audience,
            audit::sha256_hex,
            call::{Effect, Risk, Verdict},
            person::Viewers,
            requirement::Requirement,
            text::{joined, list},
            time::format_duration,
        },
        policy::{Rule, condition::Condition, pattern::Pattern, total::Total},
    },
    services::{
        blocking,
        config::{Agent, Config},
    },
};

type Facts = Vec<(&'static str, String)>;

#[derive(Template)]
#[template(path = "policy.html")]
struct PolicyPage<'a> {
    frame: Frame,
    config: &'a Config,
    refused_reload: Option<Arc<RefusedReload>>,
    rules: Vec<RuleCard>,
    totals: Vec<(&'a String, Facts)>,
    /// Each person's address, tier and groups. The tier names the group that gives it, if one does.
    people: Vec<(&'a String, String, String)>,
    typed: &'a Fields,
    agents: Vec<(String, bool)>,
    tried: Option<Result<Tried<'a>, String>>,
}

struct RuleCard {
    name: String,
    anchor: String,
    verdict: Badge,
    is_observing: bool,
    reason: Option<String>,
    /// The label and source text of each selector: tools, agents and condition.
    matches: Facts,
    terms: Facts,
}

/// Where the page shows this rule.
pub fn address(rule: &str) -> String {
    format!("policy#{}", anchor(rule))
}

/// A name may hold any character, and an id may not.
fn anchor(rule: &str) -> String {
    let is_plain = rule.chars().all(|it| it.is_ascii_alphanumeric() || "-_".contains(it));
    format!("rule-{}", if is_plain { rule.to_owned() } else { sha256_hex(rule)[..12].to_owned() })
}

pub async fn show(visitor: Visitor) -> PageResult {
    draw(&visitor, &Fields(Vec::new()), None)
}

/// The form is posted, since arguments may hold secrets that must stay out of addresses.
pub async fn try_call(Posted(visitor, fields): Posted) -> PageResult {
    draw(&visitor, &fields, Some(Tried::of(&visitor, &fields)))
}

fn draw(visitor: &Visitor, typed: &Fields, tried: Option<Result<Tried, String>>) -> PageResult {
    let config = &visitor.config;
    let is_refused = matches!(tried, Some(Err(_)));
    let page = PolicyPage {
        frame: visitor.frame("Policy"),
        config,
        // A fault can quote any name in the file, so it is for those who may read its tokens.
        refused_reload: visitor.app.refused_reload().filter(|_| visitor.viewer().sees_tokens()),
        rules: blocking::run(true, || rule_cards(config)),
        totals: config.policy.totals.iter().map(|(name, it)| (name, total_facts(it))).collect(),
        people: people(config),
        agents: page::agent_choices(config, typed.filled("agent").map(str::to_owned).as_ref()),
        typed,
        tried,
    };
    page::draw_with(
        if is_refused { StatusCode::UNPROCESSABLE_ENTITY } else { StatusCode::OK },
        &page,
    )
}

fn badge(verdict: Verdict) -> Badge {
    let tone = match verdict {
        Verdict::Allow => "good",
        Verdict::Ask => "wait",
        Verdict::Deny => "bad",
    };
    Badge { words: verdict.to_string(), tone }
}

fn rule_cards(config: &Config) -> Vec<RuleCard> {
    let (policy, deciders) = (&config.policy, Deciders::of(&config.people));
    let mut rules: Vec<&Rule> = policy.rules.iter().collect();
    // Deny rules come first, then ask, then allow, which is their order of precedence.
    rules.sort_by_key(|rule| std::cmp::Reverse(rule.verdict));
    let terms =
        |verdict, terms: &Requirement, agents: &Option<Vec<Pattern>>, audience: Audience| {
            let covered = config.agents.values().filter(|it| Pattern::coverage(&it.name)(agents));
            let mut facts = match verdict {
                Verdict::Ask => approval_facts(terms, covered.collect(), &deciders),
                Verdict::Allow | Verdict::Deny => Vec::new(),
            };
            facts.push(("Seen only by", viewers(&audience.viewers)));
            facts.extend(audience.is_private.then(|| ("In channels", "kept private".to_owned())));
            facts.retain(|(_, words)| !words.is_empty());
            facts
        };
    let card = |rule: &Rule| RuleCard {
        name: rule.name.clone(),
        anchor: anchor(&rule.name),
        verdict: badge(rule.verdict),
        is_observing: rule.is_observing,
        reason: rule.reason.clone(),
        matches: selectors(&rule.tools, &rule.agents, &rule.when),
        terms: terms(
            rule.verdict,
            &rule.requirement,
            &rule.agents,
            rule.audience.clone().unwrap_or_default(),
        ),
    };
    let defaults = RuleCard {
        name: "When no rule decides".to_owned(),
        anchor: "defaults".to_owned(),
        verdict: badge(policy.default_verdict),
        is_observing: false,
        reason: policy.default_reason.clone(),
        matches: Vec::new(),
        terms: terms(policy.default_verdict, &policy.defaults, &None, policy.defaults.audience()),
    };
    rules.into_iter().map(card).chain([defaults]).collect()
}

fn selectors(
    tools: &Option<Vec<Pattern>>,
    agents: &Option<Vec<Pattern>>,
    when: &Option<Condition>,
) -> Facts {
    let globs = |patterns: &Option<Vec<Pattern>>| patterns.as_ref().map(|all| joined(all, ", "));
    let selectors = [
        ("Tools", globs(tools).or(Some("*".to_owned()))),
        ("Agents", globs(agents)),
        ("When", when.as_ref().map(|when| when.source.clone())),
    ];
    selectors.into_iter().filter_map(|(label, it)| Some((label, it?))).collect()
}

fn total_facts(total: &Total) -> Facts {
    let mut facts = selectors(&total.tools, &total.agents, &total.when);
    facts.push(("Adds", total.sum.as_ref().map_or("1".to_owned(), |sum| sum.source.clone())));
    facts.extend(total.per.as_ref().map(|per| ("Per", per.source.clone())));
    facts.push(("Window", format_duration(total.window)));
    facts
}

/// An agent's `viewers` narrow who can decide its calls, so agents that differ get a line each.
fn approval_facts(terms: &Requirement, agents: Vec<&Agent>, deciders: &Deciders) -> Facts {
    let mut by_viewers: BTreeMap<&Viewers, Vec<&str>> = BTreeMap::new();
    for agent in agents {
        by_viewers.entry(&agent.audience.viewers).or_default().push(&agent.name);
    }
    let everyone = Viewers::default();
    if by_viewers.is_empty() {
        by_viewers.insert(&everyone, Vec::new());
    }
    let who = |terms: &Requirement| {
        let each = by_viewers.iter().map(|(viewers, agents)| {
            let narrowed = Requirement { viewers: terms.viewers.and(viewers), ..terms.clone() };
            match deciders.named(&narrowed, None) {
                names if by_viewers.len() == 1 => names,
                names => format!("For {}: {names}", list(agents, "and")),
            }
        });
        Vec::from_iter(each)
    };
    let mut facts = vec![("Needs", terms.describe())];
    facts.extend(who(terms).into_iter().map(|names| ("Who can decide", names)));
    for step in terms.escalations() {
        let mut words = format!("after {}", format_duration(step.after));
        words.extend(step.channel.as_ref().map(|channel| format!(", to {channel}")));
        if !step.groups.is_empty() {
            words += &format!(", adding {}", list(&Vec::from_iter(&step.groups), "and"));
        }
        facts.push(("Escalates", words));
        let later = who(&terms.escalated());
        if later != who(terms) {
            facts.extend(later.into_iter().map(|names| ("Who can then", names)));
        }
    }
    facts.extend([
        ("Expires after", format_duration(terms.expires)),
        ("Channels", joined(&terms.channels, ", ")),
        ("Grants", joined(&terms.grants, ", ")),
    ]);
    facts.extend(terms.self_approval.then(|| ("Own requests", "may be approved".to_owned())));
    facts
}

fn viewers(viewers: &Viewers) -> String {
    joined(viewers.lists().iter().flatten(), ", ")
}

fn people(config: &Config) -> Vec<(&String, String, String)> {
    let people = &config.people;
    let rows = people.by_email.values().map(|listed| {
        let tier = people.highest_tier(listed.tier.as_ref(), &listed.groups);
        let gives_it = |name: &&String| tier != listed.tier && people.groups[*name].tier == tier;
        let words = match (&tier, listed.groups.iter().find(gives_it)) {
            (Some(tier), Some(group)) => format!("{}, through {group}", tier.name),
            (Some(tier), None) => tier.name.clone(),
            (None, _) => "none".to_owned(),
        };
        (&listed.email, words, listed.groups.join(", "))
    });
    rows.collect()
}
