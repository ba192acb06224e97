//! Storing and erasing the unmasked part of a request.

use crate::{
    model::domain::{id::RequestId, request::Request, time::Timestamp},
    services::store::{
        Store, StoreError,
        db::{
            pool::Pool,
            sql::{Sql, Table, params, to_json},
        },
        write::Write,
    },
};

const TABLE: Table = Table {
    head: "INSERT INTO payloads (request, content, decided_at, needed_until)",
    tail: "ON CONFLICT (request) DO UPDATE SET content = excluded.content, \
           decided_at = excluded.decided_at, needed_until = excluded.needed_until",
};

pub fn add(write: &mut Write, request: &Request) {
    let Request { id, decided_at, .. } = request;
    if request.erased_at.is_some() {
        write.statements.push(Sql::new("DELETE FROM payloads WHERE request = $1", params![id]));
    } else if let Some(payload) = &request.payload {
        #[expect(clippy::disallowed_methods, reason = "the store keeps the raw values")]
        let row =
            params![id, to_json(payload.expose()), *decided_at, request.payload_needed_until()];
        write.rows.push((&TABLE, row));
    }
}

impl Store {
    /// Returns requests that were decided by the time `decided_by` and no longer need their payload.
    pub async fn erasable(
        &self,
        decided_by: Timestamp,
        now: Timestamp,
        limit: usize,
    ) -> Result<Vec<RequestId>, StoreError> {
        let sql = "SELECT request AS id FROM payloads WHERE decided_at <= $1 AND needed_until <= $2 \
                   ORDER BY decided_at LIMIT $3";
        self.readers.request_ids(Sql::new(sql, params![decided_by, now, limit as i64])).await
    }

    /// Empties SQLite's write-ahead log, which holds old copies of pages. Returns false when a
    /// reader prevented that.
    pub async fn drop_old_pages(&self) -> Result<bool, StoreError> {
        let Pool::Sqlite(_) = self.writing else { return Ok(true) };
        let row = self.writing.row(Sql::new("PRAGMA wal_checkpoint(TRUNCATE)", Vec::new())).await?;
        Ok(row.map(|row| row.get::<i64>("busy")).transpose()? == Some(0))
    }
}
