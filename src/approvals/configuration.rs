//! The configuration in force, and its record in the audit log.

use std::sync::Arc;

use arc_swap::ArcSwap;

use super::Approvals;
use crate::{
    config::Config,
    domain::{
        audit::{AuditEntry, Event},
        change::Change,
        json::RawJson,
    },
    store::{AuditQuery, StoreError, Window},
    wire::{AuditFilter, Order},
};

pub(super) struct InForce(ArcSwap<Config>);

impl InForce {
    pub fn new(config: Config) -> Self {
        Self(ArcSwap::from_pointee(config))
    }
}

#[derive(serde::Serialize, serde::Deserialize)]
struct Configured {
    policy_digest: String,
    policy: RawJson,
}

impl Approvals {
    /// A use case takes one snapshot and keeps to it.
    pub fn config(&self) -> Arc<Config> {
        self.config.0.load_full()
    }

    /// Audits the policy unless it is the one last audited, so that each digest in the log can be
    /// looked up there.
    pub async fn record_policy(&self, config: &Config) -> Result<(), StoreError> {
        let filter = AuditFilter { event: Some(Event::Configured), ..AuditFilter::default() };
        let newest = Window { after: None, order: Order::Descending, limit: 1 };
        let last =
            self.store.audit(&AuditQuery { filter, ..AuditQuery::default() }, &newest).await?.pop();
        let last = last.and_then(|row| serde_json::from_str::<Configured>(row.detail.text()).ok());
        if last.is_some_and(|last| last.policy_digest == config.policy.digest) {
            return Ok(());
        }
        let detail = Configured {
            policy_digest: config.policy.digest.clone(),
            policy: config.policy_text.clone(),
        };
        let audit = vec![AuditEntry::new(Event::Configured, self.clock.now(), &detail)];
        self.store.commit(Change { audit, ..Change::default() }).await.map(drop)
    }
}
