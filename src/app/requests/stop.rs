//! Applying a stop to the other requests of its run.

use futures_util::future::try_join_all;

use crate::{
    app::{App, AppError, Visibility},
    model::{
        domain::{request::Request, stop::StopScope, time::Timestamp},
        lifecycle::Draft,
    },
    services::store::Committed,
};

/// How many stopped requests are closed before the reviewer gets a reply. The sweep closes the
/// rest.
const BATCH_SIZE: usize = 64;

impl App {
    /// Stores a new request as rejected, if the store refused it because of a stop.
    pub(in crate::app) async fn reject_if_stopped(
        &self,
        mut draft: Draft<'_>,
    ) -> Result<Option<Request>, AppError> {
        let stops = self.store.stops_covering(draft.request()).await?;
        let chosen =
            stops.values().max_by_key(|stop| (stop.scope == StopScope::Run, stop.expires_at));
        let Some(stop) = chosen else { return Ok(None) };
        let keys = draft.request().run_stop_keys();
        let names_a_new_run = keys.iter().any(|key| !stops.contains_key(key));
        loop {
            draft = draft.into_stopped(stop, self.fresh_policy_state().await?);
            if stop.scope == StopScope::Run && names_a_new_run {
                draft.store_stop();
            }
            match self.commit(&mut draft).await? {
                Committed::Yes => return Ok(Some(draft.into_request())),
                Committed::Outdated => {}
                Committed::Conflict | Committed::TooManyPending => return Ok(None),
            }
        }
    }

    /// Closes the requests that a stop has marked, so that cards and lists show it at once.
    /// Nothing depends on this: any load of a marked request closes it first.
    pub(in crate::app) async fn close_stopped(&self) {
        let closing = async {
            let soonest = self.store.next_due(BATCH_SIZE).await?;
            let marked = soonest.iter().filter(|(_, due_at)| *due_at == Timestamp::EPOCH);
            try_join_all(marked.map(|(id, _)| self.request(Visibility::All, id))).await
        };
        if let Err(error) = closing.await {
            tracing::warn!(%error, "could not close a stopped run's requests yet");
        }
    }
}
