//! The job that posts a checkpoint, so that a copy lives outside the database.

use std::time::Duration;

use super::{Chat, Placement};
use crate::{
    model::domain::{checkpoint::Checkpoint, notice::Destination},
    services::{
        apis::PlatformError,
        jobs::{JobResult, Next, backoff},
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
    ) -> JobResult {
        let Some(messenger) = self.messenger(to) else {
            tracing::warn!(%checkpoint, "not posted: {} is no longer configured", to.platform);
            return JobResult::default();
        };
        let pause = messenger.pace().0;
        let Err(error) =
            messenger.post(to, Placement::Channel, &Card::checkpoint(checkpoint)).await
        else {
            return JobResult { next: Next::Done, pause };
        };
        tracing::warn!(%checkpoint, "could not post a checkpoint to {to}: {error}");
        match error {
            PlatformError::Throttled(wait) => JobResult { next: Next::Again, pause: wait },
            _ if self.app.config().audit.checkpoint_channels.contains(to) => {
                JobResult { next: Next::After(backoff(failures, LONGEST_BACKOFF)), pause }
            }
            _ => JobResult { next: Next::Done, pause },
        }
    }
}
