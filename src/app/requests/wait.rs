//! An agent's reads and long-polls. A waiter costs the database nothing while it waits.

use std::time::Duration;

use tokio_util::sync::CancellationToken;

use crate::{
    app::{App, AppError, Visibility},
    model::{
        domain::{id::RequestId, request::Request},
        lifecycle::Draft,
    },
};

impl App {
    /// Returns the request, after storing that the agent has received its approvals.
    pub(super) async fn read_as_agent(
        &self,
        visibility: Visibility<'_>,
        id: &RequestId,
    ) -> Result<Request, AppError> {
        let step = |draft: &mut Draft| {
            draft.mark_read();
            Ok(())
        };
        Ok(self.hand_over(visibility, id, step).await?.0)
    }

    /// Returns when the request is decided and no freeze holds it, `max_wait` has passed, or the server is stopping.
    pub async fn wait(
        &self,
        visibility: Visibility<'_>,
        id: &RequestId,
        max_wait: Duration,
        stopping: &CancellationToken,
    ) -> Result<Request, AppError> {
        self.wait_by(|| self.read_as_agent(visibility, id), id, max_wait, stopping).await
    }

    pub(super) async fn wait_by<Read: Future<Output = Result<Request, AppError>>>(
        &self,
        read: impl Fn() -> Read,
        id: &RequestId,
        max_wait: Duration,
        stopping: &CancellationToken,
    ) -> Result<Request, AppError> {
        let give_up_at = self.clock.instant() + max_wait;
        let watch = self.store.feed.watch(id);
        let mut freezes = self.state.current.subscribe();
        loop {
            let woken = watch.next();
            freezes.mark_unchanged();
            // This block drops the request, so that it uses no memory during the wait.
            let (look_again_at, is_held) = {
                let request = read().await?;
                let now = self.clock.now();
                let freeze = request.held_by(now).filter(|_| !request.is_pending());
                if (!request.is_pending() && freeze.is_none())
                    || self.clock.instant() >= give_up_at
                    || stopping.is_cancelled()
                {
                    return Ok(request);
                }
                let next_change = request.valid_until().unwrap_or(request.expires_at);
                let pause = next_change.since(now).min(max_wait);
                // A callback that is still owed can keep an approval held beyond its validity.
                let pause = if pause.is_zero() && freeze.is_some() { max_wait } else { pause };
                (self.clock.instant() + pause, freeze.is_some())
            };
            let changed = async {
                tokio::select! {
                    () = woken => {}
                    _ = freezes.changed(), if is_held => {}
                }
            };
            let waiting = self.clock.timeout_at(give_up_at.min(look_again_at), changed);
            stopping.run_until_cancelled(waiting).await;
        }
    }
}
