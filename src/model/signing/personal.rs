//! A person's own key for an agent.

use super::webhook::WebhookSecret;

/// Comes between an agent's name and a key's id. No agent's name holds it.
pub const SEPARATOR: char = '~';

/// Neither the database nor the agent's secret is enough to make the key's secret.
pub struct PersonalKey {
    pub email: String,
    pub id: String,
    pub salt: String,
}

impl PersonalKey {
    pub fn secret(&self, of_agent: &WebhookSecret) -> WebhookSecret {
        of_agent.derive(&format!("personal key {}", self.salt))
    }
}
