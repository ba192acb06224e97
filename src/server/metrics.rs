//! `GET /metrics`.

use std::{sync::Arc, time::Duration};

use axum::{extract::State, response::IntoResponse};
use http::header::CONTENT_TYPE;
use moka::future::Cache;
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::{
    app::Approvals,
    services::{metrics::METRICS, store::Vitals},
};

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
/// Anyone may scrape, and must not be able to load the database by it.
const REUSED_FOR: Duration = Duration::from_secs(1);
/// Under the ten seconds that Prometheus waits, so that an outage is reported and not timed out.
const PATIENCE: Duration = Duration::from_secs(6);

#[derive(Clone)]
struct Scraper {
    approvals: Arc<Approvals>,
    recent: Cache<(), Option<Vitals>>,
}

pub fn routes(approvals: Arc<Approvals>) -> OpenApiRouter {
    let recent = Cache::builder().time_to_live(REUSED_FOR).build();
    OpenApiRouter::new().routes(routes!(metrics)).with_state(Scraper { approvals, recent })
}

/// Prometheus metrics
#[utoipa::path(get, path = "/metrics", tag = "probes", responses(
    (status = 200, description = "OpenMetrics text", body = String, content_type = "application/openmetrics-text")))]
async fn metrics(State(Scraper { approvals, recent }): State<Scraper>) -> impl IntoResponse {
    let read = async { tokio::time::timeout(PATIENCE, approvals.store.vitals()).await.ok()?.ok() };
    let vitals = recent.get_with((), read).await;
    let mut gauges = vec![("database_up", "Whether the database answers", vitals.is_some().into())];
    if let Some(vitals) = vitals {
        let age = vitals.oldest_pending.map_or(0, |at| approvals.clock.now().since(at).as_secs());
        gauges.extend([
            ("pending_requests", "Requests that wait for people", vitals.pending),
            ("oldest_pending_seconds", "The age of the oldest of them", age as i64),
            ("queued_jobs", "Cards, mail and callbacks still owed", vitals.jobs),
            (
                "failing_deliveries",
                "Callbacks that are being tried again",
                vitals.failing_deliveries,
            ),
            (
                "failing_notices",
                "Notices of waiting requests that did not go out",
                vitals.failing_notices,
            ),
        ]);
    }
    ([(CONTENT_TYPE, OPEN_METRICS)], METRICS.render(&gauges))
}
