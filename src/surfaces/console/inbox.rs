//! The inbox: the calls that wait for the visitor, grouped by tool, with bulk decisions for reads.

use std::collections::BTreeMap;

use askama::Template;
use axum::response::IntoResponse;
use futures_util::{StreamExt, stream};
use http::{HeaderMap, StatusCode, header::IF_NONE_MATCH};
use serde::Deserialize;

use super::{
    call::Badge,
    page::{self, Frame, PageError, PageResult, name},
    visitor::{Posted, Visitor},
};
use crate::{
    app::{AppError, queries},
    model::{
        domain::{
            call::Call,
            id::RequestId,
            request::Request,
            text::{excerpt, shorten},
            time::Timestamp,
        },
        lifecycle::{Ballot, CallRef, Choice, DecisionKind, SeenOn},
    },
};

const MAX_ROWS: usize = 200;
const MAX_TICKED: usize = 500;
const PREVIEW_BYTES: usize = 240;

#[derive(Template)]
#[template(path = "inbox.html")]
struct Inbox {
    frame: Frame,
    /// The newest audit row's number. The page's script uses it to learn whether to reload.
    version: i64,
    groups: Vec<Group>,
    count: usize,
    has_more: bool,
}

struct Group {
    tool: String,
    rows: Vec<Row>,
}

struct Row {
    request: RequestId,
    position: usize,
    agent: String,
    requester: Option<String>,
    reason: Option<String>,
    arguments: String,
    badges: Vec<Badge>,
    created_at: Timestamp,
    expires_at: Timestamp,
    /// The checkbox value, which names the call and its revision. It is absent if the call cannot
    /// be decided in bulk.
    tick: Option<String>,
}

impl Group {
    fn has_ticks(&self) -> bool {
        self.rows.iter().any(|row| row.tick.is_some())
    }
}

impl Row {
    fn of(request: &Request, position: usize, call: &Call, may_tick: bool) -> Self {
        let lines = call.presentation().monospace().joined();
        let reason = call.reason.as_ref().or(request.summary.as_ref());
        Self {
            request: request.id.clone(),
            position,
            agent: request.agent.clone(),
            requester: request.requested_by().map(str::to_owned),
            reason: reason.map(|text| excerpt(text.as_str(), PREVIEW_BYTES)),
            arguments: if may_tick { lines } else { shorten(&lines, PREVIEW_BYTES).into_owned() },
            badges: Badge::of(call),
            created_at: request.created_at,
            expires_at: request.expires_at,
            tick: may_tick.then(|| format!("{}:{position}:{}", request.id, call.revision)),
        }
    }
}

#[derive(Deserialize)]
struct Done {
    approved: Option<usize>,
    rejected: Option<usize>,
}

pub async fn show(visitor: Visitor, headers: HeaderMap) -> PageResult {
    let version = queries::audit_length(&visitor.app).await?;
    // The page's script polls every two seconds, and usually nothing has changed.
    if headers.get(IF_NONE_MATCH).is_some_and(|seen| *seen == format!("\"{version}\"")) {
        return Ok(StatusCode::NOT_MODIFIED.into_response());
    }
    let frame = match page::read_query(visitor.query())? {
        Done { approved: Some(count), .. } => {
            visitor.frame("Inbox").saying(tally("approved", count))
        }
        Done { rejected: Some(count), .. } => {
            visitor.frame("Inbox").saying(tally("rejected", count))
        }
        _ => visitor.frame("Inbox"),
    };
    page::draw(&load(&visitor, frame, version).await?)
}

fn tally(verb: &str, count: usize) -> String {
    format!("You {verb} {count} {}.", if count == 1 { "call" } else { "calls" })
}

async fn load(visitor: &Visitor, frame: Frame, version: i64) -> Result<Inbox, PageError> {
    let person = &visitor.person;
    let inbox = visitor.app.inbox(person, &queries::InboxFilter::default(), None, MAX_ROWS).await?;
    let mut by_tool = BTreeMap::<String, Vec<Row>>::new();
    for (request, position, call) in inbox.calls() {
        let is_plain = request.requirement(call).is_some_and(|terms| {
            !terms.require_comment && terms.allows_surface(person.identity.surface)
        });
        let row = Row::of(request, position, call, is_plain && call.allows_bulk_decision());
        by_tool.entry(name(&call.tool)).or_default().push(row);
    }
    let mut groups = Vec::from_iter(by_tool.into_iter().map(|(tool, rows)| Group { tool, rows }));
    // The oldest group comes first, so that new calls do not move what the visitor is reading.
    groups.sort_by_key(|group| group.rows[0].created_at);
    let has_more = inbox.next.is_some() || !visitor.app.has_applied_policy();
    Ok(Inbox { frame, version, groups, count: inbox.total(), has_more })
}

pub async fn decide_ticked(Posted(visitor, fields): Posted) -> PageResult {
    let (kind, verb) = match fields.get("action") {
        Some("approve") => (DecisionKind::Approve, "approved"),
        Some("reject") => (DecisionKind::Reject, "rejected"),
        _ => return Err(unreadable("The form names no action.")),
    };
    let ballots = fields.all("call").map(|tick| ballot(tick, &kind));
    let ballots: Vec<_> =
        ballots.collect::<Option<_>>().ok_or(unreadable("The form names no call."))?;
    if ballots.len() > MAX_TICKED {
        return Err(unreadable(format!("Tick at most {MAX_TICKED} calls at a time.")));
    }
    let actor = visitor.actor();
    let cast: Vec<_> = ballots.iter().map(|(id, it)| visitor.app.decide(id, &actor, it)).collect();
    let results: Vec<Result<Request, AppError>> = stream::iter(cast).buffered(16).collect().await;
    let mut faults = BTreeMap::<String, usize>::new();
    for failure in results.iter().filter_map(|result| result.as_ref().err()) {
        *faults.entry(failure.to_string()).or_default() += 1;
    }
    let done = results.len() - faults.values().sum::<usize>();
    if faults.is_empty() && done > 0 {
        return Ok(page::redirect(&visitor.config, &format!("?{verb}={done}")));
    }
    let frame = if results.is_empty() {
        visitor.frame("Inbox").warning("Tick the calls to decide first.")
    } else {
        visitor.frame("Inbox").saying(tally(verb, done))
    };
    let frame = faults.iter().fold(frame, |frame, (fault, count)| {
        frame.warning(&format!("{count} not {verb}. {fault}"))
    });
    page::draw_with(StatusCode::CONFLICT, &load(&visitor, frame, 0).await?)
}

fn unreadable(words: impl ToString) -> PageError {
    PageError::new(StatusCode::UNPROCESSABLE_ENTITY, words)
}

fn ballot(tick: &str, kind: &DecisionKind) -> Option<(RequestId, Ballot)> {
    let (id, call) = tick.split_once(':')?;
    let (position, revision) = call.split_once(':')?;
    let choice = Choice {
        call: CallRef::Position(position.parse().ok()?),
        revision: Some(revision.parse().ok()?),
        kind: kind.clone(),
        comment: None,
    };
    Some((
        RequestId::new(id),
        Ballot { choices: vec![choice], seen_on: SeenOn::List, ..Ballot::default() },
    ))
}
