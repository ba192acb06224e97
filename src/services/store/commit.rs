//! Turns a [`Change`] into rows, on the caller's task, to keep that work off the single writer.

use super::{
    Committed, Store, StoreError,
    tables::{audit::Entry, grants, jobs, mcp_tools, notices, requests, stats, threads},
    write::Write,
};
use crate::model::domain::change::Change;

impl Store {
    /// Returns once the change is durable, or once its precondition has failed.
    pub async fn commit(&self, change: Change<'_>) -> Result<Committed, StoreError> {
        let request = change.request.as_ref().map(|written| written.request);
        let mut write = change.request.map_or_else(Write::default, requests::write);
        if let Some(request) = request {
            write.stats = stats::update(request, change.stats);
        }
        write.audit = change.audit.into_iter().map(|entry| Entry::new(entry, request)).collect();
        write.relies_on = change.relies_on;
        write.state_version = change.state_version;
        write.totals = change.totals;
        change.grants.iter().for_each(|grant| grants::add(&mut write, grant));
        write.statements.extend(change.accepted_tools.iter().map(mcp_tools::acceptance));
        jobs::add(&mut write, change.jobs);
        write.rows.extend(change.threads.iter().map(threads::row));
        write.rows.extend(change.notice.map(|(request, notice)| notices::row(request, &notice)));
        self.write(write).await
    }
}
