//! `sayso serve`.

use std::io::IsTerminal;

use anyhow::{Context, bail};
use tokio::signal::unix::{SignalKind, signal};
use tracing_subscriber::{EnvFilter, filter::LevelFilter};

use super::{Exit, exit, interrupted, options::ConfigFile, output::say};
use crate::server::Server;

pub async fn run(file: &ConfigFile) -> Exit {
    // First, since SIGHUP ends a process that does not listen for it.
    let hangups = signal(SignalKind::hangup())?;
    let config = file.load()?;
    // Only our own events: at debug level, libraries print URLs and frames that hold secrets.
    let level = std::env::var("SAYSO_LOG").unwrap_or_else(|_| "info".to_owned());
    let level: LevelFilter = level.parse().context("SAYSO_LOG")?;
    tracing_subscriber::fmt()
        .with_env_filter(EnvFilter::try_new(format!("sayso={level}"))?)
        .with_writer(std::io::stderr)
        .with_ansi(std::io::stderr().is_terminal())
        .with_target(false)
        .init();

    let interrupted = interrupted()?;
    let mut server = Server::start(config).await?;
    server.reload_on(hangups, file.path.clone());
    say!("sayso is listening on http://{}", server.address)?;
    tokio::select! {
        () = interrupted => {}
        () = server.crashed() => bail!("a part of the server stopped unexpectedly"),
    }
    tracing::info!("stopping");
    server.stop().await;
    exit(true)
}
