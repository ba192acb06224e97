//! `/admin/v1/erasures`.

use axum::{Json, body::Body};

use super::bearer::Manager;
use crate::{
    model::wire::{ErasureReport, NewErasure},
    surfaces::http::Problem,
};

/// Erase every decided request that holds a text (scope: manage)
#[utoipa::path(post, path = "/admin/v1/erasures", tag = "admin", request_body = NewErasure,
    responses((status = 200, description = "The database is done", body = ErasureReport)))]
pub async fn erase(manager: Manager, body: Body) -> Result<Json<ErasureReport>, Problem> {
    let order = manager.json(body).await?;
    Ok(Json(manager.app.erase(&manager.viewer().await?, &manager.name(), &order).await?))
}
