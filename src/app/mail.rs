//! Who is owed mail about which requests.

use std::collections::BTreeSet;

use super::App;
use crate::{
    model::domain::{id::RequestId, request::Request},
    services::{
        config::Config,
        store::{MailResult, QueuedMail, StoreError},
    },
};

impl App {
    pub async fn queue_mail(
        &self,
        request: &Request,
        people: &[&String],
    ) -> Result<(), StoreError> {
        self.store.queue_mail(request, people, self.clock.now()).await
    }

    pub async fn queued_mail(&self, person: &str) -> Result<Vec<QueuedMail>, StoreError> {
        self.store.queued_mail(person).await
    }

    /// Those of the requests whose deadline has not passed, with the audiences that `config` gives.
    pub async fn requests_to_mail(
        &self,
        config: &Config,
        ids: &BTreeSet<&RequestId>,
    ) -> Result<Vec<Request>, StoreError> {
        let mut requests = self.store.requests_by_id(ids).await?;
        requests.retain(|request| self.clock.now() < request.expires_at);
        requests.iter_mut().for_each(|request| config.prepare_request(request));
        Ok(requests)
    }

    pub async fn record_mail(&self, ids: &[String], result: &MailResult) -> Result<(), StoreError> {
        self.store.record_mail(ids, result).await
    }
}
