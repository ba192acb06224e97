//! Every match of a search as one file, made a page at a time.

use std::collections::BTreeSet;

use futures_util::{Stream, StreamExt, stream};

use super::{
    BATCH,
    audit::{AuditSearch, mark_withdrawn},
    spreadsheet,
};
use crate::{
    app::{App, AppError},
    model::{
        domain::{
            audit::{AuditEntry, AuditRow, Detail},
            call::Via,
            change::Change,
            refusal::Refusal,
        },
        wire::{AuditFilter, AuditPage, ExportFormat, Order, Paging},
    },
    services::{
        config::Bounds,
        store::{AuditQuery, Store},
    },
};

/// This line is not a valid row in either format, so a program that reads the file notices it.
const CUT_SHORT: &[u8] = b"ERROR: this export is incomplete, because the database failed.\n";

/// Records that `actor` exports, and then streams the matches up to the newest row. An error after
/// the first page is a stream item.
pub async fn export(
    app: &App,
    actor: &str,
    mut search: AuditSearch,
    format: ExportFormat,
    paging: Paging,
) -> Result<impl Stream<Item = Result<Vec<u8>, AppError>> + use<>, AppError> {
    if paging.limit.is_some() {
        return Err(Refusal::Invalid("limit: an export holds every match".into()).into());
    }
    AuditSearch::window(&paging)?;
    record(app, actor, &search, format).await?;
    let store = app.store.clone();
    search.query.last = Some(store.audit_head().await?.seq);
    search.is_export = true;
    search.needs_whole_rows = matches!(format, ExportFormat::JsonLines);
    search.query.keeps_chain = search.needs_whole_rows && filters(&search).is_empty();
    let paging = Paging { limit: Some(BATCH), ..paging };
    let attesting = BTreeSet::new();
    let mut pages = Pages { store, search, format, paging, is_done: false, attesting };
    let mut first = match format {
        ExportFormat::Csv => spreadsheet::header(),
        ExportFormat::JsonLines => Vec::new(),
    };
    first.extend(pages.next().await?.unwrap_or_default());
    let rest = stream::try_unfold(pages, |mut pages| async move {
        Ok(pages.next().await?.map(|text| (text, pages)))
    });
    Ok(stream::iter([Ok(first)]).chain(rest.flat_map(end_with_error_line)))
}

/// The names of the filters that are set, apart from the dates.
fn filters(search: &AuditSearch) -> Vec<&'static str> {
    let AuditFilter { agent, tenant, request, tool, actor: by, event, when, since: _, until: _ } =
        &search.query.filter;
    let filters = [
        ("agent", agent.is_some()),
        ("tenant", tenant.is_some()),
        ("request", request.is_some()),
        ("tool", tool.is_some()),
        ("actor", by.is_some()),
        ("event", event.is_some()),
        ("when", when.is_some()),
    ];
    filters.iter().filter(|(_, is_set)| *is_set).map(|it| it.0).collect()
}

async fn record(
    app: &App,
    actor: &str,
    search: &AuditSearch,
    format: ExportFormat,
) -> Result<(), AppError> {
    let filters = filters(search);
    let (since, until) = search.period();
    let detail = Detail::Exported { format: format.as_str(), filters: &filters, since, until };
    let via = if search.person.is_some() { Via::Person } else { Via::Admin };
    let audit = vec![AuditEntry::new(app.clock.now(), &detail).by(Some(actor), via)];
    let _ = app.store.commit(Change { audit, ..Change::default() }).await?;
    Ok(())
}

/// Writes an error line before aborting, because a proxy may turn the abort into a clean end.
fn end_with_error_line(
    text: Result<Vec<u8>, AppError>,
) -> impl Stream<Item = Result<Vec<u8>, AppError>> {
    let warning = text.as_ref().err().map(|error| {
        tracing::error!(%error, "an export was cut short");
        Ok(CUT_SHORT.to_vec())
    });
    stream::iter(warning).chain(stream::once(async {
        // Yield, so that hyper flushes the error line before we abort.
        tokio::task::yield_now().await;
        text
    }))
}

struct Pages {
    store: Store,
    search: AuditSearch,
    format: ExportFormat,
    paging: Paging,
    is_done: bool,
    /// The `erased` rows that attest rows of the export, and have not been in it so far.
    attesting: BTreeSet<i64>,
}

impl Pages {
    async fn next(&mut self) -> Result<Option<Vec<u8>>, AppError> {
        if self.is_done {
            return self.next_attesting_row().await;
        }
        let mut page = self.search.page(&self.store, &self.paging).await?;
        self.paging.cursor = page.next_cursor.take();
        self.is_done = self.paging.cursor.is_none();
        Ok(Some(match self.format {
            ExportFormat::Csv => {
                mark_withdrawn(&self.store, &mut page).await?;
                spreadsheet::rows(&page)
            }
            ExportFormat::JsonLines => self.json_lines(&page),
        }))
    }

    fn json_lines(&mut self, page: &AuditPage) -> Vec<u8> {
        let AuditQuery { keeps_chain, bounds, .. } = &self.search.query;
        let is_chain = *keeps_chain
            && *bounds == Bounds::default()
            && self.paging.order != Some(Order::Descending);
        let mut text = Vec::new();
        for row in &page.items {
            row.write_line(&mut text);
            self.attesting.remove(&row.seq);
            self.attesting.extend(row.erased.iter().filter(|_| is_chain).map(|it| it.by));
        }
        text
    }

    async fn next_attesting_row(&mut self) -> Result<Option<Vec<u8>>, AppError> {
        let Some(seq) = self.attesting.pop_first() else { return Ok(None) };
        let mut text = Vec::new();
        if let Some(row) = self.store.audit_row(seq).await? {
            AuditRow { out_of_sequence: true, ..row }.write_line(&mut text);
        }
        Ok(Some(text))
    }
}
