//! The jobs that post a freeze or a checkpoint.

use std::time::Duration;

use super::{Chat, Placement};
use crate::{
    model::domain::{
        checkpoint::Checkpoint,
        freeze::{Freeze, FreezeEvent},
        notice::Destination,
    },
    services::{
        apis::PlatformError,
        jobs::{JobResult, Next, backoff},
    },
    surfaces::cards::Card,
};

const LONGEST_BACKOFF: Duration = Duration::from_secs(60);
/// This many failures take about an hour, after which the message is too late to be useful.
const MAX_FAILURES: u32 = 60;

impl Chat {
    pub async fn announce_freeze(
        &self,
        freeze: &Freeze,
        event: &FreezeEvent,
        to: &Destination,
        failures: u32,
    ) -> JobResult {
        let Some(messenger) = self.messenger(to) else { return JobResult::default() };
        // A late retry must not say "frozen" below the message that says it is over.
        if *event == FreezeEvent::Began && failures > 0 {
            let state = self.app.policy_state();
            if state.freezes_in_force(self.app.clock.now()).all(|it| it.id != freeze.id) {
                return JobResult::default();
            }
        }
        let card = Card::freeze_event(freeze, event);
        let error = messenger.post(to, Placement::Channel, &card).await.err();
        if let Some(error) = &error {
            tracing::warn!(freeze = freeze.id.as_str(), "could not announce it in {to}: {error}");
        }
        conclude(error, failures, messenger.pace().0)
    }
}

pub(super) fn conclude(error: Option<PlatformError>, failures: u32, pause: Duration) -> JobResult {
    match error {
        Some(PlatformError::Throttled(wait)) => JobResult { next: Next::Again, pause: wait },
        Some(PlatformError::Transient(_)) if failures < MAX_FAILURES => {
            JobResult { next: Next::After(backoff(failures, LONGEST_BACKOFF)), pause }
        }
        _ => JobResult { next: Next::Done, pause },
    }
}

const LONGEST_CHECKPOINT_BACKOFF: Duration = Duration::from_secs(600);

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
            _ if self.app.config().audit.checkpoint_channels.contains(to) => JobResult {
                next: Next::After(backoff(failures, LONGEST_CHECKPOINT_BACKOFF)),
                pause,
            },
            _ => JobResult { next: Next::Done, pause },
        }
    }
}
