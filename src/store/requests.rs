//! Writing, loading and listing requests.

use std::collections::BTreeSet;

use super::{
    Store, StoreError, Window,
    commit::to_json,
    payloads,
    sql::{Row, Sql, Table, params},
    writer::{Guard, Write},
};
use crate::{
    config::Bounds,
    domain::{
        change::{Precondition, RequestWrite},
        delivery::DeliveryStatus,
        request::{Request, RequestStatus},
        time::Timestamp,
    },
    wire::{DeliveryFilter, Order, RequestFilter},
};

pub(super) const TABLE: Table = Table {
    head: "INSERT INTO requests (id, version, status, delivery, due_at, record, pause_digest, \
           agent, idempotency_key, tenant, thread, run, parent_run)",
    tail: "ON CONFLICT DO NOTHING RETURNING id",
};
const TOOLS: Table =
    Table { head: "INSERT INTO request_tools (tool, request)", tail: "ON CONFLICT DO NOTHING" };

const WHOLE: &str = "SELECT record, content FROM requests LEFT JOIN payloads ON request = id";

/// A request that a cancel by filter can still affect.
const IS_OPEN: &str = " AND (status = 'pending' OR delivery IN ('pending', 'failed'))";

pub(super) fn write(RequestWrite { request, due_at, precondition }: RequestWrite) -> Write {
    let Request { id, agent, context, .. } = request;
    let delivery = Some(request.delivery.status).filter(|status| *status != DeliveryStatus::None);
    let pause_digest = request.framework.as_ref().and_then(|it| it.pause_digest.clone());
    let mut row = params![
        id,
        request.version,
        request.status().as_str(),
        delivery.map(DeliveryStatus::as_str),
        due_at,
        to_json(request),
        &pause_digest,
    ];
    let mut write = Write::default();
    payloads::add(&mut write, request);
    match precondition {
        Precondition::New { pending_limit } => {
            row.extend(params![
                agent,
                &request.key,
                &context.tenant,
                &context.thread,
                &context.run,
                &context.parent_run
            ]);
            write.guard = Guard::NewRequest { id: id.clone(), row, pending_limit };
            write.pending = request.is_pending().then(|| (agent.clone(), 1));
            let tools: BTreeSet<_> =
                request.calls.iter().map(|call| call.tool.to_lowercase()).collect();
            write.rows.extend(tools.into_iter().map(|tool| (&TOOLS, params![tool, id])));
        }
        Precondition::Unchanged { was_pending } => {
            let update = "UPDATE requests SET version = $2, status = $3, delivery = $4, due_at = $5, \
                          record = $6, pause_digest = $7 WHERE id = $1 AND version = $2 - 1";
            write.guard = Guard::Statement(Sql::new(update, row));
            if was_pending && !request.is_pending() {
                write.pending = Some((agent.clone(), -1));
                write.topics.push(id.clone());
            }
        }
    }
    write
}

impl Store {
    pub async fn request(&self, id: &str) -> Result<Option<Request>, StoreError> {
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

    /// Without payloads.
    pub async fn requests(
        &self,
        bounds: &Bounds,
        filter: &RequestFilter,
        window: &Window<String>,
    ) -> Result<Vec<Request>, StoreError> {
        let mut sql = Sql::new("SELECT record FROM requests WHERE TRUE", Vec::new());
        narrow(sql.within(bounds), filter);
        self.page(sql, window).await
    }

    /// Without payloads or notices.
    pub async fn requests_by_id(&self, ids: &BTreeSet<&str>) -> Result<Vec<Request>, StoreError> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let mut sql = Sql::new("SELECT record FROM requests WHERE id IN ", Vec::new());
        sql.bind_list(ids.iter().copied());
        self.readers.rows(sql).await?.iter().map(|row| row.json("record")).collect()
    }

    /// The requests that have a callback, without payloads.
    pub async fn deliveries(
        &self,
        bounds: &Bounds,
        filter: &DeliveryFilter,
        window: &Window<String>,
    ) -> Result<Vec<Request>, StoreError> {
        let mut sql =
            Sql::new("SELECT record FROM requests WHERE delivery IS NOT NULL", Vec::new());
        sql.within(bounds)
            .bind_some(" AND delivery = ?", filter.status.map(DeliveryStatus::as_str))
            .bind_some(" AND agent = ?", filter.agent.as_ref())
            .bind_some(" AND tenant = ?", filter.tenant.as_ref());
        self.page(sql, window).await
    }

    pub async fn open_requests(
        &self,
        bounds: &Bounds,
        filter: &RequestFilter,
    ) -> Result<Vec<String>, StoreError> {
        let mut sql = Sql::new("SELECT id FROM requests WHERE TRUE", Vec::new());
        narrow(sql.within(bounds), filter);
        sql.push(IS_OPEN).push(" ORDER BY id");
        self.readers.ids(sql).await
    }

    /// Of the run, and of its sub-agents' runs to any depth.
    pub async fn open_requests_of_run(
        &self,
        agent: &str,
        run: &str,
    ) -> Result<Vec<String>, StoreError> {
        let mut sql = Sql::new(
            "WITH RECURSIVE family (name) AS (
                 SELECT CAST($2 AS TEXT)
                 UNION SELECT run FROM requests JOIN family ON parent_run = name WHERE agent = $1
             )
             SELECT id FROM requests WHERE agent = $1
             AND (run IN (SELECT name FROM family) OR parent_run IN (SELECT name FROM family))",
            params![agent, run],
        );
        sql.push(IS_OPEN).push(" ORDER BY id");
        self.readers.ids(sql).await
    }

    /// The newest requests of a request's own run, its parent's and its sub-agents'. Without payloads.
    pub async fn related_requests(
        &self,
        request: &Request,
        limit: usize,
    ) -> Result<Vec<Request>, StoreError> {
        let sql = "SELECT record FROM requests WHERE agent = $1 AND id <> $2 \
                   AND (run = $3 OR parent_run = $3 OR run = $4) ORDER BY id DESC LIMIT $5";
        let Request { agent, id, context, .. } = request;
        let params = params![agent, id, &context.run, &context.parent_run, limit as i64];
        self.readers
            .rows(Sql::new(sql, params))
            .await?
            .iter()
            .map(|row| row.json("record"))
            .collect()
    }

    /// The requests that time will change soonest.
    pub async fn next_due(&self, limit: usize) -> Result<Vec<(String, Timestamp)>, StoreError> {
        let sql =
            "SELECT id, due_at FROM requests WHERE due_at IS NOT NULL ORDER BY due_at LIMIT $1";
        let rows = self.readers.rows(Sql::new(sql, params![limit as i64])).await?;
        rows.iter().map(|row| Ok((row.get("id")?, Timestamp(row.get("due_at")?)))).collect()
    }

    async fn whole_request(&self, sql: Sql) -> Result<Option<Request>, StoreError> {
        let Some(row) = self.readers.row(sql).await? else { return Ok(None) };
        let mut request: Request = row.json("record")?;
        if row.get::<Option<&str>>("content")?.is_some() {
            request.payload = Some(row.json("content")?);
        }
        self.attach_notices(std::slice::from_mut(&mut request)).await?;
        Ok(Some(request))
    }

    async fn page(
        &self,
        mut sql: Sql,
        window: &Window<String>,
    ) -> Result<Vec<Request>, StoreError> {
        let (beyond, order) = match window.order {
            Order::Ascending => (" AND id > ?", " ORDER BY id LIMIT ?"),
            Order::Descending => (" AND id < ?", " ORDER BY id DESC LIMIT ?"),
        };
        sql.bind_some(beyond, window.after.as_ref()).bind(order, window.limit as i64);
        let rows = self.readers.rows(sql).await?;
        let mut requests =
            rows.iter().map(|row: &Row| row.json("record")).collect::<Result<Vec<_>, _>>()?;
        self.attach_notices(&mut requests).await?;
        Ok(requests)
    }

    async fn attach_notices(&self, requests: &mut [Request]) -> Result<(), StoreError> {
        let mut shown: Vec<_> =
            requests.iter_mut().filter(|request| !request.destinations.is_empty()).collect();
        if shown.is_empty() {
            return Ok(());
        }
        let mut sql = Sql::new("SELECT request, record FROM notices WHERE request IN ", Vec::new());
        sql.bind_list(shown.iter().map(|request| &request.id));
        for row in self.readers.rows(sql).await? {
            let id: &str = row.get("request")?;
            if let Some(request) = shown.iter_mut().find(|request| request.id == id) {
                request.notices.push(row.json("record")?);
            }
        }
        self.attach_mail(requests).await
    }
}

fn narrow(sql: &mut Sql, filter: &RequestFilter) {
    // Spelt out, because a partial index serves only a literal.
    sql.push(match filter.status {
        Some(RequestStatus::Pending) => " AND status = 'pending'",
        Some(RequestStatus::Decided) => " AND status = 'decided'",
        None => "",
    })
    .bind_some(" AND agent = ?", filter.agent.as_ref())
    .bind_some(" AND tenant = ?", filter.tenant.as_ref())
    .bind_some(" AND thread = ?", filter.thread.as_ref())
    .bind_some(" AND run = ?", filter.run.as_ref())
    .bind_some(
        " AND id IN (SELECT request FROM request_tools WHERE tool = ?)",
        filter.tool.as_ref().map(|tool| tool.to_lowercase()),
    );
}
