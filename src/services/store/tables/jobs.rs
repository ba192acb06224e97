//! The job queue.

use std::collections::HashSet;

use crate::{
    model::domain::{job::Job, time::Timestamp},
    services::{
        jobs::workers,
        store::{
            Store, StoreError,
            commit::to_json,
            db::sql::{Param, Sql, Table, params},
            feed,
            writer::Write,
        },
    },
};

const TABLE: Table = Table {
    head: "INSERT INTO jobs (id, request, task, lane, party, due_at)",
    tail: "ON CONFLICT (id) DO UPDATE SET generation = jobs.generation + 1, attempts = 0, \
           due_at = CASE WHEN excluded.due_at < jobs.due_at THEN excluded.due_at ELSE jobs.due_at END",
};

/// The first job in each of chat's lanes, found by hopping from lane to lane in the index. A paced
/// lane can hold thousands of due jobs, and the runner looks after every commit.
const WITH_CHAT_HEADS: &str = "WITH RECURSIVE chat_lanes (name) AS (
        SELECT min(lane) FROM jobs WHERE party = 'chat'
        UNION ALL SELECT (SELECT min(lane) FROM jobs WHERE party = 'chat' AND lane > name)
        FROM chat_lanes WHERE name IS NOT NULL
    ), chat_heads AS (
        SELECT jobs.* FROM chat_lanes CROSS JOIN jobs WHERE id =
        (SELECT id FROM jobs WHERE party = 'chat' AND lane = name ORDER BY due_at LIMIT 1)
    ) ";

fn due(now: Timestamp, busy_parties: &[String]) -> Sql {
    let mut sql = Sql::new(WITH_CHAT_HEADS, params![now, workers::PER_PARTY as i64]);
    for jobs in [
        "SELECT * FROM chat_heads WHERE TRUE",
        " UNION ALL SELECT * FROM (SELECT * FROM jobs WHERE party <> 'chat'",
    ] {
        sql.push(jobs).push(
            " AND due_at <= $1 AND NOT EXISTS (SELECT 1 FROM lanes WHERE name = lane AND blocked_until > $1)",
        );
        if !busy_parties.is_empty() {
            sql.push(" AND party NOT IN ").bind_list(busy_parties);
        }
    }
    sql.push(" ORDER BY due_at LIMIT $2) AS oldest");
    sql
}

pub fn add(write: &mut Write, jobs: Vec<Job>) {
    if !jobs.is_empty() {
        write.topics.push(feed::JOBS.to_owned());
    }
    write.jobs.extend(jobs);
}

/// One row for each id, at its earliest: PostgreSQL refuses an insert that names a row twice.
pub fn merge<'a>(
    writes: impl Iterator<Item = &'a Write>,
) -> impl Iterator<Item = (&'static Table, Vec<Param>)> {
    let mut jobs = Vec::from_iter(writes.flat_map(|write| &write.jobs));
    jobs.sort_by_key(|job| job.due_at);
    let mut ids = HashSet::new();
    jobs.retain(|job| ids.insert(&job.id));
    jobs.into_iter().map(|Job { id, request, task, lane, party, due_at }| {
        (&TABLE, params![id, request, to_json(task), lane, party, *due_at])
    })
}

#[derive(Debug, Clone)]
pub struct QueuedJob {
    pub job: Job,
    /// Failed runs since it was last queued.
    pub attempts: u32,
    /// How often it has been queued again or put off.
    pub generation: i64,
}

impl Store {
    /// Due jobs whose lanes are free and whose parties have a worker to spare, oldest first: one
    /// for each lane of chat, and a party's share of others, which may have a lane in common.
    pub async fn due_jobs(&self, now: Timestamp) -> Result<Vec<QueuedJob>, StoreError> {
        // Not a look-up: the jobs of a slow agent have to be passed over one by one.
        let rows = self.readers.rows(due(now, &self.workers.busy_parties())).await?;
        let queued = rows.iter().map(|row| {
            let job = Job {
                id: row.get("id")?,
                request: row.get("request")?,
                task: row.json("task")?,
                lane: row.get("lane")?,
                party: row.get("party")?,
                due_at: Timestamp(row.get("due_at")?),
            };
            Ok(QueuedJob {
                job,
                attempts: row.get::<i64>("attempts")? as u32,
                generation: row.get("generation")?,
            })
        });
        let mut queued: Vec<QueuedJob> = queued.collect::<Result<_, StoreError>>()?;
        queued.sort_by_key(|queued| queued.job.due_at);
        Ok(queued)
    }

    /// When a job next falls due or a lane next frees up.
    pub async fn next_job_event(&self, now: Timestamp) -> Result<Option<Timestamp>, StoreError> {
        let mut sql = Sql::new(WITH_CHAT_HEADS, params![now]);
        sql.push(
            "SELECT min(at) AS at FROM (
                SELECT min(due_at) AS at FROM jobs WHERE party <> 'chat' AND due_at > $1
                UNION ALL SELECT min(due_at) FROM chat_heads WHERE due_at > $1
                UNION ALL SELECT min(blocked_until) FROM lanes WHERE blocked_until > $1
            ) AS events",
        );
        let row = self.readers.look_up(sql).await?.pop();
        Ok(row.map(|row| row.get::<Option<i64>>("at")).transpose()?.flatten().map(Timestamp))
    }

    /// How many jobs are due in a lane of chat, counted no further than `limit`.
    pub async fn backlog(&self, lane: &str, now: Timestamp, limit: i64) -> Result<i64, StoreError> {
        let sql = "SELECT count(*) AS due FROM (SELECT 1 FROM jobs WHERE party = 'chat' AND lane = $1 AND due_at <= $2 LIMIT $3) AS head";
        let row = self.readers.row(Sql::new(sql, params![lane, now, limit])).await?;
        row.map_or(Ok(0), |row| row.get("due"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::services::store::db::sqlite::plan;

    #[test]
    fn finding_due_jobs_does_not_walk_the_backlog_of_chat() {
        let plan = plan(&due(Timestamp::EPOCH, &["agent:slow".to_owned()]));
        let walks = Vec::from_iter(plan.iter().filter(|step| step.contains(" jobs ")));
        assert!(walks.iter().all(|step| step.starts_with("SEARCH")), "{plan:#?}");
        assert_eq!(walks.iter().filter(|step| step.contains("jobs_lane")).count(), 3, "{plan:#?}");
    }

    #[test]
    fn a_batch_names_each_job_once_at_its_earliest() {
        let at = |id, micros| Job { due_at: Timestamp(micros), ..Job::callback(id) };
        let writes = [vec![at("a", 3), at("b", 2), at("b", 4)], vec![at("a", 1)]]
            .map(|jobs| Write { jobs, ..Write::default() });

        let rows = Vec::from_iter(merge(writes.iter()).map(|(_, row)| row));

        let queued = Vec::from_iter(rows.iter().map(|row| (row[0].text(), row[5].int())));
        assert_eq!(queued, [(Some("a"), Some(1)), (Some("b"), Some(2))]);
    }
}
