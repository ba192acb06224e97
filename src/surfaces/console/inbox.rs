//! The inbox: the calls that wait for the visitor, oldest first.

use std::cmp::Reverse;

use askama::Template;
use axum::response::IntoResponse;
use http::{HeaderMap, StatusCode, header::IF_NONE_MATCH};

use super::{
    bulk::Tick,
    call::Badge,
    markup::{Highlighter, Markup},
    page::{self, Frame, PageError, PageResult, Paged, name},
    preview::Preview,
    queue::Queue,
    visitor::Visitor,
};
use crate::{
    app::queries::{self, InboxFilter},
    model::domain::{
        call::Call,
        part::Part,
        presentation::counted,
        queue::Place,
        search::Phrase,
        text::{excerpt, opening_words},
        time::Timestamp,
    },
};

const MAX_TOOLS: usize = 12;
const REASON_BYTES: usize = 240;

#[derive(Template)]
#[template(path = "inbox.html")]
struct Inbox {
    frame: Frame,
    /// The page's script sends it back to learn whether to reload.
    version: i64,
    filter: InboxFilter,
    agents: Vec<(String, bool)>,
    tools: Vec<ToolLink>,
    total: usize,
    /// Calls are still being moved after a change of policy.
    may_be_incomplete: bool,
    rows: Vec<Row>,
    first_page: Option<String>,
    next_page: Option<String>,
    /// The same search without its tool.
    all_tools: String,
}

struct ToolLink {
    name: String,
    calls: usize,
    address: String,
}

struct Row {
    place: Place,
    address: String,
    preview: Preview,
    /// For a call that can be decided in bulk: the value of its checkbox, and all its arguments.
    bulk: Option<(Tick, Markup)>,
    agent: String,
    requester: Option<String>,
    reason: Option<String>,
    badges: Vec<Badge>,
    approvals: usize,
    created_at: Timestamp,
    expires_at: Timestamp,
}

impl Inbox {
    fn is_filtered(&self) -> bool {
        self.filter != InboxFilter::default()
    }

    fn sentence(&self) -> String {
        let (matches, waits) =
            if self.total == 1 { ("matches", "waits") } else { ("match", "wait") };
        let which = if self.is_filtered() { format!(" that {matches}") } else { String::new() };
        format!("{}{which} {waits} for you", counted(self.total, "call"))
    }

    fn has_ticks(&self) -> bool {
        self.rows.iter().any(|row| row.bulk.is_some())
    }
}

impl Row {
    fn of(
        visitor: &Visitor,
        sought: Option<&Phrase>,
        (request, position, call): (&Part, usize, &Call),
    ) -> Self {
        let place = Place { request: request.id.clone(), position };
        let is_plain = request.requirement(call).is_some_and(|terms| {
            !terms.require_comment && terms.allows_surface(visitor.person.identity.surface)
        });
        let bulk = (is_plain && call.allows_bulk_decision()).then(|| {
            let tick = Tick { place: place.clone(), revision: call.revision };
            (tick, Markup::arguments(&call.presentation(), &mut Highlighter::off()))
        });
        let reason = call.reason.as_ref().or(request.summary.as_ref());
        Self {
            address: Queue::of(visitor).address(&place),
            place,
            preview: Preview::of(call, sought),
            bulk,
            agent: request.agent.clone(),
            requester: request.requested_by().map(name),
            reason: reason.map(|text| opening_words(text.as_str(), REASON_BYTES)),
            badges: Badge::of(call),
            approvals: call.approvals().count(),
            created_at: request.created_at,
            expires_at: request.expires_at,
        }
    }
}

pub async fn show(visitor: Visitor, headers: HeaderMap) -> PageResult {
    let app = &visitor.app;
    let may_be_incomplete = !app.has_applied_policy();
    let version = queries::audit_length(app).await?;
    // The page's script polls every two seconds, and usually nothing has changed.
    if headers.get(IF_NONE_MATCH).is_some_and(|seen| *seen == format!("\"{version}\"")) {
        return Ok(StatusCode::NOT_MODIFIED.into_response());
    }
    let Paged::<InboxFilter>(mut filter, paging) = Paged::read(&visitor)?;
    filter.agent = filter.agent.map(|typed| page::agent_name(&visitor.config, typed));
    let agents = page::agent_choices(&visitor.config, filter.agent.as_ref());
    let after = paging.cursor.as_deref().map(str::parse::<Place>).transpose().map_err(|fault| {
        PageError::new(StatusCode::UNPROCESSABLE_ENTITY, format!("cursor: {fault}."))
    })?;
    let found = app.inbox(&visitor.person, &filter, after.as_ref(), page::ROWS).await?;
    let sought = Phrase::read(filter.q.as_deref())?;

    let with_tool =
        |tool: Option<&String>| address(&InboxFilter { tool: tool.cloned(), ..filter.clone() });
    let mut busiest = Vec::from_iter(&found.totals);
    busiest.sort_by_key(|(_, calls)| Reverse(**calls));
    busiest.truncate(MAX_TOOLS);
    // In the order of their names, the links stay where they are as the counts change.
    busiest.sort();
    let tools = busiest.into_iter().map(|(tool, calls)| ToolLink {
        name: excerpt(tool, 60),
        calls: *calls,
        address: with_tool(Some(tool)),
    });
    page::draw(&Inbox {
        frame: visitor.frame("Inbox"),
        // Moving a call writes no audit row, so such a page is never taken as current.
        version: if may_be_incomplete { -1 } else { version },
        agents,
        tools: tools.collect(),
        all_tools: with_tool(None),
        total: found.total(),
        may_be_incomplete,
        rows: found.calls().map(|call| Row::of(&visitor, sought.as_ref(), call)).collect(),
        first_page: after.map(|_| address(&filter)),
        next_page: page::next_page(&visitor, found.next.as_ref().map(Place::to_string)),
        filter,
    })
}

fn address(filter: &InboxFilter) -> String {
    format!("./?{}", serde_urlencoded::to_string(filter).expect("a filter is plain text"))
}
