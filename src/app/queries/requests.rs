//! Listing, searching and counting requests.

use super::{Scan, Viewer, hidden_audiences};
use crate::{
    app::{App, AppError, Visibility},
    model::{
        domain::{
            call::Call,
            part::Part,
            search::{CallOutcome, Phrase},
        },
        wire::{Count, Page, Paging, RequestFilter},
    },
    services::store::CallQuery,
};

/// Counting reads each match, so it stops here and says that there are more.
const MAX_COUNT: usize = 100_000;

pub async fn requests<Shown>(
    app: &App,
    viewer: &Viewer<'_>,
    filter: &RequestFilter,
    paging: &Paging,
    show: impl Fn(&Part) -> Shown,
) -> Result<Page<Shown>, AppError> {
    let bounds = viewer.visibility.bounds();
    let mut scan = Scan::new(paging)?;
    let calls = call_query(app, viewer, filter).await?;
    while let Some(window) = scan.next_window() {
        let found = app.store.requests(&bounds, filter, &calls, &window).await?;
        scan.advance(&found);
        for mut request in found.requests {
            // Expire an overdue request here, because the sweep may not have reached it yet.
            if request.is_pending() && request.expires_at <= app.clock.now() {
                request = app.request(Visibility::All, &request.id).await?;
            }
            scan.seen.extend(viewer.part(request).filter(|part| matches(part, filter, &calls)));
        }
    }
    Ok(scan.into_page(show))
}

/// How many requests [`requests`] finds, on all its pages.
pub async fn count_requests(
    app: &App,
    viewer: &Viewer<'_>,
    filter: &RequestFilter,
) -> Result<Count, AppError> {
    let calls = call_query(app, viewer, filter).await?;
    let bounds = viewer.visibility.bounds();
    let found = app.store.count_requests(&bounds, filter, &calls, MAX_COUNT + 1).await?;
    Ok(Count { total: found.min(MAX_COUNT), is_exact: found <= MAX_COUNT })
}

pub async fn has_call_of(app: &App, viewer: &Viewer<'_>, tool: &str) -> Result<bool, AppError> {
    let filter = RequestFilter { tool: Some(tool.to_owned()), ..RequestFilter::default() };
    let calls = call_query(app, viewer, &filter).await?;
    Ok(app.store.count_requests(&viewer.visibility.bounds(), &filter, &calls, 1).await? > 0)
}

async fn call_query(
    app: &App,
    viewer: &Viewer<'_>,
    filter: &RequestFilter,
) -> Result<CallQuery, AppError> {
    let phrase = Phrase::read(filter.q.as_deref())?;
    let hidden = match &viewer.person {
        Some(person) => hidden_audiences(app, &viewer.config, person).await?,
        None => Vec::new(),
    };
    Ok(CallQuery { phrase, outcome: filter.outcome, hidden })
}

/// The model has the last word, since the request may have changed after the store matched it.
fn matches(part: &Part, filter: &RequestFilter, calls: &CallQuery) -> bool {
    let is_match = |call: &Call| {
        let has_outcome = |wanted: CallOutcome| {
            CallOutcome::of(call).is_some_and(|it| wanted.with_later_ones().contains(&it))
        };
        filter.tool.as_ref().is_none_or(|tool| call.tool.to_lowercase() == tool.to_lowercase())
            && calls.outcome.is_none_or(has_outcome)
            && calls.phrase.as_ref().is_none_or(|phrase| phrase.is_in(part, call))
    };
    let is_by_conversation = filter.thread.is_some() || filter.run.is_some();
    filter.status.is_none_or(|status| status == part.status())
        && (part.is_whole() || !is_by_conversation)
        && part.calls.iter().any(is_match)
}
