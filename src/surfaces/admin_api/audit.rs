//! `/admin/v1/audit`: searching the log, verifying it, and its checkpoints.

use axum::{
    Json,
    extract::RawQuery,
    response::{IntoResponse, Response},
};
use http::StatusCode;

use super::bearer::Reader;
use crate::{
    app::{
        AppError,
        queries::{self, AuditSearch},
    },
    model::{
        domain::checkpoint::Checkpoint,
        wire::{AuditFilter, AuditPage, Export, NoFilter, Page, Paging, SeqRange, Verification},
    },
    services::config::Bounds,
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
    let app = &reader.app;
    let viewer = reader.viewer().await?;
    let Some(format) = format else {
        let page = queries::audit(app, &viewer, filter, &paging).await?;
        return Ok(Json(page).into_response());
    };
    let search = AuditSearch::new(&viewer, filter, app.clock.now()).map_err(AppError::from)?;
    Ok(audit_file(format, queries::export(app, &reader.name(), search, format, paging).await?))
}

/// Verify the hash chain (scope: read)
#[utoipa::path(get, path = "/admin/v1/audit/verify", tag = "admin", params(SeqRange),
    responses((status = 200, description = "Whether the chain is whole", body = Verification)))]
pub async fn verify_audit(
    reader: Reader,
    RawQuery(query): RawQuery,
) -> Result<Json<Verification>, Problem> {
    require_full_visibility(&reader)?;
    let range = parse_query(&query.unwrap_or_default())?;
    Ok(Json(queries::verify(&reader.app, range).await?))
}

/// List the daily signed checkpoints, newest first (scope: read)
#[utoipa::path(get, path = "/admin/v1/audit/checkpoints", tag = "admin", params(Paging),
    responses((status = 200, description = "A page of checkpoints", body = Page<Checkpoint>)))]
pub async fn list_checkpoints(
    reader: Reader,
    Listing(NoFilter {}, paging): Listing<NoFilter>,
) -> Result<Json<Page<Checkpoint>>, Problem> {
    require_full_visibility(&reader)?;
    Ok(Json(queries::checkpoints(&reader.app, &paging).await?))
}

fn require_full_visibility(reader: &Reader) -> Result<(), Problem> {
    if reader.visibility().bounds() == Bounds::default() {
        return Ok(());
    }
    let detail =
        "The chain runs through every agent and tenant, so a narrowed token cannot verify it.";
    Err(Problem::new(StatusCode::FORBIDDEN, "out_of_reach", detail))
}
