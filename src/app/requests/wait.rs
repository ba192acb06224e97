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

    /// Returns when the request is decided, `max_wait` has passed, or the server is stopping.
    pub async fn wait(
        &self,
        visibility: Visibility<'_>,
        id: &RequestId,
        max_wait: Duration,
        stopping: &CancellationToken,
    ) -> Result<Request, AppError> {
        let give_up_at = self.clock.instant() + max_wait;
        let watch = self.store.feed.watch(id);
        loop {
            let woken = watch.next();
            // This block drops the request, so that it uses no memory during the wait.
            let expires_at = {
                let request = self.read_as_agent(visibility, id).await?;
                if !request.is_pending()
                    || self.clock.instant() >= give_up_at
                    || stopping.is_cancelled()
                {
                    return Ok(request);
                }
                self.clock.instant() + request.expires_at.since(self.clock.now()).min(max_wait)
            };
            let waiting = self.clock.timeout_at(give_up_at.min(expires_at), woken);
            stopping.run_until_cancelled(waiting).await;
        }
    }
}
