//! The allow rules that one viewer's part of history speaks for.

use std::collections::{BTreeMap, BTreeSet};

use super::{Viewer, stats::period::Period};
use crate::{
    app::{App, AppError},
    model::{
        domain::{id::RequestId, time::Timestamp},
        policy::suggest::{Evidence, Suggestion},
        wire::stats::StatsFilter,
    },
    services::blocking,
};

/// The newest approvals of the period that are read.
const MAX_APPROVALS: usize = 1000;
/// The objections that are listed, and those of one tool that are read. A tool with unread ones gets
/// no suggestion.
const MAX_OBJECTIONS: usize = 100_000;
const MAX_OBJECTIONS_OF_TOOL: usize = 500;
/// Requests in memory at a time.
const BATCH: usize = 16;
/// The arguments that one page holds, in bytes of JSON.
const MAX_BYTES: usize = 4 << 20;

pub async fn suggestions(
    app: &App,
    viewer: &Viewer<'_>,
    filter: &StatsFilter,
) -> Result<Vec<Suggestion>, AppError> {
    let policy = &viewer.config.policy;
    let hours = Period::read(filter, app.clock.now())?.hours;
    let period = Timestamp::of_hour(hours.start)..Timestamp::of_hour(hours.end);
    let mut approvals = app.store.approvals(period, MAX_APPROVALS).await?;
    approvals.retain(|it| filter.agent.as_ref().is_none_or(|agent| *agent == it.agent));
    let ids = BTreeSet::from_iter(approvals.iter().map(|it| &it.request));

    let mut evidence = Evidence::default();
    let mut bytes = 0;
    for ids in Vec::from_iter(ids.into_iter().rev()).chunks(BATCH) {
        let requests = app.store.requests_by_id(&ids.iter().copied().collect()).await?;
        blocking::run(true, || {
            for part in requests.into_iter().filter_map(|request| viewer.part(request)) {
                let is_wanted =
                    filter.tenant.is_none() || filter.tenant.as_deref() == part.tenant();
                for call in part.calls.iter().filter(|_| is_wanted) {
                    bytes += call.arguments.raw().text().len();
                    if bytes <= MAX_BYTES {
                        evidence.add_approval(policy, &part, call);
                        evidence.add_objection(&part, call);
                    }
                }
            }
        });
    }
    if !approvals.iter().any(|it| evidence.is_candidate(&it.agent, &it.tool))
        || !add_objections(app, &mut evidence).await?
    {
        return Ok(Vec::new());
    }
    Ok(blocking::run(true, || evidence.suggest(policy)))
}

/// These include calls that the viewer may not see. They only keep rules from being suggested, and
/// nothing of them is shown. Returns false if there are too many to list.
async fn add_objections(app: &App, evidence: &mut Evidence) -> Result<bool, AppError> {
    let objections = app.store.objections(MAX_OBJECTIONS).await?;
    let mut by_tool: BTreeMap<(&str, String), BTreeSet<&RequestId>> = BTreeMap::new();
    for it in objections.iter().filter(|it| evidence.is_candidate(&it.agent, &it.tool)) {
        by_tool.entry((&it.agent, it.tool.to_lowercase())).or_default().insert(&it.request);
    }
    let mut bytes = 0;
    'tools: for ((agent, tool), ids) in by_tool {
        let is_too_many = ids.len() > MAX_OBJECTIONS_OF_TOOL;
        for ids in Vec::from_iter(ids).chunks(BATCH) {
            for request in app.store.requests_by_id(&ids.iter().copied().collect()).await? {
                for call in request.calls.iter().filter(|call| call.tool.to_lowercase() == tool) {
                    bytes += call.arguments.raw().text().len();
                    if is_too_many || bytes > MAX_BYTES {
                        evidence.rule_out(agent, &tool);
                        continue 'tools;
                    }
                    evidence.add_objection(&request, call);
                }
            }
        }
    }
    Ok(objections.len() < MAX_OBJECTIONS)
}
