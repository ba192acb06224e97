//! Sessions, which MCP had before 2026-07-28. The id holds all there is to one, so that any replica
//! can serve it and a restart loses none.

use std::time::Duration;

use http::{HeaderMap, HeaderValue, StatusCode};

use crate::{services::random, surfaces::http::Problem};

pub const SESSION_HEADER: &str = "mcp-session-id";

pub struct Session {
    nonce: String,
    /// The wait that suits the client, which names itself only once.
    pub wait: Duration,
    /// The id of the server's own session, if it keeps any.
    pub on_server: Option<HeaderValue>,
}

impl Session {
    pub fn new(wait: Duration, on_server: Option<HeaderValue>) -> Self {
        Self { nonce: random::hex::<8>(), wait, on_server }
    }

    /// An id that the gateway did not make gets 404, on which a client starts a new session.
    pub fn in_headers(headers: &HeaderMap) -> Result<Option<Self>, Problem> {
        let unknown =
            || Problem::new(StatusCode::NOT_FOUND, "not_found", "There is no such session.");
        headers.get(SESSION_HEADER).map(|id| Self::parse(id).ok_or_else(unknown)).transpose()
    }

    fn parse(id: &HeaderValue) -> Option<Self> {
        let (nonce, rest) = id.to_str().ok()?.split_once('.')?;
        let (seconds, on_server) = rest.split_once('.')?;
        (hex::decode(nonce).ok()?.len() == 8).then_some(Self {
            nonce: nonce.to_owned(),
            wait: Duration::from_secs(seconds.parse::<u16>().ok()?.into()),
            on_server: HeaderValue::from_str(on_server).ok().filter(|id| !id.is_empty()),
        })
    }

    pub fn id(&self) -> String {
        let on_server = self.on_server.as_ref().and_then(|id| id.to_str().ok());
        format!("{}.{}.{}", self.nonce, self.wait.as_secs(), on_server.unwrap_or_default())
    }

    pub fn thread(&self) -> String {
        format!("mcp-{}", self.nonce)
    }
}
