//! Reading the freezes and ledgers, and announcing a change to them.

use crate::{
    model::{
        domain::freeze::Freeze,
        policy::{
            state::{CompiledFreeze, PolicyState},
            total::{Ledger, Total},
        },
    },
    services::store::{
        Store, StoreError,
        db::{row::Row, sql::Sql},
        feed::{self, Watch},
        write::{Guard, Write},
    },
};

/// A write that, if its guard passes, makes every change under the older state outdated.
pub(super) fn change(guard: Sql) -> Write {
    let next = Sql::new("UPDATE audit_head SET state_version = state_version + 1", Vec::new());
    Write {
        guard: Guard::Statement(guard),
        statements: vec![next],
        topics: vec![feed::POLICY_STATE.to_owned()],
        is_alone: true,
        ..Write::default()
    }
}

impl Store {
    /// The version is read first. If the rest is newer, the next commit finds that out.
    pub async fn policy_state(&self) -> Result<PolicyState, StoreError> {
        let version = self.state_version().await?;
        let mut freezes: Vec<Freeze> =
            self.readers.records(Sql::new("SELECT record FROM freezes", Vec::new())).await?;
        freezes.sort_by_key(|freeze| freeze.created_at);
        let freezes = freezes.into_iter().map(CompiledFreeze::new).collect::<Result<_, _>>();
        let ledgers = self.readers.rows(Sql::new("SELECT * FROM ledgers", Vec::new())).await?;
        Ok(PolicyState {
            version,
            freezes: freezes.map_err(StoreError::Unreadable)?,
            ledgers: ledgers.iter().map(ledger).collect::<Result<_, _>>()?,
        })
    }

    pub fn watch_policy_state(&self) -> Watch<'_> {
        self.feed.watch_topic(feed::POLICY_STATE)
    }
}

fn ledger(row: &Row) -> Result<Ledger, StoreError> {
    Ok(Ledger {
        total: Total::compile(row.json("definition")?).map_err(StoreError::Unreadable)?,
        secret: row.get("secret")?,
        is_filled: row.get::<i64>("unfilled_seq")? == 0,
    })
}
