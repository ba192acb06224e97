//! The audit log page: the API's filters as a form, and the matches as a page or a download.

use std::collections::HashMap;

use askama::Template;
use http::StatusCode;

use super::{
    call::Badge,
    page::{self, Frame, PageError, PageResult, Paged, name, next_page},
    visitor::Visitor,
};
use crate::{
    app::queries::{self, AuditSearch, DetailSummary, Viewer},
    model::{
        domain::{
            audit::{AuditRow, Event},
            call::Via,
            json::RawJson,
            presentation::Presentation,
            text::{excerpt, opening_words, shorten, visible_json},
            time::Timestamp,
        },
        wire::{AuditFilter, AuditPage, ExportFormat, Order, Paging},
    },
    surfaces::http::{Segments, audit_file},
};

/// Details are cut because a page holds fifty rows. An export has them whole.
const MAX_DETAIL_BYTES: usize = 16 << 10;

#[derive(Template)]
#[template(path = "audit.html")]
struct AuditLogPage {
    frame: Frame,
    /// The submitted filters, kept even if they are invalid so that the form can show them again.
    form: HashMap<String, String>,
    /// The time that was searched, in words.
    period: Option<String>,
    /// What a download by this person leaves out.
    partial: Option<&'static str>,
    fault: Option<String>,
    rows: Vec<Line>,
    older: Option<String>,
}

struct Line {
    seq: i64,
    at: String,
    event: Badge,
    is_withdrawn: bool,
    question: Option<String>,
    tool: String,
    who: String,
    arguments: String,
    request: Option<String>,
    when_error: Option<String>,
    facts: Vec<(&'static str, String)>,
    detail: String,
}

pub async fn show(visitor: Visitor) -> PageResult {
    search(&visitor).await.or_else(|error| draw_refusal(&visitor, error))
}

pub async fn download(visitor: Visitor, Segments(format): Segments<ExportFormat>) -> PageResult {
    export(&visitor, format).await.or_else(|error| draw_refusal(&visitor, error))
}

async fn search(visitor: &Visitor) -> PageResult {
    let Paged::<AuditFilter>(filter, paging) = Paged::read(visitor)?;
    let viewer = visitor.viewer();
    let period = AuditSearch::new(&viewer, filter.clone(), visitor.app.clock.now())?.period();
    let paging = Paging { order: Some(Order::Descending), ..paging };
    let found = queries::audit(&visitor.app, &viewer, filter, &paging).await?;
    page::draw(&AuditLogPage {
        period: describe(period),
        rows: found.items.iter().map(|row| Line::of(row, &found)).collect(),
        older: next_page(visitor, found.next_cursor),
        ..AuditLogPage::empty(visitor)
    })
}

async fn export(visitor: &Visitor, format: ExportFormat) -> PageResult {
    let Paged(filter, _) = Paged::read(visitor)?;
    let Visitor { app, person, .. } = visitor;
    let search = AuditSearch::new(&visitor.viewer(), filter, app.clock.now())?;
    let parts = queries::export(app, &person.actor, search, format, Paging::default()).await?;
    Ok(audit_file(format, parts))
}

/// A mistake in a filter is shown in the form, which keeps what was typed.
fn draw_refusal(visitor: &Visitor, error: PageError) -> PageResult {
    if error.status != StatusCode::UNPROCESSABLE_ENTITY {
        return Err(error);
    }
    let fault = Some(name(&error.words));
    page::draw_with(error.status, &AuditLogPage { fault, ..AuditLogPage::empty(visitor) })
}

fn describe((since, until): (Option<Timestamp>, Option<Timestamp>)) -> Option<String> {
    Some(match (since.map(Timestamp::to_minute), until.map(Timestamp::to_minute)) {
        (Some(since), Some(until)) => format!("From {since} and before {until}."),
        (Some(since), None) => format!("From {since} on."),
        (None, Some(until)) => format!("Before {until}."),
        (None, None) => return None,
    })
}

fn left_out_for(viewer: &Viewer) -> Option<&'static str> {
    if viewer.is_outside_an_audience() {
        Some("Your downloads are partial: they leave out any call that you may not see.")
    } else if !viewer.sees_tokens() {
        Some("Your JSON Lines download is partial: it leaves out any row that lists tokens.")
    } else {
        None
    }
}

impl AuditLogPage {
    fn empty(visitor: &Visitor) -> Self {
        Self {
            frame: visitor.frame("Audit log"),
            form: url::form_urlencoded::parse(visitor.query().as_bytes()).into_owned().collect(),
            period: None,
            partial: left_out_for(&visitor.viewer()),
            fault: None,
            rows: Vec::new(),
            older: None,
        }
    }

    fn typed(&self, field: &str) -> &str {
        self.form.get(field).map_or("", String::as_str)
    }
}

impl Line {
    fn of(row: &AuditRow, page: &AuditPage) -> Self {
        let summary = DetailSummary::of(row);
        let is_withdrawn = page.is_withdrawn(row);
        let is_question = summary.question.is_some();
        let tone = match row.event.parse() {
            Ok(Event::Approved) if is_withdrawn => "plain",
            Ok(Event::Rejected) if is_question => "wait",
            Ok(Event::Approved) => "good",
            Ok(Event::Rejected | Event::Refused | Event::DeliveryFailed | Event::Frozen) => "bad",
            Ok(Event::Edited | Event::Granted | Event::Revealed | Event::Escalated) => "wait",
            Ok(
                Event::Requested
                | Event::Expired
                | Event::Cancelled
                | Event::Voted
                | Event::Withdrawn
                | Event::Revoked
                | Event::Delivered
                | Event::Claimed
                | Event::CancelledLate
                | Event::Executed
                | Event::Configured
                | Event::Restored
                | Event::Retried
                | Event::SignedIn
                | Event::Exported
                | Event::Erased
                | Event::Pruned
                | Event::Unfrozen,
            )
            | Err(_) => "plain",
        };
        let facts = [
            ("Time", &Some(row.at.to_string())),
            ("Agent", &row.agent),
            ("Tenant", &row.tenant),
            ("Call", &row.call),
            ("Actor", &row.actor),
            ("Via", &row.via),
            ("Erased", &row.erased.as_ref().map(|it| format!("see row {}", it.by))),
            ("Hash", &Some(row.hash.clone())),
        ]
        .map(|(label, text)| Some((label, name(text.as_deref()?))));
        let brief = |json: RawJson| excerpt(json.text(), 120);
        let detail = (row.detail.object()).map_or_else(
            |_| visible_json(row.detail.text()),
            |detail| Presentation::plain(&detail).monospace().joined(),
        );
        Self {
            seq: row.seq,
            at: row.at.to_minute(),
            event: Badge { words: name(if is_question { "asked back" } else { &row.event }), tone },
            is_withdrawn,
            question: summary.question.as_deref().map(|question| opening_words(question, 300)),
            tool: excerpt(row.tool.as_deref().unwrap_or_default(), 80),
            who: name(&who(row, &summary)),
            arguments: summary.arguments.map(brief).unwrap_or_default(),
            request: row.request.clone(),
            when_error: page.when_error(row).map(name),
            facts: facts.into_iter().flatten().collect(),
            detail: shorten(&detail, MAX_DETAIL_BYTES).into_owned(),
        }
    }
}

/// The giver of a grant and the person who stopped a run never saw this call, so they are not
/// named as if they had decided it.
fn who(row: &AuditRow, summary: &DetailSummary) -> String {
    let voters = summary.voters();
    match (row.actor.as_deref(), row.via.as_deref().map(str::parse)) {
        (Some(giver), Some(Ok(Via::Grant))) => format!("a grant from {giver}"),
        (Some(stopper), Some(Ok(Via::Stop))) => format!("a stop by {stopper}"),
        _ if row.event == Event::Approved.as_str() && !voters.is_empty() => voters,
        (actor, _) => actor.or(row.via.as_deref()).unwrap_or_default().to_owned(),
    }
}
