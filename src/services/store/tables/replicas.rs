//! The servers that are running.

use std::time::Duration;

use crate::{
    model::domain::time::Timestamp,
    services::store::{
        Store, StoreError,
        db::{
            pool::Pool,
            sql::{Sql, params},
        },
    },
};

/// A replica that has not reported for this long counts as gone.
const LIVE_FOR: Duration = Duration::from_secs(15);

impl Store {
    pub async fn report_replica(
        &self,
        id: &str,
        policy_digest: &str,
        now: Timestamp,
    ) -> Result<(), StoreError> {
        let report = "INSERT INTO replicas (id, policy_digest, seen_at) VALUES ($1, $2, $3) \
                      ON CONFLICT (id) DO UPDATE SET policy_digest = $2, seen_at = $3";
        let forget = "DELETE FROM replicas WHERE seen_at < $1 OR seen_at > $2";
        let long = 240 * LIVE_FOR;
        self.execute(vec![
            Sql::new(forget, params![now - long, now + long]),
            Sql::new(report, params![id, policy_digest, now]),
        ])
        .await
    }

    pub async fn remove_replica(&self, id: &str) -> Result<(), StoreError> {
        self.execute(vec![Sql::new("DELETE FROM replicas WHERE id = $1", params![id])]).await
    }

    pub async fn has_replica_unlike(
        &self,
        id: &str,
        policy_digest: &str,
        now: Timestamp,
    ) -> Result<bool, StoreError> {
        if let Pool::Sqlite(_) = self.readers {
            return Ok(false);
        }
        let sql = "SELECT id FROM replicas WHERE id <> $1 AND policy_digest <> $2 AND seen_at > $3";
        let params = params![id, policy_digest, now - LIVE_FOR];
        Ok(self.readers.row(Sql::new(sql, params)).await?.is_some())
    }
}
