//! `sayso.toml`, parsed and validated.

mod agents;
mod audience;
mod audit;
mod channels;
mod connections;
mod entra;
pub mod examples;
mod feasibility;
mod file;
mod framework;
mod mcp;
mod names;
mod oidc;
mod people;
mod place;
mod policy;
mod registered;
mod restrictions;
mod resume;
mod secret;
mod smtp;
mod teams;
mod tokens;

use std::{
    collections::{BTreeMap, BTreeSet},
    net::SocketAddr,
    num::NonZeroU32,
    path::Path,
    sync::Arc,
};

use anyhow::bail;
use serde::{Deserialize, Serialize};
use url::Url;

pub use self::{
    agents::Agent,
    connections::{Database, SlackSettings},
    entra::{Credential, EntraApp, IdentityEndpoint},
    mcp::McpServer,
    names::glob,
    oidc::OidcSettings,
    people::{Listed, People},
    place::read_text,
    registered::{Registration, Seed, Settings},
    restrictions::{Recorded, Restriction, Source},
    smtp::{SmtpOAuth, SmtpSettings},
    teams::TeamsSettings,
    tokens::{Bounds, Scope, Token, TokenDigest},
};
use self::{file::File, place::Document};
use crate::model::{
    domain::{
        audit::sha256_hex,
        json::RawJson,
        notice::{Destination, Platform},
    },
    policy::Policy,
    signing::key::SigningKey,
};

/// A clone shares the large parts, so that registering an agent does not need the file to be read
/// again.
#[derive(Clone)]
pub struct Config {
    pub listen: SocketAddr,
    pub public_url: Option<Url>,
    pub database: Database,
    /// The keys, newest first. The first is used for signing.
    pub signing_keys: Arc<Vec<SigningKey>>,
    pub limits: Limits,
    pub audit: audit::AuditSettings,
    pub slack: Option<SlackSettings>,
    pub teams: Option<TeamsSettings>,
    pub oidc: Option<OidcSettings>,
    pub smtp: Option<SmtpSettings>,
    /// Those of the file and, in a running server, the registered ones.
    pub agents: BTreeMap<String, Agent>,
    /// Registered agents that cannot work with this file, each with the reason.
    pub disabled_agents: BTreeMap<String, String>,
    pub mcp_servers: Arc<BTreeMap<String, Arc<McpServer>>>,
    /// By the name of their channel.
    pub observers: Arc<BTreeMap<String, channels::Observer>>,
    pub people: Arc<People>,
    pub tokens: Arc<Vec<Token>>,
    pub policy: Arc<Policy>,
    /// The file without its secrets and connections. The policy's digest is of this text.
    pub policy_text: RawJson,
    pub warnings: Vec<String>,
    /// What a registered agent is checked against.
    file: Arc<File>,
    /// The restrictions that have been in force, as the database last had them.
    history: Arc<[Recorded]>,
    epoch: i64,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    pub body_bytes: NonZeroU32,
    pub connections: NonZeroU32,
    pub pending_per_agent: NonZeroU32,
    pub requests_per_second: NonZeroU32,
}

impl Default for Limits {
    fn default() -> Self {
        let limit = |value| NonZeroU32::new(value).expect("not zero");
        Self {
            body_bytes: limit(4 << 20),
            connections: limit(16_000),
            pending_per_agent: limit(10_000),
            requests_per_second: limit(500),
        }
    }
}

impl Config {
    pub fn load(path: &Path) -> anyhow::Result<Self> {
        Self::parse(&read(path)?, path)
    }

    /// A page of the console, as a browser reaches it.
    pub fn console_url(&self, segments: &[&str]) -> Url {
        let base = self.public_url.clone().unwrap_or_else(|| {
            let host = match self.listen.ip().is_unspecified() {
                true => format!("localhost:{}", self.listen.port()),
                false => self.listen.to_string(),
            };
            Url::parse(&format!("http://{host}/")).expect("a socket address is a valid host")
        });
        crate::services::outbound::endpoint(&base, segments)
    }

    /// The channels of the file that are on this platform, each with its name.
    pub fn channels_on(&self, platform: Platform) -> impl Iterator<Item = (&String, &Destination)> {
        self.policy.channels.iter().flat_map(move |(name, destinations)| {
            destinations.iter().filter(move |to| to.platform == platform).map(move |to| (name, to))
        })
    }

    /// Reports every problem found, each with its line.
    pub fn parse(text: &str, path: &Path) -> anyhow::Result<Self> {
        let (document, mut file) = Document::parse::<File>(text, path)?;
        let root = document.root();
        let people = people::check(&file, &root);
        let agents = agents::check(&file, &people, &root);
        let tokens = tokens::check(&file, &people, &root);
        let mcp_servers = mcp::check(&file, &agents, &tokens, &root);
        let slack = connections::slack(&file, &root);
        let teams = teams::check(&file, &root);
        let oidc = oidc::check(&file, &root);
        let smtp = smtp::check(&file, &root);
        let database = connections::database(&file, &root);
        let public_url = connections::public_url(&file, &root);
        let signing_keys = file.signing_key.as_ref();
        let signing_keys = signing_keys.map_or(vec![], |keys| keys.parse(&root.at("signing_key")));
        let observers = channels::observers(&file, &root.at("channels"));
        let mut policy = policy::check(&mut file, &people, &root);
        let audit = audit::check(&file, &policy, &root);
        let warnings = document.finish()?;

        file.rules.sort_by(|a, b| a.name.cmp(&b.name));
        let policy_text = RawJson::of(&file);
        policy.digest = sha256_hex(policy_text.text());
        let Some(database) = database else { bail!("the database is not set") };
        Ok(Self {
            listen: file.listen.unwrap_or(SocketAddr::from(([127, 0, 0, 1], 8470))),
            public_url,
            database,
            signing_keys: Arc::new(signing_keys),
            observers: Arc::new(observers),
            limits: file.limits,
            audit,
            slack,
            teams,
            oidc,
            smtp,
            agents,
            disabled_agents: BTreeMap::new(),
            mcp_servers: Arc::new(mcp_servers),
            people: Arc::new(people),
            tokens: Arc::new(tokens),
            policy: Arc::new(policy),
            policy_text,
            warnings,
            file: Arc::new(file),
            history: Arc::default(),
            epoch: 0,
        })
    }
}

/// The settings that a manifest needs. They load without secrets, because the manifest is made
/// before those exist.
pub struct Identifiers {
    pub public_url: Option<Url>,
    pub teams_app_id: Option<String>,
    pub is_socket_mode: bool,
    /// The sites that cards link to, apart from sayso's own.
    pub link_hosts: BTreeSet<String>,
}

impl Identifiers {
    pub fn load(path: &Path) -> anyhow::Result<Self> {
        let text = read(path)?;
        let (document, file) = Document::parse::<File>(&text, path)?;
        let fields = file.tools.values().flat_map(|tool| tool.fields.values());
        let identifiers = Self {
            link_hosts: fields.filter_map(|field| field.link_host()).collect(),
            public_url: connections::public_url(&file, &document.root()),
            teams_app_id: (file.teams.as_ref())
                .and_then(|it| entra::app_id(&it.app_id, &document.root().at("teams"))),
            is_socket_mode: file.slack.is_some_and(|slack| slack.app_token.is_some()),
        };
        document.finish().map(|_| identifiers)
    }
}

fn read(path: &Path) -> anyhow::Result<String> {
    if matches!(path.try_exists(), Ok(false)) {
        bail!("cannot read {}: it is missing (`sayso init` writes a first one)", path.display());
    }
    read_text(path).map_err(anyhow::Error::msg)
}
