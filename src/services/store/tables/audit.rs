//! Appending to the audit log and reading it.

use std::collections::BTreeSet;

use super::arguments::{Arguments, Columns, Reading, Shared};
use crate::{
    model::{
        domain::{
            audit::{AuditEntry, AuditRow, Erasure, Event, Head},
            call::Call,
            checkpoint::Checkpoint,
            json::RawJson,
            request::Request,
            time::Timestamp,
        },
        wire::AuditFilter,
    },
    services::{
        config::Bounds,
        store::{
            Store, StoreError, Window,
            db::{
                pool::Transaction,
                row::Row,
                sql::{Param, Sql, Table, params},
            },
        },
    },
};

const TABLE: Table = Table {
    head: "INSERT INTO audit (seq, at, event, agent, tenant, request, call, tool, actor, via, detail, prev_hash, hash)",
    tail: "",
};
const ACTORS: Table = Table { head: "INSERT INTO audit_actors (person, audit_seq)", tail: "" };
const CLOCK_STEPS: Table = Table {
    head: "INSERT INTO clock_steps (seq, from_at, to_at)",
    tail: "ON CONFLICT (seq) DO UPDATE SET to_at = excluded.to_at, is_handled = 0",
};

const HEAD: &str = "SELECT seq, at, hash, state_version, format FROM audit_head";
/// The newest stored format beside which this release may write.
const FORMAT: i64 = 2;

const DETAIL: Columns = Columns("request", &["detail"]);

/// A filter whose times have been parsed. The caller applies `filter.when`, which SQL cannot.
#[derive(Debug, Default, Clone)]
pub struct AuditQuery {
    pub filter: AuditFilter,
    pub bounds: Bounds,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
    /// The highest `seq` to return.
    pub last: Option<i64>,
    /// Also return the rows within the period that a wrong clock dated outside it.
    pub keeps_chain: bool,
}

/// Also returns the version of the freezes and ledgers.
pub async fn lock_head(transaction: &mut Transaction) -> Result<(Head, i64), StoreError> {
    let mut sql = Sql::new(HEAD, Vec::new());
    if transaction.is_postgres() {
        sql.push(" FOR UPDATE");
    }
    let row = transaction.rows(&sql).await?.pop();
    if row.as_ref().map(|row| row.get("format")).transpose()? > Some(FORMAT) {
        return Err(StoreError::Newer);
    }
    read_head(row)
}

pub async fn move_head(transaction: &mut Transaction, head: &Head) -> Result<(), StoreError> {
    let sql = "UPDATE audit_head SET seq = $1, at = $2, hash = $3";
    transaction.run(&Sql::new(sql, params![head.seq, head.at, &head.hash])).await.map(drop)
}

/// An entry, with its detail as it is stored.
pub struct Entry {
    entry: AuditEntry,
    detail: String,
}

impl Entry {
    /// `request` is stored in the same commit, and so are its arguments.
    pub fn new(entry: AuditEntry, request: Option<&Request>) -> Self {
        let row = entry.row();
        let shared = request.and_then(|request| {
            let is_its_call = |call: &Call| row.call.as_deref() == Some(call.id.as_str());
            Shared::of(request, request.calls.iter().position(is_its_call)?)
        });
        let text = row.detail.text();
        Self { detail: shared.map_or_else(|| text.to_owned(), |it| it.refer_in(text)), entry }
    }

    pub fn event(&self) -> &str {
        &self.entry.row().event
    }
}

impl From<AuditEntry> for Entry {
    fn from(entry: AuditEntry) -> Self {
        Self::new(entry, None)
    }
}

/// The row which says that the clock went back just before the audit row `seq`.
pub fn clock_step(seq: i64, from: Timestamp, to: Timestamp) -> (&'static Table, Vec<Param>) {
    (&CLOCK_STEPS, params![seq, from, to])
}

/// Appends the entry to the hash chain at `head`, and returns the rows to insert.
pub fn chain(
    head: &mut Head,
    Entry { entry, detail }: &Entry,
) -> Vec<(&'static Table, Vec<Param>)> {
    let before = std::mem::replace(head, head.after(entry));
    let AuditRow { event, agent, tenant, request, call, tool, actor, via, .. } = entry.row();
    let Head { seq, at, hash } = head.clone();
    let people = actor.iter().chain(&entry.voters).map(|name| name.to_lowercase());
    let people = BTreeSet::from_iter(people).into_iter();
    let mut rows = Vec::from_iter(people.map(|person| (&ACTORS, params![person, seq])));
    rows.extend((at < before.at).then(|| clock_step(seq, before.at, at)));
    let mut row = params![seq, at, event, agent, tenant, request, call, tool, actor, via];
    row.extend(params![detail, before.hash, hash]);
    rows.push((&TABLE, row));
    rows
}

/// The rows that one read found. It ends early once it is large.
pub struct AuditRows {
    pub rows: Vec<AuditRow>,
    /// No more rows match.
    pub is_last: bool,
}

impl Store {
    pub async fn audit_head(&self) -> Result<Head, StoreError> {
        Ok(read_head(self.readers.row(Sql::new(HEAD, Vec::new())).await?)?.0)
    }

    pub async fn state_version(&self) -> Result<i64, StoreError> {
        Ok(read_head(self.readers.look_up(Sql::new(HEAD, Vec::new())).await?.pop())?.1)
    }

    /// The newest row that records the configuration file. Rows that name an agent are skipped,
    /// because they record that agent's registration.
    pub async fn last_policy_row(&self) -> Result<Option<AuditRow>, StoreError> {
        self.last_row_of(Event::Configured).await
    }

    /// The last row that retention deleted, as the log records it. Its signature is not checked.
    pub async fn audit_start(&self) -> Result<Option<Checkpoint>, StoreError> {
        Ok(self.last_row_of(Event::Pruned).await?.and_then(|row| row.start()))
    }

    async fn last_row_of(&self, event: Event) -> Result<Option<AuditRow>, StoreError> {
        let sql = "SELECT * FROM audit WHERE event = $1 AND unindexed(agent) IS NULL \
                   ORDER BY seq DESC LIMIT 1";
        Ok(self.audit_rows(Sql::new(sql, params![event.as_str()]), 1).await?.rows.pop())
    }

    pub async fn audit_row(&self, seq: i64) -> Result<Option<AuditRow>, StoreError> {
        let sql = Sql::new("SELECT * FROM audit WHERE seq = $1", params![seq]);
        Ok(self.audit_rows(sql, 1).await?.rows.pop())
    }

    /// A page of the rows about any of these requests, after the row `after`.
    pub async fn audit_about(
        &self,
        requests: &[String],
        after: i64,
    ) -> Result<AuditRows, StoreError> {
        let mut sql = Sql::new("SELECT * FROM audit WHERE unindexed(seq) > $1", params![after]);
        sql.push(" AND request IN ").bind_set(requests).push(" ORDER BY unindexed(seq)");
        self.audit_rows(sql, usize::MAX).await
    }

    async fn audit_rows(&self, sql: Sql, limit: usize) -> Result<AuditRows, StoreError> {
        let fetched = self.fetch(sql, DETAIL, Reading::Page).await?;
        let is_last = !fetched.is_cut && fetched.rows.len() < limit;
        let rows = fetched.rows.into_iter().map(|row| read_row(&row, &fetched.arguments));
        Ok(AuditRows { rows: rows.collect::<Result<_, _>>()?, is_last })
    }

    /// The request and the id of each call of these requests whose approval was withdrawn.
    pub async fn withdrawn_calls(
        &self,
        requests: &BTreeSet<&str>,
    ) -> Result<BTreeSet<(String, String)>, StoreError> {
        if requests.is_empty() {
            return Ok(BTreeSet::new());
        }
        let select = "SELECT request, call FROM audit \
                      WHERE unindexed(event) = $1 AND call IS NOT NULL AND request IN ";
        let mut sql = Sql::new(select, params![Event::Withdrawn.as_str()]);
        sql.bind_list(requests.iter().copied());
        let rows = self.readers.rows(sql).await?;
        rows.iter().map(|row| Ok((row.get("request")?, row.get("call")?))).collect()
    }

    pub async fn audit(
        &self,
        query: &AuditQuery,
        window: &Window<i64>,
    ) -> Result<AuditRows, StoreError> {
        let filter = &query.filter;
        let mut sql = Sql::new("SELECT audit.* FROM audit", Vec::new());
        // Each filter has an index that ends in the row's number, which is also the order.
        let seq = match &filter.actor {
            Some(actor) => {
                sql.bind(
                    " JOIN audit_actors ON audit_seq = seq AND person = ?",
                    actor.to_lowercase(),
                );
                "audit_seq"
            }
            None => "seq",
        };
        let wanted = [
            ("request", filter.request.as_deref()),
            ("tenant", filter.tenant.as_deref()),
            ("event", filter.event.map(Event::as_str)),
            ("agent", filter.agent.as_deref()),
        ];
        let tool = match filter.request {
            Some(_) => " AND unindexed(lower(tool)) = lower(?)",
            None => " AND lower(tool) = lower(?)",
        };
        sql.push(" WHERE TRUE")
            .and_equal(false, wanted)
            .within(&query.bounds, filter.request.is_some())
            .bind_some(tool, filter.tool.as_ref());
        if !query.keeps_chain {
            sql.bind_some(" AND unindexed(at) >= ?", query.since)
                .bind_some(" AND unindexed(at) < ?", query.until);
        }
        let (first, last) = self.rows_of_period(query.since, query.until).await?;
        for (comparison, bound) in
            [(" >= ?", first), (" <= ?", last.into_iter().chain(query.last).min())]
        {
            if let Some(bound) = bound {
                sql.push(" AND ").push(seq).bind(comparison, bound);
            }
        }
        sql.page(seq, window);
        self.audit_rows(sql, window.limit).await
    }
}

fn read_head(row: Option<Row>) -> Result<(Head, i64), StoreError> {
    let row = row.ok_or_else(|| StoreError::Unreadable("audit_head is empty".into()))?;
    let head = Head { seq: row.get("seq")?, at: Timestamp(row.get("at")?), hash: row.get("hash")? };
    Ok((head, row.get("state_version")?))
}

fn read_row(row: &Row, arguments: &Arguments) -> Result<AuditRow, StoreError> {
    let (request, stored): (Option<&str>, &str) = (row.get("request")?, row.get("detail")?);
    let detail = arguments.restore(request.unwrap_or_default(), stored).unwrap_or(stored.into());
    let erased = row.get::<Option<i64>>("erased_by")?.zip(row.get("detail_digest")?);
    Ok(AuditRow {
        seq: row.get("seq")?,
        at: Timestamp(row.get("at")?),
        event: row.get("event")?,
        agent: row.get("agent")?,
        tenant: row.get("tenant")?,
        request: row.get("request")?,
        call: row.get("call")?,
        tool: row.get("tool")?,
        actor: row.get("actor")?,
        via: row.get("via")?,
        // Tampering may leave something that is not JSON. The row must still be shown, and fail.
        detail: RawJson::new(&detail).unwrap_or_else(|_| RawJson::of(&detail)),
        prev_hash: row.get("prev_hash")?,
        hash: row.get("hash")?,
        erased: erased.map(|(by, detail_digest)| Erasure { by, detail_digest }),
        out_of_sequence: false,
    })
}
