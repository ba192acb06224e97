//! `[mcp.*]`.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use http::{HeaderMap, HeaderName};
use secrecy::{ExposeSecret, SecretString};
use url::Url;

use super::{
    Agent, Token,
    agents::check_name,
    file::{self, File},
    place::Place,
    resume::{header_name, header_value, parse_url},
    secret::Secret,
};
use crate::model::domain::text::unknown;

/// A shorter value would be found in ordinary text.
const MIN_CREDENTIAL_BYTES: usize = 8;
const NAMES_OF_CREDENTIALS: [&str; 6] = ["auth", "key", "token", "secret", "cookie", "password"];
/// Clients give up long before this, and a deadline this near cannot overflow.
const LONGEST_WAIT: Duration = Duration::from_secs(24 * 3600);

pub struct McpServer {
    pub name: String,
    pub url: Url,
    pub headers: HeaderMap,
    /// What must not reach an agent, even if the server repeats it.
    pub credentials: Vec<SecretString>,
    pub agents: BTreeSet<String>,
    pub trust_hints: bool,
    /// `None` leaves it to the client's name.
    pub wait: Option<Duration>,
}

pub(super) fn check(
    file: &File,
    agents: &BTreeMap<String, Agent>,
    admin_tokens: &[Token],
    root: &Place,
) -> BTreeMap<String, Arc<McpServer>> {
    for agent in agents.values() {
        let place = root.at("agents").at(&agent.name).at("token");
        for token in &agent.tokens {
            let mut earlier = agents.values().take_while(|other| other.name != agent.name);
            if let Some(twin) = earlier.find(|other| other.tokens.contains(token)) {
                place.fail(format!("the same as that of the agent {}", twin.name));
            }
            if let Some(twin) = admin_tokens.iter().find(|other| other.matches(token)) {
                place.fail(format!("the same as token {}", twin.name));
            }
        }
    }
    let servers = file.mcp.iter().filter_map(|(name, server)| {
        let server = check_server(name, server, file, &root.at("mcp").at(name))?;
        Some((name.clone(), Arc::new(server)))
    });
    servers.collect()
}

fn check_server(
    name: &str,
    server: &file::McpServer,
    file: &File,
    place: &Place,
) -> Option<McpServer> {
    if check_name(name).is_err() {
        place.fail("a server's name is part of a URL: use up to 64 letters, digits, dots, - and _");
    }
    if server.agents.is_empty() {
        place.at("agents").fail("name the agents that may call this server");
    }
    let agents = place.at("agents").check_each(&server.agents, |name| agent_with_token(name, file));
    let wait = server.wait.map(|span| span.0);
    if wait.is_some_and(|wait| wait > LONGEST_WAIT) {
        place.at("wait").fail("must be 24h at most");
    }
    let (mut headers, mut credentials) = (HeaderMap::new(), Vec::new());
    for (name, source) in &server.headers {
        let place = place.at("headers").at(name);
        let Some(text) = source.resolve(&place) else { continue };
        let text = text.expose_secret();
        if !matches!(source, Secret::Inline(_)) || is_credential(name) {
            credentials
                .extend([text].into_iter().chain(text.rsplit(' ').next()).map(str::to_owned));
        }
        headers.extend(place.check(free_header(name)).zip(place.check(header_value(text))));
    }
    let url = server.url.resolve(&place.at("url"))?;
    let url = place.at("url").check(parse_url(url.expose_secret()))?;
    credentials.extend(url.password().map(str::to_owned));
    let in_query = url.query_pairs().filter(|(key, _)| is_credential(key));
    credentials.extend(in_query.map(|(_, value)| value.into_owned()));
    credentials.retain(|text| text.len() >= MIN_CREDENTIAL_BYTES);
    Some(McpServer {
        name: name.to_owned(),
        url,
        headers,
        credentials: credentials.into_iter().map(SecretString::from).collect(),
        agents,
        trust_hints: server.trust_hints,
        wait,
    })
}

fn agent_with_token(name: &str, file: &File) -> Result<String, String> {
    let name = name.trim();
    let in_any_case = || file.agents.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
    match file.agents.get_key_value(name).or_else(in_any_case) {
        Some((known, agent)) if agent.token.is_some() => Ok(known.clone()),
        Some((known, _)) => Err(format!("[agents.{known}] needs a `token` to call this server")),
        None => Err(unknown("agent", name, file.agents.keys())),
    }
}

fn free_header(name: &str) -> Result<HeaderName, String> {
    let name = header_name(name)?;
    let is_of_protocol = name.as_str().starts_with("mcp-") || name == "accept";
    if is_of_protocol { Err("sayso sets this header itself".into()) } else { Ok(name) }
}

fn is_credential(name: &str) -> bool {
    NAMES_OF_CREDENTIALS.iter().any(|part| name.to_lowercase().contains(part))
}
