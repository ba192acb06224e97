//! Finding the calls that people have decided, among the many that policy has.

use std::ops::Range;

use crate::{
    model::domain::{id::RequestId, time::Timestamp},
    services::store::{Store, StoreError, db::sql::Sql},
};

const REVIEWS: &str = "SELECT request, agent, tool FROM audit WHERE via = 'person' AND seq > 0";

pub struct Review {
    pub request: RequestId,
    pub agent: String,
    pub tool: String,
}

fn reviews(period: Option<Range<Timestamp>>, limit: usize) -> Sql {
    let mut sql = Sql::new(REVIEWS, Vec::new());
    match period {
        Some(Range { start, end }) => sql
            .push(" AND unindexed(event) = 'approved'")
            .bind(" AND unindexed(at) >= ?", start)
            .bind(" AND unindexed(at) < ?", end),
        None => sql.push(" AND unindexed(event) IN ('rejected', 'edited')"),
    };
    sql.bind(" ORDER BY seq DESC LIMIT ?", limit as i64);
    sql
}

impl Store {
    /// Newest first.
    pub async fn approvals(
        &self,
        period: Range<Timestamp>,
        limit: usize,
    ) -> Result<Vec<Review>, StoreError> {
        self.reviews(reviews(Some(period), limit)).await
    }

    /// The rejections, questions and edits of all time, newest first.
    pub async fn objections(&self, limit: usize) -> Result<Vec<Review>, StoreError> {
        self.reviews(reviews(None, limit)).await
    }

    async fn reviews(&self, sql: Sql) -> Result<Vec<Review>, StoreError> {
        let rows = self.readers.rows(sql).await?;
        let read = rows.iter().map(|row| {
            let request = RequestId::new(row.get::<&str>("request")?);
            Ok(Review { request, agent: row.get("agent")?, tool: row.get("tool")? })
        });
        read.collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::services::store::db::plan::plan;

    #[test]
    fn the_calls_that_policy_settled_are_not_walked() {
        for period in [None, Some(Timestamp::EPOCH..Timestamp::EPOCH)] {
            let plan = plan(&reviews(period, 9));
            assert!(plan.len() == 1 && plan[0].contains("audit_reviews"), "{plan:?}");
        }
    }
}
