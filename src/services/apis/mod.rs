//! Clients of the chat platforms' APIs, and of the identity provider's.

pub mod entra;
pub mod oidc;
pub mod slack;
pub mod teams;
pub mod teams_keys;

use std::{sync::Arc, time::Duration};

use self::{slack::SlackApi, teams::TeamsApi};
use super::{clock::Clock, config::Config};
use crate::model::domain::text::{excerpt, opening_words};

const VENDOR_WORDS_BYTES: usize = 300;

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
    /// The platform finds fault with the card itself. A plainer one may pass.
    #[error("{0}")]
    Malformed(String),
    /// The message or thread no longer exists, or takes no more replies.
    #[error("{0}")]
    Gone(String),
    #[error("{0}")]
    Transient(String),
    /// Nothing will change until someone acts. The text says what to do, where that is known.
    #[error("{0}")]
    NeedsOperator(String),
}

impl PlatformError {
    /// Whether the platform's own code for it is this one.
    pub fn is(&self, code: &str) -> bool {
        self.to_string().split([':', ' ']).next() == Some(code)
    }

    /// Whether trying again could help, with nobody acting.
    pub fn is_temporary(&self) -> bool {
        matches!(self, Self::Throttled(_) | Self::Transient(_))
    }
}

/// A vendor's error code, followed by its explanation if that says more.
fn with_words(code: &str, words: &str) -> String {
    let (code, words) = (excerpt(code, 80), opening_words(words.trim(), VENDOR_WORDS_BYTES));
    if words.is_empty() || words == code { code } else { format!("{code} ({words})") }
}
