//! `[defaults]`, `[[rules]]`, `[tools]`, `[totals]` and `[channels]`.

mod selectors;
mod terms;
mod totals;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use self::terms::complete;
use super::{
    People, channels,
    feasibility::Feasibility,
    file::{self, File, Keys},
    names,
    place::Place,
};
use crate::model::{
    domain::{
        audit::sha256_hex, call::Verdict, json::RawJson, mask, person::Tier, presentation::Formats,
        requirement::Requirement, text::unknown, time::Timestamp,
    },
    facts::{ParsedKeys, programs::Programs},
    policy::{Policy, Rule, Tool, condition::Condition, pattern::Pattern, schema::Schema},
};
use crate::services::clock::Clock;

/// Keys that choose calls, or put the rule on trial. `[defaults]` takes none of them.
const SELECTORS: &[&str] = &["name", "tools", "agents", "when", "observe"];

/// The other keys that a rule of any verdict takes.
const COMMON_KEYS: &[&str] = &["verdict", "reason", "viewers", "private"];

pub(super) fn check(file: &mut File, people: &People, root: &Place) -> Policy {
    let tools = check_tools(file, &root.at("tools"));
    let place = root.at("defaults");
    for key in place.keys().filter(|key| SELECTORS.contains(key)) {
        place.at(key).fail("belongs in a rule; [defaults] applies to every call");
    }
    let default_verdict = file.defaults.verdict.unwrap_or(Verdict::Ask);
    if default_verdict == Verdict::Allow {
        place.at("verdict").fail("must be \"ask\" or \"deny\"; only a rule can allow");
    }
    let tier = people.tier("operator").unwrap_or_else(|_| {
        if file.defaults.tier.is_none() {
            root.at("tiers").fail("there is no \"operator\" tier, so set `tier` under [defaults]");
        }
        Tier { rank: usize::MAX, name: String::new() }
    });
    let built_in = Requirement::built_in(tier);
    let mut defaults = complete(&file.defaults, &built_in, file, people, &place);
    let feasibility = Feasibility::of(people);
    if default_verdict == Verdict::Ask {
        feasibility.check(&defaults, &place);
    }
    // An agent's channel overrides the default one, so rules must not inherit the default as their
    // own.
    let mut default_channel = defaults.channels.pop_first();
    match file.channels.len() {
        1 => default_channel = file.channels.keys().next().cloned(),
        2.. if file.defaults.channel.is_none() => {
            root.at("channels").fail("there are several, so set `channel` under [defaults]")
        }
        _ => {}
    }

    let mut rules: Vec<Rule> = Vec::new();
    let mut names = BTreeSet::new();
    for (index, rule) in file.rules.iter().enumerate() {
        let place = root.at("rules").item(index);
        let Some(rule) = check_rule(rule, &defaults, file, people, &place) else { continue };
        if rule.verdict == Verdict::Ask {
            feasibility.check(&rule.requirement, &place);
        }
        let parses = |(name, tool): (&String, &Tool)| {
            !tool.parsed.is_empty() && Pattern::coverage(name)(&rule.tools)
        };
        if rule.when.as_ref().is_some_and(Condition::reads_facts) && !tools.iter().any(parses) {
            let fault = "it reads facts, but none of its tools has shell, reads, writes or sql";
            place.at("when").fail(fault);
        }
        if !names.insert(rule.name.clone()) {
            place.at("name").fail(format!("two rules are named \"{}\"", rule.name));
        }
        rules.push(rule);
    }
    rules.sort_by(|a, b| a.name.cmp(&b.name));
    let totals = totals::check(file, &rules, &root.at("totals"));
    let reads_totals = |rule: &Rule| rule.when.as_ref().is_some_and(|it| !it.totals.is_empty());
    Policy {
        readers_of_totals: (0..rules.len()).filter(|&index| reads_totals(&rules[index])).collect(),
        version: Default::default(),
        programs: Programs::new(&file.programs),
        can_be_slow: rules.iter().flat_map(|rule| &rule.when).any(|when| when.has_loop)
            || totals.values().any(|total| total.has_loop())
            || tools.values().any(|tool| !tool.parsed.is_empty()),
        observed_agents: observed_agents(file, &root.at("agents")),
        totals,
        rules,
        tools,
        default_verdict,
        default_reason: file.defaults.reason.clone(),
        defaults,
        default_channel,
        channels: channels::destinations(file, &root.at("channels")),
        digest: String::new(),
    }
}

fn observed_agents(file: &File, place: &Place) -> BTreeMap<String, Timestamp> {
    let observed = file.agents.iter().filter_map(|(name, agent)| {
        let until = agent.observe_until?.0;
        let end = until.to_minute();
        place.at(name).at("observe_until").warn(if Clock::system().now() < until {
            format!("until {end}, sayso only observes \"{name}\": it approves what it would have asked about")
        } else {
            format!("observing \"{name}\" ended at {end}, so this line can go")
        });
        Some((name.clone(), until))
    });
    observed.collect()
}

fn check_rule(
    rule: &file::Rule,
    defaults: &Requirement,
    file: &File,
    people: &People,
    place: &Place,
) -> Option<Rule> {
    let tools = selectors::tools(rule.tools.as_deref(), place);
    let agents = selectors::agents(rule.agents.as_deref(), file, place);
    let when =
        rule.when.as_ref().and_then(|source| place.at("when").check(Condition::compile(source)));
    let requirement = complete(rule, defaults, file, people, place);
    for name in when.iter().flat_map(|when| when.totals.keys()) {
        if !file.totals.contains_key(name) {
            place.at("when").fail(unknown("total", name, file.totals.keys()));
        }
    }
    let name = place.check(rule.name.clone().ok_or("a rule needs a `name`"));
    let verdict =
        place.check(rule.verdict.ok_or("a rule needs a `verdict`: allow, ask or deny"))?;
    let name = name?;

    if verdict != Verdict::Ask {
        for key in place.keys().filter(|key| !SELECTORS.contains(key) && !COMMON_KEYS.contains(key))
        {
            place
                .at(key)
                .fail(format!("only an ask rule takes this key, and this one says {verdict}"));
        }
    }
    let has_a_say = verdict == Verdict::Ask || rule.viewers.is_some() || rule.private.is_some();
    let is_observing = rule.observe == Some(true);
    let audience = (has_a_say && !is_observing).then(|| requirement.audience());
    let reason = rule.reason.clone();
    let rule =
        Rule { name, tools, agents, when, verdict, reason, requirement, audience, is_observing };
    if is_observing {
        place.at("observe").warn(format!(
            "\"{}\" only observes: it records what it would do, and does not {verdict}",
            rule.name
        ));
    } else if rule.is_blanket() {
        place.warn(format!(
            "\"{}\" allows every tool with no condition, so a new tool runs unseen",
            rule.name
        ));
    }
    Some(rule)
}

fn check_tools(file: &mut File, place: &Place) -> BTreeMap<String, Tool> {
    let mut tools = BTreeMap::new();
    for (name, tool) in &mut file.tools {
        let place = place.at(name);
        place.check(names::single(name));
        if name.contains(['*', '?', '{']) {
            place.fail("names one tool, and is no pattern; give each tool its own table");
        }
        place.at("redact").check_each::<_, Vec<_>>(&tool.redact, names::single);
        let schema = tool.schema.as_ref().and_then(|path| {
            let place = place.at("schema");
            let text = place.check(place.read(path))?;
            let schema = place.check(RawJson::new(&text).and_then(|raw| raw.parse()))?;
            tool.schema_digest = Some(sha256_hex(schema.to_string()));
            place.check(Schema::compile(&schema))
        });
        for key in &tool.unmask {
            if tool.redact.iter().any(|hidden| mask::normalise(hidden) == mask::normalise(key)) {
                place
                    .at("unmask")
                    .fail(format!("\"{key}\" is also in redact; keep one of the two"));
            }
        }
        let formats = Formats { title: tool.title.clone(), fields: tool.fields.clone() };
        let parsed = ParsedKeys {
            shell: tool.shell.clone(),
            sql: tool.sql.clone(),
            patch: tool.patch.clone(),
            reads: Keys::list(tool.reads.as_ref()),
            writes: Keys::list(tool.writes.as_ref()),
            searches: Keys::list(tool.searches.as_ref()),
        };
        if let Some(fault) = formats.title_fault() {
            place.at("title").fail(fault);
        }
        for (key, fault) in formats.field_faults() {
            place.at("fields").at(key).fail(fault);
        }
        let checked = Tool {
            formats: Arc::new(formats),
            parsed,
            effect: tool.effect,
            risk: tool.risk,
            schema,
            redact: tool.redact.clone(),
            unmask: tool.unmask.clone(),
        };
        if tools.insert(names::normalise(name), checked).is_some() {
            place.fail("another tool has the same name in other letter case");
        }
    }
    tools
}
