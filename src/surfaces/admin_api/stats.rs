//! `/admin/v1/stats`.

use axum::{Json, extract::RawQuery};

use super::bearer::Reader;
use crate::{
    app::queries,
    model::wire::stats::{Stats, StatsFilter},
    surfaces::http::{Problem, parse_query},
};

/// Review quality and volume (scope: read)
#[utoipa::path(get, path = "/admin/v1/stats", tag = "admin", params(StatsFilter),
    responses((status = 200, description = "The figures of a period", body = Stats)))]
pub async fn show_stats(reader: Reader, RawQuery(query): RawQuery) -> Result<Json<Stats>, Problem> {
    let filter = parse_query(&query.unwrap_or_default())?;
    Ok(Json(queries::stats::read(&reader.app, &reader.viewer().await?, &filter).await?))
}
