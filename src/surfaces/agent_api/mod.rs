//! The routes that agents call, signed as Standard Webhooks.

mod claims;
mod signed;

use std::{sync::Arc, time::Duration};

use axum::{
    Json,
    extract::{RawQuery, State},
};
use http::StatusCode;
use serde::Deserialize;
use tokio_util::sync::CancellationToken;
use utoipa::IntoParams;
use utoipa_axum::{router::OpenApiRouter, routes};

use self::signed::Signed;
use super::http::{Problem, parse_json, parse_query};
use crate::{
    app::{App, Submitted},
    model::{
        domain::request::Request,
        lifecycle::Canceller,
        wire::{self, CancelScope, Cancelled, RequestFilter, Submission},
    },
};

const LONGEST_WAIT_SECONDS: u64 = 60;

#[derive(Clone)]
pub struct AgentApi {
    pub app: Arc<App>,
    pub stopping: CancellationToken,
}

pub fn routes(api: AgentApi) -> OpenApiRouter {
    OpenApiRouter::new()
        .routes(routes!(submit))
        .routes(routes!(get_request))
        .routes(routes!(cancel_request))
        .routes(routes!(cancel_run_or_thread))
        .merge(claims::routes())
        .with_state(api)
}

/// Submit a pause
///
/// `webhook-id` is the idempotency key, without `:` or `.`.
#[utoipa::path(post, path = "/v1/agents/{agent}/requests", tag = "gateway",
    params(("agent" = String, Path)), request_body = Submission,
    responses(
        (status = 201, description = "Created", body = wire::Request),
        (status = 200, description = "The same key and bytes came before", body = wire::Request)))]
async fn submit(
    State(api): State<AgentApi>,
    signed: Signed,
) -> Result<(StatusCode, Json<wire::Request>), Problem> {
    let key = signed.idempotency_key()?;
    let mut submission: Submission = parse_json(&signed.body)?;
    submission.requested_by = signed.person.clone().or(submission.requested_by);
    let (status, request) = match api
        .app
        .submit(&signed.config, signed.agent(), &key, &signed.body, submission, None)
        .await?
    {
        Submitted::Created(request) => (StatusCode::CREATED, request),
        Submitted::Repeated(request) => (StatusCode::OK, request),
    };
    Ok((status, api.reply(&request)))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct WaitQuery {
    /// Hold the reply until the request is decided, for this many seconds and 60 at most.
    wait: Option<u64>,
}

/// Read a request, or wait for its decision
///
/// `webhook-id` is `get:{id}`.
#[utoipa::path(get, path = "/v1/agents/{agent}/requests/{id}", tag = "gateway",
    params(("agent" = String, Path), ("id" = String, Path), WaitQuery),
    responses((status = 200, description = "The request", body = wire::Request)))]
async fn get_request(
    State(api): State<AgentApi>,
    RawQuery(query): RawQuery,
    signed: Signed,
) -> Result<Json<wire::Request>, Problem> {
    let id = signed.request_for("get")?;
    let WaitQuery { wait } = parse_query(&query.unwrap_or_default())?;
    let max_wait = Duration::from_secs(wait.unwrap_or(0).min(LONGEST_WAIT_SECONDS));
    let request = api.app.wait(signed.visibility(), &id, max_wait, &api.stopping).await?;
    Ok(api.reply(&request))
}

/// Cancel a request
///
/// `webhook-id` is `cancel:{id}`.
#[utoipa::path(post, path = "/v1/agents/{agent}/requests/{id}/cancel", tag = "gateway",
    params(("agent" = String, Path), ("id" = String, Path)),
    responses((status = 200, description = "The request", body = wire::Request)))]
async fn cancel_request(
    State(api): State<AgentApi>,
    signed: Signed,
) -> Result<Json<wire::Request>, Problem> {
    let id = signed.request_for("cancel")?;
    let request = api.app.cancel(signed.visibility(), &id, Canceller::Agent).await?;
    Ok(api.reply(&request))
}

/// Cancel a run with its sub-agents' runs, or a thread
///
/// `webhook-id` is `cancel`.
#[utoipa::path(post, path = "/v1/agents/{agent}/cancel", tag = "gateway",
    params(("agent" = String, Path)), request_body = CancelScope,
    responses((status = 200, description = "What was cancelled", body = Cancelled)))]
async fn cancel_run_or_thread(
    State(api): State<AgentApi>,
    signed: Signed,
) -> Result<Json<Cancelled>, Problem> {
    signed.require_id("cancel")?;
    if signed.person.is_some() {
        return Err(Problem::invalid(
            "A personal key cancels only its own requests, each by its id.",
        ));
    }
    let agent = &signed.agent().name;
    let cancelled = match parse_json(&signed.body)? {
        CancelScope { run: Some(run), thread: None } => api.app.cancel_run(agent, &run).await?,
        CancelScope { run: None, thread: thread @ Some(_) } => {
            let filter =
                RequestFilter { agent: Some(agent.clone()), thread, ..RequestFilter::default() };
            api.app
                .cancel_matching(signed.visibility(), |_| true, &filter, Canceller::Agent)
                .await?
        }
        _ => return Err(Problem::invalid("Give exactly one of run and thread.")),
    };
    Ok(Json(Cancelled { cancelled }))
}

impl AgentApi {
    #[expect(clippy::disallowed_methods, reason = "this is the agent's own reply")]
    fn reply(&self, request: &Request) -> Json<wire::Request> {
        Json(wire::Request::reply_to_agent(request, self.app.clock.now()))
    }
}
