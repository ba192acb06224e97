//! Cancelling, by the agent or an administrator.

use futures_util::{StreamExt, TryStreamExt, stream};

use crate::{
    app::{Approvals, Failure, Reach},
    model::{
        domain::request::Request,
        lifecycle::{Canceller, Draft},
        wire::RequestFilter,
    },
};

/// Enough to share commits, and few enough to leave room for clicks.
const AT_ONCE: usize = 16;

impl Approvals {
    pub async fn cancel(
        &self,
        reach: Reach<'_>,
        id: &str,
        by: Canceller<'_>,
    ) -> Result<Request, Failure> {
        Ok(self.update(reach, id, |draft| Ok(draft.cancel(by))).await?.0)
    }

    /// Cancels what is pending or not yet received, if the caller `sees` it, and returns the ids.
    pub async fn cancel_matching(
        &self,
        reach: Reach<'_>,
        sees: impl Fn(&Request) -> bool,
        filter: &RequestFilter,
        by: Canceller<'_>,
    ) -> Result<Vec<String>, Failure> {
        let ids = self.store.open_requests(&reach.bounds(), filter).await?;
        self.cancel_each(reach, sees, ids, by).await
    }

    /// A run takes its sub-agents' runs with it.
    pub async fn cancel_run(&self, agent: &str, run: &str) -> Result<Vec<String>, Failure> {
        let ids = self.store.open_requests_of_run(agent, run).await?;
        self.cancel_each(Reach::Agent(agent), |_| true, ids, Canceller::Agent).await
    }

    async fn cancel_each(
        &self,
        reach: Reach<'_>,
        sees: impl Fn(&Request) -> bool,
        ids: Vec<String>,
        by: Canceller<'_>,
    ) -> Result<Vec<String>, Failure> {
        let step = &|draft: &mut Draft| Ok(sees(draft.request()) && draft.cancel(by));
        let cancel = |id: String| async move {
            match self.update(reach, &id, step).await {
                Ok((_, cancelled)) => Ok(cancelled.then_some(id)),
                Err(Failure::NotFound) => Ok(None),
                Err(failure) => Err(failure),
            }
        };
        let cancelled: Vec<Option<String>> =
            stream::iter(ids).map(cancel).buffered(AT_ONCE).try_collect().await?;
        Ok(cancelled.into_iter().flatten().collect())
    }
}
