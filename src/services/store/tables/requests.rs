//! Writing and loading requests.

use std::collections::BTreeSet;

use super::{
    arguments::{Reading, Shared},
    calls::Index,
    payloads,
    records::{self, RequestPage, WITH_PAYLOAD},
    stops::NotStopped,
};
use crate::{
    model::domain::{
        call::Call,
        change::{Precondition, RequestWrite},
        delivery::DeliveryStatus,
        erasure::key_digest,
        id::RequestId,
        request::Request,
        time::Timestamp,
    },
    services::store::{
        Store, StoreError, Window,
        db::sql::{Sql, Table, params},
        set_aside::SET_ASIDE_FOR,
        write::{Guard, Write},
    },
};

pub const TABLE: Table = Table {
    head: "INSERT INTO requests (id, version, status, delivery, due_at, record, pause_digest, \
           has_question, running_until, agent, \
           idempotency_key, tenant, thread, run, parent_run, indexed_version)",
    tail: "ON CONFLICT DO NOTHING",
};
const TOOLS: Table =
    Table { head: "INSERT INTO request_tools (tool, request)", tail: "ON CONFLICT DO NOTHING" };

const WHOLE: &str =
    "SELECT id, record, stop_record, content FROM requests LEFT JOIN payloads ON request = id";

pub fn write(written: RequestWrite) -> Write {
    let RequestWrite { request, due_at, precondition, stores_stop } = written;
    let Request { id, agent, .. } = request;
    #[expect(
        clippy::disallowed_methods,
        reason = "requests are looked up by their raw thread and run"
    )]
    let context = request.raw_context();
    let delivery = Some(request.delivery.status).filter(|status| *status != DeliveryStatus::None);
    let mut row = params![
        id,
        request.version,
        request.status().as_str(),
        delivery.map(DeliveryStatus::as_str),
        due_at,
        record(request),
        request.repeat_key().map(String::as_str),
        i64::from(request.calls.iter().any(Call::involves_question)),
        request.gateway.as_ref().and_then(|gateway| gateway.running_until),
    ];
    let index = Index::of(request, matches!(precondition, Precondition::New { .. }));
    let mut write = Write { indexes: vec![index], ..Write::default() };
    write.rows.extend(Shared::all(request).map(|shared| shared.row()));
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
            let key_digest = key_digest(agent, &request.key);
            write.guard = Guard::NewRequest { row, key_digest, pending_limit };
            write.not_stopped = (!request.stop).then(|| NotStopped::of(request));
            write.pending = request.is_pending().then(|| (agent.clone(), 1));
            let tools: BTreeSet<_> =
                request.calls.iter().map(|call| call.tool.to_lowercase()).collect();
            write.rows.extend(tools.into_iter().map(|tool| (&TOOLS, params![tool, id])));
        }
        Precondition::Unchanged { was_pending } => {
            let update = "UPDATE requests SET version = $2, status = $3, delivery = $4, due_at = $5, \
                          record = $6, pause_digest = $7, has_question = $8, running_until = $9, \
                          indexed_version = $2 \
                          WHERE id = $1 AND version = $2 - 1 AND (stop_record IS NULL OR $10 = 1)";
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
    let json = String::from_utf8(json).expect("JSON is UTF-8");
    Shared::all(request).fold(json, |json, shared| shared.refer_in(&json))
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

    /// With their payloads, and without their notices.
    pub async fn requests_with_payloads(&self, ids: &[String]) -> Result<Vec<Request>, StoreError> {
        let mut sql = Sql::new(WHOLE, Vec::new());
        sql.push(" WHERE id IN ").bind_set(ids).push(" AND id > ");
        let (mut requests, mut after) = (Vec::new(), Some(RequestId::new("")));
        while let Some(last) = after {
            let sql = sql.clone().bind("? ORDER BY id", last).clone();
            let page = self.request_page(sql, WITH_PAYLOAD, usize::MAX).await?;
            requests.extend(page.requests);
            after = page.next;
        }
        Ok(requests)
    }

    /// A page of all requests, or of those that are not erased, with payloads and without notices.
    pub async fn stored_requests(
        &self,
        only_unerased: bool,
        window: &Window<RequestId>,
    ) -> Result<RequestPage, StoreError> {
        let mut sql = Sql::new(WHOLE, Vec::new());
        sql.push(if only_unerased { " WHERE is_erased = 0" } else { " WHERE TRUE" })
            .page("id", window);
        self.request_page(sql, WITH_PAYLOAD, window.limit).await
    }

    /// Moves a request that cannot be read out of the way of the others that are due.
    pub async fn postpone(&self, id: &RequestId, now: Timestamp) -> Result<(), StoreError> {
        let sql = "UPDATE requests SET due_at = $2 WHERE id = $1 AND due_at < $2";
        self.execute(vec![Sql::new(sql, params![id, now + SET_ASIDE_FOR])]).await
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

    /// The requests whose call the gateway began to run, and that no replica vouches for any more.
    pub async fn overdue_runs(&self, now: Timestamp) -> Result<Vec<RequestId>, StoreError> {
        let sql =
            "SELECT id FROM requests WHERE running_until <= $1 ORDER BY running_until LIMIT 256";
        self.readers.request_ids(Sql::new(sql, params![now])).await
    }

    async fn whole_request(&self, sql: Sql) -> Result<Option<Request>, StoreError> {
        let fetched = self.fetch(sql, WITH_PAYLOAD, Reading::LookUp).await?;
        let Some(row) = fetched.rows.first() else { return Ok(None) };
        let read = records::read(row, &fetched.arguments, WITH_PAYLOAD);
        if let Err(error) = &read {
            self.set_aside.add(row.get("id")?, error).await;
        }
        let mut request = read?;
        self.attach_notices(std::slice::from_mut(&mut request)).await?;
        self.attach_stops(std::slice::from_mut(&mut request)).await?;
        Ok(Some(request))
    }
}
