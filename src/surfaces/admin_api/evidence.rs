//! Proof that the audit log is whole.

use axum::{Json, extract::RawQuery};
use http::StatusCode;

use super::bearer::Reader;
use crate::{
    app::queries,
    model::{
        domain::checkpoint::Checkpoint,
        wire::{NoFilter, Page, Paging, SeqRange, Verification},
    },
    services::config::Bounds,
    surfaces::http::{Listing, Problem, parse_query},
};

/// Verify the hash chain (scope: read)
#[utoipa::path(get, path = "/admin/v1/audit/verify", tag = "admin", params(SeqRange),
    responses((status = 200, description = "Whether the chain is whole", body = Verification)))]
pub async fn verify_audit(
    reader: Reader,
    RawQuery(query): RawQuery,
) -> Result<Json<Verification>, Problem> {
    require_full_visibility(&reader)?;
    let range = parse_query(&query.unwrap_or_default())?;
    Ok(Json(queries::verify(&reader.app.store, range).await?))
}

/// List the daily signed checkpoints, newest first (scope: read)
#[utoipa::path(get, path = "/admin/v1/audit/checkpoints", tag = "admin", params(Paging),
    responses((status = 200, description = "A page of checkpoints", body = Page<Checkpoint>)))]
pub async fn list_checkpoints(
    reader: Reader,
    Listing(NoFilter {}, paging): Listing<NoFilter>,
) -> Result<Json<Page<Checkpoint>>, Problem> {
    require_full_visibility(&reader)?;
    Ok(Json(queries::checkpoints(&reader.app.store, &paging).await?))
}

fn require_full_visibility(reader: &Reader) -> Result<(), Problem> {
    if reader.visibility().bounds() == Bounds::default() {
        return Ok(());
    }
    let detail =
        "The chain runs through every agent and tenant, so a narrowed token cannot verify it.";
    Err(Problem::new(StatusCode::FORBIDDEN, "out_of_reach", detail))
}
