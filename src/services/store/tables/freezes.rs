//! Freezes. Each is stored and removed together with its audit row and its announcements.

use super::{jobs, policy_state};
use crate::{
    model::domain::{
        audit::AuditEntry,
        freeze::Freeze,
        id::{FreezeId, RequestId},
        job::Job,
    },
    services::store::{
        Committed, Store, StoreError,
        db::sql::{Sql, params, to_json},
    },
};

impl Store {
    /// A conflict means that there are `limit` freezes already.
    pub async fn add_freeze(
        &self,
        freeze: &Freeze,
        limit: usize,
        entry: AuditEntry,
        jobs: Vec<Job>,
    ) -> Result<Committed, StoreError> {
        let insert = "INSERT INTO freezes (id, record) \
                      SELECT $1, $2 WHERE (SELECT count(*) FROM freezes) < $3";
        let insert = Sql::new(insert, params![freeze.id.as_str(), to_json(freeze), limit as i64]);
        self.change_freezes(insert, entry, jobs).await
    }

    /// A conflict means that it has ended already.
    pub async fn remove_freeze(
        &self,
        id: &FreezeId,
        entry: AuditEntry,
        jobs: Vec<Job>,
    ) -> Result<Committed, StoreError> {
        let delete = Sql::new("DELETE FROM freezes WHERE id = $1", params![id.as_str()]);
        self.change_freezes(delete, entry, jobs).await
    }

    /// The requests that wait for people, or whose decision waits for the agent.
    pub async fn unfinished_requests(&self) -> Result<Vec<RequestId>, StoreError> {
        let sql = "SELECT id FROM requests WHERE due_at IS NOT NULL \
                   UNION SELECT id FROM requests WHERE delivery = 'pending'";
        self.readers.request_ids(Sql::new(sql, Vec::new())).await
    }

    async fn change_freezes(
        &self,
        guard: Sql,
        entry: AuditEntry,
        jobs: Vec<Job>,
    ) -> Result<Committed, StoreError> {
        let mut write = policy_state::change(guard);
        write.audit.push(entry.into());
        jobs::add(&mut write, jobs);
        self.write(write).await
    }
}
