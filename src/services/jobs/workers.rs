//! This process's workers, of which each party gets a bounded share.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

pub const PER_PARTY: usize = 32;

#[derive(Default, Clone)]
pub struct Workers(Arc<Mutex<HashMap<String, usize>>>);

/// Counts against its party until it is dropped.
pub struct Worker {
    workers: Workers,
    party: String,
}

impl Workers {
    /// `None` when the party has `most` already.
    pub fn take(&self, party: &str, most: usize) -> Option<Worker> {
        let mut taken = self.taken();
        let count = taken.entry(party.to_owned()).or_default();
        (*count < most).then(|| {
            *count += 1;
            Worker { workers: self.clone(), party: party.to_owned() }
        })
    }

    pub fn busy_parties(&self) -> Vec<String> {
        let taken = self.taken();
        let busy = taken.iter().filter(|(_, count)| **count >= PER_PARTY);
        busy.map(|(party, _)| party.clone()).collect()
    }

    fn taken(&self) -> MutexGuard<'_, HashMap<String, usize>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.workers.taken().entry(std::mem::take(&mut self.party)).and_modify(|count| *count -= 1);
    }
}
