//! How far the audit stream has come.

use crate::services::store::{
    Store, StoreError,
    db::sql::{Sql, params},
};

impl Store {
    /// The last row that the collector has accepted.
    pub async fn streamed_seq(&self) -> Result<i64, StoreError> {
        let sql = Sql::new("SELECT streamed_seq FROM audit_head", Vec::new());
        self.readers.look_up(sql).await?.pop().map_or(Ok(0), |row| row.get("streamed_seq"))
    }

    pub async fn record_streamed(&self, seq: i64) -> Result<(), StoreError> {
        let sql = "UPDATE audit_head SET streamed_seq = $1 WHERE streamed_seq < $1";
        self.execute(vec![Sql::new(sql, params![seq])]).await
    }
}
