//! A file that is sent while it is made.

use axum::{
    BoxError,
    body::Body,
    response::{IntoResponse, Response},
};
use futures_util::Stream;
use http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};

use crate::model::wire::ExportFormat;

/// An error breaks the connection, so that the client does not take the file for whole.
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
