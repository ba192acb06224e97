//! `sayso policy explain`.

use anyhow::{Context as _, anyhow};
use clap::Args;
use serde::Serialize;

use super::terms::{Terms, terms};
use crate::{
    cli::{
        Exit, exit,
        output::{self, say},
    },
    model::{
        domain::{
            call::{Effect, Hints, Risk, Verdict},
            folders::Folders,
            json::Json,
            request::Context,
            requirement::Requirement,
            text::visible,
            time::Timestamp,
        },
        facts::LazyFacts,
        policy::trial::{TrialCall, TriedRule},
    },
    services::{
        clock::Clock,
        config::examples::{OfflinePolicy, address, json_object},
    },
};

#[derive(Args)]
pub struct Explain {
    tool: String,
    /// The arguments, as a JSON object
    #[arg(long, value_name = "JSON", default_value = "{}")]
    args: String,
    /// The annotations, as a JSON object
    #[arg(long, value_name = "JSON")]
    annotations: Option<String>,
    /// The folder that the call runs in [default: the workspace]
    #[arg(long, value_name = "PATH")]
    cwd: Option<String>,
    /// The project that the agent works on
    #[arg(long, value_name = "PATH")]
    workspace: Option<String>,
    /// The agent that calls [default: the only one]
    #[arg(long)]
    agent: Option<String>,
    /// The tenant that the call belongs to
    #[arg(long)]
    tenant: Option<String>,
    /// The email address of the person this is done for
    #[arg(long, value_name = "EMAIL", value_parser = address)]
    requested_by: Option<String>,
    /// The agent's hint: read, write or destructive
    #[arg(long)]
    effect: Option<Effect>,
    /// The agent's hint: low, medium, high or critical
    #[arg(long)]
    risk: Option<Risk>,
    /// The time that conditions read [default: the present]
    #[arg(long, value_name = "TIME", value_parser = time)]
    now: Option<Timestamp>,
    /// What conditions read as totals, as JSON or as refunded=62000 [default: this call alone]
    #[arg(long, value_name = "VALUES")]
    totals: Vec<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Explanation {
    verdict: Verdict,
    effect: Effect,
    risk: Risk,
    notes: Vec<String>,
    /// As conditions read them, for a tool whose arguments are parsed.
    #[serde(skip_serializing_if = "Option::is_none")]
    facts: Option<Json>,
    rules: Vec<RuleResult>,
    approval: Option<Approval>,
}

#[derive(Serialize)]
struct RuleResult {
    name: String,
    verdict: Verdict,
    observes: bool,
    matches: bool,
    decides: bool,
    why: String,
    #[serde(skip)]
    result: &'static str,
}

#[derive(Serialize)]
struct Approval {
    terms: Terms,
    people: Vec<Candidate>,
    /// Whether the listed people could approve the call together.
    can_be_met: bool,
}

#[derive(Serialize)]
struct Candidate {
    email: String,
    can_approve: bool,
    refusal: Option<String>,
}

impl Explain {
    pub fn run(self, offline: &OfflinePolicy) -> Exit {
        let annotations = self.annotations.as_deref().map(json_object).transpose();
        let agent = offline.agent(self.agent.as_deref());
        let totals = offline.policy.read_totals(&self.totals.join(","));
        let folders = Folders::new(self.cwd.or(self.workspace.clone()), self.workspace);
        let trial = TrialCall {
            facts: LazyFacts::new(folders.map_err(|fault| anyhow!("--{fault}"))?),
            now: self.now.unwrap_or_else(|| Clock::system().now()),
            totals: totals.map_err(|fault| anyhow!("--totals: {}", visible(&fault)))?,
            agent: agent.map_err(|fault| anyhow!("--agent: {}", visible(&fault)))?,
            context: Context {
                tenant: self.tenant,
                requested_by: self.requested_by,
                ..Context::default()
            },
            tool: self.tool,
            hints: Hints { effect: self.effect, risk: self.risk },
            arguments: json_object(&self.args).context("--args")?,
            annotations: annotations.context("--annotations")?,
        };
        let tried = offline.policy.try_call(&trial);
        let needed = tried.judgement.requirement.as_ref();
        let parsed = offline.policy.tool(&trial.tool).map(|tool| &tool.parsed);
        let (parsed, programs) = (parsed.filter(|keys| !keys.is_empty()), &offline.policy.programs);
        let explanation = Explanation {
            verdict: tried.judgement.verdict,
            effect: tried.judgement.effect,
            risk: tried.judgement.risk,
            notes: tried.notes(),
            facts: parsed.map(|keys| trial.facts.json(keys, programs, &trial.arguments).clone()),
            rules: tried.rules.iter().map(RuleResult::of).collect(),
            approval: needed.map(|needed| approval(needed, &trial, offline)),
        };
        if self.json {
            output::json(&explanation)?
        } else {
            explanation.print()?
        }
        exit(true)
    }
}

fn time(text: &str) -> Result<Timestamp, &'static str> {
    Timestamp::written(text).ok_or(Timestamp::EXPECTED)
}

fn approval(requirement: &Requirement, trial: &TrialCall, offline: &OfflinePolicy) -> Approval {
    let people = &offline.people;
    let requester = trial.context.requested_by.as_deref();
    let votes = people.by_email.values().map(|one| people.voter(one, requirement, requester));
    let votes = Vec::from_iter(votes);
    let candidates = people.by_email.keys().zip(&votes).map(|(email, vote)| Candidate {
        email: email.clone(),
        can_approve: vote.is_ok(),
        refusal: vote.as_ref().err().map(ToString::to_string),
    });
    Approval {
        terms: terms(requirement),
        people: candidates.collect(),
        can_be_met: requirement.is_met_by(&Vec::from_iter(votes.iter().flatten())),
    }
}

impl Explanation {
    fn print(&self) -> std::io::Result<()> {
        say!("Verdict: {} (effect {}, risk {})", self.verdict, self.effect, self.risk)?;
        self.notes.iter().try_for_each(|note| say!("{}", visible(note)))?;
        if !self.rules.is_empty() {
            say!()?;
            output::table(
                ["RULE", "SAYS", "MATCHES", "WHY"],
                self.rules.iter().map(RuleResult::row),
            )?;
        }
        let Some(approval) = &self.approval else { return Ok(()) };
        say!("\nApproval")?;
        for (key, value) in &approval.terms {
            say!("  {key}: {}", visible(value))?;
        }
        say!("\nPeople")?;
        for Candidate { email, refusal, .. } in &approval.people {
            match refusal {
                None => say!("  {email} can approve.")?,
                Some(refusal) => say!("  {email} would be told: {}", visible(refusal))?,
            }
        }
        if !approval.can_be_met {
            say!("  The people in [[people]] are not enough to approve this call.")?;
        }
        Ok(())
    }
}

impl RuleResult {
    fn of(tried: &TriedRule) -> Self {
        Self {
            name: tried.rule.name.clone(),
            verdict: tried.rule.verdict,
            observes: tried.rule.is_observing,
            matches: tried.matches,
            decides: tried.decides,
            why: tried.why.clone(),
            result: tried.result(),
        }
    }

    fn row(&self) -> [String; 4] {
        [self.name.clone(), self.verdict.to_string(), self.result.to_owned(), self.why.clone()]
    }
}
