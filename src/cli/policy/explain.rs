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
            mask::{MaskedText, Masker},
            request::Context,
            requirement::Requirement,
            text::visible,
        },
        policy::{Fit, Rule},
    },
    services::config::examples::{OfflinePolicy, TrialCall, address, json_object},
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
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Explanation {
    verdict: Verdict,
    effect: Effect,
    risk: Risk,
    notes: Vec<MaskedText>,
    rules: Vec<RuleResult>,
    approval: Option<Approval>,
}

#[derive(Serialize)]
struct RuleResult {
    name: String,
    verdict: Verdict,
    matches: bool,
    decides: bool,
    why: String,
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
        let trial = TrialCall {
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
        let judgement = offline.judge(&trial);
        let masker = offline.masker(&trial);
        let rules = offline.policy.trace(trial.subject()).into_iter();
        let explanation = Explanation {
            verdict: judgement.verdict,
            effect: judgement.effect,
            risk: judgement.risk,
            notes: judgement.notes,
            rules: rules
                .map(|(rule, fit)| finding_for(rule, fit, &judgement.rules, &masker))
                .collect(),
            approval: judgement.requirement.map(|needed| approval(&needed, &trial, offline)),
        };
        if self.json {
            output::json(&explanation)?
        } else {
            explanation.print()?
        }
        exit(true)
    }
}

fn finding_for(rule: &Rule, fit: Fit, deciding: &[String], masker: &Masker) -> RuleResult {
    let decides = deciding.contains(&rule.name);
    let (matches, why) = match fit {
        Fit::OtherTool => (false, "it is for other tools".to_owned()),
        Fit::OtherAgent => (false, "it is for other agents".to_owned()),
        Fit::False => (false, "its condition is false".to_owned()),
        Fit::Holds if rule.when.is_some() => (true, "its condition is true".to_owned()),
        Fit::Holds => (true, "it covers the call, with no condition".to_owned()),
        Fit::Failed(failure) => {
            let failure = masker.text(&failure);
            (rule.verdict != Verdict::Allow, format!("its condition failed: {}", failure.as_str()))
        }
    };
    RuleResult { name: rule.name.clone(), verdict: rule.verdict, matches, decides, why }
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
        self.notes.iter().try_for_each(|note| say!("{}", visible(note.as_str())))?;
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
    fn row(&self) -> [String; 4] {
        let matches = if !self.matches {
            "no"
        } else if self.decides {
            "yes"
        } else {
            "overruled"
        };
        [self.name.clone(), self.verdict.to_string(), matches.to_owned(), self.why.clone()]
    }
}
