//! What the HTTP surfaces share: bounded reading, and errors as `application/problem+json`.

mod body;
mod problem;

pub use self::{
    body::{read_body, wait_for_work_permit},
    problem::Problem,
};
use axum::{
    BoxError,
    body::Body,
    extract::{FromRequestParts, Path},
    response::{IntoResponse, Response},
};
use futures_util::Stream;
use http::{
    HeaderMap, StatusCode,
    header::{AUTHORIZATION, CONTENT_DISPOSITION, CONTENT_TYPE},
    request::Parts,
};
use serde::de::{DeserializeOwned, IgnoredAny};

use crate::{
    model::{
        domain::{mask::Masker, text::excerpt},
        wire::{ExportFormat, Paging},
    },
    services::config::TokenDigest,
};

pub fn bearer_token(headers: &HeaderMap) -> Option<TokenDigest> {
    let (scheme, token) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| TokenDigest::of(token.trim()))
}

/// Answers 400 if the body is not JSON, and 422 with the field's name if it has the wrong shape.
pub fn parse_json<T: DeserializeOwned>(body: &[u8]) -> Result<T, Problem> {
    let not_json = |cause: String| {
        Problem::new(StatusCode::BAD_REQUEST, "not_json", format!("The body is not JSON: {cause}."))
    };
    let text = std::str::from_utf8(body).map_err(|error| not_json(error.to_string()))?;
    let mut reader = serde_json::Deserializer::from_str(text);
    let read = if text.trim_start().starts_with('{') {
        serde_path_to_error::deserialize(&mut reader).map_err(invalid_field)
    } else {
        Err(Problem::invalid("The body must be a JSON object."))
    };
    if read.is_err() || reader.end().is_err() {
        serde_json::from_str::<IgnoredAny>(text).map_err(|error| not_json(error.to_string()))?;
    }
    read
}

pub fn parse_query<T: DeserializeOwned>(query: &str) -> Result<T, Problem> {
    let pairs = serde_urlencoded::Deserializer::new(url::form_urlencoded::parse(query.as_bytes()));
    serde_path_to_error::deserialize(pairs).map_err(invalid_field)
}

fn invalid_field(error: serde_path_to_error::Error<impl std::fmt::Display>) -> Problem {
    Problem::invalid(excerpt(Masker::default().text(&error.to_string()).as_str(), 400))
}

/// A list's query. An unknown key is refused, since a misspelt filter would silently match everything.
pub struct Listing<Filter>(pub Filter, pub Paging);

impl<Filter: DeserializeOwned, S: Sync> FromRequestParts<S> for Listing<Filter> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        Self::read(parts.uri.query().unwrap_or_default(), &[])
    }
}

impl<Filter: DeserializeOwned> Listing<Filter> {
    /// `others` are further keys that are allowed, because the caller reads them itself.
    pub fn read(query: &str, others: &[&str]) -> Result<Self, Problem> {
        let is_filter = |pair: &&str| {
            let key = pair.split('=').next().unwrap_or_default();
            !matches!(key, "limit" | "cursor" | "order") && !others.contains(&key)
        };
        let filter: Vec<&str> = query.split('&').filter(is_filter).collect();
        Ok(Self(parse_query(&filter.join("&"))?, parse_query(query)?))
    }
}

/// Path parameters. One that cannot be decoded gets a 404.
pub struct Segments<T>(pub T);

impl<T: DeserializeOwned + Send, S: Send + Sync> FromRequestParts<S> for Segments<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        let Path(segments) =
            Path::from_request_parts(parts, state).await.map_err(|_| Problem::no_route())?;
        Ok(Self(segments))
    }
}

/// An error aborts the connection, so that the client does not mistake a partial file for a whole
/// one.
pub fn audit_file(
    format: ExportFormat,
    parts: impl Stream<Item = Result<Vec<u8>, impl Into<BoxError>>> + Send + 'static,
) -> Response {
    let kind = match format {
        ExportFormat::Csv => "text/csv; charset=utf-8",
        ExportFormat::JsonLines => "application/x-ndjson",
    };
    let name = format!("attachment; filename=\"audit.{format}\"");
    ([(CONTENT_TYPE, kind), (CONTENT_DISPOSITION, name.as_str())], Body::from_stream(parts))
        .into_response()
}
