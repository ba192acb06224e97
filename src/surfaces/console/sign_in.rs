//! The sign-in page, one-time links, and signing out.

use std::{sync::Arc, time::Duration};

use askama::Template;
use axum::{
    body::Body,
    extract::{RawQuery, State},
    response::Response,
};
use http::{HeaderMap, StatusCode, header::SET_COOKIE};
use serde::{Deserialize, Serialize};
use url::Url;

use super::{
    cookies::{SESSION_COOKIE, read_cookie, write_cookie},
    page::{self, Frame, PageError, PageResult},
    visitor::Fields,
};
use crate::{
    app::App,
    model::domain::session::SessionKind,
    services::{config::Config, random},
    surfaces::http::Segments,
};

/// The `next` page must fit in a cookie after it is encoded.
const MAX_NEXT_BYTES: usize = 1200;
const MAX_FORM_BYTES: usize = 4096;
const NONCE_BYTES: usize = 32;

/// The options in a sign-in URL.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SignInOptions {
    /// The page to go on to, relative to the console's root.
    pub next: String,
    /// Whether the identity provider must ask for credentials again.
    pub fresh: bool,
}

impl SignInOptions {
    pub fn read(query: Option<String>) -> Result<Self, PageError> {
        let options: Self = page::read_query(&query.unwrap_or_default())?;
        Ok(Self { next: inside_console(&options.next), ..options })
    }
}

/// `next` as a browser would resolve it, or the inbox if that is not a page of the console.
pub fn inside_console(next: &str) -> String {
    const ROOT: &str = "http://console.invalid/root/";
    let url = Url::parse(ROOT).and_then(|root| root.join(next)).ok();
    // A proxy may decode a path before it resolves it, and none of ours needs encoding.
    let url = url.filter(|url| !url.path().contains(['%', ';']) && !url.path().contains("//"));
    let rest = url.as_ref().and_then(|url| url.as_str().strip_prefix(ROOT));
    let is_page = |rest: &&str| !rest.starts_with("login") && !rest.starts_with("logout");
    rest.filter(is_page).filter(|rest| rest.len() <= MAX_NEXT_BYTES).unwrap_or_default().to_owned()
}

#[derive(Template)]
#[template(path = "sign_in.html")]
struct SignIn {
    frame: Frame,
    has_chat: bool,
    /// Where single sign-on starts, if it is set up.
    sso: Option<String>,
}

#[derive(Template)]
#[template(path = "link.html")]
struct Link {
    frame: Frame,
    email: String,
    nonce: String,
}

pub async fn show(State(app): State<Arc<App>>, RawQuery(query): RawQuery) -> PageResult {
    draw(&app.config(), &SignInOptions::read(query)?, None)
}

/// Renders the sign-in page. It is also shown after a failure, so that a retry takes one click.
pub fn draw(config: &Config, options: &SignInOptions, error: Option<PageError>) -> PageResult {
    let has_chat = config.slack.is_some() || config.teams.is_some();
    let query = serde_urlencoded::to_string(options).unwrap_or_default();
    let sso = config.oidc.is_some().then(|| format!("login/sso?{query}"));
    let frame = Frame::bare(config, "Sign in");
    let (status, frame) = match error {
        Some(error) => (error.status, frame.warning(&error.words)),
        None => (StatusCode::OK, frame),
    };
    page::draw_with(status, &SignIn { frame, has_chat, sso })
}

/// Link previews fetch this page, so only its button uses up the link.
pub async fn offer_link(
    State(app): State<Arc<App>>,
    Segments(link): Segments<String>,
) -> PageResult {
    let session = app.session(SessionKind::Link, &link).await?.ok_or_else(spent)?;
    let frame = Frame::bare(&app.config(), "Sign in");
    page::draw(&Link { frame, email: session.email, nonce: random::hex::<NONCE_BYTES>() })
}

pub async fn redeem_link(
    State(app): State<Arc<App>>,
    Segments(link): Segments<String>,
    headers: HeaderMap,
    body: Body,
) -> PageResult {
    let config = app.config();
    let fields = Fields::read(body, MAX_FORM_BYTES).await?;
    // With a nonce that could be guessed, a spent link would give away its session.
    let nonce = fields.get("nonce").filter(|nonce| nonce.len() == 2 * NONCE_BYTES);
    let nonce = nonce.map_or_else(random::hex::<NONCE_BYTES>, str::to_owned);
    let replaced = read_cookie(&config, &headers, SESSION_COOKIE);
    let secret = app.redeem_link(&link, &nonce, replaced.as_deref()).await?.ok_or_else(spent)?;
    Ok(enter(&config, &secret, ""))
}

fn spent() -> PageError {
    let words =
        "This sign-in link has been used, or is more than 15 minutes old. Ask for a new one.";
    PageError::new(StatusCode::GONE, words)
}

/// Sets the session cookie, and redirects to the next page.
pub fn enter(config: &Config, secret: &str, next: &str) -> Response {
    let mut response = page::redirect(config, next);
    let cookie = write_cookie(config, SESSION_COOKIE, secret, SessionKind::Browser.lifetime());
    response.headers_mut().append(SET_COOKIE, cookie);
    response
}

/// This looks up no role, so it works for someone without a tier and while the directory is down.
pub async fn sign_out(State(app): State<Arc<App>>, headers: HeaderMap, body: Body) -> PageResult {
    let config = app.config();
    if let Some(secret) = read_cookie(&config, &headers, SESSION_COOKIE) {
        Fields::read(body, MAX_FORM_BYTES).await?.check_token(&secret)?;
        app.sign_out(&secret).await?;
    }
    let mut response = page::redirect(&config, "login");
    let cookie = write_cookie(&config, SESSION_COOKIE, "", Duration::ZERO);
    response.headers_mut().append(SET_COOKIE, cookie);
    Ok(response)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_of_the_console_is_kept() {
        for next in ["", "grants", "requests/req_1", "audit?when=args.amount%20%3E%201&tool=a//b"] {
            assert_eq!(inside_console(next), next);
        }
    }

    #[test]
    fn anything_else_leads_to_the_inbox() {
        let long = "a".repeat(MAX_NEXT_BYTES + 1);
        for next in [
            "//other.example",
            "/other",
            "\\other.example",
            ".//other.example",
            "./\\other.example",
            "/\t/other.example",
            "https://other.example/",
            "javascript:alert(1)",
            "../other",
            "%2e%2E/other",
            "..%2fother",
            "..;/other",
            "login/sso",
            "logout",
            &long,
        ] {
            assert_eq!(inside_console(next), "", "{next}");
        }
    }
}
