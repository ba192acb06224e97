//! Giving people their own keys for an agent, and finding whose key signed a call.

use super::{App, AppError};
use crate::{
    model::{
        domain::{
            audit::{AuditEntry, Detail},
            call::Via,
            person::Person,
            refusal::Refusal,
            text::unknown,
        },
        signing::personal::{PersonalKey, SEPARATOR},
        wire::agents::IssuedKey,
    },
    services::{config::Config, random, store::StoreError},
};

impl App {
    /// The person's earlier key for the agent stops working.
    pub async fn issue_key(&self, name: &str, person: &Person) -> Result<IssuedKey, AppError> {
        let config = self.config();
        let email = config.people.person(&person.actor).map_err(Refusal::Invalid)?;
        let personal = || config.agents.values().filter(|agent| agent.has_personal_keys);
        let agent = personal().find(|agent| agent.name == name).ok_or_else(|| {
            let names = personal().map(|agent| &agent.name);
            Refusal::Invalid(unknown("agent with personal_keys named", name, names))
        })?;
        let key = PersonalKey { email, id: random::hex::<8>(), salt: random::hex::<32>() };
        let entry = AuditEntry::new(self.clock.now(), &Detail::KeyIssued { change: "connected" });
        let entry = entry.about_agent(name).by(Some(&key.email), Via::Person);
        self.store.save_personal_key(name, &key, entry).await?;
        let secret = key.secret(&agent.secrets[0]).reveal();
        Ok(IssuedKey { agent: format!("{name}{SEPARATOR}{}", key.id), secret })
    }

    /// `None` once its person has left `[[people]]`.
    pub async fn personal_key(
        &self,
        config: &Config,
        agent: &str,
        id: &str,
    ) -> Result<Option<PersonalKey>, StoreError> {
        if !id.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Ok(None);
        }
        let key = self.store.personal_key(agent, id).await?;
        Ok(key.filter(|key| config.people.by_email.contains_key(&key.email)))
    }
}
