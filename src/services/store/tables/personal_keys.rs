//! The keys that people hold for an agent.

use crate::{
    model::{domain::audit::AuditEntry, signing::personal::PersonalKey},
    services::store::{
        Store, StoreError,
        db::sql::{Sql, params},
        write::Write,
    },
};

impl Store {
    /// Replaces the key that the person had for the agent.
    pub async fn save_personal_key(
        &self,
        agent: &str,
        PersonalKey { email, id, salt }: &PersonalKey,
        entry: AuditEntry,
    ) -> Result<(), StoreError> {
        let sql = "INSERT INTO personal_keys (agent, email, id, salt) VALUES ($1, $2, $3, $4) \
                   ON CONFLICT (agent, email) DO UPDATE SET id = excluded.id, salt = excluded.salt";
        let statements = vec![Sql::new(sql, params![agent, email, id, salt])];
        self.write(Write { statements, audit: vec![entry.into()], ..Write::default() })
            .await
            .map(drop)
    }

    pub async fn personal_key(
        &self,
        agent: &str,
        id: &str,
    ) -> Result<Option<PersonalKey>, StoreError> {
        let sql = "SELECT email, salt FROM personal_keys WHERE id = $1 AND agent = $2";
        let Some(row) = self.readers.row(Sql::new(sql, params![id, agent])).await? else {
            return Ok(None);
        };
        Ok(Some(PersonalKey {
            email: row.get("email")?,
            id: id.to_owned(),
            salt: row.get("salt")?,
        }))
    }

    pub async fn drop_personal_keys_unless(
        &self,
        is_kept: impl Fn(&str) -> bool,
    ) -> Result<(), StoreError> {
        let people = "SELECT DISTINCT email AS id FROM personal_keys";
        self.delete_for_people(people, "DELETE FROM personal_keys WHERE email = $1", is_kept).await
    }
}
