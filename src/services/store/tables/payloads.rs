//! Storing and erasing the unmasked part of a request.

use super::arguments::Shared;
use crate::{
    model::domain::{id::RequestId, request::Request, time::Timestamp},
    services::store::{
        Store, StoreError,
        db::sql::{Sql, Table, params, to_json},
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
    if let Some(payload) = &request.payload {
        #[expect(clippy::disallowed_methods, reason = "the store keeps the raw values")]
        let json = to_json(payload.expose());
        let content = Shared::all(request).fold(json, |json, shared| shared.refer_in(&json));
        write
            .rows
            .push((&TABLE, params![id, content, *decided_at, request.payload_needed_until()]));
    } else if request.erased_at.is_some() {
        write.statements.push(Sql::new("DELETE FROM payloads WHERE request = $1", params![id]));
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
}
