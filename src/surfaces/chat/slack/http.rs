//! Slack's calls over HTTP. Nothing is parsed before its signature has been checked.

use axum::{
    Json, Router,
    body::Bytes,
    extract::{FromRequest, Request, State},
    response::{IntoResponse, Response},
    routing::post,
};
use http::StatusCode;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{MAX_PAYLOAD_BYTES, SlackBot};
use crate::{
    model::signing,
    surfaces::http::{Problem, parse_json, read_body},
};

pub fn routes(bot: SlackBot) -> Router {
    Router::new()
        .route("/slack/interactions", post(interactions))
        .route("/slack/commands", post(commands))
        .route("/slack/events", post(events))
        .with_state(bot)
}

struct FromSlack(Bytes);

impl FromRequest<SlackBot> for FromSlack {
    type Rejection = Problem;

    async fn from_request(request: Request, bot: &SlackBot) -> Result<Self, Problem> {
        let (head, body) = request.into_parts();
        let body = read_body(body, MAX_PAYLOAD_BYTES).await?;
        signing::slack::verify(
            bot.api.settings.signing_secret.as_ref().ok_or_else(Problem::no_route)?,
            &head.headers,
            &body,
            bot.app.clock.now(),
        )
        .map_err(|error| Problem::new(StatusCode::UNAUTHORIZED, "bad_signature", error))?;
        Ok(Self(body))
    }
}

async fn interactions(
    State(bot): State<SlackBot>,
    FromSlack(body): FromSlack,
) -> Result<Response, Problem> {
    #[derive(Deserialize)]
    struct Form {
        payload: String,
    }

    let form = serde_urlencoded::from_bytes::<Form>(&body).ok();
    let payload = form.and_then(|form| serde_json::from_str(&form.payload).ok());
    let payload = payload.ok_or_else(|| {
        Problem::new(StatusCode::BAD_REQUEST, "not_json", "expected a form whose payload is JSON")
    })?;
    Ok(acknowledge(bot.interact(payload).await))
}

/// Slack's `ssl_check` names no user, and gets the empty answer that it wants.
async fn commands(State(bot): State<SlackBot>, FromSlack(body): FromSlack) -> Response {
    let fields = url::form_urlencoded::parse(&body).into_owned().collect();
    acknowledge(bot.command(&fields).await)
}

async fn events(
    State(bot): State<SlackBot>,
    FromSlack(body): FromSlack,
) -> Result<Response, Problem> {
    let payload: Value = parse_json(&body)?;
    if payload["type"] == "url_verification" {
        return Ok(acknowledge(Some(json!({ "challenge": payload["challenge"] }))));
    }
    bot.event(&payload);
    Ok(acknowledge(None))
}

fn acknowledge(body: Option<Value>) -> Response {
    body.map(Json).map_or_else(|| ().into_response(), IntoResponse::into_response)
}
