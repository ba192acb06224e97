//! `/admin/v1/audit`.

use axum::{
    Json,
    extract::RawQuery,
    response::{IntoResponse, Response},
};

use super::bearer::Reader;
use crate::{
    app::{
        AppError,
        queries::{self, AuditSearch},
    },
    model::wire::{AuditFilter, AuditPage, Export, Paging},
    surfaces::http::{Listing, Problem, audit_file, parse_query},
};

/// List or export audit rows (scope: read)
#[utoipa::path(get, path = "/admin/v1/audit", tag = "admin", params(AuditFilter, Paging, Export),
    responses((status = 200, description = "A page of rows, or with `format` every match", content(
        (AuditPage = "application/json"), (String = "text/csv"), (String = "application/x-ndjson")))))]
pub async fn list_audit(reader: Reader, RawQuery(query): RawQuery) -> Result<Response, Problem> {
    let query = query.unwrap_or_default();
    let Listing(filter, paging) = Listing::read(&query, &["format"])?;
    let Export { format } = parse_query(&query)?;
    let (store, now) = (&reader.app.store, reader.app.clock.now());
    let viewer = reader.viewer().await?;
    let Some(format) = format else {
        let page = queries::audit(store, &viewer, filter, &paging, now).await?;
        return Ok(Json(page).into_response());
    };
    let search = AuditSearch::new(&viewer, filter, now).map_err(AppError::from)?;
    Ok(audit_file(format, queries::export(store.clone(), search, format, paging).await?))
}
