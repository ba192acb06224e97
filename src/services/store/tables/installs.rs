//! Where the Teams app is installed, and which service URL reaches each channel.

use crate::{
    model::domain::time::Timestamp,
    services::store::{
        Store, StoreError,
        db::sql::{Sql, params},
    },
};

#[derive(Debug, Clone, PartialEq)]
pub struct Install {
    pub service_url: String,
    pub is_removed: bool,
}

impl Store {
    pub async fn install(&self, channel: &str) -> Result<Option<Install>, StoreError> {
        let sql = "SELECT service_url, removed_at FROM teams_installs WHERE channel = $1";
        let Some(row) = self.readers.row(Sql::new(sql, params![channel])).await? else {
            return Ok(None);
        };
        let is_removed = row.get::<Option<i64>>("removed_at")?.is_some();
        Ok(Some(Install { service_url: row.get("service_url")?, is_removed }))
    }

    /// Used for a channel that has sent no activity yet, since one region serves a whole tenant.
    pub async fn latest_service_url(&self) -> Result<Option<String>, StoreError> {
        let sql = "SELECT service_url FROM teams_installs ORDER BY changed_at DESC LIMIT 1";
        let row = self.readers.row(Sql::new(sql, params![])).await?;
        row.map(|row| row.get("service_url")).transpose()
    }

    /// One channel of each team that has the app, most recently heard from first.
    pub async fn installed_channels(&self, limit: usize) -> Result<Vec<String>, StoreError> {
        let sql = "SELECT min(channel) AS channel FROM teams_installs WHERE removed_at IS NULL \
                   GROUP BY coalesce(team, channel) ORDER BY max(changed_at) DESC LIMIT $1";
        let rows = self.readers.rows(Sql::new(sql, params![limit as i64])).await?;
        rows.iter().map(|row| row.get("channel")).collect()
    }

    /// If `team` is given, this also updates every known channel of that team.
    pub async fn save_install(
        &self,
        channel: &str,
        team: Option<&str>,
        install: &Install,
        now: Timestamp,
    ) -> Result<(), StoreError> {
        let url = &install.service_url;
        let removed_at = install.is_removed.then_some(now);
        self.execute(vec![
            Sql::new(
                "INSERT INTO teams_installs (channel, team, service_url, changed_at, removed_at) VALUES ($1, $2, $3, $4, $5)
                 ON CONFLICT (channel) DO UPDATE SET team = coalesce($2, teams_installs.team), service_url = $3, changed_at = $4, removed_at = $5",
                params![channel, team, url, now, removed_at],
            ),
            Sql::new(
                "UPDATE teams_installs SET service_url = $2, changed_at = $3, removed_at = $4 WHERE team = $1",
                params![team, url, now, removed_at],
            ),
        ])
        .await
    }
}
