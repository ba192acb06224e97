//! The routes that an agent calls just before and after it runs a tool.

use axum::{Json, extract::State};
use http::StatusCode;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{AgentApi, signed::Signed};
use crate::{
    model::wire::claim::{Claim, Claimed, OutcomeReport, ResumeClaim},
    surfaces::http::{Problem, parse_json},
};

pub fn routes() -> OpenApiRouter<AgentApi> {
    OpenApiRouter::new()
        .routes(routes!(claim))
        .routes(routes!(claim_resume))
        .routes(routes!(report_outcome))
}

/// Claim an approved call, so that it runs at most once
///
/// `webhook-id` is `claim:{id}`.
#[utoipa::path(post, path = "/v1/agents/{agent}/requests/{id}/claim", tag = "gateway",
    params(("agent" = String, Path), ("id" = String, Path)), request_body = Claim,
    responses((status = 200, description = "This claimant may run the call", body = Claimed)))]
async fn claim(State(api): State<AgentApi>, signed: Signed) -> Result<Json<Claimed>, Problem> {
    let id = signed.request_for("claim")?;
    let claim = parse_json(&signed.body)?;
    Ok(Json(api.app.claim(signed.visibility(), &id, &claim).await?))
}

// This has its own route, so that a claim that forgets its `call` never gets a yes.
/// Claim a decision that approves nothing, so that the agent resumes at most once
///
/// `webhook-id` is `resume:{id}`.
#[utoipa::path(post, path = "/v1/agents/{agent}/requests/{id}/resume", tag = "gateway",
    params(("agent" = String, Path), ("id" = String, Path)), request_body = ResumeClaim,
    responses((status = 204, description = "This claimant may resume the agent")))]
async fn claim_resume(State(api): State<AgentApi>, signed: Signed) -> Result<StatusCode, Problem> {
    let id = signed.request_for("resume")?;
    let claim = parse_json(&signed.body)?;
    api.app.claim_resume(signed.visibility(), &id, &claim).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Report what became of an approved call
///
/// `webhook-id` is `outcome:{id}`.
#[utoipa::path(post, path = "/v1/agents/{agent}/requests/{id}/outcome", tag = "gateway",
    params(("agent" = String, Path), ("id" = String, Path)), request_body = OutcomeReport,
    responses((status = 204, description = "Recorded, now or before")))]
async fn report_outcome(
    State(api): State<AgentApi>,
    signed: Signed,
) -> Result<StatusCode, Problem> {
    let id = signed.request_for("outcome")?;
    let outcome = parse_json(&signed.body)?;
    api.app.report(signed.visibility(), &id, &outcome).await?;
    Ok(StatusCode::NO_CONTENT)
}
