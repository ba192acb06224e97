//! Every request that the visitor may see, newest first.

use askama::Template;

use super::{
    call::Badge,
    page::{self, Frame, PageResult, Paged, next_page},
    preview::Preview,
    visitor::Visitor,
};
use crate::{
    app::queries,
    model::{
        domain::{
            id::RequestId,
            part::Part,
            presentation::counted,
            request::RequestStatus,
            search::{CallOutcome, Phrase},
            time::Timestamp,
        },
        wire::{Count, RequestFilter},
    },
};

#[derive(Template)]
#[template(path = "requests.html")]
struct Requests {
    frame: Frame,
    filter: RequestFilter,
    agents: Vec<(String, bool)>,
    count: Count,
    rows: Vec<Summary>,
    older: Option<String>,
}

/// A request on one line.
pub struct Summary {
    pub id: RequestId,
    /// The call that stands for the request.
    pub preview: Preview,
    pub other_calls: usize,
    pub state: Badge,
    pub agent: String,
    pub requester: String,
    pub created_at: Timestamp,
}

impl Summary {
    /// A batch is shown by the call that was searched for, or else the first that needed approval.
    pub fn of(request: &Part, sought: Option<&Phrase>) -> Self {
        let call = request.calls.iter().min_by_key(|call| {
            let is_sought = sought.is_some_and(|phrase| phrase.is_in(request, call));
            (!is_sought, call.judgement.requirement.is_none())
        });
        Self {
            id: request.id.clone(),
            preview: Preview::of(call.unwrap_or(&request.calls[0]), sought),
            other_calls: request.calls.len() - 1,
            state: Badge::of_request(request),
            agent: request.agent.clone(),
            requester: page::name(request.requested_by().unwrap_or_default()),
            created_at: request.created_at,
        }
    }
}

impl Requests {
    fn total(&self) -> String {
        let Count { total, is_exact } = self.count;
        let more = if is_exact { "" } else { "More than " };
        let verb = match (self.filter == RequestFilter::default(), total) {
            (true, _) => " that you may see",
            (false, 1) => " matches",
            (false, _) => " match",
        };
        format!("{more}{}{verb}", counted(total, "request"))
    }
}

fn outcome_label(outcome: &CallOutcome) -> &'static str {
    match outcome {
        CallOutcome::Claimed => "claimed, no outcome",
        other => other.as_str(),
    }
}

pub async fn show(visitor: Visitor) -> PageResult {
    let Paged::<RequestFilter>(mut filter, paging) = Paged::read(&visitor)?;
    filter.agent = filter.agent.map(|typed| page::agent_name(&visitor.config, typed));
    let agents = page::agent_choices(&visitor.config, filter.agent.as_ref());
    let (app, viewer) = (&visitor.app, visitor.viewer());
    let sought = Phrase::read(filter.q.as_deref())?;
    let summary = |part: &Part| Summary::of(part, sought.as_ref());
    let found = queries::requests(app, &viewer, &filter, &paging, summary).await?;
    page::draw(&Requests {
        frame: visitor.frame("Requests"),
        agents,
        count: queries::count_requests(app, &viewer, &filter).await?,
        filter,
        rows: found.items,
        older: next_page(&visitor, found.next_cursor),
    })
}
