//! The emails to send about each request, and the result of sending each.

use super::jobs;
use crate::{
    model::domain::{
        id::RequestId,
        job::{Job, Task},
        notice::{Destination, NoticeStatus},
        request::Request,
        time::Timestamp,
    },
    services::store::{
        Store, StoreError,
        db::sql::{Sql, Table, params},
        write::Write,
    },
};

const TABLE: Table =
    Table { head: "INSERT INTO mail (id, request, person)", tail: "ON CONFLICT DO NOTHING" };
const IDS_PER_STATEMENT: usize = 500;

pub struct QueuedMail {
    pub id: String,
    pub request: RequestId,
}

/// The result of an attempt to send an email.
pub struct MailResult {
    pub status: NoticeStatus,
    pub error: Option<String>,
    pub is_still_owed: bool,
}

impl Store {
    /// Queues an email to each person, unless one was already queued for this round of the request.
    pub async fn queue_mail(
        &self,
        request: &Request,
        people: &[&String],
        now: Timestamp,
    ) -> Result<(), StoreError> {
        let mut write = Write::default();
        for &person in people {
            let id = format!("{}:{}:{person}", request.id, request.round());
            write.rows.push((&TABLE, params![id, &request.id, person]));
        }
        let mail_to = |person: &&String| Job::new(request, Task::MailTo((*person).clone()), now);
        jobs::add(&mut write, people.iter().map(mail_to).collect());
        self.write(write).await.map(drop)
    }

    /// Returns the person's unsent email, oldest request first.
    pub async fn queued_mail(&self, person: &str) -> Result<Vec<QueuedMail>, StoreError> {
        let sql = "SELECT id, request FROM mail WHERE person = $1 AND is_owed = 1 ORDER BY id";
        let rows = self.readers.rows(Sql::new(sql, params![person])).await?;
        rows.iter()
            .map(|row| {
                Ok(QueuedMail {
                    id: row.get("id")?,
                    request: RequestId::new(row.get::<&str>("request")?),
                })
            })
            .collect()
    }

    pub async fn record_mail(&self, ids: &[String], result: &MailResult) -> Result<(), StoreError> {
        if ids.is_empty() {
            return Ok(());
        }
        let MailResult { status, error, is_still_owed } = result;
        let updates = ids.chunks(IDS_PER_STATEMENT).map(|ids| {
            let mut sql = Sql::new(
                "UPDATE mail SET status = $1, error = $2, is_owed = $3 WHERE id IN ",
                params![status.as_str(), error, i64::from(*is_still_owed)],
            );
            sql.bind_list(ids);
            sql
        });
        self.execute(updates.collect()).await
    }

    /// Returns decided requests that have no unsent email, and no job that could queue more.
    pub async fn fully_mailed_requests(&self, limit: usize) -> Result<Vec<RequestId>, StoreError> {
        let sql = "SELECT request AS id FROM mail GROUP BY request HAVING max(is_owed) = 0 \
                   AND (SELECT status FROM requests WHERE requests.id = mail.request) = 'decided' \
                   AND NOT EXISTS (SELECT 1 FROM jobs WHERE jobs.id = mail.request || ':mail') \
                   LIMIT $1";
        self.readers.request_ids(Sql::new(sql, params![limit as i64])).await
    }

    pub async fn forget_mail(&self, request: &RequestId) -> Result<(), StoreError> {
        let sql = "DELETE FROM mail WHERE request = $1 AND is_owed = 0";
        self.execute(vec![Sql::new(sql, params![request])]).await
    }

    /// Builds each request's email notice from its rows. The notice is not stored, because each
    /// person's job writes only that person's rows.
    pub(super) async fn attach_mail(&self, requests: &mut [Request]) -> Result<(), StoreError> {
        let email = Destination::email();
        let mut mailed: Vec<_> =
            requests.iter_mut().filter(|request| request.destinations.contains(&email)).collect();
        if mailed.is_empty() {
            return Ok(());
        }
        let mut sql = Sql::new(
            "SELECT request, status, max(error) AS error FROM mail WHERE request IN ",
            Vec::new(),
        );
        sql.bind_list(mailed.iter().map(|request| &request.id)).push(" GROUP BY request, status");
        for row in self.readers.rows(sql).await? {
            let id: &str = row.get("request")?;
            let status = row.get::<&str>("status")?.parse();
            let status = status.map_err(|_| StoreError::Unreadable("mail.status".to_owned()))?;
            if let Some(request) = mailed.iter_mut().find(|request| request.id.as_str() == id) {
                request.count_mail(status, row.get("error")?);
            }
        }
        Ok(())
    }
}
