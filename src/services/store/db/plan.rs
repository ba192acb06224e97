//! Query plans, for the tests that check which index a query uses.

use std::path::Path;

use rusqlite::params_from_iter;

use super::{migrations::SCRIPTS, sql::Sql, sqlite::connect};

/// The steps by which SQLite would run a query.
pub fn plan(sql: &Sql) -> Vec<String> {
    let connection = connect(Path::new(":memory:")).unwrap();
    for script in SCRIPTS {
        connection.execute_batch(script.sqlite).unwrap();
    }
    let text = format!("EXPLAIN QUERY PLAN {}", sql.for_sqlite());
    let mut statement = connection.prepare(&text).unwrap();
    let steps = statement.query_map(params_from_iter(&sql.params), |row| row.get("detail"));
    steps.unwrap().map(Result::unwrap).collect()
}
