//! The configuration in force, how it is replaced, and its record in the audit log.

use std::{
    path::PathBuf,
    sync::{Arc, OnceLock},
    time::Duration,
};

use anyhow::{Context, ensure};
use arc_swap::{ArcSwap, ArcSwapOption};
use tokio::sync::{Mutex, Notify, watch};

use super::App;
use crate::{
    model::domain::{
        audit::{AuditEntry, ConfigJson, Detail},
        change::Change,
        request::PolicyVersion,
        text::causes,
        time::Timestamp,
    },
    services::{
        config::{Config, Registration},
        store::StoreError,
    },
};

/// Agent changes are announced at once. Polling at this interval covers a lost announcement.
const POLL_INTERVAL: Duration = Duration::from_secs(5);

/// How long a reload waits for the waiting calls to follow it, before it is reported as in force.
const RELOAD_WAIT: Duration = Duration::from_secs(2);

/// Why the last reload did not take effect.
pub struct RefusedReload {
    pub at: Timestamp,
    pub faults: String,
}

pub(super) struct CurrentConfig {
    /// The file to reload. The lock keeps an older reading from replacing a newer one.
    file: OnceLock<Mutex<PathBuf>>,
    refused: ArcSwapOption<RefusedReload>,
    current: ArcSwap<Config>,
    /// The registrations that `current` was built from. Hold this lock to replace `current`.
    registered: Mutex<Vec<Registration>>,
    pub replaced: Notify,
    /// The digest of the last policy that was applied to every waiting call.
    pub applied_policy: watch::Sender<String>,
}

impl CurrentConfig {
    pub fn new(config: Config) -> Self {
        Self {
            file: OnceLock::new(),
            refused: ArcSwapOption::empty(),
            current: ArcSwap::from_pointee(config),
            registered: Mutex::default(),
            replaced: Notify::new(),
            applied_policy: watch::Sender::default(),
        }
    }

    fn replace(&self, mut next: Config) {
        let current = self.current.load_full();
        next.keep_rate_limiters(&current);
        for (agent, reason) in newly_disabled(&current, &next) {
            tracing::warn!(agent, "a registered agent is disabled: {reason}");
        }
        self.current.store(Arc::new(next));
        self.replaced.notify_one();
    }
}

/// The part of a `configured` row that says which policy it is about.
#[derive(serde::Deserialize)]
struct Configured {
    policy_digest: String,
}

impl App {
    /// Returns a snapshot of the configuration. A use case takes one and uses it throughout.
    pub fn config(&self) -> Arc<Config> {
        self.config.current.load_full()
    }

    /// Reconciles the database with the configuration at startup.
    pub async fn apply_startup_config(&self) -> Result<(), StoreError> {
        let config = self.config();
        self.end_sessions_of_the_removed(&config).await?;
        self.open_ledgers(&config.policy).await?;
        let last = self.store.last_policy_row().await?;
        let last = last.and_then(|row| serde_json::from_str::<Configured>(row.detail.text()).ok());
        // Each digest in the log must be found there with its policy.
        if last.is_none_or(|last| last.policy_digest != config.policy.digest) {
            self.audit_policy(&config).await?;
        }
        self.announce_policy(&config).await?;
        let mut registered = self.config.registered.lock().await;
        *registered = self.store.registrations(self.clock.now()).await?;
        self.activate_config(config.with_registered(&registered)).await
    }

    pub fn set_config_file(&self, path: PathBuf) {
        let _ = self.config.file.set(Mutex::new(path));
    }

    /// `None` unless the last reload was refused.
    pub fn refused_reload(&self) -> Option<Arc<RefusedReload>> {
        self.config.refused.load_full()
    }

    /// Reads the file again, and logs and remembers how that went.
    pub async fn reload_file(&self) -> Result<Arc<Config>, Arc<RefusedReload>> {
        if let Err(error) = self.read_and_reload().await {
            let refused = Arc::new(RefusedReload { at: self.clock.now(), faults: causes(&*error) });
            self.config.refused.store(Some(refused.clone()));
            refused.faults.lines().for_each(|line| tracing::error!("{line}"));
            tracing::error!("the reload is refused; the configuration in force stays");
            return Err(refused);
        }
        self.config.refused.store(None);
        let config = self.config();
        self.wait_for_applied_policy(RELOAD_WAIT).await;
        tracing::info!(policy_digest = config.policy.digest, "the reload is in force");
        Ok(config)
    }

    async fn read_and_reload(&self) -> anyhow::Result<()> {
        let held =
            self.config.file.get().context("this server has no file to reload")?.lock().await;
        let path = held.clone();
        let mut config = tokio::task::spawn_blocking(move || Config::load(&path)).await??;
        config.fill_in_port(self.config().listen.port());
        config.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
        self.reload(config).await
    }

    /// Switches to a new configuration. On any error, the current configuration stays.
    pub(super) async fn reload(&self, file: Config) -> anyhow::Result<()> {
        self.open_ledgers(&file.policy).await?;
        self.refresh_agents().await?;
        let registered = self.config.registered.lock().await;
        let current = self.config();
        let next = file.with_registered(&registered);
        let connections = next.connections_unlike(&current).into_iter();
        let connections =
            connections.map(|key| format!("{key} has changed, which needs a restart"));
        let agents = newly_disabled(&current, &next).map(|(agent, reason)| {
            format!("the registered agent {agent} would stop working: {reason}")
        });
        let faults = Vec::from_iter(connections.chain(agents));
        ensure!(faults.is_empty(), "{}", faults.join("\n"));
        // Audit the reload even if the digest is the same, as it omits secrets and addresses.
        self.audit_policy(&next).await?;
        self.announce_policy(&next).await?;
        self.end_sessions_of_the_removed(&next).await?;
        Ok(self.activate_config(next).await?)
    }

    /// Loads the registered agents from the database into the configuration, and returns both.
    pub async fn refresh_agents(&self) -> Result<(Arc<Config>, Vec<Registration>), StoreError> {
        let mut registered = self.config.registered.lock().await;
        let stored = self.store.registrations(self.clock.now()).await?;
        if stored != *registered {
            self.activate_config(self.config().with_registered(&stored)).await?;
            registered.clone_from(&stored);
        }
        // Another replica may have begun an epoch.
        let history = self.store.restrictions().await?;
        if !self.config().has_history(&history) {
            let mut next = Config::clone(&self.config());
            next.set_history(history);
            self.config.replace(next);
        }
        Ok((self.config(), stored))
    }

    /// Picks up agent changes from other replicas, so that finding an agent never needs a query.
    pub async fn follow_agents(&self) {
        let changes = self.store.watch_agents();
        loop {
            let changed = changes.next();
            if let Err(error) = self.refresh_agents().await {
                tracing::warn!(%error, "could not read the registered agents");
            }
            let _ = tokio::time::timeout(POLL_INTERVAL, changed).await;
        }
    }

    /// Its restrictions are stored first, so that no later configuration can undo them.
    async fn activate_config(&self, mut next: Config) -> Result<(), StoreError> {
        next.set_history(self.store.restrictions().await?);
        let rows = next.new_epoch();
        if !rows.is_empty() {
            self.store.record_restrictions(&rows).await?;
            next.set_history(self.store.restrictions().await?);
        }
        self.config.replace(next);
        Ok(())
    }

    /// Gives the policy its place among those of all replicas, and tells the others of it.
    async fn announce_policy(&self, config: &Config) -> Result<(), StoreError> {
        let seq = self.store.last_policy_row().await?.map_or(0, |row| row.seq);
        let digest = &config.policy.digest;
        let _ = config.policy.version.set(PolicyVersion { seq, digest: digest[..16].to_owned() });
        self.store.report_replica(&self.replica_id, digest, self.clock.now()).await
    }

    pub(super) async fn audit_policy(&self, config: &Config) -> Result<(), StoreError> {
        #[expect(clippy::disallowed_methods, reason = "the policy's text leaves out secrets")]
        let policy = ConfigJson::unmasked(&config.policy_text);
        let detail = Detail::PolicyConfigured { policy_digest: &config.policy.digest, policy };
        let audit = vec![AuditEntry::new(self.clock.now(), &detail)];
        self.store.commit(Change { audit, ..Change::default() }).await.map(drop)
    }
}

fn newly_disabled<'a>(
    current: &'a Config,
    next: &'a Config,
) -> impl Iterator<Item = (&'a String, &'a String)> {
    next.disabled_agents.iter().filter(|(name, _)| !current.disabled_agents.contains_key(*name))
}
