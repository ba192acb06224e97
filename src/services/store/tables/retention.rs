//! Deleting old audit rows and requests, and giving their space back.

use std::time::Duration;

use super::{
    arguments, erasures, grants,
    records::{RECORD, RequestPage},
    spent_keys,
};
use crate::{
    model::domain::{audit::AuditEntry, id::RequestId, request::Request, time::Timestamp},
    services::store::{
        Committed, Shrinking, Store, StoreError, Window,
        db::{
            pool::Pool,
            sql::{Sql, params},
        },
        write::{Guard, Write},
    },
};

/// Far longer than a signature is good for, so that no captured submission can be replayed.
const KEY_KEPT_FOR: Duration = Duration::from_secs(3600);

/// Ids are in order of creation, so no request after the first whose `requested` row is left can
/// have lost all its rows.
const WITHOUT_ROWS: &str = "SELECT id, record FROM requests WHERE unindexed(status) = 'decided'
    AND id < coalesce((SELECT request FROM audit WHERE event = 'requested' ORDER BY seq LIMIT 1), 'z')
    AND NOT EXISTS (SELECT 1 FROM audit WHERE request = id)";

impl Store {
    /// Deletes the rows after `from` up to `to`. It conflicts unless the log starts after `from`.
    pub async fn prune_audit(
        &self,
        from: i64,
        to: i64,
        entry: AuditEntry,
    ) -> Result<Committed, StoreError> {
        let mark = "UPDATE audit_head SET pruned_seq = $2 WHERE pruned_seq = $1";
        let statements = [
            "DELETE FROM audit WHERE seq <= $1",
            "DELETE FROM audit_actors WHERE audit_seq <= $1",
            "DELETE FROM clock_steps WHERE seq <= $1 AND is_handled = 1",
        ];
        self.write(Write {
            guard: Guard::Statement(Sql::new(mark, params![from, to])),
            statements: statements.map(|sql| Sql::new(sql, params![to])).into(),
            audit: vec![entry.into()],
            ..Write::default()
        })
        .await
    }

    /// The decided requests that no audit row is about any more. Rows refer to a request's
    /// arguments, so they must go first.
    pub async fn requests_without_rows(
        &self,
        window: &Window<RequestId>,
    ) -> Result<RequestPage, StoreError> {
        let mut sql = Sql::new(WITHOUT_ROWS, Vec::new());
        sql.page("id", window);
        self.request_page(sql, RECORD, window.limit).await
    }

    /// Conflicts if any of them has changed.
    pub async fn delete_requests(
        &self,
        requests: &[Request],
        now: Timestamp,
    ) -> Result<Committed, StoreError> {
        let guard = erasures::unchanged(requests.iter());
        let mut write = Write { guard, is_alone: true, ..Write::default() };
        let ids = Vec::from_iter(requests.iter().map(|request| request.id.to_string()));
        for delete in [
            "DELETE FROM requests WHERE id IN ",
            "DELETE FROM payloads WHERE request IN ",
            "DELETE FROM calls WHERE request IN ",
            "DELETE FROM notices WHERE request IN ",
            "DELETE FROM mail WHERE request IN ",
        ] {
            write.statements.push(Sql::new(delete, Vec::new()).bind_set(&ids).clone());
        }
        for request in requests {
            write.statements.push(arguments::deletion(request.id.as_str()));
            write.statements.extend(request.calls.iter().map(|call| {
                let sql = "DELETE FROM request_tools WHERE tool = $1 AND request = $2";
                Sql::new(sql, params![call.tool.to_lowercase(), &request.id])
            }));
            write.rows.push(spent_keys::row(request, Some(now + KEY_KEPT_FOR)));
        }
        self.write(write).await
    }

    /// Deletes what has lapsed, and the chat threads that have had no post since `before`.
    pub async fn delete_leftovers(
        &self,
        before: Timestamp,
        now: Timestamp,
    ) -> Result<(), StoreError> {
        self.execute(vec![
            Sql::new("DELETE FROM spent_keys WHERE expires_at <= $1", params![now]),
            Sql::new("DELETE FROM stops WHERE expires_at <= $1", params![before]),
            Sql::new("DELETE FROM threads WHERE last_post_at < $1", params![before]),
            grants::delete_lapsed(now),
        ])
        .await
    }

    /// Takes one step toward shrinking SQLite's file and emptying its write-ahead log, which holds
    /// old copies of pages.
    pub async fn shrink(&self) -> Result<Shrinking, StoreError> {
        let Pool::Sqlite(pool) = &self.writing else { return Ok(Shrinking::Done) };
        let connection = pool.acquire().await?;
        let shrinking = tokio::task::spawn_blocking(move || connection.shrink());
        Ok(shrinking.await.map_err(|_| sqlx::Error::WorkerCrashed)??)
    }
}
