//! Verdicts. The order of rules never matters, and a fault never makes approval easier.

mod audience;
pub mod condition;
mod listing;
mod memory;
mod observing;
pub mod pattern;
pub mod row_condition;
pub mod schema;
pub mod schema_cost;
pub mod state;
pub mod suggest;
#[cfg(test)]
mod tests;
pub mod total;
mod total_words;
pub mod trial;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, LazyLock, OnceLock},
};

use self::{
    condition::{Budget, Condition, Scope, Totals, Variables},
    pattern::Pattern,
    schema::Schema,
    total::Total,
};
use super::domain::{
    audience::Audience,
    call::{Effect, Hints, Judgement, Risk, Verdict},
    json::Json,
    mask::{MASK, MaskedText, Masker, Source},
    notice::Destination,
    presentation::Formats,
    request::{Context, PolicyVersion},
    requirement::Requirement,
    text::shorten,
    time::Timestamp,
};
use super::facts::{LazyFacts, ParsedKeys, programs::Programs};

#[derive(Debug)]
pub struct Policy {
    /// The rules are sorted by name, so that nothing can depend on their order in the file.
    pub rules: Vec<Rule>,
    /// By lower-cased name.
    pub tools: BTreeMap<String, Tool>,
    pub programs: Programs,
    pub totals: BTreeMap<String, Total>,
    /// The positions of the rules that read a total.
    pub readers_of_totals: Vec<usize>,
    /// A condition has a loop or a tool is parsed, so that a small call can take long to judge.
    pub can_be_slow: bool,
    /// Until when each agent's calls are approved in place of being asked about.
    pub observed_agents: BTreeMap<String, Timestamp>,
    pub default_verdict: Verdict,
    pub default_reason: Option<String>,
    pub defaults: Requirement,
    pub default_channel: Option<String>,
    pub channels: BTreeMap<String, Vec<Destination>>,
    /// Identifies this policy in the audit log.
    pub digest: String,
    /// Set once a server has put it in force.
    pub version: OnceLock<PolicyVersion>,
}

#[derive(Debug)]
pub struct Rule {
    pub name: String,
    /// `None` means all.
    pub tools: Option<Vec<Pattern>>,
    pub agents: Option<Vec<Pattern>>,
    pub when: Option<Condition>,
    pub verdict: Verdict,
    pub reason: Option<String>,
    /// The requirement, with `[defaults]` filled in. It is used only if the verdict is `ask`.
    pub requirement: Requirement,
    /// `None` for an allow or deny rule that says nothing of who sees its calls.
    pub audience: Option<Audience>,
    /// It only records what it would have done.
    pub is_observing: bool,
}

#[derive(Debug, Default)]
pub struct Tool {
    pub effect: Option<Effect>,
    pub risk: Option<Risk>,
    pub schema: Option<Schema>,
    pub redact: Vec<String>,
    pub unmask: Vec<String>,
    pub formats: Arc<Formats>,
    pub parsed: ParsedKeys,
}

static NO_KEYS: LazyLock<ParsedKeys> = LazyLock::new(ParsedKeys::default);

/// A call as policy sees it.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub agent: &'a str,
    pub context: &'a Context,
    pub tool: &'a str,
    pub hints: Hints,
    pub arguments: &'a Json,
    pub annotations: Option<&'a Json>,
    pub now: Timestamp,
    pub totals: &'a Totals,
    /// The totals if the calls that wait before this one in its batch were approved.
    pub totals_with_waiting: Option<&'a Totals>,
    pub facts: &'a LazyFacts,
    pub budget: &'a Budget,
}

/// A rule that applies, perhaps only because its condition failed.
struct Match<'a> {
    rule: &'a Rule,
    failure: Option<String>,
}

/// Whether a rule matches a call, and if not, why.
#[derive(Debug, Clone, PartialEq)]
pub enum Fit {
    OtherTool,
    OtherAgent,
    False,
    /// It would allow by facts that may be incomplete.
    NotUnderstood,
    Holds,
    Failed(String),
}

/// A verdict with its grounds, before masking.
struct Finding {
    verdict: Verdict,
    rules: Vec<String>,
    notes: Vec<String>,
    requirement: Option<Requirement>,
}

impl Policy {
    pub fn tool(&self, name: &str) -> Option<&Tool> {
        self.tools.get(&name.trim().to_lowercase())
    }

    pub fn formats(&self, tool: &str) -> Arc<Formats> {
        self.tool(tool).map(|tool| tool.formats.clone()).unwrap_or_default()
    }

    /// A call's arguments or annotations, as the masker takes them.
    pub fn source<'a>(&'a self, tool: &str, json: &'a Json) -> Source<'a> {
        Source { json, unmask: self.unmasked_keys(tool) }
    }

    pub fn unmasked_keys(&self, tool: &str) -> &[String] {
        self.tool(tool).map_or(&[], |tool| &tool.unmask)
    }

    pub fn judge(&self, subject: Subject, masker: &Masker) -> Judgement {
        self.allow_for_waiting(self.judge_on_totals(subject, masker), subject, masker)
    }

    fn judge_on_totals(&self, subject: Subject, masker: &Masker) -> Judgement {
        let tool = self.tool(subject.tool);
        let variables = self.variables(subject);
        let schema = tool.and_then(|tool| tool.schema.as_ref());
        let matches = self.matches(subject);
        let Finding { verdict, rules, notes, mut requirement } =
            match schema.map(|schema| schema.check(subject.arguments)) {
                Some(Err(fault)) => Finding {
                    verdict: Verdict::Deny,
                    rules: Vec::new(),
                    notes: vec![format!("The arguments do not fit the tool's schema: {fault}.")],
                    requirement: None,
                },
                _ => self.finding_for(&matches, variables.effect),
            };
        let matched = || matches.iter().map(|found| &found.rule.name);
        let overruled = matched().filter(|name| !rules.contains(name)).cloned().collect();
        if let Some(terms) = &mut requirement {
            let audience = terms.audience().and(&self.audience(matched()));
            terms.viewers = audience.viewers;
            terms.private = audience.is_private;
            // A grant would pass every later call, however far beyond the total.
            if !self.totals_behind(&rules, subject.agent, subject.tool).is_empty() {
                terms.grants.clear();
            }
        }
        let requirement = requirement.map(|terms| terms.for_tenant(variables.tenant));
        // A note is masked before it is shortened, or the cut could leave part of a secret
        // unrecognised.
        let note = |text: &String| masker.text(&shorten(masker.text(text).as_str(), 600));
        let notes = notes.iter().map(note).collect();
        let mut deciding = self.rules.iter().filter(|rule| rules.contains(&rule.name));
        let is_blanket = verdict == Verdict::Allow && deciding.all(Rule::is_blanket);
        let Variables { effect, risk, .. } = variables;
        let (facts, programs) = self.shown_facts(&variables, masker);
        Judgement {
            verdict,
            effect,
            risk,
            rules,
            overruled,
            is_blanket,
            is_frozen: false,
            notes,
            facts,
            programs,
            requirement,
        }
    }

    /// The facts in sentences, and the programs that a grant could cover.
    fn shown_facts(&self, call: &Variables, masker: &Masker) -> (Vec<MaskedText>, Vec<MaskedText>) {
        if call.facts.1.is_empty() {
            return (Vec::new(), Vec::new());
        }
        // Parsing takes a secret apart, so that its pieces would no longer be recognised.
        let is_open = !masker.json(self.source(call.tool, call.args)).raw().text().contains(MASK);
        let mask = |text: &String| masker.text(&shorten(masker.text(text).as_str(), 300));
        let is_shown = |_: &&String| is_open;
        let programs = call.facts().grantable_programs().filter(is_shown).map(mask);
        (call.facts().sentences(is_open).iter().map(mask).collect(), programs.collect())
    }

    /// Judges a call that people were already asked about. A new `allow` does not approve it.
    pub fn judge_again(&self, subject: Subject, masker: &Masker) -> Judgement {
        self.ask_instead_of_allowing(self.judge(subject, masker), subject)
    }

    pub fn ask_instead_of_allowing(&self, mut judgement: Judgement, subject: Subject) -> Judgement {
        if judgement.verdict == Verdict::Allow {
            judgement.verdict = Verdict::Ask;
            judgement.is_blanket = false;
            judgement.requirement =
                Some(self.defaults.clone().for_tenant(subject.context.tenant.as_deref()));
        }
        judgement
    }

    /// The rules of a judgement whose own verdict it is. For none, the defaults gave it.
    pub fn rules_that_gave(&self, judgement: &Judgement) -> Vec<String> {
        let agrees =
            |name: &&String| self.rule(name).is_none_or(|it| it.verdict == judgement.verdict);
        judgement.rules.iter().filter(agrees).cloned().collect()
    }

    /// Where a call is shown: its rules' channels, or else its agent's, or else the default.
    pub fn destinations(
        &self,
        requirement: &Requirement,
        agent_channel: Option<&String>,
    ) -> BTreeSet<Destination> {
        let fallback = if requirement.channels.is_empty() {
            agent_channel.or(self.default_channel.as_ref())
        } else {
            None
        };
        let names = requirement.channels.iter().chain(fallback);
        names.filter_map(|name| self.channels.get(name)).flatten().cloned().collect()
    }

    /// Every rule, and whether it applies.
    pub fn trace(&self, subject: Subject) -> Vec<(&Rule, Fit)> {
        self.trace_among(subject, |_| true)
    }

    fn trace_among(&self, subject: Subject, is_tried: fn(&Rule) -> bool) -> Vec<(&Rule, Fit)> {
        let variables = self.variables(subject);
        let covers_tool = Pattern::coverage(variables.tool);
        let covers_agent = Pattern::coverage(variables.agent);
        let fit = |rule: &Rule| match &rule.when {
            _ if !covers_tool(&rule.tools) => Fit::OtherTool,
            _ if !covers_agent(&rule.agents) => Fit::OtherAgent,
            None => Fit::Holds,
            Some(when)
                if rule.verdict == Verdict::Allow
                    && when.reads_facts()
                    && !variables.facts().is_understood() =>
            {
                Fit::NotUnderstood
            }
            Some(when) => match when.holds(&Scope::new(when, &variables)) {
                Ok(true) => Fit::Holds,
                Ok(false) => Fit::False,
                Err(failure) => Fit::Failed(failure),
            },
        };
        self.rules.iter().filter(|rule| is_tried(rule)).map(|rule| (rule, fit(rule))).collect()
    }

    pub fn variables<'a>(&'a self, subject: Subject<'a>) -> Variables<'a> {
        let tool = self.tool(subject.tool);
        Variables {
            args: subject.arguments,
            annotations: subject.annotations,
            tool: subject.tool,
            agent: subject.agent,
            tenant: subject.context.tenant.as_deref(),
            requested_by: subject.context.requested_by.as_deref(),
            effect: tool
                .and_then(|tool| tool.effect)
                .or(subject.hints.effect)
                .unwrap_or(Effect::Write),
            risk: tool.and_then(|tool| tool.risk).or(subject.hints.risk).unwrap_or(Risk::High),
            now: subject.now,
            totals: subject.totals,
            facts: (subject.facts, tool.map_or(&NO_KEYS, |tool| &tool.parsed), &self.programs),
            budget: subject.budget,
        }
    }

    fn matches(&self, subject: Subject) -> Vec<Match<'_>> {
        self.matches_among(subject, |rule| !rule.is_observing)
    }

    fn matches_among(&self, subject: Subject, is_tried: fn(&Rule) -> bool) -> Vec<Match<'_>> {
        let found =
            self.trace_among(subject, is_tried).into_iter().filter_map(|(rule, fit)| match fit {
                Fit::Holds => Some(Match { rule, failure: None }),
                Fit::Failed(failure) => Some(Match { rule, failure: Some(failure) }),
                Fit::OtherTool | Fit::OtherAgent | Fit::False | Fit::NotUnderstood => None,
            });
        found.collect()
    }

    fn finding_for(&self, matches: &[Match], effect: Effect) -> Finding {
        let (failed_allows, matches): (Vec<&Match>, Vec<&Match>) = (matches.iter())
            .partition(|found| found.rule.verdict == Verdict::Allow && found.failure.is_some());
        let strongest = matches.iter().map(|found| found.rule.verdict).max();
        let deciding: Vec<&Match> =
            matches.iter().copied().filter(|found| Some(found.rule.verdict) == strongest).collect();
        let mut notes: Vec<String> = deciding.iter().filter_map(|found| found.note()).collect();
        let any_failed = deciding.iter().any(|found| found.failure.is_some());

        let mut by_default = |why: &str| {
            notes.push(why.to_owned());
            notes.extend(self.default_reason.clone());
            notes.extend(failed_allows.iter().filter_map(|found| found.note()));
            self.default_verdict
        };
        let verdict = match strongest {
            None => by_default("No rule matched, so the defaults apply."),
            Some(Verdict::Allow) if effect == Effect::Destructive => {
                by_default("No rule can allow a destructive call, so the defaults apply.")
            }
            // Otherwise breaking a condition on purpose would turn a default denial into an ask.
            Some(Verdict::Ask) if any_failed => self.default_verdict,
            Some(verdict) => verdict,
        };

        let requirement = (verdict == Verdict::Ask).then(|| {
            let asking = deciding.iter().filter(|found| found.rule.verdict == Verdict::Ask);
            let asked =
                asking.map(|found| found.rule.requirement.clone()).reduce(|all, one| all.and(&one));
            match asked {
                Some(asked) if any_failed => {
                    Requirement { grants: BTreeSet::new(), ..asked.and(&self.defaults) }
                }
                Some(asked) => asked,
                None => self.defaults.clone(),
            }
        });
        let rules = deciding.iter().map(|found| found.rule.name.clone()).collect();
        Finding { verdict, rules, notes, requirement }
    }
}

impl Rule {
    pub fn covers(&self, agent: &str, tool: &str) -> bool {
        Pattern::coverage(tool)(&self.tools) && Pattern::coverage(agent)(&self.agents)
    }

    /// Whether it allows every tool with no condition.
    pub fn is_blanket(&self) -> bool {
        let every_tool =
            self.tools.as_ref().is_none_or(|globs| globs.iter().any(Pattern::matches_everything));
        self.verdict == Verdict::Allow && every_tool && self.when.is_none()
    }
}

impl Match<'_> {
    fn note(&self) -> Option<String> {
        match &self.failure {
            Some(failure) => Some(format!(
                "The condition of rule {} failed to evaluate: {failure}.",
                self.rule.name
            )),
            None => self.rule.reason.clone(),
        }
    }
}
