//! Reading the file again on SIGHUP.

use std::path::{Path, PathBuf};

use tokio::signal::unix::Signal;

use super::Server;
use crate::{app::App, model::domain::text::causes, services::config::Config};

impl Server {
    pub fn reload_on(&mut self, mut hangups: Signal, path: PathBuf) {
        let port = self.address.port();
        self.until_stopped(|app| async move {
            while hangups.recv().await.is_some() {
                if let Err(error) = reload(&app, &path, port).await {
                    causes(&*error).lines().for_each(|line| tracing::error!("{line}"));
                    tracing::error!("the reload is refused; the configuration in force stays");
                }
            }
        });
    }
}

async fn reload(app: &App, path: &Path, port: u16) -> anyhow::Result<()> {
    let path = path.to_owned();
    let mut config = tokio::task::spawn_blocking(move || Config::load(&path)).await??;
    config.fill_in_port(port);
    config.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
    let policy_digest = config.policy.digest.clone();
    app.reload(config).await?;
    tracing::info!(policy_digest, "the reload is in force");
    Ok(())
}
