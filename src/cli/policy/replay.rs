//! `sayso policy replay`.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::anyhow;
use clap::Args;
use serde::Serialize;

use super::terms::terms;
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
        request::Request,
        text::{excerpt, visible},
        time::Timestamp,
    },
    services::{
        clock::Clock,
        config::examples::{OfflinePolicy, TrialCall},
        store::History,
    },
};

#[derive(Args)]
pub struct Replay {
    /// Only calls since a date, a time, or an age such as 30d
    #[arg(long, value_name = "WHEN")]
    since: Option<String>,
    #[command(flatten)]
    options: ListOptions,
}

#[derive(Default, Serialize)]
struct Report {
    replayed: usize,
    changed: usize,
    /// Calls whose raw arguments are gone.
    erased: usize,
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
        let since = self.since.map(|text| Timestamp::typed(&text, Clock::system().now()));
        let since = since.transpose().map_err(|fault| anyhow!("--since: {fault}"))?;
        let (offline, database) = OfflinePolicy::load_with_database(&file.path)?;
        let mut history = History::open(&database).await?;
        let mut report = Report::default();
        'pages: while let Some(page) = history.page().await? {
            for request in page {
                match request {
                    None => report.unreadable_requests += 1,
                    Some(request) if Some(request.created_at) < since => break 'pages,
                    Some(request) => report.add(&request, &offline, self.options.limit()),
                }
            }
        }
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
fn trial(request: &Request, position: usize) -> Option<TrialCall> {
    let call = &request.calls[position];
    let raw = request.payload.as_ref()?.expose().calls.get(position)?;
    Some(TrialCall {
        agent: request.agent.clone(),
        context: request.raw_context().clone(),
        tool: call.tool.clone(),
        hints: call.hints,
        arguments: raw.arguments.parse().ok()?,
        annotations: raw.annotations.as_ref().map(RawJson::parse).transpose().ok()?,
    })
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
    fn add(&mut self, request: &Request, offline: &OfflinePolicy, limit: usize) {
        for (position, call) in request.calls.iter().enumerate() {
            let Some(trial) = trial(request, position) else {
                self.erased += 1;
                continue;
            };
            self.replayed += 1;
            let judgement = offline.judge(&trial);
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
                    agent: trial.agent,
                    tool: trial.tool,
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
