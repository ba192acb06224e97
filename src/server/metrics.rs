//! `GET /metrics`.

use std::{sync::Arc, time::Duration};

use axum::{extract::State, response::IntoResponse};
use http::header::CONTENT_TYPE;
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::{
    app::{App, queries},
    services::{cache::Cache, metrics::METRICS, store::Gauges},
};

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
/// `/metrics` needs no token, so its figures are cached to keep strangers from loading the
/// database.
const REUSED_FOR: Duration = Duration::from_secs(1);
/// This is below Prometheus's ten-second timeout, so that a scrape can report a database outage.
const READ_TIMEOUT: Duration = Duration::from_secs(6);

#[derive(Clone)]
struct Scraper {
    app: Arc<App>,
    recent: Cache<Option<Gauges>>,
}

pub fn routes(app: Arc<App>) -> OpenApiRouter {
    let recent = Cache::with_lifetime(REUSED_FOR, 1);
    OpenApiRouter::new().routes(routes!(metrics)).with_state(Scraper { app, recent })
}

/// Prometheus metrics
#[utoipa::path(get, path = "/metrics", tag = "probes", responses(
    (status = 200, description = "OpenMetrics text", body = String, content_type = "application/openmetrics-text")))]
async fn metrics(State(Scraper { app, recent }): State<Scraper>) -> impl IntoResponse {
    let read = async {
        app.check_database().await?;
        queries::gauges(&app).await
    };
    let read = async { tokio::time::timeout(READ_TIMEOUT, read).await.ok()?.ok() };
    let stored = recent.get_or_make("gauges", read).await;
    let mut gauges =
        vec![("database_up", "Whether the database takes writes", stored.is_some().into())];
    let freezes = app.policy_state().freezes_in_force(app.clock.now()).count();
    gauges.extend([
        (
            "reload_refused",
            "Whether the last reload was refused",
            app.refused_reload().is_some().into(),
        ),
        ("freezes", "Freezes in force", freezes as i64),
    ]);
    if let Some(stored) = stored {
        let age = stored.oldest_pending.map_or(0, |at| app.clock.now().since(at).as_secs());
        gauges.extend([
            ("pending_requests", "Requests that wait for people", stored.pending),
            ("oldest_pending_seconds", "The age of the oldest of them", age as i64),
            ("queued_jobs", "Cards, mail and callbacks still owed", stored.jobs),
            (
                "failing_deliveries",
                "Callbacks that are being tried again",
                stored.failing_deliveries,
            ),
            (
                "failing_notices",
                "Notices of waiting requests that did not go out",
                stored.failing_notices,
            ),
            ("unreadable_records", "Requests and jobs that were set aside", stored.set_aside),
        ]);
        if app.config().audit.stream.is_some() {
            gauges.push(("unstreamed_rows", "Audit rows that the stream owes", stored.unstreamed));
        }
    }
    ([(CONTENT_TYPE, OPEN_METRICS)], METRICS.render(&gauges))
}
