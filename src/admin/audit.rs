//! `/admin/v1/audit`.

use axum::Json;
use http::StatusCode;

use super::bearer::Reader;
use crate::{
    config::Bounds,
    domain::audit::AuditRow,
    reports,
    web::{Listing, Problem},
    wire::{AuditFilter, Page, Paging, Verification},
};

/// List audit rows (scope: read)
#[utoipa::path(get, path = "/admin/v1/audit", tag = "admin", params(AuditFilter, Paging),
    responses((status = 200, description = "A page of rows", body = Page<AuditRow>)))]
pub async fn list_audit(
    reader: Reader,
    Listing(filter, paging): Listing<AuditFilter>,
) -> Result<Json<Page<AuditRow>>, Problem> {
    let (approvals, viewer) = (&reader.approvals, reader.viewer().await?);
    Ok(Json(
        reports::audit(&approvals.store, &viewer, filter, &paging, approvals.clock.now()).await?,
    ))
}

/// Verify the hash chain (scope: read)
#[utoipa::path(get, path = "/admin/v1/audit/verify", tag = "admin",
    responses((status = 200, description = "Whether the chain is whole", body = Verification)))]
pub async fn verify_audit(reader: Reader) -> Result<Json<Verification>, Problem> {
    if reader.reach().bounds() != Bounds::default() {
        let detail =
            "The chain runs through every agent and tenant, so a narrowed token cannot verify it.";
        return Err(Problem::new(StatusCode::FORBIDDEN, "out_of_reach", detail));
    }
    Ok(Json(reports::verify(&reader.approvals.store).await?))
}
