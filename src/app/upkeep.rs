//! Periodic maintenance: a daily checkpoint and pruning mail, beside the other long-running chores.

use std::time::Duration;

use futures_util::future::try_join_all;

use super::{App, AppError, Visibility};
use crate::{
    model::domain::{checkpoint::Checkpoint, id::RequestId, job::Job, notice::Destination},
    services::store::{Committed, StoreError},
};

/// Small, so that a click never queues behind many deletions.
const BATCH: usize = 32;
const MAX_SLEEP: Duration = Duration::from_secs(60);

impl App {
    pub async fn run_upkeep(&self) {
        tokio::join!(
            self.clean_up_forever(),
            self.abandon_runs_forever(),
            self.forget_forever(),
            self.shrink_forever(),
            self.queue_stream_forever(),
            self.keep_totals_forever()
        );
    }

    async fn clean_up_forever(&self) {
        loop {
            if let Err(error) = self.checkpoint().await {
                tracing::warn!(%error, "could not make a checkpoint");
            }
            if let Err(error) = self.prune_mail().await {
                tracing::warn!(%error, "could not prune mail");
            }
            self.clock.sleep(MAX_SLEEP).await;
        }
    }

    /// Signs the chain's head, unless today has its checkpoint.
    async fn checkpoint(&self) -> Result<(), StoreError> {
        let config = self.config();
        let Some(key) = config.signing_keys.first() else { return Ok(()) };
        let checkpoint = Checkpoint::sign(self.store.audit_head().await?, self.clock.now(), key);
        let posts: Vec<_> = config
            .audit
            .checkpoint_channels
            .iter()
            .map(|to| Job::of_checkpoint(&checkpoint, to))
            .collect();
        if self.store.add_checkpoint(&checkpoint, &posts).await? == Committed::Yes {
            tracing::info!(%checkpoint, "made the day's checkpoint");
        }
        Ok(())
    }

    async fn prune_mail(&self) -> Result<(), AppError> {
        loop {
            let ids = self.store.fully_mailed_requests(BATCH).await?;
            try_join_all(ids.iter().map(|id| self.prune_mail_of(id))).await?;
            if ids.len() < BATCH {
                return Ok(());
            }
        }
    }

    /// The email notice is computed from the mail rows, so it is stored before they are deleted.
    async fn prune_mail_of(&self, id: &RequestId) -> Result<(), AppError> {
        if let Some(sum) = self.request(Visibility::All, id).await?.notice(&Destination::email()) {
            self.save_notice(id, sum.clone()).await?;
        }
        Ok(self.store.forget_mail(id).await?)
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::{
        model::{domain::time::Timestamp, signing::key::SigningKey, wire::Order},
        services::{
            clock::Clock,
            config::Config,
            directory::Directory,
            store::{Store, Window},
        },
    };

    #[tokio::test]
    async fn each_day_gets_one_checkpoint_and_one_post_however_many_replicas_try() {
        let folder = tempfile::TempDir::new().unwrap();
        let key = SigningKey::generate();
        let text = format!(
            "database = 'sqlite:{}'
            signing_key = '{key}'
            agents.support.secret = '{}'
            slack = {{ bot_token = 'xoxb-1', signing_secret = 'secret' }}
            channels.audit.slack = 'C012ABCDE'
            audit.checkpoint_channel = 'audit'",
            folder.path().join("sayso.db").display(),
            key.replace("whsk_", "whsec_"),
        );
        let config = Config::parse(&text, Path::new("sayso.toml")).unwrap();
        let store = Store::open(&config.database).await.unwrap();
        let times = ["2026-12-01T09:00:00Z", "2026-12-01T23:59:59Z", "2026-12-02T00:00:00Z"];
        let times = times.map(|time| time.parse::<Timestamp>().unwrap());

        for now in times {
            let replica = async || {
                let directory = Directory::default();
                let clock = Clock(std::sync::Arc::new(move || now));
                let store = Store::open(&config.database).await.unwrap();
                App::new(config.clone(), store, directory, clock).checkpoint().await.unwrap();
            };
            tokio::join!(replica(), replica());
        }

        let all = Window { after: None, order: Order::Ascending, limit: 10 };
        let made = store.checkpoints(&all).await.unwrap();
        assert_eq!(Vec::from_iter(made.iter().map(|one| one.at)), [times[0], times[2]]);
        assert_eq!(store.gauges().await.unwrap().jobs, 2);
    }
}
