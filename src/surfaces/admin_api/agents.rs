//! `/admin/v1/agents`.

use std::sync::Arc;

use axum::{
    Json,
    body::{Body, HttpBody},
    response::{IntoResponse, Response},
};
use http::{StatusCode, header::CACHE_CONTROL};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::bearer::{Manager, Reader};
use crate::{
    app::{AgentFailure, Approvals, queries},
    model::wire::{
        NoFilter, Page, Paging,
        agents::{Agent, Issued, NewAgent, Rotation},
    },
    surfaces::http::{Listing, Problem, Segments},
};

pub fn routes() -> OpenApiRouter<Arc<Approvals>> {
    OpenApiRouter::new()
        .routes(routes!(list_agents, register_agent))
        .routes(routes!(rotate_agent))
        .routes(routes!(remove_agent))
}

/// List agents, from the file and registered (scope: read)
#[utoipa::path(get, path = "/admin/v1/agents", tag = "admin", params(Paging),
    responses((status = 200, description = "A page of agents", body = Page<Agent>)))]
async fn list_agents(
    reader: Reader,
    Listing(NoFilter {}, paging): Listing<NoFilter>,
) -> Result<Json<Page<Agent>>, Problem> {
    Ok(Json(queries::agents(&reader.approvals, reader.reach(), &paging).await?))
}

/// Register an agent (scope: manage)
#[utoipa::path(post, path = "/admin/v1/agents", tag = "admin", request_body = NewAgent,
    responses((status = 201, description = "The agent and its secret", body = Issued)))]
async fn register_agent(manager: Manager, body: Body) -> Result<Response, Problem> {
    let agent = manager.json(body).await?;
    let issued = manager.approvals.register_agent(manager.reach(), &manager.name(), agent).await?;
    Ok(shown_once(StatusCode::CREATED, issued))
}

/// Give a registered agent a new secret (scope: manage)
#[utoipa::path(post, path = "/admin/v1/agents/{name}/rotate", tag = "admin",
    params(("name" = String, Path)), request_body = Option<Rotation>,
    responses((status = 200, description = "The agent and its new secret", body = Issued)))]
async fn rotate_agent(
    manager: Manager,
    Segments(name): Segments<String>,
    body: Body,
) -> Result<Response, Problem> {
    let rotation =
        if body.is_end_stream() { Rotation::default() } else { manager.json(body).await? };
    let overlap = rotation.overlap().map_err(Problem::invalid)?;
    let issued =
        manager.approvals.rotate_agent(manager.reach(), &manager.name(), &name, overlap).await?;
    Ok(shown_once(StatusCode::OK, issued))
}

/// Remove a registered agent (scope: manage)
#[utoipa::path(delete, path = "/admin/v1/agents/{name}", tag = "admin", params(("name" = String, Path)),
    responses((status = 200, description = "The agent as it was", body = Agent)))]
async fn remove_agent(
    manager: Manager,
    Segments(name): Segments<String>,
) -> Result<Json<Agent>, Problem> {
    Ok(Json(manager.approvals.remove_agent(manager.reach(), &manager.name(), &name).await?))
}

fn shown_once(status: StatusCode, issued: Issued) -> Response {
    (status, [(CACHE_CONTROL, "no-store")], Json(issued)).into_response()
}

impl From<AgentFailure> for Problem {
    fn from(failure: AgentFailure) -> Self {
        let (status, code) = match failure {
            AgentFailure::Store(error) => return error.into(),
            AgentFailure::Invalid(fault) => return Self::invalid(fault),
            AgentFailure::NotFound => (StatusCode::NOT_FOUND, "not_found"),
            AgentFailure::OutOfReach => (StatusCode::FORBIDDEN, "out_of_reach"),
            AgentFailure::NameTaken => (StatusCode::CONFLICT, "name_taken"),
            AgentFailure::InFile => (StatusCode::CONFLICT, "agent_in_file"),
            AgentFailure::Overtaken => (StatusCode::CONFLICT, "agent_changed"),
        };
        Self::new(status, code, failure)
    }
}
