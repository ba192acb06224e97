//! The job queue. A worker leases a job's lane, so no two jobs of a lane ever overlap.

use super::{
    Committed, Store, StoreError,
    commit::to_json,
    sql::{Param, Sql, Table, params},
    writer::{Guard, Write},
};
use crate::domain::{job::Job, time::Timestamp};

const TABLE: Table = Table {
    head: "INSERT INTO jobs (id, request, task, lane, party, due_at)",
    tail: "ON CONFLICT (id) DO UPDATE SET generation = jobs.generation + 1, attempts = 0, \
           due_at = CASE WHEN excluded.due_at < jobs.due_at THEN excluded.due_at ELSE jobs.due_at END",
};

pub(super) fn row(job: &Job) -> (&'static Table, Vec<Param>) {
    (&TABLE, params![&job.id, &job.request, to_json(&job.task), &job.lane, &job.party, job.due_at])
}

/// For a job that many writes queue at once: PostgreSQL refuses an insert that names a row twice.
pub(super) fn statement(job: &Job) -> Sql {
    let mut sql = Sql::new(TABLE.head, Vec::new());
    sql.push(" VALUES ").bind_list(row(job).1).push(" ").push(TABLE.tail);
    sql
}

#[derive(Debug, Clone)]
pub struct QueuedJob {
    pub job: Job,
    /// Failed runs since it was last queued.
    pub attempts: u32,
    generation: i64,
}

pub struct Lease {
    pub queued: QueuedJob,
    holder: String,
}

impl Store {
    /// Due jobs whose lanes are free, oldest first. Several may share a lane.
    pub async fn due_jobs(
        &self,
        now: Timestamp,
        busy_parties: &[&str],
        limit: usize,
    ) -> Result<Vec<QueuedJob>, StoreError> {
        let mut sql = Sql::new(
            "SELECT * FROM jobs WHERE due_at <= $1 AND lane NOT IN (SELECT name FROM lanes WHERE blocked_until > $1)",
            params![now],
        );
        if !busy_parties.is_empty() {
            sql.push(" AND party NOT IN ").bind_list(busy_parties.iter().copied());
        }
        sql.bind(" ORDER BY due_at LIMIT ?", limit as i64);
        let rows = self.readers.rows(sql).await?;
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
        queued.collect()
    }

    /// When a job next falls due or a lane next frees up.
    pub async fn next_job_event(&self, now: Timestamp) -> Result<Option<Timestamp>, StoreError> {
        let sql = "SELECT min(at) AS at FROM (
                       SELECT min(due_at) AS at FROM jobs WHERE due_at > $1
                       UNION ALL SELECT min(blocked_until) FROM lanes WHERE blocked_until > $1
                   ) AS events";
        let row = self.readers.row(Sql::new(sql, params![now])).await?;
        Ok(row.map(|row| row.get::<Option<i64>>("at")).transpose()?.flatten().map(Timestamp))
    }

    /// How many jobs are due in a lane, counted no further than `limit`.
    pub async fn backlog(&self, lane: &str, now: Timestamp, limit: i64) -> Result<i64, StoreError> {
        let sql = "SELECT count(*) AS due FROM (SELECT 1 FROM jobs WHERE lane = $1 AND due_at <= $2 LIMIT $3) AS head";
        let row = self.readers.row(Sql::new(sql, params![lane, now, limit])).await?;
        row.map_or(Ok(0), |row| row.get("due"))
    }

    /// `None` when another worker was first, or the job has changed since it was read.
    pub async fn lease(
        &self,
        queued: QueuedJob,
        now: Timestamp,
        until: Timestamp,
    ) -> Result<Option<Lease>, StoreError> {
        let holder = uuid::Uuid::now_v7().to_string();
        let sql = Sql::new(
            "INSERT INTO lanes (name, holder, blocked_until) SELECT lane, $1, $2 FROM jobs WHERE id = $3 AND generation = $4
             ON CONFLICT (name) DO UPDATE SET holder = $1, blocked_until = $2 WHERE lanes.blocked_until <= $5",
            params![&holder, until, &queued.job.id, queued.generation, now],
        );
        let committed =
            self.write(Write { guard: Guard::Statement(sql), ..Write::default() }).await?;
        Ok((committed == Committed::Yes).then_some(Lease { queued, holder }))
    }

    pub async fn renew(&self, lease: &Lease, until: Timestamp) -> Result<(), StoreError> {
        let sql = "UPDATE lanes SET blocked_until = $3 WHERE name = $1 AND holder = $2";
        self.execute(vec![Sql::new(sql, params![&lease.queued.job.lane, &lease.holder, until])])
            .await
    }

    /// Ends a run. The job is deleted unless `retry_at` is given or it was queued again meanwhile.
    pub async fn release(
        &self,
        lease: &Lease,
        retry_at: Option<Timestamp>,
        pause_until: Option<Timestamp>,
    ) -> Result<(), StoreError> {
        let Lease { queued: QueuedJob { job, generation, .. }, holder } = lease;
        let job_statement = match retry_at {
            Some(due_at) => Sql::new(
                "UPDATE jobs SET due_at = $3, attempts = attempts + 1, generation = generation + 1 WHERE id = $1 AND generation = $2",
                params![&job.id, *generation, due_at],
            ),
            None => Sql::new(
                "DELETE FROM jobs WHERE id = $1 AND generation = $2",
                params![&job.id, *generation],
            ),
        };
        let lane_statement = match pause_until {
            Some(until) => Sql::new(
                "UPDATE lanes SET holder = NULL, blocked_until = $3 WHERE name = $1 AND holder = $2",
                params![&job.lane, holder, until],
            ),
            None => Sql::new(
                "DELETE FROM lanes WHERE name = $1 AND holder = $2",
                params![&job.lane, holder],
            ),
        };
        self.execute(vec![job_statement, lane_statement]).await
    }

    /// For the only server of a database, whose predecessor's leases cannot still be in use.
    pub async fn shorten_leases(&self, until: Timestamp) -> Result<(), StoreError> {
        let sql = "UPDATE lanes SET holder = NULL, blocked_until = $1 WHERE holder IS NOT NULL";
        self.execute(vec![Sql::new(sql, params![until])]).await
    }
}
