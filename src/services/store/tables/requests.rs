//! Writing and loading requests.

use std::collections::BTreeSet;

use super::{calls::Index, payloads, stops::NotStopped};
use crate::{
    model::domain::{
        call::Call,
        change::{Precondition, RequestWrite},
        delivery::DeliveryStatus,
        id::RequestId,
        request::Request,
        time::Timestamp,
    },
    services::store::{
        Store, StoreError,
        db::{
            row::Row,
            sql::{Sql, Table, params},
        },
        write::{Guard, Write},
    },
};

pub const TABLE: Table = Table {
    head: "INSERT INTO requests (id, version, status, delivery, due_at, record, pause_digest, \
           has_question, agent, idempotency_key, tenant, thread, run, parent_run, indexed_version)",
    tail: "ON CONFLICT DO NOTHING",
};
const TOOLS: Table =
    Table { head: "INSERT INTO request_tools (tool, request)", tail: "ON CONFLICT DO NOTHING" };

const WHOLE: &str =
    "SELECT record, stop_record, content FROM requests LEFT JOIN payloads ON request = id";

pub fn write(written: RequestWrite) -> Write {
    let RequestWrite { request, due_at, precondition, stores_stop } = written;
    let Request { id, agent, .. } = request;
    #[expect(
        clippy::disallowed_methods,
        reason = "requests are looked up by their raw thread and run"
    )]
    let context = request.raw_context();
    let delivery = Some(request.delivery.status).filter(|status| *status != DeliveryStatus::None);
    let pause_digest = request.framework.as_ref().and_then(|it| it.pause_digest.clone());
    let mut row = params![
        id,
        request.version,
        request.status().as_str(),
        delivery.map(DeliveryStatus::as_str),
        due_at,
        record(request),
        &pause_digest,
        i64::from(request.calls.iter().any(Call::involves_question)),
    ];
    let index = Index::of(request, matches!(precondition, Precondition::New { .. }));
    let mut write = Write { index: Some(index), ..Write::default() };
    payloads::add(&mut write, request);
    if stores_stop {
        let mut stopping = Box::new(request.clone());
        stopping.payload = None;
        write.stopping = Some(stopping);
    }
    match precondition {
        Precondition::New { pending_limit } => {
            row.extend(params![
                agent,
                &request.key,
                &context.tenant,
                &context.thread,
                &context.run,
                &context.parent_run,
                request.version
            ]);
            write.guard = Guard::NewRequest { row, pending_limit };
            write.not_stopped = (!request.stop).then(|| NotStopped::of(request));
            write.pending = request.is_pending().then(|| (agent.clone(), 1));
            let tools: BTreeSet<_> =
                request.calls.iter().map(|call| call.tool.to_lowercase()).collect();
            write.rows.extend(tools.into_iter().map(|tool| (&TOOLS, params![tool, id])));
        }
        Precondition::Unchanged { was_pending } => {
            let update = "UPDATE requests SET version = $2, status = $3, delivery = $4, due_at = $5, \
                          record = $6, pause_digest = $7, has_question = $8, indexed_version = $2 \
                          WHERE id = $1 AND version = $2 - 1 AND (stop_record IS NULL OR $9 = 1)";
            row.extend(params![i64::from(request.incoming_stop.is_some())]);
            write.guard = Guard::Statement(Sql::new(update, row));
            if was_pending && !request.is_pending() {
                write.pending = Some((agent.clone(), -1));
                write.topics.push(id.to_string());
            }
        }
    }
    write
}

#[expect(clippy::disallowed_methods, reason = "the store keeps the raw values")]
fn record(request: &Request) -> String {
    let mut json = Vec::new();
    Request::serialize(request, &mut serde_json::Serializer::new(&mut json))
        .expect("a request has only string keys");
    String::from_utf8(json).expect("JSON is UTF-8")
}

fn with_payload(row: &Row) -> Result<Request, StoreError> {
    let mut request: Request = row.json("record")?;
    if row.get::<Option<&str>>("content")?.is_some() {
        request.payload = Some(row.json("content")?);
    }
    Ok(request)
}

impl Store {
    pub async fn request(&self, id: &RequestId) -> Result<Option<Request>, StoreError> {
        let mut sql = Sql::new(WHOLE, Vec::new());
        sql.bind(" WHERE id = ?", id);
        self.whole_request(sql).await
    }

    pub async fn request_by_key(
        &self,
        agent: &str,
        key: &str,
    ) -> Result<Option<Request>, StoreError> {
        let mut sql = Sql::new(WHOLE, Vec::new());
        sql.bind(" WHERE agent = ?", agent).bind(" AND idempotency_key = ?", key);
        self.whole_request(sql).await
    }

    pub async fn request_by_pause(
        &self,
        agent: &str,
        digest: &str,
    ) -> Result<Option<Request>, StoreError> {
        let mut sql = Sql::new(WHOLE, Vec::new());
        sql.bind(" WHERE agent = ?", agent).bind(" AND pause_digest = ?", digest);
        self.whole_request(sql).await
    }

    /// With their payloads, and without their notices. One that cannot be read is an error in its place.
    pub async fn requests_with_payloads(
        &self,
        ids: &[String],
    ) -> Result<Vec<Result<Request, StoreError>>, StoreError> {
        let mut sql = Sql::new(WHOLE, Vec::new());
        sql.push(" WHERE id IN ").bind_set(ids);
        Ok(self.readers.rows(sql).await?.iter().map(with_payload).collect())
    }

    /// Returns the requests whose next timed change, such as an expiry, comes soonest.
    pub async fn next_due(&self, limit: usize) -> Result<Vec<(RequestId, Timestamp)>, StoreError> {
        let sql =
            "SELECT id, due_at FROM requests WHERE due_at IS NOT NULL ORDER BY due_at LIMIT $1";
        let rows = self.readers.look_up(Sql::new(sql, params![limit as i64])).await?;
        rows.iter()
            .map(|row| Ok((RequestId::new(row.get::<&str>("id")?), Timestamp(row.get("due_at")?))))
            .collect()
    }

    async fn whole_request(&self, sql: Sql) -> Result<Option<Request>, StoreError> {
        let Some(row) = self.readers.look_up(sql).await?.pop() else { return Ok(None) };
        let mut request = with_payload(&row)?;
        if row.get::<Option<&str>>("stop_record")?.is_some() {
            request.incoming_stop = Some(row.json("stop_record")?);
        }
        self.attach_notices(std::slice::from_mut(&mut request)).await?;
        self.attach_stops(std::slice::from_mut(&mut request)).await?;
        Ok(Some(request))
    }
}
