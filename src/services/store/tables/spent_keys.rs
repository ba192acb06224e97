//! Idempotency keys whose request was deleted, or lost its key to an erasure.

use std::collections::BTreeSet;

use crate::{
    model::domain::{erasure::key_digest, request::Request, time::Timestamp},
    services::store::{
        StoreError,
        db::{
            pool::Transaction,
            sql::{Param, Sql, Table, params},
        },
        write::{Guard, Write},
    },
};

const TABLE: Table = Table {
    head: "INSERT INTO spent_keys (digest, expires_at)",
    tail: "ON CONFLICT (digest) DO UPDATE SET expires_at = excluded.expires_at",
};

pub fn row(request: &Request, expires_at: Option<Timestamp>) -> (&'static Table, Vec<Param>) {
    (&TABLE, params![key_digest(&request.agent, &request.key), expires_at])
}

/// The digests of the spent keys that these writes would use, in one query.
pub async fn among(
    transaction: &mut Transaction,
    writes: &[Write],
) -> Result<BTreeSet<String>, StoreError> {
    let digests = Vec::from_iter(writes.iter().filter_map(|write| match &write.guard {
        Guard::NewRequest { key_digest, .. } => Some(key_digest.clone()),
        Guard::None | Guard::Statement(_) => None,
    }));
    if digests.is_empty() {
        return Ok(BTreeSet::new());
    }
    let mut sql = Sql::new("SELECT digest FROM spent_keys WHERE digest IN ", Vec::new());
    sql.bind_set(&digests);
    transaction.rows(&sql).await?.iter().map(|row| row.get("digest")).collect()
}
