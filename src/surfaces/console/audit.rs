//! The audit log page: the API's filters as a form, and the matches as a page or a download.

use std::collections::HashMap;

use askama::Template;
use http::StatusCode;

use super::{
    call::Badge,
    page::{self, Frame, PageError, PageResult, Paged, filter_query, name, next_page},
    visitor::Visitor,
};
use crate::{
    app::queries::{self, AuditSearch, DetailSummary},
    model::{
        domain::{
            audit::{AuditRow, Event},
            json::RawJson,
            presentation::Presentation,
            text::{excerpt, shorten, visible_json},
        },
        wire::{AuditPage, ExportFormat, Order, Paging},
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
    /// The same filters as a query string, for the download links.
    query: String,
    fault: Option<String>,
    rows: Vec<Line>,
    older: Option<String>,
}

struct Line {
    seq: i64,
    at: String,
    event: Badge,
    tool: String,
    who: String,
    arguments: String,
    request: Option<String>,
    when_error: Option<String>,
    facts: Vec<(&'static str, String)>,
    detail: String,
}

pub async fn show(visitor: Visitor) -> PageResult {
    let (status, found, fault) = match search(&visitor).await {
        Ok(found) => (StatusCode::OK, found, None),
        Err(PageError { status: status @ StatusCode::UNPROCESSABLE_ENTITY, words }) => {
            (status, AuditPage::default(), Some(name(&words)))
        }
        Err(error) => return Err(error),
    };
    let log_page = AuditLogPage {
        frame: visitor.frame("Audit log"),
        form: url::form_urlencoded::parse(visitor.query().as_bytes()).into_owned().collect(),
        query: filter_query(&visitor),
        fault,
        rows: found.items.iter().map(|row| Line::of(row, found.when_error(row))).collect(),
        older: next_page(&visitor, found.next_cursor),
    };
    page::draw_with(status, &log_page)
}

async fn search(visitor: &Visitor) -> Result<AuditPage, PageError> {
    let Paged(filter, paging) = Paged::read(visitor)?;
    let paging = Paging { order: Some(Order::Descending), ..paging };
    Ok(queries::audit(&visitor.app, &visitor.viewer(), filter, &paging).await?)
}

pub async fn download(visitor: Visitor, Segments(format): Segments<ExportFormat>) -> PageResult {
    let Paged(filter, _) = Paged::read(&visitor)?;
    let search = AuditSearch::new(&visitor.viewer(), filter, visitor.app.clock.now())?;
    Ok(audit_file(format, queries::export(&visitor.app, search, format, Paging::default()).await?))
}

impl AuditLogPage {
    fn typed(&self, field: &str) -> &str {
        self.form.get(field).map_or("", String::as_str)
    }
}

impl Line {
    fn of(row: &AuditRow, when_error: Option<&str>) -> Self {
        let summary = DetailSummary::of(row);
        let tone = match row.event.parse() {
            Ok(Event::Approved) => "good",
            Ok(Event::Rejected | Event::Refused | Event::DeliveryFailed) => "bad",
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
                | Event::Restored,
            )
            | Err(_) => "plain",
        };
        let voters = Some(summary.voters()).filter(|voters| !voters.is_empty());
        let who = [&voters, &row.actor, &row.via].into_iter().flatten().next();
        let facts = [
            ("Time", &Some(row.at.to_string())),
            ("Agent", &row.agent),
            ("Tenant", &row.tenant),
            ("Call", &row.call),
            ("Actor", &row.actor),
            ("Via", &row.via),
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
            event: Badge { words: name(&row.event), tone },
            tool: excerpt(row.tool.as_deref().unwrap_or_default(), 80),
            who: who.map(|who| name(who)).unwrap_or_default(),
            arguments: summary.arguments.map(brief).unwrap_or_default(),
            request: row.request.clone(),
            when_error: when_error.map(name),
            facts: facts.into_iter().flatten().collect(),
            detail: shorten(&detail, MAX_DETAIL_BYTES).into_owned(),
        }
    }
}
