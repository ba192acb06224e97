//! Reading what a database has seen of wrong clocks, without migrating it.

use crate::{
    model::domain::time::Timestamp,
    services::{
        config::Database,
        store::{ClockStep, db::schema::Unmigrated},
    },
};

const LAST_STEP: &str = "SELECT from_at, to_at FROM clock_steps ORDER BY seq DESC LIMIT 1";

/// `None` also if the database cannot say, which other checks report.
pub async fn last_clock_step(database: &Database) -> Option<ClockStep> {
    let (from, to) = match Unmigrated::open(database).await.ok()? {
        Unmigrated::Sqlite(open) => open.query_one(LAST_STEP, [], |row| row.try_into()).ok()?,
        Unmigrated::Postgres(mut open) => {
            sqlx::query_as(LAST_STEP).fetch_one(&mut open).await.ok()?
        }
    };
    Some(ClockStep { from: Timestamp(from), to: Timestamp(to) })
}
