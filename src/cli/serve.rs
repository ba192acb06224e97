//! `sayso serve`.

use std::{env, io::IsTerminal};

use anyhow::{Context, anyhow, bail};
use tokio::signal::unix::{SignalKind, signal};
use tracing_subscriber::{
    filter::{LevelFilter, Targets},
    prelude::*,
};

use super::{Exit, exit, interrupted, options::ConfigFile, output::say};
use crate::{model::domain::named::named_enum, server::Server};

pub async fn run(file: &ConfigFile) -> Exit {
    // Register the handler first, since SIGHUP ends a process that has none.
    let hangups = signal(SignalKind::hangup())?;
    let config = file.load()?;
    start_log()?;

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

named_enum! { LogFormat { Text = "text", Json = "json" } }

fn start_log() -> anyhow::Result<()> {
    let setting = |name, usual: &str| env::var(name).unwrap_or_else(|_| usual.to_owned());
    let level: LevelFilter = setting("SAYSO_LOG", "info").parse().context("SAYSO_LOG")?;
    let format = setting("SAYSO_LOG_FORMAT", "text").parse();
    let log = tracing_subscriber::fmt::layer()
        .with_writer(std::io::stderr)
        // Otherwise a full disk under the log would make each line panic.
        .log_internal_errors(false)
        .with_target(false);
    let log = match format.map_err(|fault| anyhow!("SAYSO_LOG_FORMAT: {fault}"))? {
        LogFormat::Text => log.with_ansi(std::io::stderr().is_terminal()).boxed(),
        LogFormat::Json => log.json().flatten_event(true).with_span_list(false).boxed(),
    };
    // Log only sayso's own events, because at debug level libraries print URLs and frames that hold
    // secrets.
    tracing_subscriber::registry()
        .with(log)
        .with(Targets::new().with_target("sayso", level))
        .init();
    Ok(())
}
