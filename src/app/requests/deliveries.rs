//! Recording what came of a notice or a try of a callback, and asking for another try.

use crate::{
    app::{Approvals, Failure, Reach},
    model::{
        domain::{change::Change, delivery::request_of, notice::Notice, request::Request},
        lifecycle::{Attempt, Draft},
    },
    services::store::StoreError,
};

impl Approvals {
    pub async fn save_notice(&self, id: &str, notice: Notice) -> Result<(), StoreError> {
        let change = Change { notice: Some((id, notice)), ..Change::default() };
        self.store.commit(change).await.map(drop)
    }

    /// The request to call back with. It holds no approval that has lapsed.
    pub async fn request_to_deliver(&self, id: &str) -> Result<Request, Failure> {
        Ok(self.hand_over(Reach::All, id, |_| Ok(())).await?.0)
    }

    pub async fn record_attempt(
        &self,
        delivery: &str,
        attempt: &Attempt,
    ) -> Result<Request, Failure> {
        let step = |draft: &mut Draft| {
            draft.record_attempt(delivery, attempt);
            Ok(())
        };
        Ok(self.update(Reach::All, &request_of(delivery), step).await?.0)
    }

    pub async fn retry_delivery(
        &self,
        reach: Reach<'_>,
        delivery: &str,
        force: bool,
    ) -> Result<Request, Failure> {
        Ok(self.update(reach, &request_of(delivery), |draft| draft.retry_callback(force)).await?.0)
    }
}
