//! Finding requests. None of these reads a payload.

use std::collections::BTreeSet;

use super::{
    records::{RECORD, RequestPage, outline},
    search::CallQuery,
};
use crate::{
    model::{
        domain::{
            delivery::DeliveryStatus,
            id::RequestId,
            request::{Request, RequestStatus},
        },
        wire::{DeliveryFilter, RequestFilter},
    },
    services::{
        config::Bounds,
        store::{
            Store, StoreError, Window,
            db::sql::{Sql, params},
        },
    },
};

/// Matches the requests that can still be cancelled. `due_at` is set while a request is pending, and
/// while it holds an approval that the agent has not received.
const IS_OPEN: &str = " AND (due_at IS NOT NULL OR delivery IN ('pending', 'failed', 'unknown'))";

/// Selects the requests of the run `$2` and of all the runs below it.
const OF_RUN_TREE: &str = "WITH RECURSIVE runs (name) AS (
        SELECT CAST($2 AS TEXT)
        UNION SELECT run FROM requests JOIN runs ON parent_run = name WHERE unindexed(agent) = $1
    )
    SELECT id FROM requests WHERE unindexed(agent) = $1
    AND (run IN (SELECT name FROM runs) OR parent_run IN (SELECT name FROM runs))";

const RELATED: &str = "SELECT id, record FROM requests WHERE unindexed(agent) = $1 AND id <> $2
    AND (run = $3 OR parent_run = $3 OR run = $4) ORDER BY unindexed(id) DESC LIMIT $5";

impl Store {
    pub async fn requests(
        &self,
        bounds: &Bounds,
        filter: &RequestFilter,
        calls: &CallQuery,
        window: &Window<RequestId>,
    ) -> Result<RequestPage, StoreError> {
        let (mut sql, id) = matching("SELECT id, record", bounds, filter, calls);
        sql.page(id, window);
        self.with_notices(sql, window).await
    }

    /// Counts no further than `limit`.
    pub async fn count_requests(
        &self,
        bounds: &Bounds,
        filter: &RequestFilter,
        calls: &CallQuery,
        limit: usize,
    ) -> Result<usize, StoreError> {
        let (mut sql, _) =
            matching("SELECT count(*) AS total FROM (SELECT 1", bounds, filter, calls);
        sql.bind(" LIMIT ?) AS found", limit as i64);
        let row = self.readers.row(sql).await?;
        row.map_or(Ok(0), |row| Ok(row.get::<i64>("total")? as usize))
    }

    /// Their notices are not loaded.
    pub async fn requests_by_id(
        &self,
        ids: &BTreeSet<&RequestId>,
    ) -> Result<Vec<Request>, StoreError> {
        self.all_by_id(ids, |request| request).await
    }

    /// Like [`Self::requests_by_id`], but without their arguments.
    pub async fn outlines(&self, ids: &BTreeSet<&RequestId>) -> Result<Vec<Request>, StoreError> {
        self.all_by_id(ids, outline).await
    }

    /// As many of the first ids' requests as fit on a page. Their notices are not loaded.
    pub async fn page_by_id(&self, ids: &BTreeSet<&RequestId>) -> Result<RequestPage, StoreError> {
        if ids.is_empty() {
            return Ok(RequestPage { requests: Vec::new(), next: None });
        }
        let mut sql = Sql::new("SELECT id, record FROM requests WHERE id IN ", Vec::new());
        sql.bind_list(ids.iter().copied()).push(" ORDER BY id");
        self.request_page(sql, RECORD, usize::MAX).await
    }

    async fn all_by_id(
        &self,
        ids: &BTreeSet<&RequestId>,
        keep: fn(Request) -> Request,
    ) -> Result<Vec<Request>, StoreError> {
        let (mut unread, mut requests) = (ids.clone(), Vec::new());
        loop {
            let page = self.page_by_id(&unread).await?;
            requests.extend(page.requests.into_iter().map(keep));
            let Some(last) = page.next else { return Ok(requests) };
            unread.retain(|id| **id > last);
        }
    }

    /// The requests that have a callback, without their arguments.
    pub async fn deliveries(
        &self,
        bounds: &Bounds,
        filter: &DeliveryFilter,
        window: &Window<RequestId>,
    ) -> Result<RequestPage, StoreError> {
        let mut sql =
            Sql::new("SELECT id, record FROM requests WHERE delivery IS NOT NULL", Vec::new());
        sql.within(bounds, filter.status.is_some())
            .and_equal(
                false,
                [
                    ("delivery", filter.status.map(DeliveryStatus::as_str)),
                    ("tenant", filter.tenant.as_deref()),
                    ("agent", filter.agent.as_deref()),
                ],
            )
            .page("id", window);
        let RequestPage { requests, next } = self.with_notices(sql, window).await?;
        Ok(RequestPage { requests: requests.into_iter().map(outline).collect(), next })
    }

    pub async fn open_requests(
        &self,
        bounds: &Bounds,
        filter: &RequestFilter,
    ) -> Result<Vec<RequestId>, StoreError> {
        let (mut sql, _) = matching("SELECT id", bounds, filter, &CallQuery::default());
        sql.push(IS_OPEN).push(" ORDER BY id");
        self.readers.request_ids(sql).await
    }

    /// The open requests of a run and of its sub-agents' runs, to any depth.
    pub async fn open_requests_of_run(
        &self,
        agent: &str,
        run: &str,
    ) -> Result<Vec<RequestId>, StoreError> {
        let mut sql = Sql::new(OF_RUN_TREE, params![agent, run]);
        sql.push(IS_OPEN).push(" ORDER BY unindexed(id)");
        self.readers.request_ids(sql).await
    }

    /// The newest requests of a request's own run, its parent's and its sub-agents'. They are
    /// fewer than `limit` if they are large.
    pub async fn related_requests(
        &self,
        request: &Request,
        limit: usize,
    ) -> Result<Vec<Request>, StoreError> {
        let Request { agent, id, .. } = request;
        #[expect(clippy::disallowed_methods, reason = "requests are looked up by their raw run")]
        let context = request.raw_context();
        let params = params![agent, id, &context.run, &context.parent_run, limit as i64];
        Ok(self.request_page(Sql::new(RELATED, params), RECORD, limit).await?.requests)
    }

    async fn with_notices(
        &self,
        sql: Sql,
        window: &Window<RequestId>,
    ) -> Result<RequestPage, StoreError> {
        let mut page = self.request_page(sql, RECORD, window.limit).await?;
        self.attach_notices(&mut page.requests).await?;
        self.attach_stops(&mut page.requests).await?;
        Ok(page)
    }
}

/// Builds a query that uses the index of whichever filter is usually the most selective. Also returns
/// the column that holds the request's id in that index, so that the caller can order by it.
fn matching(
    select: &'static str,
    bounds: &Bounds,
    filter: &RequestFilter,
    calls: &CallQuery,
) -> (Sql, &'static str) {
    let RequestFilter { status, agent, tenant, thread, run, tool, q: _, outcome: _ } = filter;
    let is_pending = *status == Some(RequestStatus::Pending);
    let is_selective = run.is_some() || thread.is_some() || is_pending;
    let mut sql = Sql::new(select, Vec::new());
    let mut id = "id";
    match tool.as_ref().map(|tool| tool.to_lowercase()) {
        Some(tool) if !is_selective => {
            id = "request";
            // SQLite reads the left table of a CROSS JOIN first. To PostgreSQL it is a plain join.
            sql.bind(
                " FROM request_tools CROSS JOIN requests WHERE id = request AND tool = ?",
                tool,
            )
        }
        tool => sql.push(" FROM requests WHERE TRUE").bind_some(
            " AND EXISTS (SELECT 1 FROM request_tools WHERE tool = ? AND request = unindexed(id))",
            tool,
        ),
    };
    // The status is a literal, because a partial index is not used for a bound parameter.
    sql.push(match status {
        Some(RequestStatus::Pending) => " AND status = 'pending'",
        Some(RequestStatus::Decided) => " AND status = 'decided'",
        None => "",
    });
    let has_index = is_selective || tool.is_some();
    sql.and_equal(false, [("run", run.as_deref()), ("thread", thread.as_deref())])
        .and_equal(has_index, [("tenant", tenant.as_deref()), ("agent", agent.as_deref())])
        .within(bounds, has_index || tenant.is_some() || agent.is_some());
    calls.of_some_call(&mut sql, tool.as_deref());
    if run.is_some() || thread.is_some() {
        calls.is_seen_whole(&mut sql, "id");
    }
    (sql, id)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{model::wire::Order, services::store::db::plan::plan};

    #[test]
    fn a_page_of_requests_uses_the_most_selective_index_in_order() {
        let bounds = Bounds { agents: Some(["a".into(), "b".into()].into()), tenants: None };
        for (query, index) in [
            ("agent=a", "requests_agent"),
            ("agent=a&tenant=t", "requests_tenant"),
            ("agent=a&tenant=t&tool=x", "request_tools"),
            ("agent=a&tenant=t&tool=x&status=pending", "requests_pending"),
            ("agent=a&tenant=t&tool=x&status=pending&thread=h", "requests_thread"),
            ("agent=a&thread=h&run=r", "requests_run"),
        ] {
            let filter = serde_urlencoded::from_str(query).unwrap();
            let (mut sql, id) =
                matching("SELECT id, record", &bounds, &filter, &CallQuery::default());
            sql.page(
                id,
                &Window { after: Some(RequestId::new("")), order: Order::Descending, limit: 9 },
            );
            let plan = plan(&sql);
            assert!(plan[0].contains(index), "{query}: {plan:?}");
            assert!(!plan.concat().contains("TEMP B-TREE"), "{query}: {plan:?}");
        }
    }

    #[test]
    fn a_run_is_found_without_scanning_other_requests() {
        let run_tree = Sql::new(OF_RUN_TREE, params!["a", "r"]);
        for sql in [run_tree, Sql::new(RELATED, params!["a", "id", "r", "p", 9])] {
            let plan = plan(&sql);
            let mut scans = plan.iter().filter(|step| step.contains(" requests "));
            assert!(scans.all(|step| step.contains("run=?")), "{plan:?}");
            assert!(plan.concat().contains("requests_parent_run"), "{plan:?}");
        }
    }
}
