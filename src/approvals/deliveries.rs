//! Recording tries of a callback, and asking for another.

use super::{Approvals, Failure, Reach};
use crate::{
    domain::{delivery::request_of, request::Request},
    lifecycle::{Attempt, Draft},
};

impl Approvals {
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
