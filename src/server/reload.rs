//! Reading the file again on SIGHUP.

use std::path::{Path, PathBuf};

use tokio::signal::unix::Signal;

use super::Server;
use crate::{approvals::Approvals, config::Config, domain::text::causes};

impl Server {
    pub fn reload_on(&mut self, mut hangups: Signal, path: PathBuf) {
        let approvals = self.approvals.clone();
        let reloads = self.stopping.clone().run_until_cancelled_owned(async move {
            while hangups.recv().await.is_some() {
                if let Err(error) = reload(&approvals, &path).await {
                    causes(&*error).lines().for_each(|line| tracing::error!("{line}"));
                    tracing::error!("the reload is refused; the configuration in force stays");
                }
            }
        });
        self.tasks.spawn(async move { reloads.await.unwrap_or_default() });
    }
}

async fn reload(approvals: &Approvals, path: &Path) -> anyhow::Result<()> {
    let path = path.to_owned();
    let config = tokio::task::spawn_blocking(move || Config::load(&path)).await??;
    config.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
    let policy_digest = config.policy.digest.clone();
    approvals.reload(config).await?;
    tracing::info!(policy_digest, "the reload is in force");
    Ok(())
}
