//! Reading past requests. Opening a `Store` for this could migrate a running server's database.

use anyhow::Context;

use crate::{
    model::domain::request::Request,
    services::{
        config::Database,
        store::db::{schema::Unmigrated, sqlite::message_only},
    },
};

/// Each page is a query of its own, so that no long transaction holds the server up.
const PAGE: &str = "SELECT id, record, content FROM requests LEFT JOIN payloads ON request = id \
                    WHERE id < $1 ORDER BY id DESC LIMIT 64";

/// Sorts after every id, in any collation.
const NEWEST: &str = "z";

/// A request's id, its record and its payload.
type Stored = (String, String, Option<String>);

pub struct History {
    connection: Unmigrated,
    before: String,
}

impl History {
    pub async fn open(database: &Database) -> anyhow::Result<Self> {
        let connection = Unmigrated::open(database).await?;
        Ok(Self { connection, before: NEWEST.to_owned() })
    }

    /// The next older requests, with `None` for each that this version cannot read.
    pub async fn page(&mut self) -> anyhow::Result<Option<Vec<Option<Request>>>> {
        let rows = self.rows().await.context("cannot read past requests from the database")?;
        let Some((oldest, ..)) = rows.last() else { return Ok(None) };
        self.before.clone_from(oldest);
        let read = |(_, record, content): Stored| {
            let mut request: Request = serde_json::from_str(&record).ok()?;
            request.payload = content.as_deref().map(serde_json::from_str).transpose().ok()?;
            Some(request)
        };
        Ok(Some(rows.into_iter().map(read).collect()))
    }

    async fn rows(&mut self) -> anyhow::Result<Vec<Stored>> {
        match &mut self.connection {
            Unmigrated::Sqlite(open) => sqlite_rows(open, &self.before).map_err(message_only),
            Unmigrated::Postgres(open) => {
                Ok(sqlx::query_as(PAGE).bind(&self.before).fetch_all(open).await?)
            }
        }
    }
}

fn sqlite_rows(connection: &rusqlite::Connection, before: &str) -> rusqlite::Result<Vec<Stored>> {
    connection.prepare_cached(PAGE)?.query_map([before], |row| row.try_into())?.collect()
}
