//! Recording what came of a notice or a try of a callback, and asking for another try.

use crate::{
    app::{App, AppError, Visibility},
    model::{
        domain::{change::Change, delivery::request_of, notice::Notice, request::Request},
        lifecycle::{Attempt, Draft},
    },
    services::store::StoreError,
};

impl App {
    pub async fn save_notice(&self, id: &str, notice: Notice) -> Result<(), StoreError> {
        let change = Change { notice: Some((id, notice)), ..Change::default() };
        self.store.commit(change).await.map(drop)
    }

    /// The request to call back with. It holds no approval that has lapsed.
    pub async fn request_to_deliver(&self, id: &str) -> Result<Request, AppError> {
        Ok(self.hand_over(Visibility::All, id, |_| Ok(())).await?.0)
    }

    pub async fn record_attempt(
        &self,
        delivery: &str,
        attempt: &Attempt,
    ) -> Result<Request, AppError> {
        let step = |draft: &mut Draft| {
            draft.record_attempt(delivery, attempt);
            Ok(())
        };
        Ok(self.update(Visibility::All, &request_of(delivery), step).await?.0)
    }

    pub async fn retry_delivery(
        &self,
        visibility: Visibility<'_>,
        delivery: &str,
        force: bool,
    ) -> Result<Request, AppError> {
        Ok(self
            .update(visibility, &request_of(delivery), |draft| draft.retry_callback(force))
            .await?
            .0)
    }
}
