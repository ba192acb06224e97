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

use super::{MAX_PAYLOAD_BYTES, SlackBot};
use crate::{
    signing,
    web::{self, Problem},
};

pub fn routes(bot: SlackBot) -> Router {
    Router::new().route("/slack/interactions", post(interactions)).with_state(bot)
}

struct FromSlack(Bytes);

impl FromRequest<SlackBot> for FromSlack {
    type Rejection = Problem;

    async fn from_request(request: Request, bot: &SlackBot) -> Result<Self, Problem> {
        let (head, body) = request.into_parts();
        let body = web::read_body(body, MAX_PAYLOAD_BYTES).await?;
        signing::slack::verify(
            bot.api.settings.signing_secret.as_ref().ok_or_else(Problem::no_route)?,
            &head.headers,
            &body,
            bot.approvals.clock.now(),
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
    Ok(bot
        .interact(payload)
        .await
        .map(Json)
        .map_or_else(|| ().into_response(), IntoResponse::into_response))
}
