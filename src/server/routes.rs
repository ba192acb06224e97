//! Combines all routes in one router, and defines those that need no token.

use std::sync::{Arc, LazyLock};

use axum::{Json, Router, extract::State, middleware, response::IntoResponse, routing::get};
use http::{StatusCode, request::Parts};
use serde::Serialize;
use tokio_util::sync::CancellationToken;
use utoipa::ToSchema;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{metrics, openapi, trace::trace};
use crate::{
    app::App,
    model::signing::receipt::{self, KeySet},
    surfaces::{
        admin_api,
        agent_api::{self, AgentApi},
        console,
        http::Problem,
    },
};

/// `others` are the routes that the OpenAPI document leaves out, apart from the console's.
pub fn all(app: Arc<App>, others: Router, stopping: CancellationToken) -> Router {
    let public = OpenApiRouter::new()
        .routes(routes!(healthz))
        .routes(routes!(readyz))
        .routes(routes!(jwks))
        .with_state(app.clone())
        .merge(metrics::routes(app.clone()));
    let agents = agent_api::routes(AgentApi { app: app.clone(), stopping });
    let (api, document) =
        public.merge(agents).merge(admin_api::routes(app.clone())).split_for_parts();
    let document = Arc::new(LazyLock::new(move || openapi::complete(document)));
    let unrouted = |problem: fn() -> Problem| {
        let app = app.clone();
        move |request: Parts| console::unrouted(app, request, problem())
    };
    api.route("/openapi.json", get(async move || Json(&**document).into_response()))
        .merge(others)
        .merge(console::routes(app.clone()))
        .fallback(unrouted(Problem::no_route))
        .method_not_allowed_fallback(unrouted(wrong_method))
        .layer(middleware::from_fn(trace))
}

fn wrong_method() -> Problem {
    let detail = "This route does not take that method.";
    Problem::new(StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed", detail)
}

#[derive(Serialize, ToSchema)]
struct Health {
    ok: bool,
}

/// The process is alive
#[utoipa::path(get, path = "/healthz", tag = "probes", responses((status = 200, description = "Alive", body = Health)))]
async fn healthz() -> Json<Health> {
    Json(Health { ok: true })
}

/// The database answers, and takes writes
#[utoipa::path(get, path = "/readyz", tag = "probes", responses((status = 200, description = "Ready", body = Health)))]
async fn readyz(State(app): State<Arc<App>>) -> Result<Json<Health>, Problem> {
    app.check_database().await?;
    Ok(Json(Health { ok: true }))
}

/// The public keys that verify receipts
#[utoipa::path(get, path = "/.well-known/jwks.json", tag = "receipts",
    responses((status = 200, description = "One for each `signing_key`", body = KeySet)))]
async fn jwks(State(app): State<Arc<App>>) -> Json<KeySet> {
    Json(receipt::key_set(&app.config().signing_keys))
}
