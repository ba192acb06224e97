//! Clients of the chat platforms' APIs, and of the identity provider's.

pub mod oidc;
pub mod slack;
pub mod teams;
pub mod teams_keys;
mod teams_tokens;

use std::{sync::Arc, time::Duration};

use self::{slack::SlackApi, teams::TeamsApi};
use super::{clock::Clock, config::Config};

/// A client for each platform that is configured.
pub struct Platforms {
    pub slack: Option<Arc<SlackApi>>,
    pub teams: Option<Arc<TeamsApi>>,
}

impl Platforms {
    pub fn new(config: &Config, http: &reqwest::Client, clock: &Clock) -> Self {
        let slack = |settings| Arc::new(SlackApi::new(settings, http.clone(), clock.clone()));
        let teams = |settings| Arc::new(TeamsApi::new(settings, http.clone(), clock.clone()));
        Self { slack: config.slack.clone().map(slack), teams: config.teams.clone().map(teams) }
    }
}

/// Why a platform did not take a call, sorted by what to do next.
#[derive(Debug, Clone, thiserror::Error)]
pub enum PlatformError {
    #[error("rate limited for {} s", .0.as_secs())]
    Throttled(Duration),
    #[error("{0}")]
    TooLarge(String),
    /// The message or thread no longer exists.
    #[error("{0}")]
    Gone(String),
    #[error("{0}")]
    Transient(String),
    /// Nothing will change until someone acts. The text says what to do, where that is known.
    #[error("{0}")]
    NeedsOperator(String),
}
