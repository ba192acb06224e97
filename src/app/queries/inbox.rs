//! The calls that wait for one person, oldest first.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::hidden_audiences;
use crate::{
    app::{App, AppError},
    model::domain::{
        call::Call,
        id::RequestId,
        part::Part,
        person::Person,
        queue::{AudienceKey, Place},
        search::Phrase,
    },
    services::{
        config::Config,
        store::{CallQuery, CountedQueue, RequestPage, WaitingQuery},
    },
};

/// The inbox's search and filters, under their names in its address.
#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
pub struct InboxFilter {
    pub q: Option<String>,
    pub agent: Option<String>,
    pub tool: Option<String>,
}

impl InboxFilter {
    fn covers(&self, key: &AudienceKey) -> bool {
        self.agent.as_ref().is_none_or(|agent| *agent == key.agent)
            && self.tool.as_ref().is_none_or(|tool| tool.to_lowercase() == key.tool.to_lowercase())
    }
}

/// One page of the inbox.
pub struct Inbox {
    /// The requests of the page's calls.
    pub requests: Vec<Part>,
    places: BTreeSet<Place>,
    /// The next page holds the calls after this place. `None` on the last page.
    pub next: Option<Place>,
    /// How many calls match, on all pages, for each tool.
    pub totals: BTreeMap<String, usize>,
}

impl Inbox {
    pub fn total(&self) -> usize {
        self.totals.values().sum()
    }

    /// The page's calls, each with its request and its position there.
    pub fn calls(&self) -> impl Iterator<Item = (&Part, usize, &Call)> {
        let all = self.requests.iter().flat_map(|part| {
            part.placed_calls().map(move |(position, call)| (part, position, call))
        });
        all.filter(|(part, position, _)| {
            self.places.contains(&Place { request: part.id.clone(), position: *position })
        })
    }
}

impl App {
    pub async fn inbox(
        &self,
        person: &Person,
        filter: &InboxFilter,
        after: Option<&Place>,
        limit: usize,
    ) -> Result<Inbox, AppError> {
        let config = self.config();
        let (query, queues) = self.waiting_query(&config, person, filter).await?;
        let mut places = self.store.waiting_places(&query, after, limit + 1).await?;
        let found = places.len();
        places.truncate(limit);
        let (requests, waiting) = self.still_waiting(&config, person, &mut places).await?;
        let next = places.last().filter(|_| found > places.len()).cloned();
        let totals = self.waiting_totals(&query, queues).await?;
        Ok(Inbox { requests, places: waiting, next, totals })
    }

    /// The call that follows `after` in the person's inbox, or with `None` the first. The call at
    /// `after` need not wait any more.
    pub async fn next_waiting(
        &self,
        person: &Person,
        filter: &InboxFilter,
        after: Option<&Place>,
    ) -> Result<Option<Place>, AppError> {
        let config = self.config();
        let (query, _) = self.waiting_query(&config, person, filter).await?;
        let mut after = after.cloned();
        loop {
            let mut found = self.store.waiting_places(&query, after.as_ref(), 1).await?;
            let (_, mut waiting) = self.still_waiting(&config, person, &mut found).await?;
            if found.is_empty() || !waiting.is_empty() {
                return Ok(waiting.pop_first());
            }
            after = found.into_iter().next();
        }
    }

    async fn waiting_query<'a>(
        &self,
        config: &Config,
        person: &'a Person,
        filter: &InboxFilter,
    ) -> Result<(WaitingQuery<'a>, Vec<CountedQueue>), AppError> {
        let mut calls =
            CallQuery { phrase: Phrase::read(filter.q.as_deref())?, ..Default::default() };
        if calls.phrase.is_some() {
            calls.hidden = hidden_audiences(self, config, person).await?;
        }
        let mut queues = self.store.queues(&person.actor).await?;
        queues.retain(|CountedQueue { queue, .. }| {
            filter.covers(&queue.audience)
                && queue.admits(person)
                && config.shows(&queue.audience, person)
        });
        let digests = queues.iter().map(|queue| queue.digest.clone()).collect();
        let now = self.clock.now();
        Ok((WaitingQuery { queues: digests, actor: &person.actor, calls, now }, queues))
    }

    /// Loads the calls and asks the model about each, since one may have changed after the query.
    /// Drops the places that do not fit on the page.
    async fn still_waiting(
        &self,
        config: &Config,
        person: &Person,
        places: &mut Vec<Place>,
    ) -> Result<(Vec<Part>, BTreeSet<Place>), AppError> {
        let ids = BTreeSet::<&RequestId>::from_iter(places.iter().map(|place| &place.request));
        let RequestPage { requests, next } = self.store.page_by_id(&ids).await?;
        places.retain(|place| next.as_ref().is_none_or(|last| place.request <= *last));
        let mut parts = Vec::new();
        let mut waiting = BTreeSet::new();
        for mut request in requests {
            config.prepare_request(&mut request);
            let own = places.iter().filter(|place| {
                let call = request.calls.get(place.position);
                place.request == request.id
                    && call.is_some_and(|call| request.call_waits_for(call, person))
            });
            let own = Vec::from_iter(own.cloned());
            if !own.is_empty() {
                waiting.extend(own);
                parts.extend(Part::whole(request).seen_by(person));
            }
        }
        Ok((parts, waiting))
    }

    async fn waiting_totals(
        &self,
        query: &WaitingQuery<'_>,
        mut queues: Vec<CountedQueue>,
    ) -> Result<BTreeMap<String, usize>, AppError> {
        // The kept counts include an overdue call until the sweep reaches it.
        let is_behind = self.store.next_due(1).await?.iter().any(|(_, due)| *due <= query.now);
        if is_behind || query.calls.phrase.is_some() {
            let counts = BTreeMap::from_iter(self.store.count_waiting(query).await?);
            for queue in &mut queues {
                queue.calls = counts.get(&queue.digest).copied().unwrap_or(0);
            }
        }
        let mut totals = BTreeMap::new();
        for CountedQueue { queue, calls, .. } in queues.into_iter().filter(|it| it.calls > 0) {
            *totals.entry(queue.audience.tool).or_default() += calls;
        }
        Ok(totals)
    }
}
