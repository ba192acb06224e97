//! `/admin/v1/agents`.

use std::sync::Arc;

use axum::{
    Json,
    body::{Body, HttpBody},
    response::{IntoResponse, Response},
};
use http::{StatusCode, header::CACHE_CONTROL};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::bearer::{Decider, Manager, Reader};
use crate::{
    app::{AgentError, App, queries},
    model::wire::{
        NoFilter, Page, Paging,
        agents::{Agent, Issued, IssuedKey, NewAgent, Rotation},
    },
    surfaces::http::{Listing, Problem, Segments},
};

pub fn routes() -> OpenApiRouter<Arc<App>> {
    OpenApiRouter::new()
        .routes(routes!(list_agents, register_agent))
        .routes(routes!(rotate_agent))
        .routes(routes!(remove_agent))
        .routes(routes!(issue_key))
}

/// List agents, from the file and registered (scope: read)
#[utoipa::path(get, path = "/admin/v1/agents", tag = "admin", params(Paging),
    responses((status = 200, description = "A page of agents", body = Page<Agent>)))]
async fn list_agents(
    reader: Reader,
    Listing(NoFilter {}, paging): Listing<NoFilter>,
) -> Result<Json<Page<Agent>>, Problem> {
    Ok(Json(queries::agents(&reader.app, reader.visibility(), &paging).await?))
}

/// Register an agent (scope: manage)
#[utoipa::path(post, path = "/admin/v1/agents", tag = "admin", request_body = NewAgent,
    responses((status = 201, description = "The agent and its secret", body = Issued)))]
async fn register_agent(manager: Manager, body: Body) -> Result<Response, Problem> {
    let agent = manager.json(body).await?;
    let issued = manager.app.register_agent(manager.visibility(), &manager.name(), agent).await?;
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
        manager.app.rotate_agent(manager.visibility(), &manager.name(), &name, overlap).await?;
    Ok(shown_once(StatusCode::OK, issued))
}

/// Remove a registered agent (scope: manage)
#[utoipa::path(delete, path = "/admin/v1/agents/{name}", tag = "admin", params(("name" = String, Path)),
    responses((status = 200, description = "The agent as it was", body = Agent)))]
async fn remove_agent(
    manager: Manager,
    Segments(name): Segments<String>,
) -> Result<Json<Agent>, Problem> {
    Ok(Json(manager.app.remove_agent(manager.visibility(), &manager.name(), &name).await?))
}

/// Give the token's person a key of their own for the agent (scope: decide)
#[utoipa::path(post, path = "/admin/v1/agents/{name}/keys", tag = "admin", params(("name" = String, Path)),
    responses((status = 201, description = "The key, which replaces their last", body = IssuedKey)))]
async fn issue_key(
    decider: Decider,
    Segments(name): Segments<String>,
) -> Result<Response, Problem> {
    let person = decider.viewer().await?.person;
    let person = person.ok_or_else(|| Problem::invalid("This token belongs to no person."))?;
    if !decider.visibility().includes(&name, None) {
        return Err(AgentError::OutOfScope.into());
    }
    Ok(shown_once(StatusCode::CREATED, decider.app.issue_key(&name, &person).await?))
}

fn shown_once(status: StatusCode, issued: impl serde::Serialize) -> Response {
    (status, [(CACHE_CONTROL, "no-store")], Json(issued)).into_response()
}

impl From<AgentError> for Problem {
    fn from(failure: AgentError) -> Self {
        let (status, code) = match failure {
            AgentError::Store(error) => return error.into(),
            AgentError::Invalid(fault) => return Self::invalid(fault),
            AgentError::NotFound => (StatusCode::NOT_FOUND, "not_found"),
            AgentError::OutOfScope => (StatusCode::FORBIDDEN, "out_of_reach"),
            AgentError::NameTaken => (StatusCode::CONFLICT, "name_taken"),
            AgentError::InFile => (StatusCode::CONFLICT, "agent_in_file"),
            AgentError::Conflict => (StatusCode::CONFLICT, "agent_changed"),
        };
        Self::new(status, code, failure)
    }
}
