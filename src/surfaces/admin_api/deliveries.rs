//! `/admin/v1/deliveries`.

use axum::{
    Json,
    body::{Body, HttpBody},
};

use super::bearer::{Manager, Reader};
use crate::{
    app::queries,
    model::{
        domain::delivery::request_of,
        wire::{Delivery, DeliveryFilter, Page, Paging, Retry},
    },
    surfaces::http::{Listing, Problem, Segments},
};

/// List callbacks (scope: read)
#[utoipa::path(get, path = "/admin/v1/deliveries", tag = "admin", params(DeliveryFilter, Paging),
    responses((status = 200, description = "A page of deliveries", body = Page<Delivery>)))]
pub async fn list_deliveries(
    reader: Reader,
    Listing(filter, paging): Listing<DeliveryFilter>,
) -> Result<Json<Page<Delivery>>, Problem> {
    let viewer = reader.viewer().await?;
    Ok(Json(queries::deliveries(&reader.app, &viewer, &filter, &paging).await?))
}

/// Send a callback again (scope: manage)
#[utoipa::path(post, path = "/admin/v1/deliveries/{id}/retry", tag = "admin",
    params(("id" = String, Path, description = "The delivery's id, or its request's")),
    request_body = Option<Retry>,
    responses((status = 200, description = "The delivery, pending again", body = Delivery)))]
pub async fn retry_delivery(
    manager: Manager,
    Segments(id): Segments<String>,
    body: Body,
) -> Result<Json<Delivery>, Problem> {
    let retry = if body.is_end_stream() { Retry::default() } else { manager.json(body).await? };
    manager.viewer().await?.require_every_call(&manager.app, &request_of(&id)).await?;
    Ok(Json(Delivery::of(
        &manager
            .app
            .retry_delivery(manager.visibility(), &id, &manager.name(), retry.force)
            .await?,
    )))
}
