//! The pages that say why something could not be shown or done.

use std::sync::Arc;

use askama::Template;
use axum::response::{IntoResponse, Response};
use http::{
    Method, StatusCode,
    header::{ACCEPT, CONTENT_TYPE},
    request::Parts,
};

use super::{
    cookies::{SESSION_COOKIE, read_cookie},
    guard,
    page::{self, Frame, PageError, name},
    visitor::Visitor,
};
use crate::{app::App, surfaces::http::Problem};

const API_PREFIXES: [&str; 2] = ["/v1/", "/admin/v1/"];

#[derive(Template)]
#[template(path = "error.html")]
struct ErrorPage {
    frame: Frame,
    words: String,
    /// The same page without the query that was refused.
    unfiltered: Option<String>,
}

#[derive(Template)]
#[template(path = "no_tier.html")]
struct NoTier {
    frame: Frame,
    email: String,
    token: String,
    tiers: String,
}

/// Takes the error out of a console route's reply. Extractors that the APIs share answer in JSON.
pub fn take(response: &mut Response) -> Option<PageError> {
    let is_json = response.headers().get(CONTENT_TYPE).is_some_and(|it| it == Problem::MEDIA_TYPE);
    let is_unknown = is_json && response.status() == StatusCode::NOT_FOUND;
    response.extensions_mut().remove().or(is_unknown.then(|| no_such_page(StatusCode::NOT_FOUND)))
}

/// Answers a request that no route takes: a person gets a page, and a program gets `problem`.
pub async fn unrouted(app: Arc<App>, request: Parts, problem: Problem) -> Response {
    let accepted = request.headers.get(ACCEPT).and_then(|value| value.to_str().ok());
    let is_browser = accepted.is_some_and(|types| types.contains("text/html"))
        || read_cookie(&app.config(), &request.headers, SESSION_COOKIE).is_some();
    if !is_browser || API_PREFIXES.iter().any(|prefix| request.uri.path().starts_with(prefix)) {
        return problem.into_response();
    }
    let mut response = draw(&app, &request, no_such_page(problem.status)).await;
    guard::add_headers(&mut response);
    response
}

fn no_such_page(status: StatusCode) -> PageError {
    PageError::new(status, "There is no page at this address. Check its spelling.")
}

/// Someone who is signed in keeps the console's links, unless the server is itself in trouble.
pub async fn draw(app: &Arc<App>, request: &Parts, error: PageError) -> Response {
    let is_bad_query = error.status == StatusCode::UNPROCESSABLE_ENTITY
        && request.method == Method::GET
        && request.uri.query().is_some();
    let title = if is_bad_query { "This address has a mistake" } else { title(error.status) };
    let visitor = if error.status.is_server_error() {
        None
    } else {
        Visitor::find(app, request).await.ok().flatten()
    };
    let frame = match visitor.filter(|visitor| visitor.person.tier.is_some()) {
        Some(visitor) => visitor.frame(title),
        None => Frame::bare(&app.config(), title),
    };
    let unfiltered = is_bad_query.then(|| format!(".{}", request.uri.path()));
    let error_page = ErrorPage { frame, words: name(&error.words), unfiltered };
    page::draw_with(error.status, &error_page).into_response()
}

fn title(status: StatusCode) -> &'static str {
    match status {
        StatusCode::NOT_FOUND | StatusCode::METHOD_NOT_ALLOWED => "Not found",
        StatusCode::FORBIDDEN => "Not allowed",
        StatusCode::GONE => "No longer available",
        StatusCode::PAYLOAD_TOO_LARGE => "Too large",
        _ if status.is_server_error() => "sayso could not answer",
        _ => "That did not work",
    }
}

/// For someone who is listed and signed in, but holds no tier.
pub fn no_tier(visitor: &Visitor) -> Response {
    let no_tier = NoTier {
        frame: Frame::bare(&visitor.config, "You have no tier"),
        email: visitor.person.actor.clone(),
        token: visitor.token(),
        tiers: visitor.config.people.tiers.join(", "),
    };
    page::draw_with(StatusCode::FORBIDDEN, &no_tier).into_response()
}
