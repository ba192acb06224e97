//! `/admin/v1/freezes`.

use axum::{Json, body::Body};
use http::StatusCode;

use super::bearer::{Manager, Reader};
use crate::{
    app::Freezer,
    model::{
        domain::id::FreezeId,
        wire::{Freeze, NewFreeze, Page},
    },
    surfaces::http::{Problem, Segments},
};

/// List the freezes in force (scope: read or manage)
#[utoipa::path(get, path = "/admin/v1/freezes", tag = "admin",
    responses((status = 200, description = "All of them, oldest first", body = Page<Freeze>)))]
pub async fn list_freezes(
    manager: Result<Manager, Problem>,
    reader: Result<Reader, Problem>,
) -> Result<Json<Page<Freeze>>, Problem> {
    let freezes = match (manager, reader) {
        (Ok(manager), _) => manager.app.freezes(manager.visibility()).await?,
        (_, Ok(reader)) => reader.app.freezes(reader.visibility()).await?,
        (_, Err(problem)) => return Err(problem),
    };
    Ok(Json(Page { items: freezes.iter().map(|it| Freeze::of(it)).collect(), next_cursor: None }))
}

/// Freeze calls (scope: manage)
#[utoipa::path(post, path = "/admin/v1/freezes", tag = "admin", request_body = NewFreeze,
    responses((status = 201, description = "It holds on every replica", body = Freeze)))]
pub async fn freeze(manager: Manager, body: Body) -> Result<(StatusCode, Json<Freeze>), Problem> {
    let order = manager.json(body).await?;
    let by = Freezer::Admin(&manager.name(), manager.visibility());
    let freeze = manager.app.freeze(&order, by).await?;
    let warning = manager.app.freeze_warning(&freeze, by).await;
    Ok((StatusCode::CREATED, Json(Freeze { warning, ..Freeze::of(&freeze) })))
}

/// Lift a freeze (scope: manage)
#[utoipa::path(delete, path = "/admin/v1/freezes/{id}", tag = "admin", params(("id" = String, Path)),
    responses((status = 200, description = "The freeze as it was", body = Freeze)))]
pub async fn unfreeze(
    manager: Manager,
    Segments(id): Segments<FreezeId>,
) -> Result<Json<Freeze>, Problem> {
    let by = Freezer::Admin(&manager.name(), manager.visibility());
    Ok(Json(Freeze::of(&*manager.app.unfreeze(&id, by).await?)))
}
