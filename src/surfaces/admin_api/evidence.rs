//! Proof that the audit log is whole.

use axum::{Json, extract::RawQuery};
use http::StatusCode;

use super::bearer::Reader;
use crate::{
    app::queries,
    model::{
        domain::checkpoint::Checkpoint,
        wire::{NoFilter, Page, Paging, Stretch, Verification},
    },
    services::config::Bounds,
    surfaces::http::{Listing, Problem, parse_query},
};

/// Verify the hash chain (scope: read)
#[utoipa::path(get, path = "/admin/v1/audit/verify", tag = "admin", params(Stretch),
    responses((status = 200, description = "Whether the chain is whole", body = Verification)))]
pub async fn verify_audit(
    reader: Reader,
    RawQuery(query): RawQuery,
) -> Result<Json<Verification>, Problem> {
    require_whole_reach(&reader)?;
    let stretch = parse_query(&query.unwrap_or_default())?;
    Ok(Json(queries::verify(&reader.approvals.store, stretch).await?))
}

/// List the daily signed checkpoints, newest first (scope: read)
#[utoipa::path(get, path = "/admin/v1/audit/checkpoints", tag = "admin", params(Paging),
    responses((status = 200, description = "A page of checkpoints", body = Page<Checkpoint>)))]
pub async fn list_checkpoints(
    reader: Reader,
    Listing(NoFilter {}, paging): Listing<NoFilter>,
) -> Result<Json<Page<Checkpoint>>, Problem> {
    require_whole_reach(&reader)?;
    Ok(Json(queries::checkpoints(&reader.approvals.store, &paging).await?))
}

fn require_whole_reach(reader: &Reader) -> Result<(), Problem> {
    if reader.reach().bounds() == Bounds::default() {
        return Ok(());
    }
    let detail =
        "The chain runs through every agent and tenant, so a narrowed token cannot verify it.";
    Err(Problem::new(StatusCode::FORBIDDEN, "out_of_reach", detail))
}
