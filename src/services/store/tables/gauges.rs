//! What is waiting or failing, across all replicas.

use crate::{
    model::domain::time::Timestamp,
    services::store::{Store, StoreError, db::sql::Sql},
};

const COUNTS: &str = "SELECT
    (SELECT count(*) FROM requests WHERE status = 'pending') AS pending,
    (SELECT count(*) FROM jobs) AS jobs,
    (SELECT count(*) FROM jobs WHERE attempts > 0 AND party LIKE 'agent:%') AS failing_deliveries,
    (SELECT count(*) FROM requests JOIN notices ON request = id
     WHERE status = 'pending' AND has_error = 1) AS failing_notices,
    (SELECT seq - streamed_seq FROM audit_head) AS unstreamed";

#[derive(Clone)]
pub struct Gauges {
    pub pending: i64,
    pub oldest_pending: Option<Timestamp>,
    pub jobs: i64,
    pub failing_deliveries: i64,
    pub failing_notices: i64,
    pub unstreamed: i64,
    pub set_aside: i64,
}

impl Store {
    pub async fn gauges(&self) -> Result<Gauges, StoreError> {
        let oldest = "SELECT id, record FROM requests WHERE status = 'pending' ORDER BY id LIMIT 1";
        let oldest = self.few_requests(Sql::new(oldest, Vec::new())).await?.pop();
        let counts = self.readers.row(Sql::new(COUNTS, Vec::new())).await?;
        let count = |name| counts.as_ref().map_or(Ok(0), |row| row.get(name));
        Ok(Gauges {
            pending: count("pending")?,
            oldest_pending: oldest.map(|request| request.created_at),
            jobs: count("jobs")?,
            failing_deliveries: count("failing_deliveries")?,
            failing_notices: count("failing_notices")?,
            unstreamed: count("unstreamed")?,
            set_aside: self.set_aside.count() as i64,
        })
    }
}
