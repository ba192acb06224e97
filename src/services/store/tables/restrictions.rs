//! The history of the limits on who sees calls.

use crate::services::{
    config::Recorded,
    store::{
        Store, StoreError,
        db::{
            row::Row,
            sql::{Sql, Table, params, to_json},
        },
        feed,
        write::Write,
    },
};

const TABLE: Table = Table {
    head: "INSERT INTO restrictions (digest, epoch, record)",
    tail: "ON CONFLICT (digest) DO UPDATE SET epoch = excluded.epoch \
           WHERE excluded.epoch > restrictions.epoch",
};

impl Store {
    pub async fn restrictions(&self) -> Result<Vec<Recorded>, StoreError> {
        let sql = Sql::new("SELECT * FROM restrictions ORDER BY digest", Vec::new());
        self.readers.rows(sql).await?.iter().map(read).collect()
    }

    /// Publishes the agents' topic, because other replicas reload this history with the agents.
    pub async fn record_restrictions(&self, rows: &[Recorded]) -> Result<(), StoreError> {
        let mut write = Write { topics: vec![feed::AGENTS.to_owned()], ..Write::default() };
        for row in rows {
            write.rows.push((&TABLE, params![&row.digest, row.epoch, to_json(&row.restriction)]));
        }
        self.write(write).await.map(drop)
    }
}

fn read(row: &Row) -> Result<Recorded, StoreError> {
    Ok(Recorded {
        digest: row.get("digest")?,
        epoch: row.get("epoch")?,
        restriction: row.json("record")?,
    })
}
