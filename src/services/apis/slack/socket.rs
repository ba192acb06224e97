//! Opens Socket Mode's WebSocket. Its URL is a credential, so no error repeats it.

use http::{StatusCode, header};
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{
        handshake::{client::generate_key, derive_accept_key},
        protocol::{Role, WebSocketConfig},
    },
};
use url::Url;

use super::{SlackApi, is_slack_host, unreachable};
use crate::services::apis::PlatformError;

pub type Socket = WebSocketStream<reqwest::Upgraded>;

pub(super) const OPEN: &str = "apps.connections.open";
pub(super) const APP_TOKEN_FIX: &str =
    "set slack.app_token to an app-level token with the scope connections:write";

impl SlackApi {
    /// Asks for the URL of one socket, without connecting to it.
    async fn open_socket(&self) -> Result<Url, PlatformError> {
        let token = self.settings.app_token.as_ref();
        let token = token.ok_or_else(|| PlatformError::NeedsOperator(APP_TOKEN_FIX.to_owned()))?;
        let reply = self.call_as(token, OPEN, &[]).await?;
        let url = reply["url"].as_str().and_then(|url| Url::parse(url).ok());
        url.filter(|url| is_trusted(url, &self.settings.api_url)).ok_or_else(|| {
            PlatformError::NeedsOperator(
                "the socket that was offered is not wss on Slack's host; check slack.api_url"
                    .to_owned(),
            )
        })
    }

    /// Upgrades through the HTTP client, so that the socket has the same proxy, certificates and
    /// timeouts as every other call.
    pub async fn connect_socket(&self, max_bytes: usize) -> Result<Socket, PlatformError> {
        let url = self.open_socket().await?;
        let key = generate_key();
        let request = self
            .http
            .get(url.as_str().replacen("ws", "http", 1))
            .version(http::Version::HTTP_11)
            .header(header::CONNECTION, "Upgrade")
            .header(header::UPGRADE, "websocket")
            .header(header::SEC_WEBSOCKET_VERSION, "13")
            .header(header::SEC_WEBSOCKET_KEY, &key);
        let reply = request.send().await.map_err(unreachable)?;
        let proof = reply.headers().get(header::SEC_WEBSOCKET_ACCEPT);
        if reply.status() != StatusCode::SWITCHING_PROTOCOLS
            || proof.is_none_or(|proof| *proof != derive_accept_key(key.as_bytes()))
        {
            return Err(PlatformError::NeedsOperator(format!(
                "HTTP {} instead of a socket: let WebSockets to {} through any proxy",
                reply.status(),
                url.host_str().unwrap_or_default()
            )));
        }
        let limits = WebSocketConfig::default()
            .max_frame_size(Some(max_bytes))
            .max_message_size(Some(max_bytes));
        let stream = reply.upgrade().await.map_err(unreachable)?;
        Ok(WebSocketStream::from_raw_socket(stream, Role::Client, Some(limits)).await)
    }
}

/// The socket's host must be trusted, because envelopes are unsigned and its owner could click as
/// anyone.
fn is_trusted(url: &Url, api_url: &Url) -> bool {
    let is_api_host = url.host() == api_url.host();
    match url.scheme() {
        "wss" => is_api_host || is_slack_host(url),
        // The configuration allows plain HTTP only on loopback.
        "ws" => is_api_host && api_url.scheme() == "http",
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_socket_leads_only_to_slack_or_to_the_configured_host() {
        let (slack, local) = ("https://slack.com/api/", "http://127.0.0.1:1/api/");
        for (url, api_url, expected) in [
            ("wss://wss-primary.slack.com/link/?ticket=1", slack, true),
            ("wss://wss.slack-gov.com/link", "https://slack-gov.com/api/", true),
            ("wss://relay.example/link", "https://relay.example/api/", true),
            ("ws://127.0.0.1:2/link", local, true),
            ("ws://slack.com/link", slack, false),
            ("ws://wss-primary.slack.com/link", local, false),
            ("https://wss-primary.slack.com/link", slack, false),
            ("wss://notslack.com/link", slack, false),
            ("wss://wss.slack.com.other.example/link", slack, false),
            ("wss://wss.slack.com@other.example/link", slack, false),
            ("ws://127.0.0.1:2/link", slack, false),
        ] {
            let parse = |text| Url::parse(text).unwrap();
            assert_eq!(is_trusted(&parse(url), &parse(api_url)), expected, "{url}");
        }
    }
}
