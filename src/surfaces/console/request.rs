//! One request's page.

use askama::Template;
use axum::response::IntoResponse;
use http::{HeaderMap, StatusCode, header::IF_NONE_MATCH};

use super::{
    call::{Badge, CallPanel, quoted},
    context::Context,
    controls::Focus,
    markup::Markup,
    page::{self, Frame, PageResult, name},
    requests::Summary,
    timeline::Timeline,
    visitor::Visitor,
};
use crate::{
    app::{Visibility, queries},
    model::domain::{
        delivery::DeliveryStatus,
        id::RequestId,
        part::Part,
        request::{Relation, Request},
        text::excerpt,
    },
    surfaces::http::Segments,
};

const MAX_RELATED: usize = 20;

#[derive(Template)]
#[template(path = "request.html")]
struct RequestPage<'a> {
    frame: Frame,
    request: &'a Part,
    title: String,
    /// The title is the operator's sentence, and not a tool's name.
    is_titled: bool,
    state: Badge,
    summary: Option<Markup>,
    labels: Vec<(&'static str, String)>,
    context: Context,
    calls: Vec<CallPanel>,
    /// Related requests, each with a label such as "Same run".
    related: Vec<(&'static str, Summary)>,
    timeline: Timeline,
    delivery: Option<Badge>,
    delivery_error: Option<String>,
}

pub async fn show(
    visitor: Visitor,
    Segments(id): Segments<RequestId>,
    headers: HeaderMap,
) -> PageResult {
    // A page that only asks whether it has changed must not be what changes it.
    if !headers.contains_key(IF_NONE_MATCH) {
        visitor.app.refresh_totals(Visibility::All, &id).await?;
    }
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
    let operators_title = match request.calls.as_slice() {
        [only] => only.title(),
        _ => None,
    };
    let is_titled = operators_title.is_some();
    let title = operators_title.unwrap_or_else(|| name_by_tool(request));
    let state = Badge::of_request(request);
    frame.title = format!("{}: {title}", state.words);
    let context = Context::of(visitor, request).await?;
    let mut related = related(visitor, request).await?;
    related.retain(|(_, other)| context.earlier_calls.iter().all(|it| it.request != other.id));
    let labels = [
        ("Agent", Some(request.agent.as_str())),
        ("MCP server", request.gateway.as_ref().map(|gateway| gateway.server.as_str())),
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
        is_titled,
        state,
        summary: quoted(request.summary.as_ref()),
        labels: labels.into_iter().filter_map(|(label, it)| Some((label, name(it?)))).collect(),
        calls: CallPanel::all(request, visitor, focus).await,
        context,
        related,
        timeline: Timeline::of(visitor, request).await?,
        delivery: delivery_badge(request.delivery.status),
        delivery_error: request.delivery.error.as_deref().map(name),
    };
    page::draw_with(status, &page)
}

/// A batch is named after its first call that needed approval.
fn name_by_tool(request: &Request) -> String {
    let asked = request.calls.iter().find(|call| call.judgement.requirement.is_some());
    let first = excerpt(&asked.unwrap_or(&request.calls[0]).tool, 80);
    match request.calls.len() {
        1 => first,
        count => format!("{first} and {} more", count - 1),
    }
}

fn delivery_badge(status: DeliveryStatus) -> Option<Badge> {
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
        (label, Summary::of(&other, None))
    });
    Ok(described.collect())
}
