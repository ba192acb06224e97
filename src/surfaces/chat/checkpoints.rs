//! The job that posts a checkpoint, so that a copy lives outside the database.

use std::time::Duration;

use super::{Chat, Spot};
use crate::{
    model::domain::{checkpoint::Checkpoint, notice::Destination},
    services::{
        apis::PlatformError,
        jobs::{Next, Outcome, backoff},
    },
    surfaces::cards::Card,
};

const LONGEST_BACKOFF: Duration = Duration::from_secs(600);

impl Chat {
    /// Keeps trying for as long as the configuration names the channel.
    pub async fn post_checkpoint(
        &self,
        checkpoint: &Checkpoint,
        to: &Destination,
        failures: u32,
    ) -> Outcome {
        let Some(messenger) = self.messenger(to) else {
            tracing::warn!(%checkpoint, "not posted: {} is no longer configured", to.platform);
            return Outcome::default();
        };
        let pause = messenger.pace().0;
        let Err(error) = messenger.post(to, Spot::Channel, &Card::checkpoint(checkpoint)).await
        else {
            return Outcome { next: Next::Done, pause };
        };
        tracing::warn!(%checkpoint, "could not post a checkpoint to {to}: {error}");
        match error {
            PlatformError::Throttled(wait) => Outcome { next: Next::Again, pause: wait },
            _ if self.approvals.config().audit.witnesses.contains(to) => {
                Outcome { next: Next::After(backoff(failures, LONGEST_BACKOFF)), pause }
            }
            _ => Outcome { next: Next::Done, pause },
        }
    }
}
