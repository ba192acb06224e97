//! Checkpoints of the audit chain.

use super::jobs;
use crate::{
    model::domain::{checkpoint::Checkpoint, job::Job},
    services::store::{
        Committed, Store, StoreError, Window,
        db::sql::{Sql, params, to_json},
        write::{Guard, Write},
    },
};

impl Store {
    /// Stores neither the checkpoint nor its posts if its day already has one.
    pub async fn add_checkpoint(
        &self,
        checkpoint: &Checkpoint,
        posts: &[Job],
    ) -> Result<Committed, StoreError> {
        let sql = "INSERT INTO checkpoints (day, record) VALUES ($1, $2) ON CONFLICT DO NOTHING";
        let guard = Guard::Statement(Sql::new(sql, params![checkpoint.day(), to_json(checkpoint)]));
        let mut write = Write { guard, ..Write::default() };
        jobs::add(&mut write, posts.to_vec());
        self.write(write).await
    }

    /// Pages by the checkpoint's day.
    pub async fn checkpoints(&self, window: &Window<i64>) -> Result<Vec<Checkpoint>, StoreError> {
        let mut sql = Sql::new("SELECT record FROM checkpoints WHERE TRUE", Vec::new());
        sql.page("day", window);
        self.readers.records(sql).await
    }
}
