//! This replica's copy of the freezes and ledgers.

use std::{sync::Arc, time::Duration};

use tokio::sync::{Mutex, watch};

use super::App;
use crate::{model::policy::state::PolicyState, services::store::StoreError};

/// Changes are announced at once. Polling covers a lost announcement, and the end of a freeze.
const POLL_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct CurrentState {
    pub current: watch::Sender<Arc<PolicyState>>,
    /// Held while the state is read, so that an older copy never replaces a newer one.
    reading: Mutex<()>,
}

impl App {
    /// The copy may be a moment old. That is safe for a commit, which the store then refuses.
    pub fn policy_state(&self) -> Arc<PolicyState> {
        self.state.current.borrow().clone()
    }

    /// Holds every change that any replica has acknowledged.
    pub(super) async fn fresh_policy_state(&self) -> Result<Arc<PolicyState>, StoreError> {
        if self.store.state_version().await? != self.policy_state().version {
            let _turn = self.state.reading.lock().await;
            if self.store.state_version().await? != self.policy_state().version {
                self.state.current.send_replace(Arc::new(self.store.policy_state().await?));
            }
        }
        Ok(self.policy_state())
    }

    pub async fn follow_policy_state(&self) {
        let changes = self.store.watch_policy_state();
        loop {
            let changed = changes.next();
            if let Err(error) = self.end_expired_freezes().await {
                tracing::warn!(%error, "could not read the freezes");
            }
            let _ = self.clock.timeout(POLL_INTERVAL, changed).await;
        }
    }
}
