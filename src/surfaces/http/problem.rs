//! The one conversion from a failure to what an HTTP caller sees.

use std::fmt::Display;

use axum::{
    Json,
    response::{IntoResponse, Response},
};
use http::{
    HeaderValue, StatusCode,
    header::{CONTENT_TYPE, RETRY_AFTER},
};

use crate::{
    app::AppError,
    model::{
        domain::{id::CallId, refusal::RefusalKind},
        wire,
    },
    services::store::StoreError,
};

#[derive(Debug)]
pub struct Problem {
    pub status: StatusCode,
    code: &'static str,
    pub detail: String,
    pending: Option<Vec<CallId>>,
}

impl Problem {
    pub const MEDIA_TYPE: &str = "application/problem+json";

    pub fn new(status: StatusCode, code: &'static str, detail: impl Display) -> Self {
        Self { status, code, detail: detail.to_string(), pending: None }
    }

    pub fn invalid(detail: impl Display) -> Self {
        Self::new(StatusCode::UNPROCESSABLE_ENTITY, "invalid", detail)
    }

    pub fn overloaded(with: &str) -> Self {
        let detail = format!("The server has all the {with} that it can hold. Try again shortly.");
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "overloaded", detail)
    }

    pub fn rate_limited(per_second: impl Display) -> Self {
        let detail = format!("The agent is over its limit of {per_second} requests a second.");
        Self::new(StatusCode::TOO_MANY_REQUESTS, "rate_limited", detail)
    }

    pub fn no_route() -> Self {
        Self::new(
            StatusCode::NOT_FOUND,
            "not_found",
            "There is no such route. /openapi.json lists them.",
        )
    }
}

impl From<StoreError> for Problem {
    fn from(error: StoreError) -> Self {
        tracing::error!(%error, "answering 503");
        Self::new(
            StatusCode::SERVICE_UNAVAILABLE,
            "unavailable",
            "The database is unavailable. It is safe to try again.",
        )
    }
}

impl From<AppError> for Problem {
    fn from(failure: AppError) -> Self {
        let detail = failure.to_string();
        match failure {
            AppError::Store(error) => error.into(),
            AppError::NotFound | AppError::NoSuchGrant | AppError::NoSuchFreeze => {
                Self::new(StatusCode::NOT_FOUND, "not_found", detail)
            }
            AppError::KeyReused => Self::new(StatusCode::CONFLICT, "key_reused", detail),
            AppError::TooManyPending(_) => {
                Self::new(StatusCode::TOO_MANY_REQUESTS, "too_many_pending", detail)
            }
            AppError::Refused(refusal, pending) => {
                let (kind, code) = refusal.classify();
                let status = match kind {
                    RefusalKind::Forbidden => StatusCode::FORBIDDEN,
                    RefusalKind::Conflict => StatusCode::CONFLICT,
                    RefusalKind::Gone => StatusCode::GONE,
                    RefusalKind::Invalid => StatusCode::UNPROCESSABLE_ENTITY,
                    RefusalKind::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
                };
                Self {
                    status,
                    code,
                    detail,
                    pending: (kind == RefusalKind::Conflict).then_some(pending),
                }
            }
        }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let Self { status, code, detail, pending } = self;
        let title = status.canonical_reason().unwrap_or_default().to_owned();
        let body = wire::Problem {
            title,
            status: status.as_u16(),
            code: code.to_owned(),
            detail,
            pending,
        };
        let mut response = (status, [(CONTENT_TYPE, Self::MEDIA_TYPE)], Json(body)).into_response();
        if matches!(status, StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE) {
            response.headers_mut().insert(RETRY_AFTER, HeaderValue::from_static("1"));
        }
        response
    }
}
