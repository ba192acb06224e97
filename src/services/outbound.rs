//! What every outgoing HTTP call has in common.

use std::{error::Error, time::Duration};

use http::{HeaderMap, header::RETRY_AFTER};

use crate::model::domain::time::Timestamp;

pub fn client() -> reqwest::Result<reqwest::Client> {
    builder().build()
}

/// A client for one server. For plain HTTP it skips loading the system's certificates, which is
/// most of a short command's time.
pub fn client_for(url: &url::Url) -> reqwest::Result<reqwest::Client> {
    if url.scheme() == "http" { builder().tls_certs_only([]).build() } else { client() }
}

/// A client for a service of this host, which a proxy can neither reach nor be trusted with.
pub fn local_client() -> reqwest::Result<reqwest::Client> {
    builder().no_proxy().build()
}

/// Never follows a redirect, which could carry a token or a callback to another host.
fn builder() -> reqwest::ClientBuilder {
    reqwest::Client::builder()
        .user_agent(concat!("sayso/", env!("CARGO_PKG_VERSION")))
        .redirect(reqwest::redirect::Policy::none())
        .connect_timeout(Duration::from_secs(10))
        .timeout(Duration::from_secs(10))
}

/// The root cause. The URL is left out, because it may hold a secret.
pub fn describe(error: reqwest::Error) -> String {
    if error.is_timeout() {
        return "no answer before the timeout".to_owned();
    }
    let error = error.without_url();
    let chain = std::iter::successors(Some(&error as &dyn Error), |&cause| cause.source());
    chain.last().map(ToString::to_string).unwrap_or_default()
}

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("the body is over the limit of {0} bytes")]
    TooLong(usize),
    #[error("the body broke off: {0}")]
    Broken(String),
}

/// Appends the rest of the reply to `body`. After `TooLong`, it can be called again with a higher
/// limit.
pub async fn read(
    reply: &mut reqwest::Response,
    body: &mut Vec<u8>,
    limit: usize,
) -> Result<(), ReadError> {
    while body.len() <= limit {
        match reply.chunk().await.map_err(|error| ReadError::Broken(describe(error)))? {
            Some(chunk) => body.extend_from_slice(&chunk),
            None => return Ok(()),
        }
    }
    Err(ReadError::TooLong(limit))
}

/// `Retry-After`, given in seconds or as a date.
pub fn retry_after(headers: &HeaderMap, now: Timestamp) -> Option<Duration> {
    let text = headers.get(RETRY_AFTER)?.to_str().ok()?;
    text.parse().map(Duration::from_secs).ok().or_else(|| {
        let date = chrono::DateTime::parse_from_rfc2822(text).ok()?;
        Some(Timestamp(date.timestamp_micros()).since(now))
    })
}

/// Each segment is encoded, so an id can never change the route.
pub fn endpoint(base: &url::Url, segments: &[&str]) -> url::Url {
    let mut url = base.clone();
    if let Ok(mut path) = url.path_segments_mut() {
        path.pop_if_empty().extend(segments);
    }
    url
}
