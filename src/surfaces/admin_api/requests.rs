//! `/admin/v1/requests`.

use axum::{Json, body::Body};

use super::bearer::{Manager, Reader};
use crate::{
    app::queries,
    model::{
        domain::{id::RequestId, part::Part},
        lifecycle::Canceller,
        wire::{self, Cancelled, Count, Page, Paging, RequestFilter},
    },
    surfaces::http::{Listing, Problem, Segments},
};

type Shown = Result<Json<wire::Request>, Problem>;

/// List requests, masked (scope: read)
#[utoipa::path(get, path = "/admin/v1/requests", tag = "admin", params(RequestFilter, Paging),
    responses((status = 200, description = "A page of requests", body = Page<wire::Request>)))]
pub async fn list_requests(
    reader: Reader,
    Listing(filter, paging): Listing<RequestFilter>,
) -> Result<Json<Page<wire::Request>>, Problem> {
    let viewer = reader.viewer().await?;
    let show = wire::Request::for_operator;
    Ok(Json(queries::requests(&reader.app, &viewer, &filter, &paging, show).await?))
}

/// Count the requests that a filter lists (scope: read)
#[utoipa::path(get, path = "/admin/v1/requests/count", tag = "admin", params(RequestFilter),
    responses((status = 200, description = "How many match", body = Count)))]
pub async fn count_requests(
    reader: Reader,
    Listing(filter, _): Listing<RequestFilter>,
) -> Result<Json<Count>, Problem> {
    Ok(Json(queries::count_requests(&reader.app, &reader.viewer().await?, &filter).await?))
}

/// Read one request, masked (scope: read)
#[utoipa::path(get, path = "/admin/v1/requests/{id}", tag = "admin", params(("id" = String, Path)),
    responses((status = 200, description = "The request", body = wire::Request)))]
pub async fn show_request(reader: Reader, Segments(id): Segments<RequestId>) -> Shown {
    let request = reader.viewer().await?.request(&reader.app, &id).await?;
    Ok(Json(wire::Request::for_operator(&request)))
}

/// Cancel a request, and call its agent back (scope: manage)
#[utoipa::path(post, path = "/admin/v1/requests/{id}/cancel", tag = "admin", params(("id" = String, Path)),
    responses((status = 200, description = "The request", body = wire::Request)))]
pub async fn cancel_one(manager: Manager, Segments(id): Segments<RequestId>) -> Shown {
    manager.viewer().await?.require_every_call(&manager.app, &id).await?;
    let request =
        manager.app.cancel(manager.visibility(), &id, Canceller::Admin(&manager.name())).await?;
    Ok(Json(wire::Request::for_operator(&Part::whole(request))))
}

/// Cancel every pending or unreceived request that matches a filter (scope: manage)
#[utoipa::path(post, path = "/admin/v1/requests/cancel", tag = "admin", request_body = RequestFilter,
    responses((status = 200, description = "What was cancelled", body = Cancelled)))]
pub async fn cancel_matching(manager: Manager, body: Body) -> Result<Json<Cancelled>, Problem> {
    let filter: RequestFilter = manager.json(body).await?;
    if filter.q.is_some() || filter.outcome.is_some() {
        return Err(Problem::invalid(
            "q and outcome only list requests. List them, and cancel each by its id.",
        ));
    }
    if filter == RequestFilter::default() {
        return Err(Problem::invalid(
            r#"Give at least one filter. {"status":"pending"} cancels everything that waits."#,
        ));
    }
    let viewer = manager.viewer().await?;
    let cancelled = manager
        .app
        .cancel_matching(
            viewer.visibility,
            |request| viewer.sees_every_call(request),
            &filter,
            Canceller::Admin(&manager.name()),
        )
        .await?;
    Ok(Json(Cancelled { cancelled }))
}
