//! What `sayso doctor` reads from a database, without migrating it.

use crate::{
    model::domain::time::Timestamp,
    services::{
        config::Database,
        store::{ClockStep, db::schema::Unmigrated},
    },
};

const LAST_STEP: &str = "SELECT from_at, to_at FROM clock_steps ORDER BY seq DESC LIMIT 1";
const BACKLOG: &str = "SELECT seq - streamed_seq, \
    COALESCE((SELECT at FROM audit WHERE seq > streamed_seq ORDER BY seq LIMIT 1), 0) FROM audit_head";

/// The audit rows that the collector has yet to accept.
pub struct Backlog {
    pub rows: i64,
    pub first_at: Timestamp,
}

pub async fn last_clock_step(database: &Database) -> Option<ClockStep> {
    let (from, to) = two_numbers(database, LAST_STEP).await?;
    Some(ClockStep { from: Timestamp(from), to: Timestamp(to) })
}

pub async fn stream_backlog(database: &Database) -> Option<Backlog> {
    let (rows, first_at) = two_numbers(database, BACKLOG).await?;
    Some(Backlog { rows, first_at: Timestamp(first_at) })
}

/// `None` also if the database cannot say, which other checks report.
async fn two_numbers(database: &Database, sql: &'static str) -> Option<(i64, i64)> {
    match Unmigrated::open(database).await.ok()? {
        Unmigrated::Sqlite(open) => open.query_one(sql, [], |row| row.try_into()).ok(),
        Unmigrated::Postgres(mut open) => sqlx::query_as(sql).fetch_one(&mut open).await.ok(),
    }
}
