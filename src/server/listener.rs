//! Accepts connections, with limits on their number, header size and idle time.

use std::{sync::Arc, time::Duration};

use axum::Router;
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
/// Over the connection limit, this many more connections get a 503, each within this time.
const REFUSALS: (usize, Duration) = (128, Duration::from_secs(2));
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
    let queue = Arc::new(Semaphore::new(REFUSALS.0));
    let refuse = Router::new().fallback(async || {
        ([(http::header::CONNECTION, "close")], Problem::overloaded("connections"))
    });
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
            connections.spawn(serve_connection(stream, app.clone(), stopping.clone(), permit));
        } else if let Ok(place) = queue.clone().try_acquire_owned() {
            let refusal = serve_connection(stream, refuse.clone(), stopping.clone(), place);
            connections.spawn(tokio::time::timeout(REFUSALS.1, refusal));
        }
    }
    drop(listener);
    connections.close();
    connections.wait().await;
}

/// Errors on a connection are caused by its client, so they are not logged.
async fn serve_connection(
    stream: TcpStream,
    app: Router,
    stopping: CancellationToken,
    _permit: OwnedSemaphorePermit,
) {
    let _ = stream.set_nodelay(true);
    let mut stream = TimeoutStream::new(stream);
    stream.set_write_timeout(Some(WRITE_TIMEOUT));
    let mut connection = Box::pin(
        http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(HEADER_TIMEOUT)
            .max_buf_size(MAX_HEADER_BYTES)
            .serve_connection(TokioIo::new(Box::pin(stream)), TowerToHyperService::new(app)),
    );
    if stopping.run_until_cancelled(connection.as_mut()).await.is_none() {
        connection.as_mut().graceful_shutdown();
        let _ = connection.await;
    }
}
