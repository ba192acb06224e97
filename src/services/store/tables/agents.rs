//! Agents registered through the admin API.

use crate::{
    model::domain::{audit::AuditEntry, time::Timestamp},
    services::{
        config::{Registration, Seed},
        store::{
            Committed, Store, StoreError,
            db::{
                row::Row,
                sql::{Param, Sql, params},
            },
            feed::{self, Watch},
            write::{Guard, Write},
        },
    },
};

impl Store {
    /// Leaves out an agent's previous key if it has expired by `now`.
    pub async fn registrations(&self, now: Timestamp) -> Result<Vec<Registration>, StoreError> {
        let rows = self.readers.rows(Sql::new("SELECT * FROM agents ORDER BY name", params![]));
        rows.await?.iter().map(|row| read(row, now)).collect()
    }

    /// Wakes when any replica has changed an agent.
    pub fn watch_agents(&self) -> Watch<'_> {
        self.feed.watch_topic(feed::AGENTS)
    }

    /// Conflicts if the name is taken.
    pub async fn add_agent(
        &self,
        agent: &Registration,
        audit: AuditEntry,
    ) -> Result<Committed, StoreError> {
        let sql = "INSERT INTO agents (name, kid, nonce, settings, previous_kid, previous_nonce, previous_until)
                   VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT DO NOTHING";
        self.change_agent(Sql::new(sql, row(agent)), audit).await
    }

    /// Conflicts unless the stored agent still has the seed `from`.
    pub async fn replace_agent(
        &self,
        from: &Seed,
        agent: &Registration,
        audit: AuditEntry,
    ) -> Result<Committed, StoreError> {
        let mut sql = Sql::new(
            "UPDATE agents SET kid = $2, nonce = $3, settings = $4,
             previous_kid = $5, previous_nonce = $6, previous_until = $7 WHERE name = $1",
            row(agent),
        );
        sql.bind(" AND nonce = ?", &from.nonce);
        self.change_agent(sql, audit).await
    }

    /// Conflicts if there is no such agent.
    pub async fn remove_agent(
        &self,
        name: &str,
        audit: AuditEntry,
    ) -> Result<Committed, StoreError> {
        self.change_agent(Sql::new("DELETE FROM agents WHERE name = $1", params![name]), audit)
            .await
    }

    async fn change_agent(&self, sql: Sql, audit: AuditEntry) -> Result<Committed, StoreError> {
        let guard = Guard::Statement(sql);
        let topics = vec![feed::AGENTS.to_owned()];
        self.write(Write { guard, audit: vec![audit.into()], topics, ..Write::default() }).await
    }
}

fn row(Registration { name, seed, sealed_settings, previous }: &Registration) -> Vec<Param> {
    let previous = previous.as_ref();
    params![
        name,
        &seed.kid,
        &seed.nonce,
        sealed_settings,
        previous.map(|(seed, _)| seed.kid.as_str()),
        previous.map(|(seed, _)| seed.nonce.as_str()),
        previous.map(|(_, until)| *until),
    ]
}

fn read(row: &Row, now: Timestamp) -> Result<Registration, StoreError> {
    let seed =
        |kid, nonce| Ok::<_, StoreError>(Seed { kid: row.get(kid)?, nonce: row.get(nonce)? });
    let previous = match row.get::<Option<i64>>("previous_until")?.map(Timestamp) {
        Some(until) if until > now => Some((seed("previous_kid", "previous_nonce")?, until)),
        _ => None,
    };
    Ok(Registration {
        name: row.get("name")?,
        seed: seed("kid", "nonce")?,
        sealed_settings: row.get("settings")?,
        previous,
    })
}
