//! Proof that a request comes from an agent that may call this server.

use std::sync::Arc;

use axum::{
    extract::FromRequestParts,
    response::{IntoResponse, Response},
};
use http::{
    HeaderMap, StatusCode,
    header::{ORIGIN, WWW_AUTHENTICATE},
    request::Parts,
};

use super::{Gateway, session::Session, upstream::Upstream};
use crate::{
    app::App,
    model::domain::request::Context,
    services::config::{Agent, Config, McpServer, TokenDigest},
    surfaces::http::{Problem, Segments, bearer_token},
};

pub struct Access {
    pub config: Arc<Config>,
    pub agent: String,
    pub server: Arc<McpServer>,
    pub session: Option<Session>,
    /// What the client's headers say, and the session as the thread if they name none.
    pub context: Context,
    pub has_own_thread: bool,
    pub upstream: Upstream,
    token: TokenDigest,
}

impl FromRequestParts<Arc<Gateway>> for Access {
    type Rejection = Response;

    async fn from_request_parts(
        parts: &mut Parts,
        gateway: &Arc<Gateway>,
    ) -> Result<Self, Response> {
        let name = Segments::<String>::from_request_parts(parts, gateway).await;
        name.and_then(|Segments(name)| Self::check(gateway, &name, &parts.headers)).map_err(|it| {
            let challenge =
                (it.status == StatusCode::UNAUTHORIZED).then_some([(WWW_AUTHENTICATE, "Bearer")]);
            (challenge, it).into_response()
        })
    }
}

impl Access {
    fn check(gateway: &Gateway, name: &str, headers: &HeaderMap) -> Result<Self, Problem> {
        let config = gateway.app.config();
        let is_foreign = |origin: &http::HeaderValue| {
            *origin != config.console_url(&[]).origin().ascii_serialization()
        };
        if headers.get(ORIGIN).is_some_and(is_foreign) {
            let detail = "A page of another site cannot call the MCP gateway.";
            return Err(Problem::new(StatusCode::FORBIDDEN, "foreign_origin", detail));
        }
        let token = bearer_token(headers).ok_or_else(bad_token)?;
        let (agent, server) = identify(&config, &token, name)?;
        if agent.rate.check().is_err() {
            return Err(Problem::rate_limited(config.limits.requests_per_second));
        }
        let session = Session::in_headers(headers)?;
        let label = |name| {
            let text = headers.get(name).map(|value| str::from_utf8(value.as_bytes()));
            let text = text.transpose().map_err(|_| Problem::invalid(format!("{name}: not UTF-8")));
            Ok::<_, Problem>(text?.filter(|text| !text.is_empty()).map(str::to_owned))
        };
        let thread = label("Sayso-Thread")?;
        Ok(Self {
            has_own_thread: thread.is_none(),
            context: Context {
                thread: thread.or(session.as_ref().map(Session::thread)),
                tenant: label("Sayso-Tenant")?,
                requested_by: label("Sayso-Requested-By")?,
                ..Context::default()
            },
            upstream: Upstream::new(&gateway.http, server, session.as_ref(), headers),
            agent: agent.name.clone(),
            server: server.clone(),
            session,
            token,
            config,
        })
    }

    /// Checks again under the configuration now in force, and returns that.
    pub fn confirm(&self, app: &App) -> Result<Arc<Config>, Problem> {
        let config = app.config();
        let (agent, _) = identify(&config, &self.token, &self.server.name)?;
        if agent.name == self.agent { Ok(config) } else { Err(bad_token()) }
    }
}

fn identify<'a>(
    config: &'a Config,
    token: &TokenDigest,
    name: &str,
) -> Result<(&'a Agent, &'a Arc<McpServer>), Problem> {
    let agent = config.file_agents().find(|it| it.tokens.contains(token)).ok_or_else(bad_token)?;
    // Both faults get one answer, so that an agent cannot learn the names of other servers.
    let server = config.mcp_servers.get(name).filter(|it| it.agents.contains(&agent.name));
    let detail = "There is no MCP server of this name, or its `agents` does not list this agent.";
    Ok((agent, server.ok_or_else(|| Problem::new(StatusCode::NOT_FOUND, "not_found", detail))?))
}

fn bad_token() -> Problem {
    let detail =
        "The token is missing or wrong. Send Authorization: Bearer with the agent's `token`.";
    Problem::new(StatusCode::UNAUTHORIZED, "bad_token", detail)
}
