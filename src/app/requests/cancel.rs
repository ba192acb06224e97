//! Cancelling, by the agent or an administrator.

use futures_util::{StreamExt, TryStreamExt, stream};

use crate::{
    app::{App, AppError, Visibility},
    model::{
        domain::{id::RequestId, request::Request},
        lifecycle::{Canceller, Draft},
        wire::RequestFilter,
    },
};

/// This many concurrent cancellations can share commits without delaying clicks.
const CONCURRENCY: usize = 16;

impl App {
    pub async fn cancel(
        &self,
        visibility: Visibility<'_>,
        id: &RequestId,
        by: Canceller<'_>,
    ) -> Result<Request, AppError> {
        Ok(self.update(visibility, id, |draft| Ok(draft.cancel(by))).await?.0)
    }

    /// Cancels what is pending or not yet received, if the caller `sees` it, and returns the ids.
    pub async fn cancel_matching(
        &self,
        visibility: Visibility<'_>,
        sees: impl Fn(&Request) -> bool,
        filter: &RequestFilter,
        by: Canceller<'_>,
    ) -> Result<Vec<RequestId>, AppError> {
        let ids = self.store.open_requests(&visibility.bounds(), filter).await?;
        self.cancel_each(visibility, sees, ids, by).await
    }

    /// Cancels the open requests of a run and of its sub-agents' runs.
    pub async fn cancel_run(&self, agent: &str, run: &str) -> Result<Vec<RequestId>, AppError> {
        let ids = self.store.open_requests_of_run(agent, run).await?;
        self.cancel_each(Visibility::Agent(agent), |_| true, ids, Canceller::Agent).await
    }

    async fn cancel_each(
        &self,
        visibility: Visibility<'_>,
        sees: impl Fn(&Request) -> bool,
        ids: Vec<RequestId>,
        by: Canceller<'_>,
    ) -> Result<Vec<RequestId>, AppError> {
        let step = &|draft: &mut Draft| Ok(sees(draft.request()) && draft.cancel(by));
        let cancel = |id: RequestId| async move {
            match self.update(visibility, &id, step).await {
                Ok((_, cancelled)) => Ok(cancelled.then_some(id)),
                Err(AppError::NotFound) => Ok(None),
                Err(failure) => Err(failure),
            }
        };
        let cancelled: Vec<Option<RequestId>> =
            stream::iter(ids).map(cancel).buffered(CONCURRENCY).try_collect().await?;
        Ok(cancelled.into_iter().flatten().collect())
    }
}
