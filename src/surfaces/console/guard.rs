//! The middleware of every page: it refuses posts from other sites, sets strict headers, and
//! renders errors.

use std::sync::Arc;

use axum::{
    extract::{Request, State},
    middleware::Next,
    response::{IntoResponse, Response},
};
use http::{HeaderMap, HeaderValue, StatusCode, header};
use tracing::Instrument;

use super::{errors, message, page::PageError};
use crate::{app::App, services::config::Config};

const HEADERS: [(&str, &str); 6] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
         connect-src 'self'; form-action 'self'; base-uri 'self'; frame-ancestors 'none'",
    ),
    ("x-frame-options", "DENY"),
    ("x-content-type-options", "nosniff"),
    // A sign-in link's URL holds its secret, so it must not be sent as a referrer.
    ("referrer-policy", "same-origin"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cache-control", "no-store"),
];

pub async fn protect(State(app): State<Arc<App>>, request: Request, next: Next) -> Response {
    let config = app.config();
    let (head, body) = request.into_parts();
    let shown_message = message::removal(&config, &head);
    let request = Request::from_parts(head.clone(), body);
    let mut response = if request.method().is_safe() {
        next.run(request).await
    } else if is_from_here(request.headers(), &config) {
        run_to_its_end(request, next).await
    } else {
        PageError::new(StatusCode::FORBIDDEN, "This form was sent from another site.")
            .into_response()
    };
    if let Some(error) = errors::take(&mut response) {
        response = errors::draw(&app, &head, error).await;
    }
    if let Some(removal) = shown_message.filter(|_| response.status() == StatusCode::OK) {
        response.headers_mut().append(header::SET_COOKIE, removal);
    }
    add_headers(&mut response);
    response
}

/// A browser hangs up on the first click of two, or when its tab closes. The form runs on in a task
/// of its own, so that it is never left half done.
async fn run_to_its_end(request: Request, next: Next) -> Response {
    tokio::spawn(next.run(request).in_current_span()).await.unwrap_or_else(|_| {
        let words = "Something went wrong. Go back and reload the page to see where things stand.";
        PageError::new(StatusCode::INTERNAL_SERVER_ERROR, words).into_response()
    })
}

pub fn add_headers(response: &mut Response) {
    for (name, value) in HEADERS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
}

/// This check also protects the sign-in form, which has no session and so no form token.
fn is_from_here(headers: &HeaderMap, config: &Config) -> bool {
    let text = |name: &str| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    match (text("sec-fetch-site"), text(header::ORIGIN.as_str())) {
        (Some(site), _) => site == "same-origin",
        // Browsers send `Sec-Fetch-Site` only over HTTPS and to localhost, so fall back to
        // `Origin`.
        (None, Some(origin)) => {
            origin == config.console_url(&[]).origin().ascii_serialization()
                || origin.strip_prefix("http://").is_some_and(|host| Some(host) == text("host"))
        }
        (None, None) => true,
    }
}
