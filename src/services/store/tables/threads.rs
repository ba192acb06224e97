//! Which chat thread shows which conversation.

use crate::{
    model::domain::{change::Thread, notice::Destination, time::Timestamp},
    services::store::{
        Store, StoreError,
        db::sql::{Param, Sql, Table, params, to_json},
    },
};

const TABLE: Table = Table {
    head: "INSERT INTO threads (destination, conversation, root, last_post_at)",
    tail: "ON CONFLICT (destination, conversation) DO UPDATE SET root = excluded.root, last_post_at = excluded.last_post_at",
};

pub fn row(thread: &Thread) -> (&'static Table, Vec<Param>) {
    (
        &TABLE,
        params![
            thread.destination.to_string(),
            &thread.key,
            to_json(&thread.root),
            thread.last_post_at
        ],
    )
}

impl Store {
    /// Tries the keys in order, and returns the first thread that it finds.
    pub async fn thread(
        &self,
        destination: &Destination,
        keys: &[String],
    ) -> Result<Option<Thread>, StoreError> {
        for key in keys {
            let sql = "SELECT root, last_post_at FROM threads WHERE destination = $1 AND conversation = $2";
            if let Some(row) =
                self.readers.row(Sql::new(sql, params![destination.to_string(), key])).await?
            {
                return Ok(Some(Thread {
                    destination: destination.clone(),
                    key: key.clone(),
                    root: row.json("root")?,
                    last_post_at: Timestamp(row.get("last_post_at")?),
                }));
            }
        }
        Ok(None)
    }

    /// Returns the `thread` and `parent_run` of the run's latest request.
    pub async fn run_context(
        &self,
        tenant: Option<&str>,
        run: &str,
    ) -> Result<(Option<String>, Option<String>), StoreError> {
        let sql = "SELECT thread, parent_run FROM requests WHERE run = $1 AND coalesce(tenant, '') = $2 ORDER BY id DESC LIMIT 1";
        match self.readers.row(Sql::new(sql, params![run, tenant.unwrap_or_default()])).await? {
            Some(row) => Ok((row.get("thread")?, row.get("parent_run")?)),
            None => Ok((None, None)),
        }
    }
}
