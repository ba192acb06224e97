//! Signing in by a one-time link, and signing out.

use std::{sync::Arc, time::Duration};

use askama::Template;
use axum::{extract::State, response::Response};
use http::{StatusCode, header::SET_COOKIE};

use super::{
    page::{self, Drawn, Frame, Trouble},
    visitor::{Posted, SESSION_COOKIE, write_cookie},
};
use crate::{approvals::Approvals, config::Config, domain::session::SessionKind, web::Segments};

#[derive(Template)]
#[template(path = "sign_in.html")]
struct SignIn {
    frame: Frame,
    has_chat: bool,
}

#[derive(Template)]
#[template(path = "link.html")]
struct Link {
    frame: Frame,
    email: String,
}

pub async fn show(State(approvals): State<Arc<Approvals>>) -> Drawn {
    let config = approvals.config();
    let has_chat = config.slack.is_some() || config.teams.is_some();
    page::draw(&SignIn { frame: Frame::bare(&config, "Sign in"), has_chat })
}

/// Link previews fetch this, so only its button spends the link.
pub async fn offer_link(
    State(approvals): State<Arc<Approvals>>,
    Segments(link): Segments<String>,
) -> Drawn {
    let session = approvals.session(SessionKind::Link, &link).await?.ok_or_else(spent)?;
    page::draw(&Link { frame: Frame::bare(&approvals.config(), "Sign in"), email: session.email })
}

pub async fn spend_link(
    State(approvals): State<Arc<Approvals>>,
    Segments(link): Segments<String>,
) -> Drawn {
    let secret = approvals.spend_link(&link).await?.ok_or_else(spent)?;
    Ok(enter(&approvals.config(), &secret, ""))
}

fn spent() -> Trouble {
    let words =
        "This sign-in link has been used, or is more than 15 minutes old. Ask for a new one.";
    Trouble::new(StatusCode::GONE, words)
}

/// Hands the browser its session, and sends it to a page.
pub fn enter(config: &Config, secret: &str, next: &str) -> Response {
    let mut response = page::redirect(config, next);
    let cookie = write_cookie(config, SESSION_COOKIE, secret, SessionKind::Browser.lifetime());
    response.headers_mut().append(SET_COOKIE, cookie);
    response
}

pub async fn sign_out(Posted(visitor, _): Posted) -> Drawn {
    visitor.sign_out().await?;
    let mut response = page::redirect(&visitor.config, "login");
    let cookie = write_cookie(&visitor.config, SESSION_COOKIE, "", Duration::ZERO);
    response.headers_mut().append(SET_COOKIE, cookie);
    Ok(response)
}
