//! Applies a change of configuration to the calls that wait: who may decide them, and who may see
//! them on their cards.

use std::time::Duration;

use futures_util::future::join_all;

use crate::{
    app::{App, AppError, Visibility},
    model::{
        domain::{
            call::Call,
            request::{Request, RequestStatus},
        },
        lifecycle::Draft,
        wire::{Order, RequestFilter},
    },
    services::{
        config::{Bounds, Config},
        store::{CallQuery, StoreError, Window},
    },
};

/// Small, so that a click never queues behind many of these changes.
const BATCH: usize = 32;
const RETRY_AFTER: Duration = Duration::from_secs(5);

impl App {
    /// Runs at the start, and after each change of the configuration.
    pub async fn follow_config_forever(&self) {
        loop {
            match self.follow_config().await {
                Ok(()) => self.config.replaced.notified().await,
                Err(error) => {
                    tracing::warn!(%error, "could not apply the policy to the waiting calls");
                    tokio::time::sleep(RETRY_AFTER).await;
                }
            }
        }
    }

    /// Whether the policy in force has been applied to every waiting call.
    pub fn has_applied_policy(&self) -> bool {
        *self.config.applied_policy.borrow() == self.config().policy.digest
    }

    /// Returns once it has, or after `limit`.
    pub(in crate::app) async fn wait_for_applied_policy(&self, limit: Duration) {
        let config = self.config();
        let mut applied = self.config.applied_policy.subscribe();
        let applied = applied.wait_for(|digest| *digest == config.policy.digest);
        let _ = tokio::time::timeout(limit, applied).await;
    }

    pub(in crate::app) async fn follow_config(&self) -> Result<(), AppError> {
        let config = self.config();
        let is_new_policy = *self.config.applied_policy.borrow() != config.policy.digest;
        let limits_an_audience = config.limits_an_audience();
        if !is_new_policy && !limits_an_audience {
            return Ok(());
        }
        let filter = RequestFilter { status: Some(RequestStatus::Pending), ..Default::default() };
        let (bounds, calls) = (Bounds::default(), CallQuery::default());
        let mut window = Window { after: None, order: Order::Ascending, limit: BATCH };
        let follow = |draft: &mut Draft| {
            if limits_an_audience {
                draft.narrow_audiences();
            }
            if is_new_policy {
                draft.update_deciders();
                draft.find_recipients_again();
            }
            Ok(())
        };
        loop {
            let mut page = self.store.requests(&bounds, &filter, &calls, &window).await?;
            page.requests.iter_mut().for_each(|request| config.prepare_request(request));
            let affected =
                page.requests.iter().filter(|it| is_new_policy || could_narrow(&config, it));
            let updates: Vec<_> =
                affected.map(|request| self.update(Visibility::All, &request.id, follow)).collect();
            for updated in join_all(updates).await {
                match updated {
                    Err(AppError::Store(StoreError::Unreadable(_))) => {}
                    updated => drop(updated?),
                }
            }
            if page.next.is_none() {
                self.config.applied_policy.send_replace(config.policy.digest.clone());
                return Ok(());
            }
            window.after = page.next;
        }
    }
}

/// Whether a rule could narrow the audience. If not, the payload need not be loaded.
fn could_narrow(config: &Config, request: &Request) -> bool {
    let has_untried_rule = |call: &Call| {
        let matched = call.matched_rules();
        let rules = config.policy.restricting_rules(&request.agent, &call.tool);
        rules.iter().any(|rule| !matched.contains(&rule.name))
    };
    let has_changed =
        |call: &Call| request.unfilled_audience(call) != request.stored_audience(call);
    request.calls.iter().any(|call| has_changed(call) || has_untried_rule(call))
}
