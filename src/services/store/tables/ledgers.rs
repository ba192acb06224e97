//! The totals that the database keeps: starting one, filling it from history, and dropping it.

use super::policy_state;
use crate::{
    model::{
        domain::{time::Timestamp, total::TotalsChange},
        policy::total::Total,
    },
    services::store::{
        Committed, Store, StoreError,
        db::sql::{Sql, params, to_json},
        write::{Guard, Write},
    },
};

/// One step in filling a ledger from the audit log, newest row first.
pub struct Filling {
    /// The rows up to this one were left before the step, and those up to `next_seq` are after it.
    pub seq: i64,
    pub next_seq: i64,
    /// The requests that were read for it, and the end of the audit log before they were.
    pub requests: Vec<String>,
    pub read_at_seq: i64,
    pub entries: TotalsChange,
}

impl Store {
    /// From this commit on, every approval on every replica counts toward the total.
    pub async fn add_ledger(
        &self,
        total: &Total,
        secret: &str,
        now: Timestamp,
    ) -> Result<(), StoreError> {
        let insert = "INSERT INTO ledgers (digest, definition, secret, unfilled_seq, wanted_at)
            SELECT $1, $2, $3, seq, $4 FROM audit_head WHERE TRUE ON CONFLICT DO NOTHING";
        let row = params![&total.digest, to_json(&total.definition()), secret, now];
        self.write(policy_state::change(Sql::new(insert, row))).await.map(drop)
    }

    /// The newest audit row whose approval the ledger with this secret lacks.
    pub async fn unfilled_seq(&self, secret: &str) -> Result<Option<i64>, StoreError> {
        let sql = "SELECT unfilled_seq FROM ledgers WHERE secret = $1 AND unfilled_seq > 0";
        let row = self.readers.row(Sql::new(sql, params![secret])).await?;
        row.map(|row| row.get("unfilled_seq")).transpose()
    }

    /// A conflict means that another replica took this step, or that one of its approvals has just
    /// been withdrawn.
    pub async fn fill_ledger(&self, secret: &str, step: Filling) -> Result<Committed, StoreError> {
        let mut guard = Sql::new(
            "UPDATE ledgers SET unfilled_seq = $3 WHERE secret = $1 AND unfilled_seq = $2
             AND NOT EXISTS (SELECT 1 FROM audit
                WHERE event = 'withdrawn' AND seq > $4 AND unindexed(request) IN ",
            params![secret, step.seq, step.next_seq, step.read_at_seq],
        );
        guard.bind_set(&step.requests).push(")");
        let write = match step.next_seq {
            0 => policy_state::change(guard),
            _ => Write { guard: Guard::Statement(guard), is_alone: true, ..Write::default() },
        };
        self.write(Write { totals: Some(step.entries), ..write }).await
    }

    /// Notes that these ledgers are in use, and drops those that nobody has used since `unused_since`.
    /// Their entries can no longer be found, and are pruned as they end.
    pub async fn keep_ledgers(
        &self,
        digests: &[String],
        now: Timestamp,
        unused_since: Timestamp,
    ) -> Result<(), StoreError> {
        let mut touch =
            Sql::new("UPDATE ledgers SET wanted_at = $1 WHERE digest IN ", params![now]);
        touch.bind_set(digests);
        self.execute(vec![touch]).await?;
        let drop_unused =
            Sql::new("DELETE FROM ledgers WHERE wanted_at < $1", params![unused_since]);
        self.write(policy_state::change(drop_unused)).await.map(drop)
    }
}
