//! Stopped runs. The writer stores and checks them under its lock, so that every write comes
//! either before a stop, which then marks its request, or after it.

use std::collections::BTreeMap;

use crate::{
    model::domain::{
        call::CallStatus,
        request::Request,
        stop::{STOP_LIFETIME, Stop, StopScope},
        time::Timestamp,
    },
    services::store::{
        Store, StoreError,
        db::{
            pool::Transaction,
            sql::{Sql, Table, params, to_json},
        },
    },
};

const TABLE: Table = Table {
    head: "INSERT INTO stops (covers, expires_at, record)",
    tail: "ON CONFLICT (covers) DO UPDATE SET expires_at = excluded.expires_at, \
           record = excluded.record WHERE excluded.expires_at > stops.expires_at",
};

/// The runs that requests link to the run `$3`, as parents or sub-agents, at any distance.
/// Otherwise a parent could hand the refused work to another sub-agent.
const FAMILY: &str = "WITH RECURSIVE family (name) AS (
        SELECT CAST($3 AS TEXT)
        UNION SELECT CASE WHEN run = name THEN parent_run ELSE run END
        FROM family JOIN requests ON run = name OR parent_run = name
        WHERE unindexed(agent) = $1 AND coalesce(tenant, '') = $2
    ) SELECT name FROM family WHERE name IS NOT NULL";

/// Marks the open requests that a stop covers. That includes a direct resume whose result is
/// unknown, because it may turn out not to have arrived.
/// A `due_at` of 0 puts the request first in the sweep.
const MARK: &str = "UPDATE requests SET stop_record = $4, due_at = due_at * 0
    WHERE unindexed(agent) = $2 AND coalesce(tenant, '') = $3 AND stop_record IS NULL
    AND (unindexed(due_at) IS NOT NULL OR unindexed(delivery) IN ('pending', 'failed', 'unknown')) AND ";

/// Tests a column against the JSON list in `$1`. Lists of every size then share one statement.
fn in_list(is_postgres: bool) -> &'static str {
    if is_postgres {
        " = ANY (ARRAY(SELECT json_array_elements_text(CAST($1 AS JSON))))"
    } else {
        " IN (SELECT value FROM json_each($1))"
    }
}

/// The precondition that no stop covers a request at the time when it was made.
pub struct NotStopped {
    keys: Vec<String>,
    at: Timestamp,
}

impl NotStopped {
    pub fn of(request: &Request) -> Self {
        Self { keys: request.stop_keys(), at: request.created_at }
    }

    pub fn holds(&self, expiries: &BTreeMap<String, Timestamp>) -> bool {
        self.keys.iter().filter_map(|key| expiries.get(key)).all(|expiry| *expiry <= self.at)
    }
}

/// Returns the expiry of each stop that these checks ask about, by key, in one query.
pub async fn expiries(
    transaction: &mut Transaction,
    checks: &[&NotStopped],
) -> Result<BTreeMap<String, Timestamp>, StoreError> {
    let keys: Vec<&String> = checks.iter().flat_map(|check| &check.keys).collect();
    if keys.is_empty() {
        return Ok(BTreeMap::new());
    }
    let mut sql = Sql::new("SELECT covers, expires_at FROM stops", params![to_json(&keys)]);
    sql.push(" WHERE covers").push(in_list(transaction.is_postgres()));
    let rows = transaction.rows(&sql).await?;
    rows.iter().map(|row| Ok((row.get("covers")?, Timestamp(row.get("expires_at")?)))).collect()
}

/// Stores the stop that `request` holds, and marks the open requests that it covers.
pub async fn add(transaction: &mut Transaction, request: &Request) -> Result<(), StoreError> {
    let Some(stop) = &request.stopped_by else { return Ok(()) };
    #[expect(
        clippy::disallowed_methods,
        reason = "requests are looked up by their raw thread and run"
    )]
    let context = request.raw_context();
    let (name, columns): (_, &[&'static str]) = match stop.scope {
        StopScope::Run => {
            (context.run.as_ref().or(context.parent_run.as_ref()), &["run", "parent_run"])
        }
        StopScope::Conversation => (context.thread.as_ref(), &["thread"]),
        StopScope::Request => return Ok(()),
    };
    let Some(name) = name else { return Ok(()) };
    let tenant = context.tenant.as_deref().unwrap_or_default();
    let names: Vec<String> = if stop.scope == StopScope::Run {
        let family = Sql::new(FAMILY, params![&request.agent, tenant, name]);
        let rows = transaction.rows(&family).await?;
        rows.iter().map(|row| row.get("name")).collect::<Result<_, _>>()?
    } else {
        vec![name.clone()]
    };
    let record = to_json(stop);
    for column in columns {
        let mut mark = Sql::new(MARK, params![to_json(&names), &request.agent, tenant, &record]);
        mark.push(column).push(in_list(transaction.is_postgres()));
        transaction.run(&mark).await?;
    }

    let row = |name: &String| params![request.stop_key(stop.scope, name), stop.expires_at, &record];
    let rows: Vec<_> = names.iter().map(row).collect();
    let rows: Vec<_> = rows.iter().map(Vec::as_slice).collect();
    transaction.insert(&TABLE, &rows).await?;

    // Keep an expired stop for a while, since a submission that it just refused will read it.
    let long_over = stop.expires_at - STOP_LIFETIME * 2;
    let prune = Sql::new("DELETE FROM stops WHERE expires_at <= $1", params![long_over]);
    transaction.run(&prune).await.map(drop)
}

impl Store {
    /// Sets `is_run_stopped`. A stop does not change the record of an approval that the agent has
    /// already received, so it has to be looked up.
    pub(super) async fn attach_stops(&self, requests: &mut [Request]) -> Result<(), StoreError> {
        let mut approved = Vec::new();
        for request in requests {
            if request.calls.iter().any(|call| call.status() == CallStatus::Approved) {
                approved.push((NotStopped::of(request), request));
            }
        }
        let keys = Vec::from_iter(approved.iter().flat_map(|(check, _)| &check.keys));
        if keys.is_empty() {
            return Ok(());
        }
        let mut sql = Sql::new("SELECT covers, expires_at FROM stops WHERE covers IN ", Vec::new());
        sql.bind_list(keys);
        let mut expiries = BTreeMap::new();
        for row in self.readers.look_up(sql).await? {
            expiries.insert(row.get("covers")?, Timestamp(row.get("expires_at")?));
        }
        for (check, request) in approved {
            request.is_run_stopped = !check.holds(&expiries);
        }
        Ok(())
    }

    /// The stops that cover the request and had not ended when it was made, by key.
    pub async fn stops_covering(
        &self,
        request: &Request,
    ) -> Result<BTreeMap<String, Stop>, StoreError> {
        let keys = request.stop_keys();
        if keys.is_empty() {
            return Ok(BTreeMap::new());
        }
        let mut sql = Sql::new("SELECT covers, record FROM stops", Vec::new());
        sql.bind(" WHERE unindexed(expires_at) > ?", request.created_at);
        sql.push(" AND covers IN ").bind_list(keys);
        let rows = self.readers.look_up(sql).await?;
        rows.iter().map(|row| Ok((row.get("covers")?, row.json("record")?))).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::services::store::db::plan::plan;

    #[test]
    fn a_stop_walks_only_the_requests_of_its_runs_or_thread() {
        let mut queries = vec![Sql::new(FAMILY, params!["a", "t", "r"])];
        for column in ["run", "parent_run", "thread"] {
            let mut mark = Sql::new(MARK, params!["[]", "a", "t", "{}"]);
            mark.push(column).push(in_list(false));
            queries.push(mark);
        }
        for plan in queries.iter().map(plan) {
            let walks: Vec<_> = plan.iter().filter(|step| step.contains(" requests")).collect();
            let is_narrow = |step: &&String| step.contains("run=?") || step.contains("thread=?");
            assert!(!walks.is_empty() && walks.iter().all(is_narrow), "{plan:?}");
        }
    }
}
