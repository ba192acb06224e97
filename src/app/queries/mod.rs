//! Use cases that only read: lists, and verifying the audit chain.

mod audit;
mod audit_access;
mod dates;
mod export;
mod failing;
mod inbox;
mod requests;
mod spreadsheet;
pub mod stats;
mod suggestions;
mod verify;
mod viewer;

pub(super) use self::verify::first_unattested;
pub use self::{
    audit::{AuditSearch, DetailSummary, audit},
    export::export,
    failing::{FailingDeliveries, failing_deliveries},
    inbox::InboxFilter,
    requests::{count_requests, has_call_of, requests},
    suggestions::suggestions,
    verify::{audit_length, checkpoints, verify},
    viewer::Viewer,
};
use super::{App, AppError, Visibility};
use crate::{
    model::{
        domain::{
            grant::Grant,
            id::{GrantId, RequestId},
            part::Part,
            person::Person,
            refusal::Refusal,
            request::{Relation, Request},
        },
        wire::{self, DeliveryFilter, GrantFilter, Order, Page, Paging, agents::Agent},
    },
    services::{
        config::Config,
        store::{Gauges, PAGE_BYTES, RequestPage, StoreError, Window},
    },
};

const DEFAULT_LIMIT: usize = 100;
const MAX_LIMIT: usize = 1000;
/// A page ends early, with a cursor, once this many records have been looked at.
const MAX_EXAMINED: usize = 10_000;
/// Records read at a time.
const BATCH: usize = 200;

/// The digests of the audiences of calls that the person is not in.
async fn hidden_audiences(
    app: &App,
    config: &Config,
    person: &Person,
) -> Result<Vec<String>, StoreError> {
    let audiences = app.store.call_audiences().await?.into_iter();
    Ok(audiences.filter(|(_, key)| !config.shows(key, person)).map(|(digest, _)| digest).collect())
}

/// The requests of the same run, its parent and its sub-agents that the viewer may see whole.
pub async fn related_requests(
    app: &App,
    viewer: &Viewer<'_>,
    request: &Request,
    limit: usize,
) -> Result<Vec<(Relation, Part)>, StoreError> {
    let found = app.store.related_requests(request, limit).await?;
    // Only those who may see every call of a request may learn its run, which a link would reveal.
    let seen = found.into_iter().filter_map(|other| viewer.part(other));
    let seen = seen.filter(|other| other.is_whole() && other.tenant() == request.tenant());
    Ok(seen.map(|other| (request.relation_of(&other), other)).collect())
}

pub async fn gauges(app: &App) -> Result<Gauges, StoreError> {
    app.store.gauges().await
}

pub async fn deliveries(
    app: &App,
    viewer: &Viewer<'_>,
    filter: &DeliveryFilter,
    paging: &Paging,
) -> Result<Page<wire::Delivery>, AppError> {
    let bounds = viewer.visibility.bounds();
    let mut scan = Scan::new(paging)?;
    while let Some(window) = scan.next_window() {
        let found = app.store.deliveries(&bounds, filter, &window).await?;
        scan.advance(&found);
        scan.seen.extend(found.requests.into_iter().filter_map(|request| viewer.part(request)));
    }
    Ok(scan.into_page(|part| wire::Delivery::of(part)))
}

pub async fn grants<Shown>(
    app: &App,
    viewer: &Viewer<'_>,
    GrantFilter { agent, tenant }: &GrantFilter,
    paging: &Paging,
    show: fn(&Grant) -> Shown,
) -> Result<Page<Shown>, AppError> {
    let cursor = |cursor: &str| cursor.starts_with("grant_").then(|| GrantId::new(cursor));
    let window = window(paging, Order::Descending, cursor)?;
    let grants = app.grants(window.clone(), |grant| {
        viewer.sees_grant(grant)
            && agent.as_ref().is_none_or(|agent| *agent == grant.agent)
            && (tenant.is_none() || *tenant == grant.tenant)
    });
    let Page { items, next_cursor } = page(grants.await?, &window, |grant| grant.id.to_string());
    Ok(Page { items: items.iter().map(show).collect(), next_cursor })
}

/// Lists agents by name. Agents serve every tenant, so a token limited to tenants sees none.
pub async fn agents(
    app: &App,
    visibility: Visibility<'_>,
    paging: &Paging,
) -> Result<Page<Agent>, AppError> {
    let window = window(paging, Order::Ascending, |cursor| Some(cursor.to_owned()))?;
    let (config, registered) = app.refresh_agents().await?;
    let registered = registered.iter().map(|one| Agent::registered(one, config.agent_of(one)));
    let mut agents = Vec::from_iter(config.file_agents().map(Agent::of_file).chain(registered));
    // The key includes the source, as a file agent can share a registered agent's name.
    let key = |agent: &Agent| format!("{} {}", agent.name, agent.source);
    let order = |one: &String, other: &String| match window.order {
        Order::Ascending => one.cmp(other),
        Order::Descending => other.cmp(one),
    };
    agents.retain(|agent| {
        visibility.includes(&agent.name, None)
            && window.after.as_ref().is_none_or(|after| order(&key(agent), after).is_gt())
    });
    agents.sort_by(|one, other| order(&key(one), &key(other)));
    agents.truncate(window.limit);
    Ok(page(agents, &window, key))
}

fn request_window(paging: &Paging) -> Result<Window<RequestId>, Refusal> {
    window(paging, Order::Descending, |cursor| {
        Some(RequestId::new(cursor)).filter(RequestId::is_well_formed)
    })
}

/// Asks for one item more than the page holds, to learn whether another page follows.
fn window<Key>(
    paging: &Paging,
    order: Order,
    key: impl Fn(&str) -> Option<Key>,
) -> Result<Window<Key>, Refusal> {
    let limit = paging.limit.unwrap_or(DEFAULT_LIMIT);
    if !(1..=MAX_LIMIT).contains(&limit) {
        return Err(Refusal::Invalid(format!("limit: must be from 1 to {MAX_LIMIT}")));
    }
    let unknown = || Refusal::Invalid("cursor: not a next_cursor of this list".into());
    let after =
        paging.cursor.as_deref().map(|cursor| key(cursor).ok_or_else(unknown)).transpose()?;
    Ok(Window { after, order: paging.order.unwrap_or(order), limit: limit + 1 })
}

fn page<T, Key>(mut items: Vec<T>, window: &Window<Key>, cursor: impl Fn(&T) -> String) -> Page<T> {
    let has_more = items.len() == window.limit;
    items.truncate(window.limit - 1);
    let next_cursor = if has_more { items.last().map(cursor) } else { None };
    Page { next_cursor, items }
}

/// Fills a page with what the reader may see, so that neither a short page nor its cursor tells
/// of a hidden request.
pub(super) struct Scan {
    page: Window<RequestId>,
    /// The next stretch to read, unless the last one has been read.
    unread: Option<Window<RequestId>>,
    examined: usize,
    pub seen: Vec<Part>,
}

impl Scan {
    pub fn new(paging: &Paging) -> Result<Self, Refusal> {
        let page = request_window(paging)?;
        Ok(Self { unread: Some(page.clone()), page, examined: 0, seen: Vec::new() })
    }

    pub fn next_window(&self) -> Option<Window<RequestId>> {
        if self.seen.len() >= self.page.limit || self.is_large() || self.examined >= MAX_EXAMINED {
            return None;
        }
        self.unread.clone()
    }

    pub fn advance(&mut self, found: &RequestPage) {
        self.examined += found.requests.len();
        let read = self.unread.take().filter(|_| found.next.is_some());
        self.unread =
            read.map(|window| Window { after: found.next.clone(), limit: BATCH, ..window });
    }

    fn is_large(&self) -> bool {
        self.seen.iter().map(|part| part.size()).sum::<usize>() >= PAGE_BYTES
    }

    pub fn into_page<Shown>(mut self, show: impl Fn(&Part) -> Shown) -> Page<Shown> {
        self.seen.truncate(self.page.limit);
        let last_seen = self.seen.last().filter(|_| self.is_large()).map(|part| part.id.clone());
        let Page { items, next_cursor } = page(self.seen, &self.page, |part| part.id.to_string());
        let last_read =
            self.unread.and_then(|window| last_seen.or(window.after)).map(|id| id.to_string());
        Page { items: items.iter().map(show).collect(), next_cursor: next_cursor.or(last_read) }
    }
}
