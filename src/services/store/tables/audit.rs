//! Appending to the audit log and reading it.

use std::collections::BTreeSet;

use crate::{
    model::{
        domain::{
            audit::{AuditEntry, AuditRow, Event, Head},
            json::RawJson,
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

const HEAD: &str = "SELECT seq, at, hash, state_version FROM audit_head";

/// A filter whose times have been parsed. The caller applies `filter.when`, which SQL cannot.
#[derive(Debug, Default, Clone)]
pub struct AuditQuery {
    pub filter: AuditFilter,
    pub bounds: Bounds,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
    /// The highest `seq` to return.
    pub last: Option<i64>,
}

/// Also returns the version of the freezes and ledgers.
pub async fn lock_head(transaction: &mut Transaction) -> Result<(Head, i64), StoreError> {
    let mut sql = Sql::new(HEAD, Vec::new());
    if transaction.is_postgres() {
        sql.push(" FOR UPDATE");
    }
    read_head(transaction.rows(&sql).await?.pop())
}

pub async fn move_head(transaction: &mut Transaction, head: &Head) -> Result<(), StoreError> {
    let sql = "UPDATE audit_head SET seq = $1, at = $2, hash = $3";
    transaction.run(&Sql::new(sql, params![head.seq, head.at, &head.hash])).await.map(drop)
}

/// Appends the entry to the hash chain at `head`, and returns the rows to insert.
pub fn chain(head: &mut Head, entry: &AuditEntry) -> Vec<(&'static Table, Vec<Param>)> {
    let mut row = entry.row().clone();
    head.append(&mut row);
    let people: BTreeSet<_> =
        row.actor.iter().chain(&entry.voters).map(|name| name.to_lowercase()).collect();
    let mut rows: Vec<_> =
        people.into_iter().map(|person| (&ACTORS, params![person, row.seq])).collect();
    let AuditRow {
        seq,
        at,
        event,
        agent,
        tenant,
        request,
        call,
        tool,
        actor,
        via,
        detail,
        prev_hash,
        hash,
    } = row;
    rows.push((
        &TABLE,
        params![
            seq,
            at,
            event,
            agent,
            tenant,
            request,
            call,
            tool,
            actor,
            via,
            detail.text(),
            prev_hash,
            hash
        ],
    ));
    rows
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
        let sql =
            "SELECT * FROM audit WHERE event = $1 AND agent IS NULL ORDER BY seq DESC LIMIT 1";
        let row = self.readers.row(Sql::new(sql, params![Event::Configured.as_str()])).await?;
        row.as_ref().map(read_row).transpose()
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
    ) -> Result<Vec<AuditRow>, StoreError> {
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
        let bounds = [
            (
                " >= (SELECT seq FROM audit WHERE at >= ? ORDER BY at, seq LIMIT 1)",
                query.since.map(|time| time.0),
            ),
            (
                " <= (SELECT seq FROM audit WHERE at < ? ORDER BY at DESC, seq DESC LIMIT 1)",
                query.until.map(|time| time.0),
            ),
            (" <= ?", query.last),
        ];
        for (comparison, bound) in bounds {
            if let Some(bound) = bound {
                sql.push(" AND ").push(seq).bind(comparison, bound);
            }
        }
        sql.page(seq, window);
        self.readers.rows(sql).await?.iter().map(read_row).collect()
    }
}

fn read_head(row: Option<Row>) -> Result<(Head, i64), StoreError> {
    let row = row.ok_or_else(|| StoreError::Unreadable("audit_head is empty".into()))?;
    let head = Head { seq: row.get("seq")?, at: Timestamp(row.get("at")?), hash: row.get("hash")? };
    Ok((head, row.get("state_version")?))
}

fn read_row(row: &Row) -> Result<AuditRow, StoreError> {
    let detail: &str = row.get("detail")?;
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
        detail: RawJson::new(detail).unwrap_or_else(|_| RawJson::of(&detail)),
        prev_hash: row.get("prev_hash")?,
        hash: row.get("hash")?,
    })
}
