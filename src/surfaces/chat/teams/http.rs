//! Teams' calls. The body is not read before the token has been checked.

use std::{sync::Arc, time::Duration};

use axum::{
    Json, Router,
    extract::{Request, State},
    response::{IntoResponse, Response},
    routing::post,
};
use http::StatusCode;
use tokio::time::{Instant, timeout_at};

use super::{TeamsBot, activity::Activity, clicks::Invoke};
use crate::{
    model::signing::teams::{Token, TokenError},
    services::apis::teams_keys::NoKey,
    surfaces::http::{Problem, parse_json, read_body},
};

/// This is several times the size of the largest Teams message.
const MAX_BODY_BYTES: usize = 1 << 20;
/// Teams waits 25 s, but its clients are reported to give up after 10.
const CLICK_DEADLINE: Duration = Duration::from_secs(9);

pub fn routes(bot: TeamsBot) -> Router {
    Router::new().route("/teams/messages", post(messages)).with_state(Arc::new(bot))
}

async fn messages(State(bot): State<Arc<TeamsBot>>, request: Request) -> Result<Response, Problem> {
    let deadline = Instant::now() + CLICK_DEADLINE;
    let activity = authenticate(&bot, request).await?;
    let invoke = Invoke::of(&activity);
    if !activity.is_from(&bot.api.settings.app.tenant_id) {
        tracing::warn!("ignored a Teams activity from a tenant other than teams.tenant_id");
        let words = "This sayso serves another organisation, so nothing was done.";
        return match invoke {
            Some(invoke) => Ok(Json(invoke.saying(words)).into_response()),
            None => Err(Problem::new(StatusCode::FORBIDDEN, "wrong_tenant", words)),
        };
    }
    bot.api.note_region(activity.service_url());
    let Some(invoke) = invoke else {
        bot.observe(activity).await?;
        return Ok(().into_response());
    };
    // The work runs in its own task, so that the deadline ends only the wait for it.
    let work = tokio::spawn(async move { bot.click(&activity, invoke).await });
    let answer = timeout_at(deadline, work).await.ok().and_then(Result::ok).unwrap_or_else(|| {
        Some(invoke.saying("sayso could not confirm that in time. Check the card, and try again."))
    });
    Ok(answer.map(Json).map_or_else(|| ().into_response(), IntoResponse::into_response))
}

async fn authenticate(bot: &TeamsBot, request: Request) -> Result<Activity, Problem> {
    let (head, body) = request.into_parts();
    let token = Token::read(&head.headers).map_err(refuse)?;
    let key = bot.keys.find(&token.key_id).await.map_err(|missing| match missing {
        NoKey::Unknown => refuse(TokenError::UnknownKey),
        NoKey::Unavailable => Problem::new(
            StatusCode::SERVICE_UNAVAILABLE,
            "unavailable",
            "The Bot Framework's signing keys could not be fetched yet.",
        ),
    })?;
    let settings = &bot.api.settings;
    let now = bot.app.clock.now();
    let verified =
        token.verify(&key, settings.issuer, &settings.app.app_id, now).map_err(refuse)?;
    let activity: Activity = parse_json(&read_body(body, MAX_BODY_BYTES).await?)?;
    let channel_id = activity.text("/channelId").unwrap_or_default();
    verified.covers(activity.service_url(), channel_id).map_err(refuse)?;
    Ok(activity)
}

fn refuse(error: TokenError) -> Problem {
    // Teams shows our response to nobody, so log it. These errors come after a valid signature, so
    // they suggest a set-up mistake.
    if matches!(error, TokenError::Issuer | TokenError::Audience | TokenError::Stale) {
        tracing::warn!("refused a call from Teams: {error}");
    }
    match error {
        TokenError::NotEndorsed => Problem::new(StatusCode::FORBIDDEN, "not_endorsed", error),
        _ => Problem::new(StatusCode::UNAUTHORIZED, "bad_token", error),
    }
}
