//! Detecting that a database was restored, and recording whether its open requests have been closed.
//!
//! A SQLite backup has `user_version` 1. That is in the file's header, so a backup of any release's
//! tables can carry it. On PostgreSQL, loading a dump changes the view `database_load`.

use sqlx::PgConnection;

use crate::{
    model::domain::{audit::AuditEntry, id::RequestId, time::Timestamp},
    services::store::{
        Committed, Store, StoreError,
        db::{
            pool::Pool,
            sql::{Sql, params},
        },
        write::{Guard, Write},
    },
};

pub fn mark_as_backup(copy: &rusqlite::Connection) -> rusqlite::Result<()> {
    copy.pragma_update(None, "user_version", 1)
}

pub fn is_backup(source: &rusqlite::Connection) -> rusqlite::Result<bool> {
    source.query_one("SELECT user_version = 1 FROM pragma_user_version", [], |row| row.get(0))
}

/// Makes a copy count as restored only if its source is a backup.
pub async fn carry_over(is_backup: bool, target: &mut PgConnection) -> sqlx::Result<()> {
    let sql = if is_backup {
        "UPDATE restores SET loaded_at = 0"
    } else {
        "UPDATE restores SET loaded_at = (SELECT loaded_at FROM database_load)"
    };
    sqlx::query(sql).execute(target).await.map(drop)
}

/// A batch of consecutive requests, in the order of their ids.
pub struct RequestBatch {
    /// The ids of those that are pending, or have an unsent callback or a valid approval.
    pub open: Vec<RequestId>,
    /// The last id in the batch, or `None` if the batch is empty.
    pub last: Option<RequestId>,
}

impl Store {
    /// Whether the database shows a restore that is not yet on record.
    pub async fn shows_restore(&self) -> Result<bool, StoreError> {
        let mut sql = Sql::new("SELECT known FROM restores WHERE ", Vec::new());
        sql.push(self.restore_marker());
        Ok(self.readers.row(sql).await?.is_some())
    }

    /// Records the restore that the database shows. A conflict means that another process was first.
    pub async fn record_shown_restore(&self, entry: AuditEntry) -> Result<Committed, StoreError> {
        self.record_restore_if(self.restore_marker(), entry).await
    }

    /// Records a restore that an operator reports, whether or not the database shows one.
    pub async fn record_restore(&self, entry: AuditEntry) -> Result<(), StoreError> {
        self.record_restore_if("TRUE", entry).await.map(drop)
    }

    /// Returns the number of the last restore, unless its open requests have all been closed.
    pub async fn unclosed_restore(&self) -> Result<Option<i64>, StoreError> {
        let sql = Sql::new("SELECT known FROM restores WHERE closed < known", Vec::new());
        self.readers.row(sql).await?.map(|row| row.get("known")).transpose()
    }

    pub async fn is_restore_closed(&self, number: i64) -> Result<bool, StoreError> {
        let sql = Sql::new("SELECT closed FROM restores WHERE closed >= $1", params![number]);
        Ok(self.readers.row(sql).await?.is_some())
    }

    pub async fn record_restore_closed(&self, number: i64) -> Result<(), StoreError> {
        let sql = "UPDATE restores SET closed = $1 WHERE closed < $1";
        self.execute(vec![Sql::new(sql, params![number])]).await
    }

    /// A request is open only while its payload is needed. That is checked outside the query, so
    /// that no query reads more than `limit` rows, however long the history is.
    pub async fn batch_after(
        &self,
        after: &RequestId,
        limit: usize,
        now: Timestamp,
    ) -> Result<RequestBatch, StoreError> {
        let sql = "SELECT request, needed_until FROM payloads WHERE request > $1 \
                   ORDER BY request LIMIT $2";
        let mut batch = RequestBatch { open: Vec::new(), last: None };
        for row in self.readers.rows(Sql::new(sql, params![after, limit as i64])).await? {
            let id = RequestId::new(row.get::<&str>("request")?);
            let needed_until = row.get::<Option<i64>>("needed_until")?.map(Timestamp);
            if needed_until.is_none_or(|until| now < until) {
                batch.open.push(id.clone());
            }
            batch.last = Some(id);
        }
        Ok(batch)
    }

    fn restore_marker(&self) -> &'static str {
        match self.readers {
            Pool::Sqlite(_) => "(SELECT user_version FROM pragma_user_version) = 1",
            Pool::Postgres(_) => "loaded_at <> (SELECT loaded_at FROM database_load)",
        }
    }

    /// One commit counts the restore, removes its marker, and ends all sessions and sign-in links.
    async fn record_restore_if(
        &self,
        condition: &'static str,
        entry: AuditEntry,
    ) -> Result<Committed, StoreError> {
        let mut count = Sql::new("UPDATE restores SET known = known + 1 WHERE ", Vec::new());
        count.push(condition);
        let remove_marker = match self.writing {
            Pool::Sqlite(_) => "PRAGMA user_version = 0",
            Pool::Postgres(_) => {
                "UPDATE restores SET loaded_at = (SELECT loaded_at FROM database_load)"
            }
        };
        let statements = vec![
            Sql::new(remove_marker, Vec::new()),
            Sql::new("DELETE FROM sessions", Vec::new()),
            Sql::new("DELETE FROM personal_keys", Vec::new()),
        ];
        let guard = Guard::Statement(count);
        self.write(Write { guard, statements, audit: vec![entry.into()], ..Write::default() }).await
    }
}
