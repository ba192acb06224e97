//! Notices a person who approves one request right after another.

use std::{
    collections::HashMap,
    sync::{Mutex, PoisonError},
};

use crate::model::domain::{id::RequestId, person::Identity, tally::BURST, time::Timestamp};

/// Kept in memory, so that clicks that are still being committed count too. A burst that is spread
/// over replicas loses only its first approval on each.
#[derive(Default)]
pub(in crate::app) struct LastApprovals(Mutex<HashMap<Identity, (RequestId, Timestamp)>>);

impl LastApprovals {
    /// Records an approval, and returns whether it follows closely on one of another request.
    pub fn record(&self, identity: &Identity, request: &RequestId, now: Timestamp) -> bool {
        let mut recent = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        recent.retain(|_, (_, at)| now.since(*at) < BURST);
        let last = recent.insert(identity.clone(), (request.clone(), now));
        last.is_some_and(|(other, _)| other != *request)
    }
}
