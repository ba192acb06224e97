//! Single sign-on. The state of an attempt is kept only in the browser's cookie, so any replica can
//! finish it and the server stores nothing for an anonymous visitor.

use std::{sync::Arc, time::Duration};

use axum::{
    Extension,
    extract::{RawQuery, State},
    response::{IntoResponse, Redirect, Response},
};
use http::{HeaderMap, StatusCode, header::SET_COOKIE};
use serde::{Deserialize, Serialize};
use subtle::ConstantTimeEq;
use url::Url;

use super::{
    cookies::{SESSION_COOKIE, read_cookie, write_cookie},
    page::{self, PageError, PageResult},
    sign_in::{self, SignInOptions, inside_console},
};
use crate::{
    app::App,
    model::{
        domain::{session::FRESH_FOR, text::excerpt},
        signing,
    },
    services::{
        apis::oidc::{Challenge, Pacing, Provider},
        config::{Config, OidcSettings},
    },
};

const ATTEMPT_COOKIE: &str = "sayso_sign_in";
const ATTEMPT_LIFETIME: Duration = Duration::from_secs(15 * 60);
/// How far the provider's clock may be ahead of ours.
const CLOCK_SKEW: Duration = Duration::from_secs(60);

#[derive(Serialize, Deserialize)]
struct Attempt {
    secret: String,
    next: String,
    fresh: bool,
}

impl Attempt {
    fn challenge(&self) -> Challenge {
        let [state, nonce, verifier] =
            ["state", "nonce", "verifier"].map(|part| signing::hex_hmac(&self.secret, part));
        Challenge { state, nonce, verifier }
    }

    fn options(&self) -> SignInOptions {
        SignInOptions { next: self.next.clone(), fresh: self.fresh }
    }
}

#[derive(Deserialize)]
struct Answer {
    state: Option<String>,
    code: Option<String>,
    error: Option<String>,
    error_description: Option<String>,
}

pub fn redirect_uri(config: &Config) -> Url {
    config.console_url(&["login", "sso", "callback"])
}

pub async fn start(
    State(app): State<Arc<App>>,
    Extension(pacing): Extension<Arc<Pacing>>,
    RawQuery(query): RawQuery,
) -> PageResult {
    let config = app.config();
    let options = SignInOptions::read(query)?;
    let (settings, provider) = match provider(&config, &pacing).await {
        Ok(found) => found,
        Err(error) => return sign_in::draw(&config, &options, Some(error)),
    };
    let secret = crate::services::random::hex::<32>();
    let attempt = Attempt { secret, next: options.next, fresh: options.fresh };
    let url = provider.authorization_url(
        settings,
        redirect_uri(&config),
        attempt.challenge(),
        options.fresh,
    );
    let value = serde_urlencoded::to_string(&attempt).unwrap_or_default();
    let cookie = write_cookie(&config, ATTEMPT_COOKIE, &value, ATTEMPT_LIFETIME);
    Ok(([(SET_COOKIE, cookie)], Redirect::to(url.as_str())).into_response())
}

pub async fn finish(
    State(app): State<Arc<App>>,
    Extension(pacing): Extension<Arc<Pacing>>,
    RawQuery(query): RawQuery,
    headers: HeaderMap,
) -> PageResult {
    let config = app.config();
    let answer: Answer = page::read_query(&query.unwrap_or_default())?;
    let state = answer.state.as_deref().unwrap_or_default();
    let attempt = read_cookie(&config, &headers, ATTEMPT_COOKIE)
        .and_then(|value| serde_urlencoded::from_str::<Attempt>(&value).ok())
        .filter(|attempt| attempt.challenge().state.as_bytes().ct_eq(state.as_bytes()).into())
        .map(|attempt| Attempt { next: inside_console(&attempt.next), ..attempt });
    let Some(attempt) = attempt else {
        let words = "This sign-in is finished, is more than 15 minutes old, or was started in \
                     another tab, browser or address. Start again.";
        let error = PageError::new(StatusCode::BAD_REQUEST, words);
        return sign_in::draw(&config, &SignInOptions::default(), Some(error));
    };
    let mut response = match complete_sign_in(&app, &pacing, &attempt, answer, &headers).await {
        Ok(response) => response,
        Err(error) => sign_in::draw(&config, &attempt.options(), Some(error))?,
    };
    let spent = write_cookie(&config, ATTEMPT_COOKIE, "", Duration::ZERO);
    response.headers_mut().append(SET_COOKIE, spent);
    Ok(response)
}

async fn complete_sign_in(
    app: &App,
    pacing: &Pacing,
    attempt: &Attempt,
    answer: Answer,
    headers: &HeaderMap,
) -> Result<Response, PageError> {
    let config = app.config();
    let Some(code) = answer.code else {
        let why = answer.error_description.or(answer.error).unwrap_or("it gave no reason".into());
        let why = excerpt(&why, 300);
        return Err(refused(format!("The identity provider did not sign you in: {why}")));
    };
    if !pacing.may_exchange() {
        let words = "Too many people are signing in at once. Try again in a moment.";
        return Err(PageError::new(StatusCode::TOO_MANY_REQUESTS, words));
    }
    let (settings, provider) = provider(&config, pacing).await?;
    let verified = provider.exchange(settings, redirect_uri(&config), attempt.challenge(), code);
    let verified = verified.await.map_err(|cause| {
        tracing::warn!(cause = %excerpt(&cause, 600), "a single sign-on failed");
        let words = "The identity provider did not confirm this sign-in. Try again. If it fails \
                     again, the server's log has the cause.";
        PageError::new(StatusCode::BAD_GATEWAY, words)
    })?;
    let cause = match &verified.email {
        Some(_) => {
            "It must send email_verified as true, which Keycloak and authentik do not by \
                    default. Entra ID must send xms_edov."
        }
        None => "It must send the email claim.",
    };
    let email = verified.email.filter(|_| verified.is_verified).ok_or_else(|| {
        tracing::warn!("the identity provider gave no verified email address. {cause}");
        refused(format!(
            "The identity provider gave no verified email address for your account. {cause}"
        ))
    })?;
    // Lower-casing turns some non-ASCII letters into ASCII ones, which could match another person's
    // address.
    if !config.people.person(&email).is_ok_and(|listed| listed.eq_ignore_ascii_case(&email)) {
        let email = excerpt(&email, 300);
        return Err(refused(format!(
            "{email} has no access here. Ask whoever runs this server to add it to [[people]]."
        )));
    }
    let now = app.clock.now();
    let proven_at = verified.auth_time.filter(|&at| at < now + CLOCK_SKEW);
    if attempt.fresh && proven_at.is_none_or(|at| now.since(at) >= FRESH_FOR) {
        return Err(refused(
            "The identity provider did not say that you signed in just now. It must send a current \
             auth_time, and its clock must agree with this server's.",
        ));
    }
    let replaced = read_cookie(&config, headers, SESSION_COOKIE);
    let secret = app.sign_in(&email, proven_at, replaced.as_deref()).await?;
    Ok(sign_in::enter(&config, &secret, &attempt.next))
}

async fn provider<'a>(
    config: &'a Config,
    pacing: &Pacing,
) -> Result<(&'a OidcSettings, Arc<Provider>), PageError> {
    let settings = config.oidc.as_ref().ok_or_else(|| {
        PageError::new(StatusCode::NOT_FOUND, "Single sign-on is not set up: there is no [oidc].")
    })?;
    let provider = pacing.provider(&settings.issuer).await.map_err(|_| {
        let words = "The identity provider cannot be reached. Try again in a moment. Whoever runs \
                     this server can find the cause with sayso doctor.";
        PageError::new(StatusCode::BAD_GATEWAY, words)
    })?;
    Ok((settings, provider))
}

fn refused(words: impl ToString) -> PageError {
    PageError::new(StatusCode::FORBIDDEN, words)
}
