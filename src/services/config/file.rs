//! The structure of the file. Its serialised form is the policy that the audit log records, so
//! every field that could hold a secret is skipped.

use std::{collections::BTreeMap, net::SocketAddr, num::NonZeroU8, time::Duration};

use serde::{Deserialize, Serialize};

use super::{
    Limits, Scope,
    entra::Cloud,
    secret::{Secret, Secrets},
};
use crate::model::domain::{
    call::{Effect, Risk, Verdict},
    grant::{GrantScope, Term},
    notice::Recipients,
    person::Surface,
    presentation::{FieldFormat, Template},
    time::{Timestamp, check_units, format_duration, parse_duration},
};
use crate::model::facts::programs::Program;

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct File {
    #[serde(skip_serializing)]
    pub listen: Option<SocketAddr>,
    #[serde(skip_serializing)]
    pub public_url: Option<String>,
    #[serde(skip_serializing)]
    pub database: Option<Secret>,
    #[serde(skip_serializing)]
    pub signing_key: Option<Secrets>,
    #[serde(skip_serializing)]
    pub slack: Option<Slack>,
    #[serde(skip_serializing)]
    pub teams: Option<Teams>,
    #[serde(skip_serializing)]
    pub oidc: Option<super::oidc::Oidc>,
    #[serde(skip_serializing)]
    pub smtp: Option<Smtp>,
    #[serde(default)]
    pub limits: Limits,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub audit: Option<Audit>,
    pub tiers: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub freeze_tier: Option<String>,
    #[serde(default)]
    pub defaults: Rule,
    #[serde(default)]
    pub channels: BTreeMap<String, Channel>,
    #[serde(default)]
    pub agents: BTreeMap<String, Agent>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub mcp: BTreeMap<String, McpServer>,
    #[serde(default)]
    pub people: Vec<Person>,
    #[serde(default)]
    pub groups: BTreeMap<String, Group>,
    #[serde(default)]
    pub tokens: BTreeMap<String, Token>,
    #[serde(default)]
    pub tools: BTreeMap<String, Tool>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub totals: BTreeMap<String, Total>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub programs: BTreeMap<String, Program>,
    #[serde(default)]
    pub rules: Vec<Rule>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Slack {
    pub bot_token: Secret,
    pub signing_secret: Option<Secret>,
    pub app_token: Option<Secret>,
    pub api_url: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Teams {
    pub app_id: String,
    pub tenant_id: String,
    pub client_secret: Option<Secret>,
    pub federated_token_file: Option<String>,
    #[serde(default)]
    pub managed_identity: bool,
    pub cloud: Option<Cloud>,
    pub service_url: Option<String>,
    pub login_url: Option<String>,
    pub openid_url: Option<String>,
    pub graph_url: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Smtp {
    pub url: Secret,
    pub from: String,
    pub oauth: Option<EntraApp>,
}

/// An app that signs in to Microsoft. `[teams]` has the same keys.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EntraApp {
    pub app_id: String,
    pub tenant_id: String,
    pub client_secret: Option<Secret>,
    pub federated_token_file: Option<String>,
    #[serde(default)]
    pub managed_identity: bool,
    pub cloud: Option<Cloud>,
    pub login_url: Option<String>,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Audit {
    pub checkpoint_channel: Option<String>,
    pub erase_payloads_after: Option<LongSpan>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub erase_arguments_after: Option<Period>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub keep: Option<Period>,
    #[serde(skip_serializing)]
    pub archive: Option<String>,
    #[serde(skip_serializing)]
    pub stream: Option<Stream>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = r#"a table, such as { url = "https://…" }"#)]
pub struct Stream {
    pub url: Secret,
    #[serde(default)]
    pub headers: BTreeMap<String, Secret>,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Channel {
    pub slack: Option<String>,
    pub teams: Option<String>,
    #[serde(default)]
    pub email: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dm: Option<Recipients>,
    #[serde(skip_serializing)]
    pub webhook: Option<Webhook>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Webhook {
    pub url: Secret,
    pub secret: Secrets,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Agent {
    #[serde(skip_serializing)]
    pub secret: Option<Secrets>,
    #[serde(skip_serializing)]
    pub token: Option<Secrets>,
    #[serde(skip_serializing)]
    pub resume_url: Option<String>,
    #[serde(default, skip_serializing)]
    pub resume_headers: BTreeMap<String, Secret>,
    pub resume_timeout: Option<Span>,
    pub format: Option<String>,
    pub direct: Option<bool>,
    pub edit: Option<bool>,
    pub pause_ttl: Option<Span>,
    pub assistant_id: Option<String>,
    #[serde(skip_serializing)]
    pub gateway_secret: Option<Secret>,
    pub channel: Option<String>,
    pub viewers: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub private: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observe_until: Option<Moment>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub personal_keys: Option<bool>,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct McpServer {
    #[serde(skip_serializing)]
    pub url: Secret,
    #[serde(default, skip_serializing)]
    pub headers: BTreeMap<String, Secret>,
    pub agents: Vec<String>,
    #[serde(default)]
    pub trust_hints: bool,
    pub wait: Option<Span>,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Person {
    pub email: String,
    pub tier: Option<String>,
    #[serde(default)]
    pub groups: Vec<String>,
    pub slack: Option<String>,
    pub teams: Option<String>,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Group {
    pub tier: Option<String>,
    pub slack: Option<String>,
    pub entra: Option<String>,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Token {
    #[serde(skip_serializing)]
    pub token: Secret,
    pub scopes: Vec<Scope>,
    pub person: Option<String>,
    pub agents: Option<Vec<String>>,
    pub tenants: Option<Vec<String>>,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Tool {
    pub effect: Option<Effect>,
    pub risk: Option<Risk>,
    pub schema: Option<String>,
    /// Filled in when the schema is read, so that changing its file changes the policy's digest.
    #[serde(skip_deserializing)]
    pub schema_digest: Option<String>,
    #[serde(default)]
    pub redact: Vec<String>,
    /// These are left out of the policy's digest when empty, so that an upgrade keeps the digest.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unmask: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<Template>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub fields: BTreeMap<String, FieldFormat>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shell: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sql: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub patch: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reads: Option<Keys>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub writes: Option<Keys>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub searches: Option<Keys>,
}

#[derive(Deserialize, Serialize)]
#[serde(untagged, expecting = "expected the name of an argument, or a list of them")]
pub enum Keys {
    One(String),
    Many(Vec<String>),
}

impl Keys {
    pub fn list(keys: Option<&Self>) -> Vec<String> {
        match keys {
            Some(Self::One(key)) => vec![key.clone()],
            Some(Self::Many(keys)) => keys.clone(),
            None => Vec::new(),
        }
    }
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Total {
    pub tools: Option<Vec<String>>,
    pub agents: Option<Vec<String>>,
    pub when: Option<String>,
    pub sum: Option<String>,
    pub per: Option<String>,
    pub window: LongSpan,
}

/// A rule, or `[defaults]`.
#[derive(Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    pub name: Option<String>,
    pub tools: Option<Vec<String>>,
    pub agents: Option<Vec<String>>,
    pub when: Option<String>,
    pub verdict: Option<Verdict>,
    pub reason: Option<String>,
    pub tier: Option<String>,
    pub expires: Option<Span>,
    pub valid_for: Option<Span>,
    pub channel: Option<String>,
    pub notify: Option<Vec<String>>,
    pub self_approval: Option<bool>,
    pub quorum: Option<NonZeroU8>,
    pub groups: Option<Vec<String>>,
    pub one_from_each: Option<bool>,
    pub viewers: Option<Vec<String>>,
    pub surfaces: Option<Vec<Surface>>,
    pub require_comment: Option<bool>,
    pub private: Option<bool>,
    pub grants: Option<Vec<Term>>,
    pub grant_scope: Option<GrantScope>,
    pub remind_after: Option<Span>,
    pub escalate: Option<Escalate>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observe: Option<bool>,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Escalate {
    pub after: Span,
    pub channel: Option<String>,
    #[serde(default)]
    pub groups: Vec<String>,
}

/// A date or a time, in quotes or as TOML writes one.
#[derive(Debug, Clone, Copy, Deserialize, Serialize)]
#[serde(try_from = "toml::Value")]
pub struct Moment(pub Timestamp);

impl TryFrom<toml::Value> for Moment {
    type Error = &'static str;

    fn try_from(value: toml::Value) -> Result<Self, Self::Error> {
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        Timestamp::written(&text).map(Self).ok_or(Timestamp::EXPECTED)
    }
}

/// A duration such as `15m`.
#[derive(Debug, Clone, Copy, Deserialize, Serialize)]
#[serde(try_from = "String", into = "String")]
pub struct Span(pub Duration);

impl TryFrom<String> for Span {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        parse_duration(&text).map(Self)
    }
}

impl From<Span> for String {
    fn from(span: Span) -> Self {
        format_duration(span.0)
    }
}

/// A span that is often months. Were `1M` read as a minute, a monthly cap would pass nearly
/// everything, and payloads would be erased at once.
#[derive(Debug, Clone, Copy, Deserialize, Serialize)]
#[serde(try_from = "String")]
pub struct LongSpan(pub Span);

impl TryFrom<String> for LongSpan {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        check_units(&text)?;
        text.try_into().map(Self)
    }
}

/// How long records are kept. Here even `6m` more likely means months, and deletion is for good.
#[derive(Debug, Clone, Copy, Deserialize, Serialize)]
#[serde(try_from = "String")]
pub struct Period(pub Span);

impl TryFrom<String> for Period {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        check_units(&text.to_uppercase())?;
        text.try_into().map(Self)
    }
}
