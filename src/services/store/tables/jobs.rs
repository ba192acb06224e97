//! The job queue.

use std::collections::HashSet;

use crate::{
    model::domain::{
        id::RequestId,
        job::{Job, Priority},
        time::Timestamp,
    },
    services::store::{
        Store, StoreError,
        db::{
            row::Row,
            sql::{Param, Sql, Table, params, to_json},
        },
        feed,
        set_aside::SET_ASIDE_FOR,
        write::Write,
    },
};

/// A job that is queued again keeps whichever of its two places in the queue comes first.
const TABLE: Table = Table {
    head: "INSERT INTO jobs (id, request, task, lane, party, due_at, priority, agent)",
    tail: "ON CONFLICT (id) DO UPDATE SET generation = jobs.generation + 1, attempts = 0,
           due_at = CASE WHEN excluded.priority > jobs.priority
               OR (excluded.priority = jobs.priority AND excluded.due_at < jobs.due_at)
               THEN excluded.due_at ELSE jobs.due_at END,
           priority = CASE WHEN excluded.priority > jobs.priority
               THEN excluded.priority ELSE jobs.priority END",
};

/// Defines `chat_heads`, the first job of each chat lane. A rate-limited lane can hold thousands of
/// due jobs, so the query skips from lane to lane in the index instead of reading them all.
const WITH_CHAT_HEADS: &str = "WITH RECURSIVE chat_lanes (name) AS (
        SELECT min(lane) FROM jobs WHERE party = 'chat'
        UNION ALL SELECT (SELECT min(lane) FROM jobs WHERE party = 'chat' AND lane > name)
        FROM chat_lanes WHERE name IS NOT NULL
    ), chat_heads AS (
        SELECT jobs.* FROM chat_lanes CROSS JOIN jobs WHERE id = (
            SELECT id FROM jobs WHERE party = 'chat' AND lane = name
            ORDER BY priority DESC, due_at, id LIMIT 1
        )
    ) ";

const IDS_PER_STATEMENT: usize = 500;

const LANE_IS_FREE: &str =
    " AND NOT EXISTS (SELECT 1 FROM lanes WHERE name = lane AND blocked_until > $1)";

fn due(now: Timestamp, busy_parties: &[String], limit: usize) -> Sql {
    let can_start = |sql: &mut Sql| {
        sql.push(LANE_IS_FREE);
        if !busy_parties.is_empty() {
            sql.push(" AND party NOT IN ").bind_list(busy_parties);
        }
    };
    let mut sql = Sql::new(WITH_CHAT_HEADS, params![now, limit as i64]);
    sql.push("SELECT * FROM chat_heads WHERE (priority > 0 OR due_at <= $1)");
    can_start(&mut sql);
    // Each priority is read separately, so that the index scan ends at the first job not yet due.
    for is_due in ["priority = 1", "priority = 0 AND due_at <= $1"] {
        sql.push(" UNION ALL SELECT * FROM (SELECT * FROM jobs WHERE party <> 'chat' AND ");
        sql.push(is_due);
        can_start(&mut sql);
        sql.push(" ORDER BY due_at LIMIT $2) AS oldest");
    }
    sql
}

pub fn add(write: &mut Write, jobs: Vec<Job>) {
    if !jobs.is_empty() {
        write.topics.push(feed::JOBS.to_owned());
    }
    write.jobs.extend(jobs);
}

pub fn deletion(jobs: &[Job]) -> impl Iterator<Item = Sql> {
    jobs.chunks(IDS_PER_STATEMENT).map(|some| {
        let mut sql = Sql::new("DELETE FROM jobs WHERE id IN ", Vec::new());
        sql.bind_list(some.iter().map(|job| &job.id));
        sql
    })
}

/// Returns one row for each id, because PostgreSQL refuses an insert that names a row twice. Of
/// jobs with the same id, it keeps the one that would run first.
pub fn merge<'a>(
    jobs: impl Iterator<Item = &'a Job>,
) -> impl Iterator<Item = (&'static Table, Vec<Param>)> {
    let mut jobs = Vec::from_iter(jobs);
    jobs.sort_by_key(|job| job.queue_order());
    let mut ids = HashSet::new();
    jobs.retain(|job| ids.insert(&job.id));
    jobs.into_iter().map(|Job { id, request, task, lane, party, agent, due_at, priority }| {
        (&TABLE, params![id, request, to_json(task), lane, party, *due_at, *priority as i64, agent])
    })
}

#[derive(Debug, Clone)]
pub struct QueuedJob {
    pub job: Job,
    /// Failed runs since it was last queued.
    pub attempts: u32,
    /// Goes up whenever the job is queued again or rescheduled.
    pub generation: i64,
}

fn read(row: &Row) -> Result<QueuedJob, StoreError> {
    let priority = match row.get::<i64>("priority")? {
        0 => Priority::Normal,
        1 => Priority::High,
        _ => Priority::Click,
    };
    let job = Job {
        id: row.get("id")?,
        request: RequestId::new(row.get::<&str>("request")?),
        task: row.json("task")?,
        lane: row.get("lane")?,
        party: row.get("party")?,
        agent: row.get("agent")?,
        due_at: Timestamp(row.get("due_at")?),
        priority,
    };
    let attempts = row.get::<i64>("attempts")? as u32;
    Ok(QueuedJob { job, attempts, generation: row.get("generation")? })
}

impl Store {
    /// Returns due jobs whose lanes are free, in no order: the first of each chat lane, and the
    /// oldest `limit` other jobs of each priority. Those may share a lane.
    pub async fn due_jobs(
        &self,
        now: Timestamp,
        busy_parties: &[String],
        limit: usize,
    ) -> Result<Vec<QueuedJob>, StoreError> {
        // This query can be slow, because it skips the jobs of a busy party one by one.
        let rows = self.readers.rows(due(now, busy_parties, limit)).await?;
        let mut jobs = Vec::new();
        for row in rows {
            match read(&row) {
                Ok(job) => jobs.push(job),
                Err(error) => {
                    let id: &str = row.get("id")?;
                    self.set_aside.add(id, &error).await;
                    let postpone = "UPDATE jobs SET due_at = $2, priority = 0 WHERE id = $1";
                    self.execute(vec![Sql::new(postpone, params![id, now + SET_ASIDE_FOR])])
                        .await?;
                    self.feed.jobs.notify_one();
                }
            }
        }
        Ok(jobs)
    }

    pub async fn is_queued(&self, job: &Job) -> Result<bool, StoreError> {
        let sql = Sql::new("SELECT id FROM jobs WHERE id = $1", params![&job.id]);
        Ok(!self.readers.look_up(sql).await?.is_empty())
    }

    /// Returns the next time at which a job becomes due or a lane becomes free.
    pub async fn next_job_event(&self, now: Timestamp) -> Result<Option<Timestamp>, StoreError> {
        let mut sql = Sql::new(WITH_CHAT_HEADS, params![now]);
        sql.push(
            "SELECT min(at) AS at FROM (
                SELECT min(due_at) AS at FROM jobs
                WHERE party <> 'chat' AND priority = 0 AND due_at > $1
                UNION ALL SELECT min(due_at) FROM chat_heads WHERE due_at > $1
                UNION ALL SELECT min(blocked_until) FROM lanes WHERE blocked_until > $1
            ) AS events",
        );
        let row = self.readers.look_up(sql).await?.pop();
        Ok(row.map(|row| row.get::<Option<i64>>("at")).transpose()?.flatten().map(Timestamp))
    }

    /// The jobs of this one's agent that do the same for other requests, and itself. Oldest first.
    pub async fn jobs_like(&self, job: &Job, limit: usize) -> Result<Vec<Job>, StoreError> {
        let name = job.id.strip_prefix(job.request.as_str()).unwrap_or_default();
        let sql = "SELECT * FROM jobs WHERE party = 'chat' AND lane = $1 AND agent = $2 \
                   AND id = request || $3 ORDER BY id LIMIT $4";
        let sql = Sql::new(sql, params![&job.lane, &job.agent, name, limit as i64]);
        Ok(self
            .readers
            .rows(sql)
            .await?
            .iter()
            .filter_map(|row| Some(read(row).ok()?.job))
            .collect())
    }

    pub async fn drop_jobs(&self, jobs: &[Job]) -> Result<(), StoreError> {
        self.execute(deletion(jobs).collect()).await
    }

    /// Moves the due jobs of this one's agent behind the other agents' jobs in its lane.
    pub async fn end_turn(&self, job: &Job, now: Timestamp) -> Result<(), StoreError> {
        let others =
            "SELECT 1 FROM jobs WHERE party = 'chat' AND lane = $1 AND agent <> $2 LIMIT 1";
        if self.readers.row(Sql::new(others, params![&job.lane, &job.agent])).await?.is_none() {
            return Ok(());
        }
        let sql = "UPDATE jobs SET due_at = $3 \
                   WHERE party = 'chat' AND lane = $1 AND agent = $2 AND due_at < $3";
        self.execute(vec![Sql::new(sql, params![&job.lane, &job.agent, now])]).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::services::store::db::plan::plan;

    #[test]
    fn finding_due_jobs_does_not_walk_the_backlog_of_chat() {
        let plan = plan(&due(Timestamp::EPOCH, &["agent:slow".to_owned()], 32));
        let walks = Vec::from_iter(plan.iter().filter(|step| step.contains(" jobs ")));
        assert!(walks.iter().all(|step| step.starts_with("SEARCH")), "{plan:#?}");
        assert_eq!(walks.iter().filter(|step| step.contains("(lane")).count(), 2, "{plan:#?}");
        assert!(!plan.iter().any(|step| step.contains("TEMP B-TREE")), "{plan:#?}");
    }

    #[test]
    fn a_batch_names_each_job_once_at_its_earliest() {
        let at = |id, micros| Job { due_at: Timestamp(micros), ..Job::callback(id) };
        let high = Job { priority: Priority::High, ..at("c", 6) };
        let jobs = [at("a", 3), at("b", 2), at("b", 4), at("a", 1), at("c", 5), high];

        let rows = Vec::from_iter(merge(jobs.iter()).map(|(_, row)| row));

        let queued = Vec::from_iter(rows.iter().map(|row| (row[0].text(), row[5].int())));
        assert_eq!(queued, [(Some("c"), Some(6)), (Some("a"), Some(1)), (Some("b"), Some(2))]);
    }
}
