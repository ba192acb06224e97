//! Turns a [`Change`] into rows, on the caller's task so that the writer only writes.

use serde::Serialize;

use super::{
    Committed, Store, StoreError,
    db::sql::{Table, params},
    tables::{grants, jobs, requests, stats, threads},
    writer::Write,
};
use crate::model::domain::change::Change;

const NOTICES: Table = Table {
    head: "INSERT INTO notices (request, destination, record)",
    tail: "ON CONFLICT (request, destination) DO UPDATE SET record = excluded.record",
};

pub(super) fn to_json(value: &impl Serialize) -> String {
    // Room for an ordinary record, which would otherwise be moved five times as it grows.
    let mut text = Vec::with_capacity(2048);
    serde_json::to_writer(&mut text, value).expect("stored types have only string keys");
    String::from_utf8(text).expect("JSON is text")
}

impl Store {
    /// Returns once the change is durable, or once its precondition has failed.
    pub async fn commit(&self, change: Change<'_>) -> Result<Committed, StoreError> {
        let request = change.request.as_ref().map(|written| written.request);
        let mut write = change.request.map_or_else(Write::default, requests::write);
        if let Some(request) = request {
            stats::add(&mut write, request, change.stats);
        }
        (write.audit, write.relies_on) = (change.audit, change.relies_on);
        change.grants.iter().for_each(|grant| grants::add(&mut write, grant));
        write.bid = self.bid_for_callback(&change.jobs);
        jobs::add(&mut write, change.jobs);
        write.rows.extend(change.threads.iter().map(threads::row));
        if let Some((request, notice)) = change.notice {
            write.rows.push((
                &NOTICES,
                params![request, notice.destination.to_string(), to_json(&notice)],
            ));
        }
        self.write(write).await
    }
}
