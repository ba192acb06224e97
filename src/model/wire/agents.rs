//! Registering agents.

use std::{collections::BTreeMap, time::Duration};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::model::domain::{json::RawJson, named::named_enum, time::Timestamp};

const DAY: Duration = Duration::from_secs(86_400);

named_enum! { AgentSource { File = "file", Api = "api" } }

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Agent {
    pub name: String,
    pub source: AgentSource,
    /// Whether it has a `resume_url`.
    pub callback: bool,
    /// Its keys, less those that could hold a secret.
    pub settings: Option<RawJson>,
    /// The signing key that a registered agent's secret is derived from.
    pub kid: Option<String>,
    /// When the secret from before the last rotation stops working.
    pub overlap_ends_at: Option<Timestamp>,
    /// Why a registered agent cannot work with the configuration in force.
    pub disabled: Option<String>,
}

/// `name`, and any keys of `[agents.*]` but `secret`, with their values written out.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct NewAgent {
    pub name: String,
    #[serde(flatten)]
    pub settings: BTreeMap<String, serde_json::Value>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Issued {
    pub agent: Agent,
    /// Shown only here.
    pub secret: String,
}

/// A person's own key, which is shown only here.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct IssuedKey {
    /// Used in place of the agent's name. It ends in the id of the key.
    pub agent: String,
    pub secret: String,
}

#[derive(Debug, Default, Serialize, Deserialize, ToSchema, clap::Args)]
#[serde(deny_unknown_fields)]
pub struct Rotation {
    /// How long the old secret still works: 0s to 30d, and 24h by default
    #[arg(long, value_name = "DURATION")]
    pub overlap: Option<String>,
}

impl Rotation {
    pub fn overlap(&self) -> Result<Duration, &'static str> {
        let Some(text) = &self.overlap else { return Ok(DAY) };
        // Lower-cased, because the parser reads `15M` as fifteen months.
        let span = humantime::parse_duration(&text.trim().to_lowercase()).ok();
        span.filter(|span| *span <= 30 * DAY)
            .ok_or("overlap: expected a duration from 0s to 30d, such as \"1h\"")
    }
}
