//! Gives each HTTP request an id, and counts and logs its reply.

use std::time::Instant;

use axum::{
    extract::{MatchedPath, Request},
    middleware::Next,
    response::Response,
};
use futures_util::FutureExt;
use http::HeaderValue;
use tracing::{Instrument, field::Empty};

use crate::{model::domain::text::shorten, services::metrics::METRICS};

const HEADER: &str = "x-request-id";

/// An `async fn` would keep a second copy of the request for the length of a long-poll.
pub fn trace(request: Request, next: Next) -> impl Future<Output = Response> {
    let offered = request.headers().get(HEADER).and_then(|id| id.to_str().ok()).filter(|id| {
        (1..=64).contains(&id.len())
            && id.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'-')
    });
    let id = offered.map_or_else(crate::services::random::hex::<8>, str::to_owned);
    // Log the route's pattern, because the path may hold a sign-in link's secret.
    let matched = request.extensions().get::<MatchedPath>().cloned();
    let method = request.method().clone();
    let start = Instant::now();
    // The span has the error level, so that its ids appear whatever the log level is.
    let span = tracing::error_span!("http", request_id = id, request = Empty);

    next.run(request).instrument(span.clone()).map(move |mut response| {
        let route = matched.as_ref().map_or("other", MatchedPath::as_str);
        let status = response.status().as_u16();
        let took = start.elapsed();
        METRICS.count_reply(route, status, took);
        let method = shorten(method.as_str(), 16);
        let ms = took.as_millis() as u64;
        match (&*method, status) {
            ("GET" | "HEAD", ..400) => {
                tracing::debug!(parent: &span, %method, route, status, ms, "answered")
            }
            _ => tracing::info!(parent: &span, %method, route, status, ms, "answered"),
        }
        response
            .headers_mut()
            .insert(HEADER, HeaderValue::try_from(id).expect("letters and digits"));
        response
    })
}
