//! Searching the audit log.

use std::{
    collections::BTreeSet,
    sync::Arc,
    time::{Duration, Instant},
};

use super::{Viewer, typed_time, window};
use crate::{
    approvals::Failure,
    domain::{
        audit::AuditRow, json::RawJson, person::Person, refusal::Refusal, request::Request,
        time::Timestamp,
    },
    policy::row_condition::RowCondition,
    store::{AuditQuery, Store, StoreError, Window},
    wire::{AuditFilter, AuditPage, Order, Paging, WhenError},
};

/// Rows read at a time.
pub(super) const BATCH: usize = 200;
/// A page ends early, with a cursor, once it has looked at this many rows or tested for this long.
const MAX_EXAMINED: usize = 10_000;
const PATIENCE: Duration = Duration::from_secs(2);

/// A filter, read and checked, with whom it is for.
pub struct AuditSearch {
    pub(super) query: AuditQuery,
    condition: Option<Arc<RowCondition>>,
    person: Option<Person>,
}

pub async fn audit(
    store: &Store,
    viewer: &Viewer<'_>,
    filter: AuditFilter,
    paging: &Paging,
    now: Timestamp,
) -> Result<AuditPage, Failure> {
    AuditSearch::new(viewer, filter, now)?.page(store, paging).await
}

impl AuditSearch {
    pub fn new(viewer: &Viewer, filter: AuditFilter, now: Timestamp) -> Result<Self, Refusal> {
        let invalid = |name, fault| Refusal::Invalid(format!("{name}: {fault}"));
        let since = typed_time("since", &filter.since, now)?;
        let until = typed_time("until", &filter.until, now)?;
        if let Some((since, until)) = since.zip(until).filter(|(since, until)| until < since) {
            let fault = format!("{} is before since, {}", until.to_minute(), since.to_minute());
            return Err(invalid("until", fault));
        }
        let condition = filter.when.as_deref().map(RowCondition::new).transpose();
        Ok(Self {
            condition: condition.map_err(|fault| invalid("when", fault))?.map(Arc::new),
            query: AuditQuery { since, until, last: None, bounds: viewer.reach.bounds(), filter },
            person: viewer.person.clone(),
        })
    }

    pub(super) async fn page(&self, store: &Store, paging: &Paging) -> Result<AuditPage, Failure> {
        let Window { after, order, limit } =
            window(paging, Order::Ascending, |cursor| cursor.parse().ok())?;
        let mut sieve = Sieve {
            page: AuditPage::default(),
            room: limit - 1,
            after,
            examined: 0,
            condition: self.condition.clone(),
            deadline: Instant::now() + PATIENCE,
        };
        loop {
            let takes_all = self.condition.is_none() && sieve.examined == sieve.page.items.len();
            let limit = if takes_all { BATCH.min(sieve.room + 1) } else { BATCH };
            let rows =
                store.audit(&self.query, &Window { after: sieve.after, order, limit }).await?;
            let is_last = rows.len() < limit;
            let hidden = self.hidden_requests(store, &rows).await?;
            // A costly condition must not hold up the threads that take decisions.
            let sifting = tokio::task::spawn_blocking(move || sieve.sift(rows, &hidden));
            sieve = sifting.await.expect("testing a row does not panic");
            if is_last || sieve.page.next_cursor.is_some() {
                return Ok(sieve.page);
            }
        }
    }

    /// A row holds its call's arguments, so it is for those who may see the request.
    async fn hidden_requests(
        &self,
        store: &Store,
        rows: &[AuditRow],
    ) -> Result<BTreeSet<String>, StoreError> {
        let Some(person) = &self.person else { return Ok(BTreeSet::new()) };
        let mut ids = rows.iter().filter_map(|row| row.request.as_deref()).collect();
        let requests: Vec<Request> = store.requests_by_id(&ids).await?;
        for request in requests.iter().filter(|request| request.may_see(person).is_ok()) {
            ids.remove(request.id.as_str());
        }
        Ok(ids.into_iter().map(str::to_owned).collect())
    }
}

/// A page being filled.
struct Sieve {
    page: AuditPage,
    room: usize,
    /// The last row looked at.
    after: Option<i64>,
    examined: usize,
    condition: Option<Arc<RowCondition>>,
    deadline: Instant,
}

impl Sieve {
    /// Sets the page's cursor if it stops before the end of `rows`.
    fn sift(mut self, rows: Vec<AuditRow>, hidden: &BTreeSet<String>) -> Self {
        for row in rows {
            let is_late =
                self.condition.is_some() && self.examined > 0 && Instant::now() > self.deadline;
            if self.room == 0 || self.examined == MAX_EXAMINED || is_late {
                self.page.next_cursor = self.after.map(|seq| seq.to_string());
                break;
            }
            self.after = Some(row.seq);
            self.examined += 1;
            if row.request.as_ref().is_some_and(|id| hidden.contains(id)) {
                continue;
            }
            match self.condition.as_ref().map_or(Ok(true), |condition| condition.holds(&row)) {
                Ok(true) => {}
                Ok(false) => continue,
                Err(error) => self.page.when_errors.push(WhenError { seq: row.seq, error }),
            }
            self.page.items.push(row);
            self.room -= 1;
        }
        self
    }
}

/// What an auditor looks for first in a row's `detail`.
#[derive(Default, serde::Deserialize)]
pub struct Gist {
    pub arguments: Option<RawJson>,
    #[serde(default)]
    voters: Vec<Voter>,
}

#[derive(serde::Deserialize)]
struct Voter {
    person: String,
}

impl Gist {
    pub fn of(row: &AuditRow) -> Self {
        serde_json::from_str(row.detail.text()).unwrap_or_default()
    }

    pub fn voters(&self) -> String {
        Vec::from_iter(self.voters.iter().map(|voter| voter.person.as_str())).join(", ")
    }
}
