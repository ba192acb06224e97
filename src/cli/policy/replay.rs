//! `sayso policy replay`.

mod totals;

use std::collections::{BTreeMap, BTreeSet};

use clap::Args;
use serde::Serialize;

use self::totals::{Changes, PastTotals};
use super::{
    history::{self, Since},
    terms::terms,
};
use crate::model::facts::LazyFacts;
use crate::{
    cli::{
        Exit, exit,
        options::{ConfigFile, ListOptions},
        output::{self, say},
    },
    model::domain::{
        call::{CallStatus, Judgement, Verdict},
        id::{CallId, RequestId},
        json::RawJson,
        mask::{MaskedJson, Masker},
        request::Request,
        text::{excerpt, visible},
        time::Timestamp,
    },
    model::policy::{Policy, Subject, condition::Budget, trial::TrialCall},
    services::config::examples::OfflinePolicy,
};

#[derive(Args)]
pub struct Replay {
    #[command(flatten)]
    since: Since,
    #[command(flatten)]
    options: ListOptions,
}

#[derive(Default, Serialize)]
struct Report {
    replayed: usize,
    changed: usize,
    /// Calls whose raw arguments are gone.
    erased: usize,
    /// Calls that a freeze denied, whatever the policy said.
    frozen: usize,
    unreadable_requests: usize,
    /// How many calls changed in each way.
    totals: BTreeMap<String, usize>,
    changes: Vec<Change>,
}

#[derive(Serialize)]
struct Change {
    request: RequestId,
    call: CallId,
    created_at: Timestamp,
    agent: String,
    tool: String,
    status: CallStatus,
    before: Verdict,
    after: Verdict,
    /// The rules that decide the call under the new policy.
    rules: Vec<String>,
    terms: Vec<ChangedTerm>,
}

#[derive(Serialize)]
struct ChangedTerm {
    key: &'static str,
    before: Option<String>,
    after: Option<String>,
}

impl Replay {
    pub async fn run(self, file: &ConfigFile) -> Exit {
        let since = self.since.time()?;
        let (OfflinePolicy { policy, .. }, database) =
            OfflinePolicy::load_with_database(&file.path)?;
        let mut changes = Changes::default();
        if let Some(window) = policy.totals.values().map(|total| total.window).max() {
            let start = since - window - policy.longest_approval();
            history::read(&database, start, |request| changes.add(&policy, &request)).await?;
        }
        let totals = changes.add_up();
        let mut report = Report::default();
        let replay = |request| report.add(&request, &policy, &totals, self.options.limit());
        report.unreadable_requests = history::read(&database, since, replay).await?;
        if self.options.json {
            output::json(&report)?
        } else {
            report.print()?
        }
        exit(true)
    }
}

#[expect(
    clippy::disallowed_methods,
    reason = "policy judges the raw call, and the report holds only the verdict and terms"
)]
fn trial(request: &Request, position: usize) -> TrialCall {
    let call = &request.calls[position];
    let raw = request.payload.as_ref().and_then(|payload| payload.expose().calls.get(position));
    let parse = |raw: &RawJson| raw.parse().ok();
    TrialCall {
        agent: request.agent.clone(),
        context: request.raw_context().clone(),
        tool: call.tool.clone(),
        hints: call.hints,
        // An erased call still counts toward totals, by its masked arguments.
        arguments: raw
            .and_then(|raw| parse(&raw.arguments))
            .unwrap_or_else(|| call.arguments.parse()),
        annotations: match raw {
            Some(raw) => raw.annotations.as_ref().and_then(parse),
            None => call.annotations.as_ref().map(MaskedJson::parse),
        },
        facts: LazyFacts::new(raw.map_or(&call.folders, |raw| &raw.folders).clone()),
        now: request.created_at,
        totals: BTreeMap::new(),
    }
}

fn changed_terms(before: &Judgement, after: &Judgement) -> Vec<ChangedTerm> {
    let (Some(before), Some(after)) = (&before.requirement, &after.requirement) else {
        return Vec::new();
    };
    let before = terms(before);
    let after = terms(after);
    let keys: BTreeSet<_> = before.keys().chain(after.keys()).copied().collect();
    (keys.into_iter())
        .map(|key| ChangedTerm {
            key,
            before: before.get(key).cloned(),
            after: after.get(key).cloned(),
        })
        .filter(|term| term.before != term.after)
        .collect()
}

impl Report {
    fn add(&mut self, request: &Request, policy: &Policy, totals: &PastTotals, limit: usize) {
        if request.payload.is_none() {
            self.erased += request.calls.len();
            return;
        }
        let trials = Vec::from_iter((0..request.calls.len()).map(|at| trial(request, at)));
        let budget = Budget::default();
        for (position, call) in request.calls.iter().enumerate() {
            if call.judgement.is_frozen {
                self.frozen += 1;
                continue;
            }
            self.replayed += 1;
            let [alone, with_waiting] = totals.of(policy, request, &trials, position);
            let subject = Subject {
                totals_with_waiting: (with_waiting != alone).then_some(&with_waiting),
                ..trials[position].subject(&alone, &budget)
            };
            // The report quotes no note, so none needs masking.
            let judgement = policy.judge(subject, &Masker::default());
            let terms = changed_terms(&call.judgement, &judgement);
            let before = call.judgement.verdict;
            let after = judgement.verdict;
            if before == after && terms.is_empty() {
                continue;
            }
            self.changed += 1;
            *self.totals.entry(kind(before, after)).or_default() += 1;
            if self.changes.len() < limit {
                self.changes.push(Change {
                    request: request.id.clone(),
                    call: call.id.clone(),
                    created_at: request.created_at,
                    agent: request.agent.clone(),
                    tool: call.tool.clone(),
                    status: call.status(),
                    before,
                    after,
                    rules: judgement.rules,
                    terms,
                });
            }
        }
    }

    fn print(&self) -> std::io::Result<()> {
        self.changes.iter().try_for_each(Change::print)?;
        if self.changes.len() < self.changed {
            say!("These are the newest {}. Raise --limit to see others.", self.changes.len())?;
        }
        say!("Calls replayed: {}. Would change: {}.", self.replayed, self.changed)?;
        self.totals.iter().try_for_each(|(kind, count)| say!("  {kind}: {count}"))?;
        if self.erased > 0 {
            say!("Calls not replayed, since their arguments were erased: {}.", self.erased)?;
        }
        if self.frozen > 0 {
            say!("Calls not replayed, since a freeze denied them: {}.", self.frozen)?;
        }
        if self.unreadable_requests > 0 {
            say!("Requests that this version cannot read: {}.", self.unreadable_requests)?;
        }
        Ok(())
    }
}

fn kind(before: Verdict, after: Verdict) -> String {
    if before == after { format!("{after} on other terms") } else { format!("{before} to {after}") }
}

impl Change {
    fn print(&self) -> std::io::Result<()> {
        let Self { request, agent, status, .. } = self;
        let time = self.created_at.to_minute();
        let tool = excerpt(&self.tool, 100);
        say!("{request}  {time}  {}  {tool}  ({status})", visible(agent))?;
        let rules = if self.rules.is_empty() { "no rule".into() } else { self.rules.join(", ") };
        say!("  {}, by {}", kind(self.before, self.after), visible(&rules))?;
        for ChangedTerm { key, before, after } in &self.terms {
            let [before, after] = [before, after].map(|term| term.as_deref().unwrap_or("unset"));
            say!("  {key}: {} -> {}", visible(before), visible(after))?;
        }
        say!()
    }
}
