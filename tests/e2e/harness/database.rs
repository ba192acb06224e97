//! One test's database, with the direct access that an intruder would have.

use std::path::Path;
use std::time::Duration;
use std::{env, thread};

use rusqlite::OpenFlags;
use sqlx::{AssertSqlSafe, Connection, PgConnection};
use url::Url;
use uuid::Uuid;

use super::{Cli, WAIT_LIMIT};

pub struct Database {
    pub url: String,
    postgres: Option<Postgres>,
}

struct Postgres {
    server: String,
    name: String,
}

impl Database {
    pub async fn create(cli: &Cli) -> Self {
        let Ok(server) = env::var("SAYSO_TEST_POSTGRES") else {
            return Self {
                url: format!("sqlite:{}", cli.path("sayso.db").display()),
                postgres: None,
            };
        };
        let name = format!("sayso_test_{}", Uuid::now_v7().simple());
        on_postgres(&server, format!("CREATE DATABASE {name}")).await.expect("a new database");
        let mut url = Url::parse(&server).expect("SAYSO_TEST_POSTGRES is a URL");
        url.set_path(&name);
        Self { url: url.into(), postgres: Some(Postgres { server, name }) }
    }

    pub async fn execute(&self, sql: &str) -> anyhow::Result<()> {
        if self.postgres.is_some() {
            return Ok(on_postgres(&self.url, sql.to_owned()).await?);
        }
        Ok(self.sqlite().execute_batch(sql)?)
    }

    /// A new connection to the SQLite file.
    pub fn sqlite(&self) -> rusqlite::Connection {
        let path = self.url.strip_prefix("sqlite:").expect("a SQLite URL");
        open_sqlite(Path::new(path))
    }

    /// Extends the lease of each running job, as its worker would have done had the time really
    /// passed. Otherwise a step would start the job a second time. No lease can be taken between
    /// the extension and `step_clock`, because both happen under one lock.
    pub(super) async fn extend_leases(&self, by: Duration, step_clock: impl FnOnce()) {
        let extend = format!(
            "UPDATE lanes SET blocked_until = blocked_until + {} WHERE holder IS NOT NULL",
            by.as_micros()
        );
        if self.postgres.is_some() {
            let mut connection = PgConnection::connect(&self.url).await.expect("the database");
            let begin = AssertSqlSafe(format!("BEGIN; LOCK lanes IN EXCLUSIVE MODE; {extend}"));
            sqlx::raw_sql(begin).execute(&mut connection).await.expect("extended leases");
            step_clock();
            sqlx::raw_sql("COMMIT").execute(&mut connection).await.expect("a commit");
        } else {
            let connection = self.sqlite();
            let begin = format!("BEGIN IMMEDIATE; {extend}");
            connection.execute_batch(&begin).expect("extended leases");
            step_clock();
            connection.execute_batch("COMMIT").expect("a commit");
        }
    }

    /// Keeps every write waiting until `meanwhile` is done.
    pub async fn holds_writes(&self, meanwhile: impl Future<Output = ()>) {
        if self.postgres.is_some() {
            let mut connection = PgConnection::connect(&self.url).await.expect("the database");
            let begin = sqlx::raw_sql("BEGIN; SELECT FROM audit_head FOR UPDATE");
            begin.execute(&mut connection).await.expect("the lock");
            meanwhile.await;
        } else {
            let connection = self.sqlite();
            connection.execute_batch("BEGIN IMMEDIATE").expect("the lock");
            meanwhile.await;
        }
    }

    /// The tables in which some column of some row holds `text`.
    pub async fn tables_holding(&self, text: &str) -> Vec<String> {
        let columns = if self.postgres.is_some() {
            "SELECT table_name::text, column_name::text FROM information_schema.columns
             WHERE table_schema = current_schema()"
        } else {
            "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c
             WHERE t.type = 'table'"
        };
        let searches = self.pairs(columns).await.into_iter().map(|(table, column)| {
            format!(
                r#"SELECT '{table}', '' FROM "{table}" WHERE CAST("{column}" AS TEXT) LIKE '%{text}%'"#
            )
        });
        let found = self.pairs(&Vec::from_iter(searches).join(" UNION ")).await;
        found.into_iter().map(|(table, _)| table).collect()
    }

    async fn pairs(&self, sql: &str) -> Vec<(String, String)> {
        if self.postgres.is_some() {
            let mut connection = PgConnection::connect(&self.url).await.expect("the database");
            let rows = sqlx::query_as(AssertSqlSafe(sql)).fetch_all(&mut connection).await;
            return rows.expect("two columns of text");
        }
        sqlite_rows(&self.sqlite(), sql)
    }

    /// Runs `sql` without the triggers that keep the audit log append-only.
    pub async fn tamper(&self, sql: &str) {
        let unguard = if self.postgres.is_some() {
            "ALTER TABLE audit DISABLE TRIGGER USER".to_owned()
        } else {
            let sql = "SELECT group_concat('DROP TRIGGER ' || name, ';') FROM sqlite_master
                       WHERE type = 'trigger' AND tbl_name = 'audit'";
            self.sqlite().query_one(sql, [], |row| row.get(0)).expect("triggers on the audit table")
        };
        self.execute(&format!("{unguard}; {sql}"))
            .await
            .expect("an unguarded table can be changed");
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        let removal =
            on_postgres(&self.server, format!("DROP DATABASE {} WITH (FORCE)", self.name));
        // A new thread is needed, because a runtime cannot be blocked on from inside itself.
        let removed = thread::scope(|scope| {
            scope.spawn(|| tokio::runtime::Runtime::new()?.block_on(removal)).join()
        });
        assert!(
            matches!(removed, Ok(Ok(()))) || thread::panicking(),
            "{} was left behind: {removed:?}",
            self.name
        );
    }
}

/// The file must exist.
pub fn open_sqlite(path: &Path) -> rusqlite::Connection {
    let opened = rusqlite::Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE);
    let connection = opened.expect("a database file");
    connection.busy_timeout(WAIT_LIMIT).expect("a timeout");
    connection
}

/// Reads each row as a tuple.
pub fn sqlite_rows<T>(connection: &rusqlite::Connection, sql: &str) -> Vec<T>
where
    T: for<'a> TryFrom<&'a rusqlite::Row<'a>, Error = rusqlite::Error>,
{
    let mut query = connection.prepare(sql).expect(sql);
    let rows = query.query_map([], |row| T::try_from(row)).expect(sql);
    rows.map(|row| row.expect(sql)).collect()
}

async fn on_postgres(url: &str, sql: String) -> sqlx::Result<()> {
    let mut connection = PgConnection::connect(url).await?;
    sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut connection).await?;
    connection.close().await
}
