//! Standing approvals.

use crate::{
    model::domain::{audit::AuditEntry, grant::Grant, id::GrantId, time::Timestamp},
    services::store::{
        Committed, Store, StoreError, Window,
        db::{
            pool::Transaction,
            sql::{Sql, Table, params, to_json},
        },
        write::{Guard, Write},
    },
};

const TABLE: Table =
    Table { head: "INSERT INTO grants (id, covers, expires_at, record)", tail: "" };

const LIVE: &str = "SELECT record FROM grants WHERE (expires_at IS NULL OR expires_at > $1)";

pub fn add(write: &mut Write, grant: &Grant) {
    write.rows.push((&TABLE, params![&grant.id, &grant.key, grant.expires_at, to_json(grant)]));
    write.statements.push(delete_lapsed(grant.created_at));
}

pub fn delete_lapsed(now: Timestamp) -> Sql {
    Sql::new("DELETE FROM grants WHERE expires_at <= $1", params![now])
}

pub async fn all_exist(transaction: &mut Transaction, ids: &[GrantId]) -> Result<bool, StoreError> {
    for id in ids {
        let sql = Sql::new("SELECT id FROM grants WHERE id = $1", params![id]);
        if transaction.rows(&sql).await?.is_empty() {
            return Ok(false);
        }
    }
    Ok(true)
}

impl Store {
    pub async fn grant(&self, id: &GrantId, now: Timestamp) -> Result<Option<Grant>, StoreError> {
        let mut sql = Sql::new(LIVE, params![now]);
        sql.bind(" AND id = ?", id);
        Ok(self.readers.records(sql).await?.pop())
    }

    pub async fn grants_covering(
        &self,
        keys: &[&String],
        now: Timestamp,
    ) -> Result<Vec<Grant>, StoreError> {
        let mut sql = Sql::new(LIVE, params![now]);
        sql.push(" AND covers IN ").bind_list(keys.iter().copied());
        self.readers.look_up_records(sql).await
    }

    pub async fn grants(
        &self,
        window: &Window<GrantId>,
        now: Timestamp,
    ) -> Result<Vec<Grant>, StoreError> {
        let mut sql = Sql::new(LIVE, params![now]);
        sql.page("id", window);
        self.readers.records(sql).await
    }

    /// A conflict means that someone else revoked it first.
    pub async fn revoke(&self, id: &GrantId, entry: AuditEntry) -> Result<Committed, StoreError> {
        let guard = Guard::Statement(Sql::new("DELETE FROM grants WHERE id = $1", params![id]));
        self.write(Write { guard, audit: vec![entry.into()], ..Write::default() }).await
    }
}
