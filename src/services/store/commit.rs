//! Turns a [`Change`] into rows, on the caller's task, to keep that work off the single writer.

use super::{
    Committed, Store, StoreError,
    db::sql::{Table, params, to_json},
    tables::{grants, jobs, requests, stats, threads},
    write::Write,
};
use crate::model::domain::change::Change;

const NOTICES: Table = Table {
    head: "INSERT INTO notices (request, destination, has_error, record)",
    tail: "ON CONFLICT (request, destination) DO UPDATE SET has_error = excluded.has_error, \
           record = excluded.record",
};

impl Store {
    /// Returns once the change is durable, or once its precondition has failed.
    pub async fn commit(&self, change: Change<'_>) -> Result<Committed, StoreError> {
        let request = change.request.as_ref().map(|written| written.request);
        let mut write = change.request.map_or_else(Write::default, requests::write);
        if let Some(request) = request {
            write.stats = stats::update(request, change.stats);
        }
        write.audit = change.audit;
        write.relies_on = change.relies_on;
        write.state_version = change.state_version;
        write.totals = change.totals;
        change.grants.iter().for_each(|grant| grants::add(&mut write, grant));
        jobs::add(&mut write, change.jobs);
        write.rows.extend(change.threads.iter().map(threads::row));
        if let Some((request, notice)) = change.notice {
            let has_error = i64::from(notice.error.is_some());
            let row = params![request, notice.destination.to_string(), has_error, to_json(&notice)];
            write.rows.push((&NOTICES, row));
        }
        self.write(write).await
    }
}
