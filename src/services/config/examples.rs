//! The file of examples that `sayso policy test` reads.

mod offline;

use std::{collections::BTreeMap, path::Path};

use serde::Deserialize;

pub use self::offline::OfflinePolicy;
use super::file::Moment;
use super::place::{Document, Place, read_text};
use crate::model::domain::{
    call::{Effect, Hints, Judgement, Risk, Verdict},
    folders::Folders,
    json::{Json, JsonError, RawJson},
    person::email,
    quota::Quota,
    request::Context,
    requirement::Requirement,
    text::unknown,
    time::Timestamp,
};
use crate::model::{facts::LazyFacts, policy::trial::TrialCall};

/// The keys that apply only to an `ask` verdict.
const ASK_KEYS: &[&str] = &["tier", "quorum", "can_approve", "cannot_approve"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default)]
    examples: Vec<Example>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Example {
    name: Option<String>,
    tool: String,
    args: Option<toml::Value>,
    annotations: Option<toml::Value>,
    cwd: Option<String>,
    workspace: Option<String>,
    agent: Option<String>,
    tenant: Option<String>,
    requested_by: Option<String>,
    effect: Option<Effect>,
    risk: Option<Risk>,
    now: Option<Moment>,
    #[serde(default)]
    totals: BTreeMap<String, toml::Value>,
    verdict: Verdict,
    rules: Option<Vec<String>>,
    tier: Option<String>,
    quorum: Option<usize>,
    #[serde(default)]
    can_approve: Vec<String>,
    #[serde(default)]
    cannot_approve: Vec<String>,
}

pub struct TestReport {
    pub passed: usize,
    pub failed: usize,
    /// A message for each miss, with its line number.
    pub misses: Vec<String>,
}

/// Runs the examples. A fault in the file is an error, and an example that the policy does not
/// satisfy is a miss.
pub fn run(path: &Path, offline: &OfflinePolicy, now: Timestamp) -> anyhow::Result<TestReport> {
    let text = read_text(path).map_err(anyhow::Error::msg)?;
    let (document, file) = Document::parse::<File>(&text, path)?;
    let list = document.root().at("examples");
    if file.examples.is_empty() {
        list.fail("there are none; start each with [[examples]]");
    }
    let mut passed = 0;
    for (index, example) in file.examples.iter().enumerate() {
        let place = list.item(index);
        for key in place.keys().filter(|key| ASK_KEYS.contains(key)) {
            if example.verdict != Verdict::Ask {
                place.at(key).fail("goes only with verdict = \"ask\"");
            }
        }
        let Some(trial) = example.trial(offline, now, &place) else { continue };
        let misses = example.misses(&trial, offline, &place);
        passed += usize::from(misses.is_empty());
        for (key, miss) in misses {
            let name = example.name.as_ref().unwrap_or(&example.tool);
            place.at(key).warn(format!("\"{name}\": {miss}"));
        }
    }
    Ok(TestReport { passed, failed: file.examples.len() - passed, misses: document.finish()? })
}

impl Example {
    fn trial(&self, offline: &OfflinePolicy, now: Timestamp, place: &Place) -> Option<TrialCall> {
        let object = |key, value: &Option<toml::Value>| {
            place.at(key).check(value.as_ref().map(to_object).transpose())
        };
        let arguments = object("args", &self.args);
        let annotations = object("annotations", &self.annotations);
        let agent = place.at("agent").check(offline.agent(self.agent.as_deref()));
        let requester = self.requested_by.as_deref().map(address).transpose();
        let requested_by = place.at("requested_by").check(requester)?;
        let totals = self.totals.iter().map(|(name, value)| {
            place.at("totals").at(name).check(offline.policy.read_total(name, &value.to_string()))
        });
        let cwd = self.cwd.clone().or(self.workspace.clone());
        let folders = place.check(Folders::new(cwd, self.workspace.clone()));
        Some(TrialCall {
            facts: LazyFacts::new(folders?),
            now: self.now.map_or(now, |moment| moment.0),
            totals: totals.collect::<Option<_>>()?,
            agent: agent?,
            context: Context { tenant: self.tenant.clone(), requested_by, ..Context::default() },
            tool: self.tool.clone(),
            hints: Hints { effect: self.effect, risk: self.risk },
            arguments: arguments?.unwrap_or(Json::Object(Vec::new())),
            annotations: annotations?,
        })
    }

    /// Each miss, with the key whose expectation was not met.
    fn misses(
        &self,
        trial: &TrialCall,
        offline: &OfflinePolicy,
        place: &Place,
    ) -> Vec<(&'static str, String)> {
        let Judgement { verdict, rules, notes, requirement, .. } =
            offline.policy.try_call(trial).judgement;
        let mut misses = Vec::new();
        if verdict != self.verdict {
            let mut miss =
                format!("expected {}, got {verdict} by {}.", self.verdict, named(&rules));
            miss.extend(notes.iter().flat_map(|note| [" ", note.as_str()]));
            misses.push(("verdict", miss));
        }
        if let Some(names) = &self.rules {
            let known = || offline.policy.rules.iter().map(|rule| &rule.name);
            let mut expected: Vec<String> = place.at("rules").check_each(names, |name| {
                let found = known().find(|known| *known == name);
                found.cloned().ok_or_else(|| unknown("rule", name, known()))
            });
            expected.sort();
            expected.dedup();
            if expected != rules {
                let miss = format!("expected {}, got {}", named(&expected), named(&rules));
                misses.push(("rules", miss));
            }
        }
        if let Some(requirement) = requirement {
            misses.extend(self.approval_misses(&requirement, trial, offline, place));
        }
        misses
    }

    fn approval_misses(
        &self,
        requirement: &Requirement,
        trial: &TrialCall,
        OfflinePolicy { people, .. }: &OfflinePolicy,
        place: &Place,
    ) -> Vec<(&'static str, String)> {
        let mut misses = Vec::new();
        let tier = self.tier.as_ref().and_then(|name| place.at("tier").check(people.tier(name)));
        if let Some(tier) = tier.filter(|tier| *tier != requirement.tier) {
            misses.push(("tier", format!("expected {}, got {}", tier.name, requirement.tier.name)));
        }
        let largest = requirement.quotas.iter().map(Quota::fewest_voters).max().unwrap_or(1);
        if let Some(quorum) = self.quorum.filter(|quorum| *quorum != largest) {
            misses.push(("quorum", format!("expected {quorum}, got {largest}")));
        }
        let requester = trial.context.requested_by.as_deref();
        for (key, addresses, should) in [
            ("can_approve", &self.can_approve, true),
            ("cannot_approve", &self.cannot_approve, false),
        ] {
            let listed: Vec<String> = place.at(key).check_each(addresses, |one| people.person(one));
            for address in listed {
                match people.voter(&people.by_email[&address], requirement, requester) {
                    Ok(_) if !should => misses.push((key, format!("{address} can approve"))),
                    Err(why) if should => misses.push((key, format!("{address} is told: {why}"))),
                    _ => {}
                }
            }
        }
        misses
    }
}

fn named(rules: &[String]) -> String {
    if rules.is_empty() { "no rule".to_owned() } else { rules.join(", ") }
}

pub fn address(text: &str) -> Result<String, &'static str> {
    email(text).ok_or("expected an email address")
}

/// Reads JSON text as the gateway reads a call's arguments.
pub fn json_object(text: &str) -> Result<Json, JsonError> {
    Ok(RawJson::arguments(Some(RawJson::new(text)?))?.1)
}

fn to_object(value: &toml::Value) -> Result<Json, String> {
    match value {
        toml::Value::String(text) => json_object(text),
        toml::Value::Table(_) => json_object(&to_json(value)?.to_string()),
        _ => return Err("expected a table, or JSON in a string".to_owned()),
    }
    .map_err(|fault| fault.to_string())
}

fn to_json(value: &toml::Value) -> Result<Json, &'static str> {
    use toml::Value;
    Ok(match value {
        Value::String(text) => Json::String(text.clone()),
        Value::Integer(number) => Json::Number(number.to_string()),
        Value::Float(number) if number.is_finite() => Json::Number(format!("{number:?}")),
        Value::Float(_) => return Err("JSON has no inf or nan"),
        Value::Boolean(truth) => Json::Bool(*truth),
        Value::Datetime(_) => return Err("JSON has no dates; quote it as the agent would send it"),
        Value::Array(items) => Json::Array(items.iter().map(to_json).collect::<Result<_, _>>()?),
        Value::Table(table) => {
            let members = table.iter().map(|(key, value)| Ok((key.clone(), to_json(value)?)));
            Json::Object(members.collect::<Result<_, &str>>()?)
        }
    })
}
