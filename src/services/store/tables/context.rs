//! Finding the requests that came before one, of the same agent and tenant.

use std::collections::HashSet;

use super::{
    arguments::{Fetched, Reading},
    records::RECORD,
};
use crate::{
    model::domain::{id::RequestId, request::Request},
    services::store::{
        Store, StoreError,
        db::{
            row::Row,
            sql::{Sql, params},
        },
    },
};

/// Any number of agents and tenants can use one name for a run or thread, and one request can have
/// fifty decisions. So no query here looks at more entries of an index than this.
const WINDOW: i64 = 200;

/// The conditions are those of the index `audit_decisions`, letter for letter.
const LAST_DECIDED: &str = "SELECT request AS id FROM audit
    WHERE via = 'person' AND event IN ('approved', 'rejected')
    AND agent = $1 AND coalesce(tenant, '') = $2 AND lower(tool) = lower($3)
    ORDER BY seq DESC LIMIT $4";

/// How many of a thread's latest requests are searched for a rejection.
const RECALLED_REQUESTS: i64 = 5;
/// How many of a thread's latest questions and answers are searched for an open question.
const RECALLED_QUESTIONS: i64 = 10;

const LAST_IN_THREAD: &str = " UNION ALL SELECT * FROM (
    SELECT 'last' AS list, id, record FROM requests WHERE thread = $1 AND id > coalesce(
        (SELECT id FROM requests WHERE thread = $1 ORDER BY id DESC LIMIT 1 OFFSET $5), ''
    ) AND unindexed(agent) = $2 AND coalesce(tenant, '') = $3 ORDER BY id DESC LIMIT $6
) AS latest";

/// The earlier requests that a new one's reviewers may be reminded of, newest first, without their
/// notices.
#[derive(Default)]
pub struct Recalled {
    /// The last in its thread.
    pub last: Vec<Request>,
    /// Those of its thread, or of its run if it has no thread, that were sent back or that carry a
    /// question.
    pub with_questions: Vec<Request>,
}

impl Store {
    /// The requests before this one in its run, or in its thread if it has no run, newest first.
    pub async fn earlier_in_run(
        &self,
        request: &Request,
        limit: usize,
    ) -> Result<Vec<RequestId>, StoreError> {
        let [run, thread] = labels(request);
        let Some(label) = run.or(thread) else { return Ok(Vec::new()) };
        let tenant = request.tenant().unwrap_or_default();
        let mut sql = earlier(label, &request.agent, tenant, &request.id);
        sql.bind(" LIMIT ?", limit as i64);
        self.readers.request_ids(sql).await
    }

    /// Reads both lists in one statement, since every call that waits needs them.
    pub async fn recalled(&self, request: &Request) -> Result<Recalled, StoreError> {
        let [run, thread] = labels(request);
        let Some(label) = thread.or(run) else { return Ok(Recalled::default()) };
        let sql = recalled(label, &request.agent, request.tenant().unwrap_or_default());
        let Fetched { rows, arguments, .. } = self.fetch(sql, RECORD, Reading::LookUp).await?;
        let (last, with_questions): (Vec<_>, _) =
            rows.into_iter().partition(|row| matches!(row.get::<&str>("list"), Ok("last")));
        let newest_first = async |rows: Vec<Row>| {
            let mut requests = self.readable(&rows, &arguments, RECORD).await?;
            requests.sort_by(|one, other| other.id.cmp(&one.id));
            Ok::<_, StoreError>(requests)
        };
        Ok(Recalled {
            last: newest_first(last).await?,
            with_questions: newest_first(with_questions).await?,
        })
    }

    /// The other requests in which people decided this tool, by their last decision, newest first.
    pub async fn last_decided(
        &self,
        request: &Request,
        tool: &str,
        limit: usize,
    ) -> Result<Vec<RequestId>, StoreError> {
        let params = params![&request.agent, request.tenant().unwrap_or_default(), tool, WINDOW];
        let mut ids = self.readers.request_ids(Sql::new(LAST_DECIDED, params)).await?;
        let mut seen = HashSet::from([request.id.clone()]);
        ids.retain(|id| seen.insert(id.clone()));
        ids.truncate(limit);
        Ok(ids)
    }
}

/// A column, and the agent's name for the run or thread.
type Label<'a> = (&'static str, &'a str);

fn labels(request: &Request) -> [Option<Label<'_>>; 2] {
    #[expect(clippy::disallowed_methods, reason = "requests are looked up by their raw labels")]
    let context = request.raw_context();
    [("run", &context.run), ("thread", &context.thread)]
        .map(|(column, name)| Some((column, name.as_deref()?)))
}

/// Selects the agent's and tenant's requests among the last with this label.
fn earlier((column, name): Label, agent: &str, tenant: &str, before: &RequestId) -> Sql {
    let mut sql = Sql::new("SELECT id FROM requests WHERE id IN (", Vec::new());
    sql.push("SELECT id FROM requests WHERE ")
        .push(column)
        .bind(" = ?", name)
        .bind(" AND id < ?", before)
        .bind(" ORDER BY id DESC LIMIT ?)", WINDOW)
        .bind(" AND unindexed(agent) = ?", agent)
        .bind(" AND coalesce(tenant, '') = ?", tenant)
        .push(" ORDER BY id DESC");
    sql
}

fn recalled((column, name): Label, agent: &str, tenant: &str) -> Sql {
    let mut sql = Sql::new(
        "SELECT * FROM (SELECT 'questions' AS list, id, record FROM requests WHERE has_question = 1 AND ",
        params![name, agent, tenant, RECALLED_QUESTIONS],
    );
    sql.push(column).push(
        " = $1 AND agent = $2 AND coalesce(tenant, '') = $3 ORDER BY id DESC LIMIT $4) AS asked",
    );
    if column == "thread" {
        sql.push(LAST_IN_THREAD).params.extend(params![WINDOW, RECALLED_REQUESTS]);
    }
    sql
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::services::store::db::plan::plan;

    #[test]
    fn the_end_of_a_run_or_thread_is_a_range_of_its_index() {
        for column in ["run", "thread"] {
            let plan = plan(&earlier((column, "x"), "a", "t", &RequestId::new("r"))).concat();

            assert!(plan.contains(&format!("requests_{column} ({column}=? AND id<?)")), "{plan}");
            assert!(!plan.contains("SCAN") && !plan.contains("TEMP B-TREE"), "{plan}");
        }
    }

    #[test]
    fn questions_are_found_without_reading_the_rest_of_the_conversation() {
        for column in ["run", "thread"] {
            let plan = plan(&recalled((column, "x"), "a", "t")).concat();

            let index =
                format!("requests_{column}_questions ({column}=? AND agent=? AND <expr>=?)");
            assert!(plan.contains(&index) && !plan.contains("TEMP B-TREE"), "{plan}");
        }
    }

    #[test]
    fn the_last_requests_of_a_thread_are_a_range_of_its_index() {
        let plan = plan(&recalled(("thread", "x"), "a", "t")).concat();

        assert!(plan.contains("requests_thread (thread=? AND id>?)"), "{plan}");
    }

    #[test]
    fn the_last_decisions_are_the_end_of_their_index() {
        let plan = plan(&Sql::new(LAST_DECIDED, params!["a", "t", "refund", WINDOW])).concat();

        assert!(plan.contains("audit_decisions (agent=? AND <expr>=? AND <expr>=?)"), "{plan}");
        assert!(!plan.contains("TEMP B-TREE"), "{plan}");
    }
}
