//! The order in which a person works through the calls that wait for them.
//!
//! It is the inbox's order, within the inbox's filter. New calls join at the end, and the skipped
//! ones come round again after those.

use http::StatusCode;
use serde::Deserialize;
use url::form_urlencoded::Serializer;

use super::{
    page::{self, Notice, PageError, PageResult},
    visitor::Visitor,
};
use crate::{
    app::{AppError, queries::InboxFilter},
    model::domain::{id::RequestId, part::Part, queue::Place},
    surfaces::http::Segments,
};

pub struct Queue<'a> {
    visitor: &'a Visitor,
    filter: InboxFilter,
}

#[derive(Deserialize)]
struct Skipped {
    after: usize,
}

/// Leaves a call waiting, and goes to the next.
pub async fn skip(visitor: Visitor, Segments(request): Segments<RequestId>) -> PageResult {
    let Skipped { after } = page::read_query(visitor.query())?;
    let skipped = visitor.viewer().request(&visitor.app, &request).await?;
    if skipped.placed_calls().all(|(position, _)| position != after) {
        return Err(PageError::new(StatusCode::NOT_FOUND, "The request has no such call."));
    }
    let (queue, here) = (Queue::of(&visitor), Place { request, position: after });
    Ok(match queue.after(&here).await? {
        Some(next) => page::redirect(&visitor.config, &queue.address(&next)),
        None => page::redirect_saying(&visitor, &queue.address(&here), [Notice::done(queue.end())]),
    })
}

impl<'a> Queue<'a> {
    /// The filter is in the address of each page and form of the queue.
    pub fn of(visitor: &'a Visitor) -> Self {
        let mut filter: InboxFilter = page::read_query(visitor.query()).unwrap_or_default();
        filter.agent = filter.agent.map(|typed| page::agent_name(&visitor.config, typed));
        Self { visitor, filter }
    }

    /// It always has a fragment, because a redirect without one inherits that of the form.
    pub fn address(&self, place: &Place) -> String {
        let query = self.query().finish();
        let separator = if query.is_empty() { "" } else { "?" };
        let fragment = match place.position {
            0 => "main".to_owned(),
            position => format!("call-{position}"),
        };
        format!("requests/{}{separator}{query}#{fragment}", place.request)
    }

    pub fn skip_address(&self, place: &Place) -> String {
        let query = self.query().append_pair("after", &place.position.to_string()).finish();
        format!("requests/{}/next?{query}", place.request)
    }

    /// What to say when no call follows.
    pub fn end(&self) -> &'static str {
        if self.is_filtered() {
            "Nothing else that matches your filter waits for you."
        } else {
            "Nothing else waits for you."
        }
    }

    /// The rest of a batch comes first, because its agent waits until every call is settled.
    pub async fn after_deciding(
        &self,
        request: &Part,
        decided: &Place,
    ) -> Result<Option<Place>, AppError> {
        let calls = request.placed_calls();
        let waiting = calls.filter(|(_, call)| request.call_waits_for(call, &self.visitor.person));
        match waiting.map(|(at, _)| at).min_by_key(|at| *at < decided.position) {
            Some(position) if !self.is_filtered() => {
                Ok(Some(Place { request: request.id.clone(), position }))
            }
            _ => self.after(decided).await,
        }
    }

    async fn after(&self, here: &Place) -> Result<Option<Place>, AppError> {
        let Visitor { app, person, .. } = self.visitor;
        if let Some(next) = app.next_waiting(person, &self.filter, Some(here)).await? {
            return Ok(Some(next));
        }
        Ok(app.next_waiting(person, &self.filter, None).await?.filter(|first| first != here))
    }

    fn is_filtered(&self) -> bool {
        !self.query().finish().is_empty()
    }

    fn query(&self) -> Serializer<'static, String> {
        let InboxFilter { q, agent, tool } = &self.filter;
        let pairs = [("q", q), ("agent", agent), ("tool", tool)].into_iter();
        let mut query = Serializer::new(String::new());
        query.extend_pairs(pairs.filter_map(|(name, value)| Some((name, value.as_ref()?))));
        query
    }
}
