//! Agents registered through the admin API: how one is stored, and how it joins those of the file.

use aws_lc_rs::aead::{AES_256_GCM, Aad, LessSafeKey, Nonce, UnboundKey};

use super::{Agent, Config, agents, file, place::Document};
use crate::model::{
    domain::time::Timestamp,
    signing::{key::SigningKey, webhook::WebhookSecret},
};

const MAX_SETTINGS_BYTES: usize = 16 * 1024;

/// A registered agent as it is stored. Without the signing key it reveals only the name.
#[derive(Debug, Clone, PartialEq)]
pub struct Registration {
    pub name: String,
    pub seed: Seed,
    pub sealed_settings: String,
    /// The secret before the last rotation, and when it stops working.
    pub previous: Option<(Seed, Timestamp)>,
}

/// Together with the signing key that `kid` names, this derives the agent's secret and the key to
/// its settings.
#[derive(Debug, Clone, PartialEq)]
pub struct Seed {
    pub kid: String,
    pub nonce: String,
}

/// The keys of `[agents.*]`, less `secret`, as TOML.
pub struct Settings(String);

impl Settings {
    /// A null is a key left out.
    pub fn from_json(mut keys: serde_json::Map<String, serde_json::Value>) -> Result<Self, String> {
        keys.retain(|_, value| !value.is_null());
        if keys.contains_key("secret") {
            return Err("secret: sayso makes a registered agent's secret; leave this out".into());
        }
        if keys.contains_key("token") {
            return Err("token: only an agent in sayso.toml can call the MCP gateway".into());
        }
        let text =
            toml::to_string(&keys).map_err(|error| format!("a value is unusable: {error}"))?;
        if text.len() > MAX_SETTINGS_BYTES {
            return Err(format!("the settings are over the limit of {MAX_SETTINGS_BYTES} bytes"));
        }
        Ok(Self(text))
    }
}

impl Seed {
    fn derive(&self, keys: &[SigningKey], purpose: &str, agent: &str) -> Result<[u8; 32], String> {
        let Self { kid, nonce } = self;
        let key = keys.iter().find(|key| key.kid() == *kid);
        let key = key.ok_or_else(|| format!("its key, {kid}, is not in signing_key"))?;
        Ok(key.derive(&format!("agent {purpose} {agent} {nonce}")))
    }

    fn secret(&self, keys: &[SigningKey], agent: &str) -> Result<String, String> {
        Ok(WebhookSecret::encode(&self.derive(keys, "secret", agent)?))
    }

    /// Each seed encrypts only once, so the cipher's nonce can be fixed.
    fn cipher(&self, keys: &[SigningKey], agent: &str) -> Result<(LessSafeKey, Nonce), String> {
        let key = UnboundKey::new(&AES_256_GCM, &self.derive(keys, "settings", agent)?);
        Ok((LessSafeKey::new(key.expect("32 bytes")), Nonce::assume_unique_for_key([0; 12])))
    }
}

impl Registration {
    /// Creates a registration under the first of `keys`, and returns it with its new secret.
    pub fn new(
        keys: &[SigningKey],
        name: &str,
        settings: Settings,
    ) -> Result<(Self, String), String> {
        let key = keys.first().ok_or(
            "a registered agent's secret is derived from signing_key, and sayso.toml has none",
        )?;
        let seed = Seed { kid: key.kid(), nonce: crate::services::random::hex::<32>() };
        let (cipher, nonce) = seed.cipher(keys, name)?;
        let mut sealed = settings.0.into_bytes();
        (cipher.seal_in_place_append_tag(nonce, Aad::empty(), &mut sealed))
            .map_err(|_| "the settings could not be encrypted")?;
        let (secret, sealed_settings) = (seed.secret(keys, name)?, hex::encode(sealed));
        Ok((Self { name: name.to_owned(), seed, sealed_settings, previous: None }, secret))
    }

    pub fn settings(&self, keys: &[SigningKey]) -> Result<Settings, String> {
        let (cipher, nonce) = self.seed.cipher(keys, &self.name)?;
        let opened = hex::decode(&self.sealed_settings).ok().and_then(|mut sealed| {
            let text = cipher.open_in_place(nonce, Aad::empty(), &mut sealed).ok()?;
            String::from_utf8(text.to_vec()).ok()
        });
        opened.map(Settings).ok_or_else(|| "its row in the database has been altered".to_owned())
    }
}

impl Config {
    pub fn file_agents(&self) -> impl Iterator<Item = &Agent> {
        self.file.agents.keys().map(|name| &self.agents[name])
    }

    /// Names are compared in any letter case, since rules match them that way.
    pub fn file_has_agent(&self, name: &str) -> bool {
        self.file.agents.keys().any(|known| known.eq_ignore_ascii_case(name))
    }

    /// Validates a registered agent like one in `[agents.*]`.
    pub fn check_registered(&self, registration: &Registration) -> Result<Agent, String> {
        let (keys, name) = (&self.signing_keys, &registration.name);
        agents::check_name(name).map_err(|fault| format!("name: {fault}"))?;
        if self.file_has_agent(name) {
            return Err("sayso.toml has an agent of the same name".into());
        }
        let Settings(settings) = registration.settings(keys)?;
        let mut secrets = vec![registration.seed.secret(keys, name)?];
        // An overlap ends early when the old secret's key is taken out of the file.
        let previous = (registration.previous.as_ref())
            .and_then(|(seed, until)| Some((seed.secret(keys, name).ok()?, *until)));
        let (previous, overlap_ends) = previous.unzip();
        secrets.extend(previous);

        let text = format!("secret = {}\n{settings}", toml::Value::from(secrets));
        let (document, agent) =
            Document::parse_remote::<file::Agent>(&text).map_err(|error| error.to_string())?;
        if agent.observe_until.is_some() {
            return Err("observe_until: only sayso.toml can have an agent observed".into());
        }
        let agent = agents::check_one(name, &agent, &self.file, &self.people, &document.root());
        document.finish().map_err(|error| error.to_string().replace('\n', "; "))?;
        Ok(Agent { overlap_ends, ..agent })
    }

    /// The agent of one of this configuration's registrations, or the reason why it is disabled.
    pub fn agent_of(&self, Registration { name, .. }: &Registration) -> Result<&Agent, &str> {
        self.disabled_agents
            .get(name)
            .map_or_else(|| Ok(&self.agents[name]), |reason| Err(reason.as_str()))
    }

    /// The same file with these registered agents.
    pub fn with_registered(&self, registrations: &[Registration]) -> Self {
        let mut next = self.clone();
        next.agents.retain(|name, _| self.file.agents.contains_key(name));
        next.disabled_agents.clear();
        for registration in registrations {
            let name = registration.name.clone();
            match self.check_registered(registration) {
                Ok(agent) => drop(next.agents.insert(name, agent)),
                Err(reason) => drop(next.disabled_agents.insert(name, reason)),
            }
        }
        next
    }

    /// Keeps each agent's remaining rate allowance across a reload, unless the limit has changed.
    pub fn keep_rate_limiters(&mut self, earlier: &Self) {
        if self.limits.requests_per_second != earlier.limits.requests_per_second {
            return;
        }
        for (name, agent) in &mut self.agents {
            if let Some(earlier) = earlier.agents.get(name) {
                agent.rate = earlier.rate.clone();
            }
        }
    }
}
