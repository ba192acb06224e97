//! Sessions, which MCP had before 2026-07-28. The id holds all there is to one, so that any replica
//! can serve it and a restart loses none.

use std::time::Duration;

use http::{HeaderMap, HeaderValue, StatusCode};

use crate::{
    model::domain::json::Json,
    services::{
        mcp::{frame::client_name, wait_for_client},
        random,
    },
    surfaces::http::Problem,
};

pub const SESSION_HEADER: &str = "mcp-session-id";
const FIRST_RESUMABLE: &str = "2025-11-25";

pub struct Session {
    nonce: String,
    /// The wait that suits the client, which names itself only once.
    pub wait: Duration,
    /// The client takes an event that holds no message, on which older ones fail. Not every client
    /// repeats its revision in later requests.
    pub is_resumable: bool,
    /// The id of the server's own session, if it keeps any.
    pub on_server: Option<HeaderValue>,
}

impl Session {
    /// `hello` is the params of `initialize`.
    pub fn new(hello: &Json, on_server: Option<HeaderValue>) -> Self {
        let revision = hello.member("protocolVersion").and_then(Json::as_str);
        Self {
            nonce: random::hex::<8>(),
            wait: wait_for_client(client_name(hello)),
            is_resumable: revision.is_some_and(|revision| revision >= FIRST_RESUMABLE),
            on_server,
        }
    }

    /// An id that the gateway did not make gets 404, on which a client starts a new session.
    pub fn in_headers(headers: &HeaderMap) -> Result<Option<Self>, Problem> {
        let unknown =
            || Problem::new(StatusCode::NOT_FOUND, "not_found", "There is no such session.");
        headers.get(SESSION_HEADER).map(|id| Self::parse(id).ok_or_else(unknown)).transpose()
    }

    fn parse(id: &HeaderValue) -> Option<Self> {
        let parts = Vec::from_iter(id.to_str().ok()?.splitn(4, '.'));
        let [nonce, seconds, is_resumable, on_server] = parts[..] else { return None };
        (hex::decode(nonce).ok()?.len() == 8).then_some(Self {
            nonce: nonce.to_owned(),
            wait: Duration::from_secs(seconds.parse::<u16>().ok()?.into()),
            is_resumable: is_resumable == "1",
            on_server: HeaderValue::from_str(on_server).ok().filter(|id| !id.is_empty()),
        })
    }

    pub fn id(&self) -> String {
        let on_server = self.on_server.as_ref().and_then(|id| id.to_str().ok());
        let (seconds, is_resumable) = (self.wait.as_secs(), u8::from(self.is_resumable));
        format!("{}.{seconds}.{is_resumable}.{}", self.nonce, on_server.unwrap_or_default())
    }

    pub fn thread(&self) -> String {
        format!("mcp-{}", self.nonce)
    }
}
