//! Reading the queues of waiting calls. A page reads only the front of each queue that it is given.

use super::search::{CallQuery, containing};
use crate::{
    model::domain::{
        queue::{Place, Queue},
        time::Timestamp,
    },
    services::store::{
        Store, StoreError,
        db::sql::{Sql, params},
    },
};

const QUEUES: &str = "SELECT digest, record, queues.waiting - coalesce(theirs.waiting, 0) AS calls
    FROM queues LEFT JOIN queue_exceptions AS theirs ON person = $1 AND queue = digest
    WHERE queues.waiting > coalesce(theirs.waiting, 0)";

pub struct CountedQueue {
    pub digest: String,
    pub queue: Queue,
    /// The calls of which the person is not an exception.
    pub calls: usize,
}

/// The calls in some queues that wait for one person.
pub struct WaitingQuery<'a> {
    pub queues: Vec<String>,
    pub actor: &'a str,
    pub calls: CallQuery,
    pub now: Timestamp,
}

impl WaitingQuery<'_> {
    fn conditions(&self, sql: &mut Sql, after: Option<&Place>) {
        let exception = containing(&format!(" {} ", self.actor));
        sql.bind_some(" AND place > ?", after.map(Place::to_string))
            .bind(" AND expires_at > ?", self.now)
            .bind(" AND exceptions NOT LIKE ? ESCAPE '!'", exception);
        self.calls.has_phrase(sql);
    }

    /// Selects the first place of each queue.
    fn fronts(&self, after: Option<&Place>) -> Sql {
        let select = "SELECT value AS digest, (SELECT place FROM calls WHERE queue = given.value";
        let mut sql = Sql::new(select, Vec::new());
        self.conditions(&mut sql, after);
        sql.push(" ORDER BY place LIMIT 1) AS front FROM ")
            .bind_rows(&self.queues)
            .push(" AS given");
        sql
    }

    /// Merges the first places of these queues.
    fn merged(&self, queues: &[&str], after: Option<&Place>, limit: usize) -> Sql {
        let mut sql = Sql::new("", Vec::new());
        for (index, queue) in queues.iter().enumerate() {
            sql.push(if index == 0 { "" } else { " UNION ALL " })
                .bind("SELECT place FROM (SELECT place FROM calls WHERE queue = ?", *queue);
            self.conditions(&mut sql, after);
            sql.bind(" ORDER BY place LIMIT ?) AS front", limit as i64);
        }
        sql.bind(" ORDER BY place LIMIT ?", limit as i64);
        sql
    }
}

impl Store {
    /// The queues that hold a call of which this person is not an exception.
    pub async fn queues(&self, actor: &str) -> Result<Vec<CountedQueue>, StoreError> {
        let rows = self.readers.rows(Sql::new(QUEUES, params![actor])).await?;
        let queues = rows.iter().map(|row| {
            let calls = row.get::<i64>("calls")? as usize;
            Ok(CountedQueue { digest: row.get("digest")?, queue: row.json("record")?, calls })
        });
        queues.collect()
    }

    /// The first places, oldest first. SQLite limits a union to 500 parts, and so `limit` to 500.
    pub async fn waiting_places(
        &self,
        query: &WaitingQuery<'_>,
        after: Option<&Place>,
        limit: usize,
    ) -> Result<Vec<Place>, StoreError> {
        let rows = self.readers.rows(query.fronts(after)).await?;
        let mut fronts = Vec::new();
        for row in &rows {
            if let Some(front) = row.get::<Option<&str>>("front")? {
                fronts.push((front, row.get::<&str>("digest")?));
            }
        }
        if fronts.is_empty() {
            return Ok(Vec::new());
        }
        // A queue with `limit` other fronts ahead of its own has nothing on this page.
        fronts.sort_unstable();
        let queues = Vec::from_iter(fronts.into_iter().take(limit).map(|(_, digest)| digest));
        let rows = self.readers.rows(query.merged(&queues, after, limit)).await?;
        let places = rows.iter().map(|row| row.get::<&str>("place"));
        places.map(|place| place?.parse().map_err(StoreError::Unreadable)).collect()
    }

    /// Counts by reading each call, for a query that the kept counts cannot answer. Returns the
    /// digest and count of each queue that has a match.
    pub async fn count_waiting(
        &self,
        query: &WaitingQuery<'_>,
    ) -> Result<Vec<(String, usize)>, StoreError> {
        let select = "SELECT queue, count(*) AS matches FROM calls WHERE queue IS NOT NULL";
        let mut sql = Sql::new(select, Vec::new());
        sql.push(" AND queue IN ").bind_set(&query.queues);
        query.conditions(&mut sql, None);
        sql.push(" GROUP BY queue");
        let rows = self.readers.rows(sql).await?;
        rows.iter()
            .map(|row| Ok((row.get("queue")?, row.get::<i64>("matches")? as usize)))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{model::domain::id::RequestId, services::store::db::plan::plan};

    #[test]
    fn a_page_reads_each_queue_as_a_range_of_its_index() {
        let query = WaitingQuery {
            queues: vec!["a".into(), "b".into()],
            actor: "mia@example.com",
            calls: CallQuery::default(),
            now: Timestamp::EPOCH,
        };
        let after = Place { request: RequestId::new("req_1"), position: 0 };
        for sql in [query.fronts(Some(&after)), query.merged(&["a", "b"], Some(&after), 51)] {
            let plan = plan(&sql);
            let reads = Vec::from_iter(plan.iter().filter(|step| step.contains(" calls")));
            let is_range = |step: &&String| step.contains("calls_waiting (queue=? AND place>?)");
            assert!(!reads.is_empty() && reads.iter().all(is_range), "{plan:?}");
        }
    }
}
