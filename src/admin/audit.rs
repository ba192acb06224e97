//! `/admin/v1/audit`.

use axum::Json;

use super::bearer::Reader;
use crate::{
    domain::audit::AuditRow,
    reports,
    web::{Listing, Problem},
    wire::{AuditFilter, Page, Paging},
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
