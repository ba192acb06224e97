//! The test cards of `sayso doctor --live`. A click on one decides nothing.

use super::App;
use crate::{
    model::domain::{id::RequestId, person::Identity},
    services::store::{Committed, StoreError},
};

/// Who sayso took a clicker for.
#[derive(serde::Serialize, serde::Deserialize)]
pub struct TestClick {
    pub words: String,
    pub has_tier: bool,
}

impl App {
    pub async fn add_test_card(&self) -> Result<RequestId, StoreError> {
        let id = RequestId::new(format!("test_{}", crate::services::random::hex::<8>()));
        self.store.add_test_card(&id).await.map(|()| id)
    }

    /// Returns `None` if the test is over.
    pub async fn click_test_card(
        &self,
        id: &RequestId,
        identity: &Identity,
    ) -> Result<Option<TestClick>, StoreError> {
        let click = match self.role(&self.config(), identity).await {
            Ok(role) => {
                let (actor, tier) = (&role.person.actor, role.person.tier.as_ref());
                let standing =
                    tier.map_or("no tier".to_owned(), |it| format!("the tier {}", it.name));
                let first = format!("sayso took the clicker for {actor}, with {standing}.");
                let words = [vec![first], role.obstacles].concat().join(" ");
                TestClick { words, has_tier: tier.is_some() }
            }
            Err(error) => TestClick {
                words: format!("The clicker could not be looked up: {error}"),
                has_tier: false,
            },
        };
        let stored = self.store.click_test_card(id, &serde_json::json!(click).to_string()).await?;
        Ok((stored == Committed::Yes).then_some(click))
    }

    pub async fn test_click(&self, id: &RequestId) -> anyhow::Result<Option<TestClick>> {
        Ok(self.store.test_click(id).await?.as_deref().map(serde_json::from_str).transpose()?)
    }

    pub async fn remove_test_card(&self, id: &RequestId) -> Result<(), StoreError> {
        self.store.remove_test_card(id).await
    }
}
