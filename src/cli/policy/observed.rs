//! `sayso policy observed`.

use std::collections::BTreeMap;

use clap::Args;
use serde::Serialize;

use super::history::{self, Since};
use crate::{
    cli::{
        Exit, exit,
        options::{ConfigFile, ListOptions},
        output::{self, say},
    },
    model::domain::{
        call::{Verdict, Via},
        id::{CallId, RequestId},
        presentation::counted,
        request::Request,
        text::{list, visible},
        time::Timestamp,
    },
};

#[derive(Args)]
pub struct Observed {
    #[command(flatten)]
    since: Since,
    #[command(flatten)]
    options: ListOptions,
}

#[derive(Default, Serialize)]
struct Report {
    /// By rule or agent, how many calls would have got each verdict in place of their own.
    totals: BTreeMap<String, BTreeMap<Verdict, usize>>,
    calls: Vec<ObservedCall>,
    unreadable_requests: usize,
}

#[derive(Serialize)]
struct ObservedCall {
    request: RequestId,
    call: CallId,
    created_at: Timestamp,
    agent: String,
    tool: String,
    would: Verdict,
    /// The observing rule, or for an observed agent the rules that would have asked.
    rules: Vec<String>,
}

impl Observed {
    pub async fn run(self, file: &ConfigFile) -> Exit {
        let mut report = Report::default();
        let take = |request| report.add(&request, self.options.limit());
        let unreadable = history::read(&file.database()?, self.since.time()?, take).await?;
        report.unreadable_requests = unreadable;
        if self.options.json {
            output::json(&report)?
        } else {
            report.print()?
        }
        exit(true)
    }
}

impl Report {
    fn add(&mut self, request: &Request, limit: usize) {
        for call in &request.calls {
            let of_rules = call.observations.iter().filter_map(|it| {
                Some((format!("rule {}", it.rule), it.would?, vec![it.rule.clone()]))
            });
            let is_observed = call.state.settlement().is_some_and(|it| it.via == Via::Observe);
            let of_agent = is_observed.then(|| {
                (format!("agent {}", request.agent), Verdict::Ask, call.judgement.rules.clone())
            });
            for (source, would, rules) in of_rules.chain(of_agent) {
                *self.totals.entry(source).or_default().entry(would).or_default() += 1;
                if self.calls.len() < limit {
                    self.calls.push(ObservedCall {
                        request: request.id.clone(),
                        call: call.id.clone(),
                        created_at: request.created_at,
                        agent: request.agent.clone(),
                        tool: call.tool.clone(),
                        would,
                        rules,
                    });
                }
            }
        }
    }

    fn print(&self) -> std::io::Result<()> {
        if self.calls.is_empty() {
            say!("No call would have gone differently without observing.")?;
        } else {
            let header = ["REQUEST", "AT", "AGENT", "TOOL", "WOULD", "RULES"];
            output::table(header, self.calls.iter().map(ObservedCall::row))?;
            say!()?;
        }
        if self.calls.len() < self.totals.values().flat_map(BTreeMap::values).sum() {
            say!("These are the newest {}. Raise --limit to see others.", self.calls.len())?;
        }
        for (source, counts) in &self.totals {
            let counts = counts.iter().map(|(verdict, &count)| match verdict {
                Verdict::Allow => format!("allowed {}", counted(count, "call")),
                Verdict::Ask => format!("asked about {}", counted(count, "call")),
                Verdict::Deny => format!("denied {}", counted(count, "call")),
            });
            say!(
                "For {}, sayso would have {}.",
                visible(source),
                list(&Vec::from_iter(counts), "and")
            )?;
        }
        if self.unreadable_requests > 0 {
            say!("Requests that this version cannot read: {}.", self.unreadable_requests)?;
        }
        Ok(())
    }
}

impl ObservedCall {
    fn row(&self) -> [String; 6] {
        [
            self.request.to_string(),
            self.created_at.to_minute(),
            self.agent.clone(),
            self.tool.clone(),
            self.would.to_string(),
            if self.rules.is_empty() { "the defaults".to_owned() } else { self.rules.join(", ") },
        ]
    }
}
