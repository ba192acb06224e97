//! Reading past requests. Opening a `Store` for this could migrate a running server's database.

use std::collections::BTreeSet;

use anyhow::Context;
use rusqlite::OptionalExtension;

use crate::{
    model::domain::request::Request,
    services::{
        config::Database,
        store::{
            db::{schema::Unmigrated, sqlite::message_only},
            tables::arguments::{Arguments, ids_in},
        },
    },
};

/// Each page is a query of its own, so that no long transaction holds the server up.
const PAGE: &str = "SELECT id, record, content FROM requests LEFT JOIN payloads ON request = id \
                    WHERE id < $1 ORDER BY id DESC LIMIT 64";

const ARGUMENTS: &str = "SELECT text FROM arguments WHERE id = $1";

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
        let mut requests = Vec::new();
        for stored in rows {
            let arguments =
                self.arguments_of(&stored).await.context("cannot read past arguments")?;
            requests.push(read(stored, &arguments));
        }
        Ok(Some(requests))
    }

    async fn arguments_of(
        &mut self,
        (request, record, content): &Stored,
    ) -> anyhow::Result<Arguments> {
        let texts = [record].into_iter().chain(content);
        let mut arguments = Arguments::default();
        for id in BTreeSet::from_iter(texts.flat_map(|text| ids_in(request, text))) {
            let text = match &mut self.connection {
                Unmigrated::Sqlite(open) => {
                    open.query_one(ARGUMENTS, [&id], |row| row.get(0)).optional()?
                }
                Unmigrated::Postgres(open) => {
                    sqlx::query_scalar(ARGUMENTS).bind(&id).fetch_optional(open).await?
                }
            };
            arguments.0.extend(text.map(|text| (id, text)));
        }
        Ok(arguments)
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

fn read((id, record, content): Stored, arguments: &Arguments) -> Option<Request> {
    let mut request: Request = serde_json::from_str(&arguments.restore(&id, &record).ok()?).ok()?;
    if let Some(content) = content {
        request.payload = Some(serde_json::from_str(&arguments.restore(&id, &content).ok()?).ok()?);
    }
    Some(request)
}

fn sqlite_rows(connection: &rusqlite::Connection, before: &str) -> rusqlite::Result<Vec<Stored>> {
    connection.prepare_cached(PAGE)?.query_map([before], |row| row.try_into())?.collect()
}
