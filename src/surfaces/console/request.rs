//! One request's page.

use askama::Template;
use axum::response::IntoResponse;
use http::{HeaderMap, StatusCode, header::IF_NONE_MATCH};

use super::{
    call::{Badge, CallPanel},
    controls::Focus,
    page::{self, Frame, PageResult, name, prose},
    requests::Summary,
    timeline::{self, TimelineEntry},
    visitor::Visitor,
};
use crate::{
    app::queries,
    model::domain::{
        delivery::DeliveryStatus,
        id::RequestId,
        part::Part,
        request::{Relation, Request},
    },
    surfaces::{cards, http::Segments},
};

const MAX_RELATED: usize = 20;

#[derive(Template)]
#[template(path = "request.html")]
struct RequestPage<'a> {
    frame: Frame,
    request: &'a Part,
    title: String,
    state: Badge,
    summary: Option<String>,
    context: Vec<(&'static str, String)>,
    calls: Vec<CallPanel>,
    /// Related requests, each with a label such as "Same run".
    related: Vec<(&'static str, Summary)>,
    timeline: Vec<TimelineEntry>,
    delivery: Option<Badge>,
    delivery_error: Option<String>,
}

pub async fn show(
    visitor: Visitor,
    Segments(id): Segments<RequestId>,
    headers: HeaderMap,
) -> PageResult {
    let request = visitor.viewer().request(&visitor.app, &id).await?;
    if headers.get(IF_NONE_MATCH).is_some_and(|seen| *seen == format!("\"{}\"", request.version)) {
        return Ok(StatusCode::NOT_MODIFIED.into_response());
    }
    draw(&visitor, &request, visitor.frame(""), &Focus::default(), StatusCode::OK).await
}

pub async fn draw(
    visitor: &Visitor,
    request: &Part,
    mut frame: Frame,
    focus: &Focus,
    status: StatusCode,
) -> PageResult {
    let Summary { title, .. } = Summary::of(request);
    let (state, words) = cards::state(request);
    frame.title = format!("{words}: {title}");
    let calls =
        request.placed_calls().map(|(at, call)| CallPanel::of(request, at, call, visitor, focus));
    let context = [
        ("Agent", Some(request.agent.as_str())),
        ("Requested by", request.requested_by()),
        ("Tenant", request.tenant()),
        ("Thread", request.shown_context().thread.as_deref()),
        ("Run", request.shown_context().run.as_deref()),
        ("Parent run", request.shown_context().parent_run.as_deref()),
    ];
    let page = RequestPage {
        frame,
        request,
        title,
        state: Badge::status(state, words),
        summary: request.summary.as_ref().map(|text| prose(text.as_str())),
        context: context.into_iter().filter_map(|(label, it)| Some((label, name(it?)))).collect(),
        calls: calls.collect(),
        related: related(visitor, request).await?,
        timeline: timeline::of(visitor, request).await?,
        delivery: delivery_badge(request.delivery.status),
        delivery_error: request.delivery.error.as_deref().map(name),
    };
    page::draw_with(status, &page)
}

pub fn delivery_badge(status: DeliveryStatus) -> Option<Badge> {
    let tone = match status {
        DeliveryStatus::None => return None,
        DeliveryStatus::Pending => "wait",
        DeliveryStatus::Delivered => "good",
        DeliveryStatus::Failed | DeliveryStatus::Unknown => "bad",
    };
    Some(Badge { words: status.to_string(), tone })
}

async fn related(
    visitor: &Visitor,
    request: &Request,
) -> Result<Vec<(&'static str, Summary)>, page::PageError> {
    let found =
        queries::related_requests(&visitor.app, &visitor.viewer(), request, MAX_RELATED).await?;
    let described = found.into_iter().map(|(relation, other)| {
        let label = match relation {
            Relation::SameRun => "Same run",
            Relation::ParentRun => "Parent run",
            Relation::SubAgent => "Sub-agent",
        };
        (label, Summary::of(&other))
    });
    Ok(described.collect())
}
