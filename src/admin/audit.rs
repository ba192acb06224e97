//! `/admin/v1/audit`.

use axum::Json;

use super::bearer::Reader;
use crate::{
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
    Ok(Json(
        reports::audit(&reader.approvals.store, filter, &paging, reader.approvals.clock.now())
            .await?,
    ))
}

/// Verify the hash chain (scope: read)
#[utoipa::path(get, path = "/admin/v1/audit/verify", tag = "admin",
    responses((status = 200, description = "Whether the chain is whole", body = Verification)))]
pub async fn verify_audit(reader: Reader) -> Result<Json<Verification>, Problem> {
    Ok(Json(reports::verify(&reader.approvals.store).await?))
}
