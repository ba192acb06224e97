//! Searching the audit log.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use super::{
    BATCH, MAX_EXAMINED, Viewer,
    audit_access::{Access, Seen},
    dates, window,
};
use crate::{
    app::{App, AppError},
    model::{
        domain::{
            audit::{AuditRow, Event},
            json::RawJson,
            mask::ERASED,
            person::Person,
            refusal::Refusal,
            time::Timestamp,
        },
        policy::row_condition::RowCondition,
        wire::{AuditFilter, AuditPage, Order, Paging, WhenError},
    },
    services::{
        config::Config,
        store::{AuditQuery, AuditRows, PAGE_BYTES, Store, StoreError, Window},
    },
};

/// A page also ends early, with a cursor, once its condition has been tested for this long.
const FILTER_TIMEOUT: Duration = Duration::from_secs(2);

/// A validated audit filter, and the person who is searching.
pub struct AuditSearch {
    pub(super) query: AuditQuery,
    condition: Option<Arc<RowCondition>>,
    pub(super) person: Option<Person>,
    config: Arc<Config>,
    /// Whether to omit partly hidden rows, which would fail verification.
    pub(super) needs_whole_rows: bool,
    pub(super) is_export: bool,
}

pub async fn audit(
    app: &App,
    viewer: &Viewer<'_>,
    filter: AuditFilter,
    paging: &Paging,
) -> Result<AuditPage, AppError> {
    let search = AuditSearch::new(viewer, filter, app.clock.now())?;
    let mut page = search.page(&app.store, paging).await?;
    mark_withdrawn(&app.store, &mut page).await?;
    Ok(page)
}

/// A row never changes, so only a later row tells that an approval was taken back.
pub(super) async fn mark_withdrawn(store: &Store, page: &mut AuditPage) -> Result<(), AppError> {
    let approvals = page.items.iter().filter(|row| row.event == Event::Approved.as_str());
    let calls =
        approvals.filter_map(|row| Some((row.seq, row.request.clone()?, row.call.clone()?)));
    let calls = Vec::from_iter(calls);
    let requests = calls.iter().map(|(_, request, _)| request.as_str()).collect();
    let withdrawn = store.withdrawn_calls(&requests).await?;
    for (seq, request, call) in calls {
        if withdrawn.contains(&(request, call)) {
            page.withdrawn.push(seq);
        }
    }
    Ok(())
}

impl AuditSearch {
    pub fn new(viewer: &Viewer, filter: AuditFilter, now: Timestamp) -> Result<Self, Refusal> {
        let invalid = |name, fault| Refusal::Invalid(format!("{name}: {fault}"));
        let (since, until) = dates::read(&filter.since, &filter.until, now)?;
        if let Some((since, until)) = since.zip(until).filter(|(since, until)| until < since) {
            let fault = format!("{} is before since, {}", until.to_minute(), since.to_minute());
            return Err(invalid("until", fault));
        }
        let condition = filter.when.as_deref().map(RowCondition::new).transpose();
        Ok(Self {
            condition: condition.map_err(|fault| invalid("when", fault))?.map(Arc::new),
            query: AuditQuery {
                since,
                until,
                last: None,
                keeps_chain: false,
                bounds: viewer.visibility.bounds(),
                filter,
            },
            person: viewer.person.clone(),
            config: viewer.config.clone(),
            needs_whole_rows: false,
            is_export: false,
        })
    }

    /// The start and the exclusive end of the time that is searched.
    pub fn period(&self) -> (Option<Timestamp>, Option<Timestamp>) {
        (self.query.since, self.query.until)
    }

    pub(super) fn window(paging: &Paging) -> Result<Window<i64>, Refusal> {
        window(paging, Order::Ascending, |cursor| cursor.parse().ok())
    }

    pub(super) async fn page(&self, store: &Store, paging: &Paging) -> Result<AuditPage, AppError> {
        let Window { after, order, limit } = Self::window(paging)?;
        let mut page_filter = PageFilter {
            page: AuditPage::default(),
            room: limit - 1,
            bytes: 0,
            after,
            examined: 0,
            condition: self.condition.clone(),
            deadline: Instant::now() + FILTER_TIMEOUT,
        };
        loop {
            let takes_all =
                self.condition.is_none() && page_filter.examined == page_filter.page.items.len();
            let limit = if takes_all { BATCH.min(page_filter.room + 1) } else { BATCH };
            let AuditRows { rows, is_last } = store
                .audit(&self.query, &Window { after: page_filter.after, order, limit })
                .await?;
            let rows = self.readable(store, rows).await?;
            // A costly condition must not hold up the threads that take decisions.
            let filtering = tokio::task::spawn_blocking(move || page_filter.filter_rows(rows));
            page_filter = filtering.await.expect("testing a row does not panic");
            if is_last || page_filter.page.next_cursor.is_some() {
                return Ok(page_filter.page);
            }
        }
    }

    /// Each row's number, and as much of the row as the person may read.
    async fn readable(
        &self,
        store: &Store,
        rows: Vec<AuditRow>,
    ) -> Result<Vec<(i64, Option<AuditRow>)>, AppError> {
        let Some(person) = &self.person else {
            return Ok(rows.into_iter().map(|row| (row.seq, Some(row))).collect());
        };
        let seen = Seen::load(store, &self.config, person, &rows).await?;
        // A page may pass over a request that cannot be read, but an export would look whole.
        let mut requests = rows.iter().filter_map(|row| row.request.as_deref());
        if let Some(id) =
            requests.find(|id| self.is_export && store.set_aside.holds(id) && !seen.has(id))
        {
            return Err(StoreError::Unreadable(id.to_owned()).into());
        }
        let shown = |row| match seen.access(row) {
            Access::Whole(row) => Some(row),
            Access::Partial(row) if !self.needs_whole_rows => Some(row),
            Access::Partial(_) | Access::None => None,
        };
        Ok(rows.into_iter().map(|row| (row.seq, shown(row))).collect())
    }
}

/// A page being filled.
struct PageFilter {
    page: AuditPage,
    room: usize,
    bytes: usize,
    /// The last row looked at.
    after: Option<i64>,
    examined: usize,
    condition: Option<Arc<RowCondition>>,
    deadline: Instant,
}

impl PageFilter {
    /// Sets the page's cursor if it stops before the end of `rows`.
    fn filter_rows(mut self, rows: Vec<(i64, Option<AuditRow>)>) -> Self {
        for (seq, row) in rows {
            let is_late =
                self.condition.is_some() && self.examined > 0 && Instant::now() > self.deadline;
            // Only a visible row gives a full page a cursor, or the cursor would reveal a hidden
            // match.
            if (self.room == 0 || self.bytes >= PAGE_BYTES) && row.is_some() {
                self.page.next_cursor = self.page.items.last().map(|last| last.seq.to_string());
                break;
            }
            if self.examined == MAX_EXAMINED || is_late {
                self.page.next_cursor = self.after.map(|seq| seq.to_string());
                break;
            }
            self.after = Some(seq);
            self.examined += 1;
            let Some(row) = row else { continue };
            match self.condition.as_ref().map_or(Ok(true), |condition| condition.holds(&row)) {
                Ok(true) => {}
                Ok(false) => continue,
                Err(error) => self.page.when_errors.push(WhenError { seq: row.seq, error }),
            }
            self.bytes += row.detail.text().len();
            self.page.items.push(row);
            self.room -= 1;
        }
        self
    }
}

/// What an auditor looks for first in a row's `detail`.
#[derive(Default, serde::Deserialize)]
pub struct DetailSummary {
    pub arguments: Option<RawJson>,
    /// What a person asked, if the call was sent back.
    pub question: Option<String>,
    #[serde(default)]
    voters: Vec<Voter>,
}

#[derive(serde::Deserialize)]
struct Voter {
    person: String,
}

impl DetailSummary {
    pub fn of(row: &AuditRow) -> Self {
        let mut summary: Self = serde_json::from_str(row.detail.text()).unwrap_or_default();
        if row.erased.is_some() {
            summary.arguments = summary.arguments.map(|_| RawJson::of(&ERASED));
        }
        summary
    }

    pub fn voters(&self) -> String {
        Vec::from_iter(self.voters.iter().map(|voter| voter.person.as_str())).join(", ")
    }
}
