//! The database and the chat platforms.

use std::path::PathBuf;

use secrecy::{ExposeSecret, SecretString};
use url::{Host, Url};

use super::{Config, Credential, file::File, place::Place, secret::Secret};

#[derive(Debug, Clone)]
pub enum Database {
    Sqlite(PathBuf),
    Postgres(SecretString),
}

#[derive(Debug, Clone)]
pub struct SlackSettings {
    pub bot_token: SecretString,
    /// Exactly one of these two is set. The app token means Socket Mode.
    pub signing_secret: Option<SecretString>,
    pub app_token: Option<SecretString>,
    pub api_url: Url,
}

impl Config {
    /// Replaces port 0 in `listen` with the port that the system has chosen.
    pub fn fill_in_port(&mut self, chosen: u16) {
        if self.listen.port() == 0 {
            self.listen.set_port(chosen);
        }
    }

    /// The settings that differ from `other`'s and are read only at the start.
    pub fn connections_unlike(&self, other: &Self) -> Vec<&'static str> {
        let pairs = self.connections().into_iter().zip(other.connections());
        pairs.filter(|(ours, theirs)| ours != theirs).map(|((name, ..), _)| name).collect()
    }

    /// Each setting that needs a restart: its name, its `Debug` form, and the secrets which that
    /// form omits.
    fn connections(&self) -> [(&'static str, String, Vec<&str>); 5] {
        let database = match &self.database {
            Database::Postgres(url) => Some(url),
            Database::Sqlite(_) => None,
        };
        let slack = self.slack.iter().flat_map(|slack| {
            [&slack.bot_token].into_iter().chain(&slack.signing_secret).chain(&slack.app_token)
        });
        let teams = self.teams.iter().filter_map(|teams| match &teams.app.credential {
            Credential::Secret(secret) => Some(secret),
            Credential::FederatedTokenFile(_) | Credential::ManagedIdentity(_) => None,
        });
        let expose = ExposeSecret::expose_secret;
        [
            ("listen", self.listen.to_string(), Vec::new()),
            ("limits.connections", self.limits.connections.to_string(), Vec::new()),
            (
                "database",
                format!("{:?}", self.database),
                database.into_iter().map(expose).collect(),
            ),
            ("[slack]", format!("{:?}", self.slack), slack.map(expose).collect()),
            ("[teams]", format!("{:?}", self.teams), teams.map(expose).collect()),
        ]
    }
}

pub(super) fn database(file: &File, root: &Place) -> Option<Database> {
    let place = root.at("database");
    let Some(setting) = &file.database else {
        return Some(Database::Sqlite(place.path("sayso.db")));
    };
    let url = setting.resolve(&place)?;
    let (scheme, rest) = url.expose_secret().split_once(':').unwrap_or_default();
    place.check(match (scheme.to_lowercase().as_str(), rest.strip_prefix("//").unwrap_or(rest)) {
        ("sqlite", "" | ":memory:") => {
            Err("give a file, such as sqlite:sayso.db; approvals must outlive the process")
        }
        ("sqlite", path) if path.contains('?') => {
            Err("give a plain path; sayso sets SQLite's options itself")
        }
        ("sqlite", path) => Ok(Database::Sqlite(place.path(path))),
        ("postgres" | "postgresql", _) if Url::parse(url.expose_secret()).is_ok() => {
            Ok(Database::Postgres(url.clone()))
        }
        _ => Err("expected sqlite:PATH or postgres://USER:PASSWORD@HOST/DATABASE"),
    })
}

pub(super) fn public_url(file: &File, root: &Place) -> Option<Url> {
    root.at("public_url").check(base_url(file.public_url.as_ref()?))
}

pub(super) fn slack(file: &File, root: &Place) -> Option<SlackSettings> {
    let (slack, place) = (file.slack.as_ref()?, root.at("slack"));
    let bot_token = slack.bot_token.resolve(&place.at("bot_token"));
    let resolve = |key, secret: &Option<Secret>| secret.as_ref()?.resolve(&place.at(key));
    let signing_secret = resolve("signing_secret", &slack.signing_secret);
    let app_token = resolve("app_token", &slack.app_token);
    if slack.signing_secret.is_some() == slack.app_token.is_some() {
        place.fail("give either signing_secret, for HTTP, or app_token, for Socket Mode");
    }
    let api_url = place
        .at("api_url")
        .check(trusted_url(slack.api_url.as_deref().unwrap_or("https://slack.com/api")));
    Some(SlackSettings { bot_token: bot_token?, signing_secret, app_token, api_url: api_url? })
}

/// An address to append paths to. It always ends in a slash.
fn base_url(text: &str) -> Result<Url, String> {
    match Url::parse(&format!("{}/", text.trim().trim_end_matches('/'))) {
        Ok(url)
            if matches!(url.scheme(), "http" | "https")
                && url.query().is_none()
                && url.fragment().is_none() =>
        {
            Ok(url)
        }
        _ => Err("expected an address such as https://host.example".to_owned()),
    }
}

/// Parses a URL that will be sent credentials, and so must be HTTPS or on loopback.
pub(super) fn trusted_url(text: &str) -> Result<Url, String> {
    let url = base_url(text)?;
    let is_loopback = match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    };
    if url.scheme() == "https" || is_loopback {
        Ok(url)
    } else {
        Err("must be https, unless it is on loopback".to_owned())
    }
}

/// A Slack id starts with a letter that tells its kind.
pub(super) fn slack_id(text: &str, initials: &[char], expected: &str) -> Result<String, String> {
    let text = text.trim();
    let is_id = text.starts_with(initials)
        && text.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_');
    if is_id {
        Ok(text.to_owned())
    } else {
        Err(format!("expected {expected}, in capitals, not a name"))
    }
}
