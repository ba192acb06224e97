//! Past requests, read without a `Store`, whose opening would migrate a running server's database.

use anyhow::Context;

use crate::{
    model::domain::request::Request,
    services::{config::Database, store::db::schema::Unmigrated},
};

/// Each page is a query of its own, so that no long transaction holds the server up.
const PAGE: &str = "SELECT id, record, content FROM requests LEFT JOIN payloads ON request = id \
                    WHERE id < $1 ORDER BY id DESC LIMIT 64";

/// Sorts after every id, in any collation.
const NEWEST: &str = "z";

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
        let rows: Vec<(String, String, Option<String>)> = match &mut self.connection {
            Unmigrated::Sqlite(open) => {
                sqlx::query_as(PAGE).bind(&self.before).fetch_all(open).await
            }
            Unmigrated::Postgres(open) => {
                sqlx::query_as(PAGE).bind(&self.before).fetch_all(open).await
            }
        }
        .context("cannot read past requests from the database")?;
        let Some((oldest, ..)) = rows.last() else { return Ok(None) };
        self.before.clone_from(oldest);
        let read = |(_, record, content): (String, String, Option<String>)| {
            let mut request: Request = serde_json::from_str(&record).ok()?;
            request.payload = content.as_deref().map(serde_json::from_str).transpose().ok()?;
            Some(request)
        };
        Ok(Some(rows.into_iter().map(read).collect()))
    }
}
