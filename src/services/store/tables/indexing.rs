//! Adding the requests of an older release to the index of calls.

use super::{arguments::Shared, calls::Index};
use crate::{
    model::domain::{id::RequestId, request::Request},
    services::store::{
        Store, StoreError,
        db::sql::{Sql, params},
        write::{Guard, Write},
    },
};

impl Store {
    /// The requests whose last change was made by a release that kept no index of calls.
    pub async fn unindexed_requests(
        &self,
        after: &RequestId,
        limit: usize,
    ) -> Result<Vec<RequestId>, StoreError> {
        let sql = "SELECT id FROM requests WHERE indexed_version <> version AND id > $1 \
                   ORDER BY id LIMIT $2";
        self.readers.request_ids(Sql::new(sql, params![after, limit as i64])).await
    }

    /// Does nothing if the request has changed meanwhile, since that change has indexed it.
    pub async fn index_request(&self, request: &Request) -> Result<(), StoreError> {
        let mark = "UPDATE requests SET indexed_version = version WHERE id = $1 AND version = $2";
        let guard = Guard::Statement(Sql::new(mark, params![&request.id, request.version]));
        let indexes = vec![Index::of(request, false)];
        let rows = Shared::all(request).map(|shared| shared.row()).collect();
        self.write(Write { guard, indexes, rows, ..Write::default() }).await.map(drop)
    }
}
