//! Which lease a write is made under, so that a worker that has lost its lease changes nothing.

use std::sync::{Arc, atomic::AtomicBool};

use super::{
    StoreError,
    db::{
        pool::Transaction,
        sql::{Sql, params},
    },
};

#[derive(Clone)]
pub struct Holder {
    pub lane: String,
    pub id: String,
    pub is_extended: Arc<AtomicBool>,
}

tokio::task_local! {
    /// The lease of the job that this task runs. No write of the job can get around it.
    pub static HOLDER: Holder;
}

impl Holder {
    pub fn current() -> Option<Self> {
        HOLDER.try_with(Self::clone).ok()
    }

    pub async fn still_holds(&self, transaction: &mut Transaction) -> Result<bool, StoreError> {
        let sql = "SELECT name FROM lanes WHERE name = $1 AND holder = $2";
        Ok(!transaction.rows(&Sql::new(sql, params![&self.lane, &self.id])).await?.is_empty())
    }
}
