//! Every match of a search as one file, made a page at a time.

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
            audit::{AuditEntry, Detail},
            call::Via,
            change::Change,
            refusal::Refusal,
        },
        wire::{AuditFilter, AuditPage, ExportFormat, Paging},
    },
    services::store::Store,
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
    search.needs_whole_rows = matches!(format, ExportFormat::JsonLines);
    let paging = Paging { limit: Some(BATCH), ..paging };
    let mut pages = Pages { store, search, format, paging, is_done: false };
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

async fn record(
    app: &App,
    actor: &str,
    search: &AuditSearch,
    format: ExportFormat,
) -> Result<(), AppError> {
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
    let filters = Vec::from_iter(filters.iter().filter(|(_, is_set)| *is_set).map(|it| it.0));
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
}

impl Pages {
    async fn next(&mut self) -> Result<Option<Vec<u8>>, AppError> {
        if self.is_done {
            return Ok(None);
        }
        let mut page = self.search.page(&self.store, &self.paging).await?;
        self.paging.cursor = page.next_cursor.take();
        self.is_done = self.paging.cursor.is_none();
        Ok(Some(match self.format {
            ExportFormat::Csv => {
                mark_withdrawn(&self.store, &mut page).await?;
                spreadsheet::rows(&page)
            }
            ExportFormat::JsonLines => json_lines(&page),
        }))
    }
}

fn json_lines(page: &AuditPage) -> Vec<u8> {
    let mut text = Vec::new();
    for row in &page.items {
        serde_json::to_writer(&mut text, row).expect("a row has only string keys");
        text.push(b'\n');
    }
    text
}
