//! The two database drivers behind one interface, and the migrations.

pub mod connect;
pub mod migrations;
pub mod pool;
pub mod postgres;
pub mod row;
pub mod schema;
pub mod sql;
pub mod sqlite;
