//! Every request that the visitor may see, newest first.

use askama::Template;

use super::{
    call::Badge,
    page::{self, Frame, PageResult, Paged, next_page},
    visitor::Visitor,
};
use crate::{
    app::queries,
    model::{
        domain::{
            id::RequestId,
            request::{Request, RequestStatus},
            text::excerpt,
            time::Timestamp,
        },
        wire::RequestFilter,
    },
    surfaces::cards,
};

#[derive(Template)]
#[template(path = "requests.html")]
struct Requests {
    frame: Frame,
    filter: RequestFilter,
    rows: Vec<Summary>,
    older: Option<String>,
}

/// A request on one line.
pub struct Summary {
    pub id: RequestId,
    pub title: String,
    pub state: Badge,
    pub agent: String,
    pub requester: String,
    pub created_at: Timestamp,
}

impl Summary {
    pub fn of(request: &Request) -> Self {
        let (status, words) = cards::state(request);
        // A batch is named after its first call that needed approval.
        let asked = request.calls.iter().find(|call| call.judgement.requirement.is_some());
        let first = excerpt(&asked.unwrap_or(&request.calls[0]).tool, 80);
        Self {
            id: request.id.clone(),
            title: match request.calls.len() {
                1 => first,
                count => format!("{first} and {} more", count - 1),
            },
            state: Badge::status(status, words),
            agent: request.agent.clone(),
            requester: request.requested_by().unwrap_or_default().to_owned(),
            created_at: request.created_at,
        }
    }
}

pub async fn show(visitor: Visitor) -> PageResult {
    let Paged(filter, paging) = Paged::read(&visitor)?;
    let viewer = visitor.viewer();
    let found =
        queries::requests(&visitor.app, &viewer, &filter, &paging, |part| Summary::of(part))
            .await?;
    let older = next_page(&visitor, found.next_cursor);
    page::draw(&Requests { frame: visitor.frame("Requests"), filter, rows: found.items, older })
}
