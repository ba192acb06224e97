//! Registering, rotating and removing agents. Each change commits together with its audit row.

use std::time::Duration;

use super::{App, Visibility};
use crate::{
    model::{
        domain::{
            audit::{AuditEntry, ConfigJson, Detail},
            call::Via,
        },
        wire::agents::{Agent, AgentSource, Issued, NewAgent},
    },
    services::{
        config::{self, Config, Registration, Settings},
        store::{Committed, StoreError},
    },
};

/// The number is limited because every replica revalidates all registered agents after each change.
const MAX_REGISTERED: usize = 1000;

/// Why an agent was not registered, rotated or removed.
#[derive(Debug, thiserror::Error)]
pub enum AgentError {
    #[error("There is no such agent.")]
    NotFound,
    #[error("This token does not reach the whole of that agent.")]
    OutOfScope,
    #[error("An agent already has this name, in some letter case.")]
    NameTaken,
    #[error("This agent is defined in sayso.toml. Change it there, and reload.")]
    InFile,
    #[error("Nothing changed: someone else has just rotated or removed this agent.")]
    Conflict,
    #[error("{0}")]
    Invalid(String),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl App {
    pub async fn register_agent(
        &self,
        visibility: Visibility<'_>,
        by: &str,
        NewAgent { name, settings }: NewAgent,
    ) -> Result<Issued, AgentError> {
        if !visibility.includes(&name, None) {
            return Err(AgentError::OutOfScope);
        }
        let (config, registered) = self.refresh_agents().await?;
        if config.file_has_agent(&name) || registered.iter().any(|known| known.name == name) {
            return Err(AgentError::NameTaken);
        }
        if registered.len() >= MAX_REGISTERED {
            let fault = format!("{MAX_REGISTERED} agents are registered, which is the limit.");
            return Err(AgentError::Invalid(fault));
        }
        let (registration, secret) = Settings::from_json(settings.into_iter().collect())
            .and_then(|settings| Registration::new(&config.signing_keys, &name, settings))
            .map_err(AgentError::Invalid)?;
        let agent = checked(&config, &registration)?;
        self.revoke_all_of(&name, by).await?;
        let audit = self.entry("registered", &agent, by);
        self.settle(self.store.add_agent(&registration, audit).await?, AgentError::NameTaken)
            .await?;
        Ok(Issued { agent, secret })
    }

    /// Also moves the agent to the newest signing key.
    pub async fn rotate_agent(
        &self,
        visibility: Visibility<'_>,
        by: &str,
        name: &str,
        overlap: Duration,
    ) -> Result<Issued, AgentError> {
        let (config, registered) = self.refresh_agents().await?;
        let old = find(&config, &registered, visibility, name)?;
        let keys = &config.signing_keys;
        let (mut new, secret) = (old.settings(keys))
            .and_then(|settings| Registration::new(keys, name, settings))
            .map_err(AgentError::Invalid)?;
        new.previous = (!overlap.is_zero()).then(|| (old.seed.clone(), self.clock.now() + overlap));
        let agent = checked(&config, &new)?;
        let audit = self.entry("rotated", &agent, by);
        self.settle(self.store.replace_agent(&old.seed, &new, audit).await?, AgentError::Conflict)
            .await?;
        Ok(Issued { agent, secret })
    }

    pub async fn remove_agent(
        &self,
        visibility: Visibility<'_>,
        by: &str,
        name: &str,
    ) -> Result<Agent, AgentError> {
        let (config, registered) = self.refresh_agents().await?;
        let registration = find(&config, &registered, visibility, name)?;
        let agent = Agent::registered(registration, config.agent_of(registration));
        self.revoke_all_of(name, by).await?;
        let audit = self.entry("removed", &agent, by);
        self.settle(self.store.remove_agent(name, audit).await?, AgentError::NotFound).await?;
        Ok(agent)
    }

    fn entry(&self, change: &'static str, agent: &Agent, by: &str) -> AuditEntry {
        #[expect(clippy::disallowed_methods, reason = "an `Agent` leaves out secret settings")]
        let detail = Detail::AgentConfigured { change, agent: ConfigJson::unmasked(agent) };
        AuditEntry::new(self.clock.now(), &detail).about_agent(&agent.name).by(Some(by), Via::Admin)
    }

    /// Applies a committed change on this replica before the caller gets a reply.
    async fn settle(&self, committed: Committed, conflict: AgentError) -> Result<(), AgentError> {
        if committed != Committed::Yes {
            return Err(conflict);
        }
        // The change is made, and a new secret is shown only once, so the caller is still answered.
        if let Err(error) = self.refresh_agents().await {
            tracing::warn!(%error, "an agent has changed, but this replica has yet to read it");
        }
        Ok(())
    }
}

fn checked(config: &Config, registration: &Registration) -> Result<Agent, AgentError> {
    let agent = config.check_registered(registration).map_err(AgentError::Invalid)?;
    Ok(Agent::registered(registration, Ok(&agent)))
}

/// Finds a registered agent. Agents serve every tenant, so a token limited to tenants sees none.
fn find<'a>(
    config: &Config,
    registered: &'a [Registration],
    visibility: Visibility<'_>,
    name: &str,
) -> Result<&'a Registration, AgentError> {
    match registered.iter().find(|registration| registration.name == name) {
        _ if !visibility.includes(name, None) => Err(AgentError::OutOfScope),
        Some(registration) => Ok(registration),
        None if config.file_has_agent(name) => Err(AgentError::InFile),
        None => Err(AgentError::NotFound),
    }
}

impl Agent {
    pub fn of_file(agent: &config::Agent) -> Self {
        Self {
            name: agent.name.clone(),
            source: AgentSource::File,
            callback: agent.resume.is_some(),
            settings: Some(agent.settings.clone()),
            kid: None,
            overlap_ends_at: None,
            disabled: None,
        }
    }

    pub fn registered(registration: &Registration, agent: Result<&config::Agent, &str>) -> Self {
        Self {
            name: registration.name.clone(),
            source: AgentSource::Api,
            callback: agent.is_ok_and(|agent| agent.resume.is_some()),
            settings: agent.ok().map(|agent| agent.settings.clone()),
            kid: Some(registration.seed.kid.clone()),
            overlap_ends_at: agent.ok().and_then(|agent| agent.overlap_ends),
            disabled: agent.err().map(str::to_owned),
        }
    }
}
