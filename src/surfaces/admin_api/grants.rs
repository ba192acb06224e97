//! `/admin/v1/grants`.

use axum::Json;

use super::bearer::{Manager, Reader};
use crate::{
    app::{Revoker, queries},
    model::{
        domain::id::GrantId,
        wire::{Grant, GrantFilter, Page, Paging},
    },
    surfaces::http::{Listing, Problem, Segments},
};

/// List the grants in force (scope: read)
#[utoipa::path(get, path = "/admin/v1/grants", tag = "admin", params(GrantFilter, Paging),
    responses((status = 200, description = "A page of grants", body = Page<Grant>)))]
pub async fn list_grants(
    reader: Reader,
    Listing(filter, paging): Listing<GrantFilter>,
) -> Result<Json<Page<Grant>>, Problem> {
    Ok(Json(
        queries::grants(&reader.app, &reader.viewer().await?, &filter, &paging, Grant::of).await?,
    ))
}

/// Revoke a grant (scope: manage)
#[utoipa::path(delete, path = "/admin/v1/grants/{id}", tag = "admin", params(("id" = String, Path)),
    responses((status = 200, description = "The grant as it was", body = Grant)))]
pub async fn revoke_grant(
    manager: Manager,
    Segments(id): Segments<GrantId>,
) -> Result<Json<Grant>, Problem> {
    let viewer = manager.viewer().await?;
    let is_seen = |grant: &_| viewer.sees_grant(grant);
    let grant = manager.app.revoke(is_seen, &id, Revoker::Admin(&manager.name())).await?;
    Ok(Json(Grant::of(&grant)))
}
