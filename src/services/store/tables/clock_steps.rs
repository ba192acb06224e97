//! The times at which a clock that was ahead went back, and what follows from them.

use std::time::Duration;

use super::audit::clock_step;
use crate::{
    model::domain::{audit::CLOCK_TOLERANCE, time::Timestamp},
    services::store::{
        Store, StoreError,
        db::sql::{Sql, params},
        feed,
        write::Write,
    },
};

/// No pause or lease is meant to last this long.
const LONGEST_BLOCK: Duration = Duration::from_secs(6 * 3600);

/// The lowest `seq` from the time `$1` on. The rows that a wrong clock dated can come before the
/// earliest, so those are looked at too.
const FIRST_SINCE: &str =
    "WITH earliest AS (SELECT seq FROM audit WHERE at >= $1 ORDER BY at, seq LIMIT 1)
    SELECT min(seq) AS seq FROM (SELECT seq FROM earliest UNION ALL
        SELECT min(unindexed(seq)) FROM audit WHERE at >= $1 AND at <= (
            SELECT max(from_at) FROM clock_steps WHERE seq <= (SELECT seq FROM earliest))
    ) AS candidates";
const LAST_BEFORE: &str =
    "WITH latest AS (SELECT seq FROM audit WHERE at < $1 ORDER BY at DESC, seq DESC LIMIT 1)
    SELECT max(seq) AS seq FROM (SELECT seq FROM latest UNION ALL
        SELECT max(unindexed(seq)) FROM audit WHERE at < $1 AND at >= (
            SELECT min(to_at) FROM clock_steps WHERE seq > (SELECT seq FROM latest))
    ) AS candidates";

pub struct ClockStep {
    pub from: Timestamp,
    pub to: Timestamp,
}

impl Store {
    /// The first and the last audit row of a period. A bound that no row meets excludes them all.
    pub(super) async fn rows_of_period(
        &self,
        since: Option<Timestamp>,
        until: Option<Timestamp>,
    ) -> Result<(Option<i64>, Option<i64>), StoreError> {
        let first = self.bound(FIRST_SINCE, since, i64::MAX).await?;
        Ok((first, self.bound(LAST_BEFORE, until, 0).await?))
    }

    async fn bound(
        &self,
        sql: &'static str,
        time: Option<Timestamp>,
        none: i64,
    ) -> Result<Option<i64>, StoreError> {
        let Some(time) = time else { return Ok(None) };
        let row = self.readers.row(Sql::new(sql, params![time])).await?;
        let seq = row.map(|row| row.get::<Option<i64>>("seq")).transpose()?.flatten();
        Ok(Some(seq.unwrap_or(none)))
    }

    /// Records a step if this process, the log or a lane has seen a later time than `now`.
    pub async fn notice_clock_step(
        &self,
        last_seen: Timestamp,
        now: Timestamp,
    ) -> Result<(), StoreError> {
        let far = "SELECT blocked_until FROM lanes WHERE blocked_until > $1 LIMIT 1";
        let lane = self.readers.look_up(Sql::new(far, params![now + LONGEST_BLOCK])).await?.pop();
        let lane = lane.map(|row| row.get("blocked_until")).transpose()?.map(Timestamp);
        let head = self.audit_head().await?;
        let latest = last_seen.max(head.at).max(lane.unwrap_or(now));
        if latest <= now + CLOCK_TOLERANCE {
            return Ok(());
        }
        let reset = "UPDATE audit_head SET at = $1 WHERE at > $1";
        let statements = vec![Sql::new(reset, params![now])];
        let rows = vec![clock_step(head.seq + 1, latest, now)];
        self.write(Write { statements, rows, is_alone: true, ..Write::default() }).await.map(drop)
    }

    /// Makes due at once what was timed before a new step, and returns that step.
    pub async fn handle_clock_step(&self, now: Timestamp) -> Result<Option<ClockStep>, StoreError> {
        let sql = "SELECT from_at, to_at FROM clock_steps WHERE is_handled = 0 LIMIT 1";
        let Some(row) = self.readers.look_up(Sql::new(sql, Vec::new())).await?.pop() else {
            return Ok(None);
        };
        let lanes = "UPDATE lanes SET blocked_until = $1 \
                     WHERE blocked_until > $1 AND (holder IS NULL OR blocked_until > $2)";
        let statements = vec![
            Sql::new("UPDATE clock_steps SET is_handled = 1 WHERE is_handled = 0", Vec::new()),
            Sql::new("UPDATE jobs SET due_at = $1 WHERE due_at > $1", params![now]),
            Sql::new(lanes, params![now, now + LONGEST_BLOCK]),
        ];
        let topics = vec![feed::JOBS.to_owned()];
        let _ = self.write(Write { statements, topics, ..Write::default() }).await?;
        Ok(Some(ClockStep {
            from: Timestamp(row.get("from_at")?),
            to: Timestamp(row.get("to_at")?),
        }))
    }
}
