//! Talks to a sayso server over HTTP, as an agent or as an operator.

mod admin;
mod agent;
mod caller;
mod key_file;

use std::time::Duration;

use http::StatusCode;
use serde::de::DeserializeOwned;

pub use self::{
    admin::{AdminClient, Download},
    agent::AgentClient,
    caller::{Caller, warn},
    key_file::KeyFile,
};
use crate::{
    model::{domain::text::excerpt, wire::Problem},
    services::outbound,
};

#[derive(Debug, thiserror::Error)]
pub enum ClientError {
    #[error("cannot reach sayso at {origin}: {cause}")]
    Unreachable { origin: String, cause: String },
    #[error("{} (HTTP {}, {})", excerpt(&.0.detail, 1000), .0.status, excerpt(&.0.code, 80))]
    Refused(Problem),
    #[error("the server answered HTTP {0} with something other than sayso's JSON; check SAYSO_URL")]
    Unexpected(StatusCode),
}

impl ClientError {
    /// Whether the error is temporary, so that a retry may succeed.
    pub fn is_temporary(&self) -> bool {
        match self {
            Self::Unreachable { .. } => true,
            Self::Refused(problem) => matches!(problem.status, 429 | 503),
            Self::Unexpected(status) => status.is_server_error(),
        }
    }
}

async fn send<T: DeserializeOwned>(
    call: reqwest::RequestBuilder,
    timeout: Duration,
) -> Result<T, ClientError> {
    read(call.timeout(timeout).send().await.map_err(unreachable)?).await
}

fn unreachable(error: reqwest::Error) -> ClientError {
    ClientError::Unreachable {
        origin: error.url().map_or("SAYSO_URL".into(), |url| url.origin().ascii_serialization()),
        cause: outbound::describe(error),
    }
}

async fn read<T: DeserializeOwned>(reply: reqwest::Response) -> Result<T, ClientError> {
    let status = reply.status();
    let body = reply.bytes().await.map_err(unreachable)?;
    let unexpected = |_| ClientError::Unexpected(status);
    if status == StatusCode::NO_CONTENT {
        serde_json::from_slice(b"null").map_err(unexpected)
    } else if status.is_success() {
        serde_json::from_slice(&body).map_err(unexpected)
    } else {
        Err(ClientError::Refused(serde_json::from_slice(&body).map_err(unexpected)?))
    }
}
