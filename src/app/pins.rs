//! Keeping track of the definitions of MCP tools.

use std::collections::HashMap;

use super::App;
use crate::{
    model::{
        domain::{
            json::RawJson,
            pin::{Definition, History, Owner, SeenDefinition},
            text::folded,
            tool::Tool,
        },
        lifecycle::CheckedSubmission,
    },
    services::store::{Sighting, StoreError},
};

/// No call can have a longer name.
const MAX_NAME_BYTES: usize = 256;

impl App {
    /// Records the tools that a client is about to be shown.
    pub async fn see_tools(&self, owner: &Owner, tools: &[Tool]) -> Result<(), StoreError> {
        let callable = tools.iter().filter(|tool| tool.name.len() <= MAX_NAME_BYTES);
        let listed = callable.filter_map(|tool| Some((key_of(&tool.name), tool.definition()?)));
        let known = self.store.sightings(owner, None).await?;
        self.see_new(owner, &known, listed.collect()).await.map(drop)
    }

    pub(super) async fn find_tool_changes(
        &self,
        agent: &str,
        checked: &mut CheckedSubmission,
    ) -> Result<(), StoreError> {
        let server = checked.gateway.as_ref().map(|it| Owner::Server(it.server.clone()));
        let owner = server.unwrap_or_else(|| Owner::Agent(agent.to_owned()));
        for (tool, definitions, change) in checked.listed_tools() {
            let tool = key_of(tool);
            let known = self.store.sightings(&owner, Some(&tool)).await?;
            let listed = definitions.into_iter().map(|it| (tool.clone(), it)).collect();
            let has_news = Box::pin(self.see_new(&owner, &known, listed)).await?;
            if has_news || known.iter().any(|it| !it.is_accepted) {
                let seen = self.store.definitions(&owner, Some(&tool)).await?;
                *change = History(&seen).tool_change().map(Box::new);
            }
        }
        Ok(())
    }

    /// Stores each definition that differs from the last one seen. Returns whether any did.
    async fn see_new(
        &self,
        owner: &Owner,
        known: &[Sighting],
        listed: Vec<(String, RawJson)>,
    ) -> Result<bool, StoreError> {
        let last: HashMap<_, _> = known.iter().map(|it| (&it.tool, &it.digest)).collect();
        let is_new = |(tool, it): &(String, RawJson)| {
            last.get(tool).is_none_or(|digest| **digest != Definition::digest_of(it))
        };
        let new = listed.into_iter().filter(is_new).map(|(tool, it)| (tool, Definition::of(&it)));
        let new = Vec::from_iter(new);
        if !new.is_empty() {
            self.store.see_definitions(owner, &new, self.clock.now()).await?;
        }
        Ok(!new.is_empty())
    }

    pub async fn owners_of_tools(&self) -> Result<Vec<Owner>, StoreError> {
        self.store.owners_of_tools().await
    }

    pub async fn tools_of(&self, owner: &Owner) -> Result<Vec<SeenDefinition>, StoreError> {
        self.store.definitions(owner, None).await
    }
}

/// Policy matches names in the same way.
fn key_of(tool: &str) -> String {
    folded(tool.trim())
}
