//! The two database drivers behind one interface, and the migrations.

pub mod connect;
pub mod migrations;
#[cfg(test)]
pub mod plan;
pub mod pool;
pub mod postgres;
pub mod row;
pub mod schema;
pub mod sql;
pub mod sqlite;
mod suitability;

use std::time::Duration;

/// This is short enough that a click still gets an answer when the database is unreachable.
const ACQUIRE_TIMEOUT: Duration = Duration::from_secs(5);
