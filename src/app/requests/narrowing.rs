//! Takes waiting calls off their cards when a change of configuration narrows their audience.

use std::time::Duration;

use futures_util::future::try_join_all;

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
        store::Window,
    },
};

/// Small, so that a click never queues behind many of these changes.
const BATCH: usize = 32;
const RETRY_AFTER: Duration = Duration::from_secs(5);

impl App {
    /// Runs at the start, and after each change of the configuration.
    pub async fn narrow_audiences_forever(&self) {
        loop {
            match self.narrow_audiences().await {
                Ok(()) => self.config.replaced.notified().await,
                Err(error) => {
                    tracing::warn!(%error, "could not apply viewers to the waiting calls");
                    tokio::time::sleep(RETRY_AFTER).await;
                }
            }
        }
    }

    pub(in crate::app) async fn narrow_audiences(&self) -> Result<(), AppError> {
        let config = self.config();
        if !config.limits_an_audience() {
            return Ok(());
        }
        let filter = RequestFilter { status: Some(RequestStatus::Pending), ..Default::default() };
        let mut window = Window { after: None, order: Order::Ascending, limit: BATCH };
        let narrow = |draft: &mut Draft| {
            draft.narrow_audiences();
            Ok(())
        };
        loop {
            let mut page = self.store.requests(&Bounds::default(), &filter, &window).await?;
            page.iter_mut().for_each(|request| config.prepare_request(request));
            let affected = page.iter().filter(|request| could_narrow(&config, request));
            let updates: Vec<_> =
                affected.map(|request| self.update(Visibility::All, &request.id, narrow)).collect();
            try_join_all(updates).await?;
            if page.len() < BATCH {
                return Ok(());
            }
            window.after = page.pop().map(|request| request.id);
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
    let has_changed = |call: &Call| request.audience(call) != request.stored_audience(call);
    request.calls.iter().any(|call| has_changed(call) || has_untried_rule(call))
}
