//! Accepts connections, with limits on their number, header size and idle time.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use axum::{
    Router,
    extract::Request,
    middleware::{self, Next},
    response::{IntoResponse, Response},
};
use hyper::server::conn::http1;
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use tokio::{
    net::{TcpListener, TcpStream},
    sync::{OwnedSemaphorePermit, Semaphore},
};
use tokio_io_timeout::TimeoutStream;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::surfaces::http::Problem;

/// How long a request's headers may take to arrive, and so how long an idle connection is kept.
const HEADER_TIMEOUT: Duration = Duration::from_secs(20);
/// How long to wait for a client that has stopped reading its reply.
const WRITE_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_HEADER_BYTES: usize = 32 << 10;
/// Over the limit, this many more connections may each make one short call, unless it is an agent's.
const SPARE_CONNECTIONS: usize = 128;
const SPARE_HEADER_TIMEOUT: Duration = Duration::from_secs(2);
const SPARE_TIMEOUT: Duration = Duration::from_secs(10);
const WARN_EVERY: Duration = Duration::from_secs(60);
/// How long calls in flight may take to finish after the server is told to stop.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(5);
/// Open files that are left for the database, callbacks and chat.
const SPARE_FILES: u64 = 512;

/// Returns `wanted`, or fewer if the limit on open files does not allow so many connections.
pub fn within_file_limit(wanted: u32) -> std::io::Result<usize> {
    let files = rlimit::increase_nofile_limit(u64::from(wanted) + 8 * SPARE_FILES)?;
    let room = files.saturating_sub(SPARE_FILES).max(files / 2);
    if room < u64::from(wanted) {
        tracing::warn!("with a limit of {files} open files, only {room} connections are served");
    }
    Ok(room.min(wanted.into()) as usize)
}

/// Returns once `stopping` is cancelled and the calls in flight are answered.
pub async fn serve(listener: TcpListener, app: Router, limit: usize, stopping: CancellationToken) {
    let permits = Arc::new(Semaphore::new(limit));
    let spares = Arc::new(Semaphore::new(SPARE_CONNECTIONS));
    let when_full = app.clone().layer(middleware::from_fn(refuse_agents));
    let mut warned_at = None::<Instant>;
    let connections = TaskTracker::new();
    while let Some(accepted) = stopping.run_until_cancelled(listener.accept()).await {
        let stream = match accepted {
            Ok((stream, _)) => stream,
            Err(error) => {
                tracing::warn!(%error, "could not accept a connection");
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            }
        };
        if let Ok(permit) = permits.clone().try_acquire_owned() {
            let (app, stopping) = (app.clone(), stopping.clone());
            connections.spawn(serve_connection(stream, app, HEADER_TIMEOUT, stopping, permit));
            continue;
        }
        if warned_at.is_none_or(|at| at.elapsed() > WARN_EVERY) {
            tracing::warn!("all {limit} of limits.connections are open, so agents are refused");
            warned_at = Some(Instant::now());
        }
        if let Ok(spare) = spares.clone().try_acquire_owned() {
            let (app, stopping) = (when_full.clone(), stopping.clone());
            let call = serve_connection(stream, app, SPARE_HEADER_TIMEOUT, stopping, spare);
            connections.spawn(tokio::time::timeout(SPARE_TIMEOUT, call));
        }
    }
    drop(listener);
    connections.close();
    let _ = tokio::time::timeout(SHUTDOWN_GRACE, connections.wait()).await;
}

/// Probes and people are still answered, since their decisions are what ends the agents' waits.
async fn refuse_agents(request: Request, next: Next) -> Response {
    let is_agents = ["/v1/", "/mcp/"].iter().any(|start| request.uri().path().starts_with(start));
    let response = if is_agents {
        Problem::overloaded("connections").into_response()
    } else {
        next.run(request).await
    };
    ([(http::header::CONNECTION, "close")], response).into_response()
}

/// Errors on a connection are caused by its client, so they are not logged.
async fn serve_connection(
    stream: TcpStream,
    app: Router,
    header_timeout: Duration,
    stopping: CancellationToken,
    _permit: OwnedSemaphorePermit,
) {
    let _ = stream.set_nodelay(true);
    let mut stream = TimeoutStream::new(stream);
    stream.set_write_timeout(Some(WRITE_TIMEOUT));
    let mut connection = Box::pin(
        http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(header_timeout)
            .max_buf_size(MAX_HEADER_BYTES)
            .serve_connection(TokioIo::new(Box::pin(stream)), TowerToHyperService::new(app)),
    );
    if stopping.run_until_cancelled(connection.as_mut()).await.is_none() {
        connection.as_mut().graceful_shutdown();
        let _ = connection.await;
    }
}
