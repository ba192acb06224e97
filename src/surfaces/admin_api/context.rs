//! `/admin/v1/requests/{id}/context`.

use axum::{Json, extract::RawQuery};

use super::bearer::Reader;
use crate::{
    app::{AppError, ContextReader},
    model::{
        domain::{id::RequestId, refusal::Refusal, text::excerpt},
        wire::{CallContext, ContextQuery},
    },
    surfaces::http::{Problem, Segments, parse_query},
};

/// The earlier calls of a call's run, and how people last decided its tool (scope: read)
#[utoipa::path(get, path = "/admin/v1/requests/{id}/context", tag = "admin",
    params(("id" = String, Path), ContextQuery),
    responses((status = 200, description = "What happened around the call", body = CallContext)))]
pub async fn show_context(
    reader: Reader,
    Segments(id): Segments<RequestId>,
    RawQuery(query): RawQuery,
) -> Result<Json<CallContext>, Problem> {
    let ContextQuery { call } = parse_query(&query.unwrap_or_default())?;
    let viewer = reader.viewer().await?;
    let part = viewer.request(&reader.app, &id).await?;
    let Some(call) = part.calls.iter().find(|it| it.id == call) else {
        return Err(AppError::from(Refusal::UnknownCall(excerpt(call.as_str(), 80))).into());
    };
    let context = reader.app.call_context(&part, call, ContextReader::Viewer(&viewer)).await?;
    Ok(Json(CallContext::of(&context)))
}
