//! The Bot Connector and Microsoft Graph.

use std::{num::NonZeroU32, sync::Mutex, time::Duration};

use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use http::{Method, StatusCode};
use secrecy::ExposeSecret;
use serde_json::Value;
use url::Url;

use super::{PlatformError, entra::AccessToken, with_words};
use crate::{
    model::domain::text::excerpt,
    services::{clock::Clock, config::TeamsSettings, outbound},
};

/// Teams takes 50 calls a second from an app in one tenant. A burst of as many comes on top.
const CALLS_PER_SECOND: NonZeroU32 = NonZeroU32::new(25).expect("not zero");

pub struct TeamsApi {
    pub settings: TeamsSettings,
    pub http: reqwest::Client,
    clock: Clock,
    connector_token: AccessToken,
    graph_token: AccessToken,
    connector_calls: DefaultDirectRateLimiter,
    /// The service URL that Teams last named, or until then the cloud's own.
    region: Mutex<Url>,
}

impl TeamsApi {
    pub fn new(settings: TeamsSettings, http: reqwest::Client, clock: Clock) -> Self {
        let connector_token = AccessToken::new(&settings.app, settings.issuer);
        let graph_token = AccessToken::new(&settings.app, settings.graph_resource);
        let connector_calls = RateLimiter::direct(Quota::per_second(CALLS_PER_SECOND));
        let region = Mutex::new(settings.service_url.clone());
        Self { settings, http, clock, connector_token, graph_token, connector_calls, region }
    }

    /// The service URL for a call that no activity led to. One region serves a whole tenant.
    pub fn region(&self) -> Url {
        self.region.lock().expect("never poisoned").clone()
    }

    pub fn note_region(&self, service_url: &str) {
        if let Some(url) = self.trusted(service_url) {
            *self.region.lock().expect("never poisoned") = url;
        }
    }

    /// The address, if our token may be sent there.
    pub fn trusted(&self, service_url: &str) -> Option<Url> {
        Url::parse(service_url).ok().filter(|url| is_trusted(url, &self.settings.service_url))
    }

    /// `segments` follow the service URL's own path, and each is encoded.
    pub async fn connector(
        &self,
        method: Method,
        service_url: &Url,
        segments: &[&str],
        body: Option<&Value>,
    ) -> Result<Value, PlatformError> {
        if !is_trusted(service_url, &self.settings.service_url) {
            let host = excerpt(service_url.host_str().unwrap_or_default(), 100);
            return Err(PlatformError::NeedsOperator(format!(
                "{host} is not a trusted Teams host: check teams.cloud, or set teams.service_url"
            )));
        }
        let url = outbound::endpoint(service_url, segments);
        self.connector_calls.until_ready().await;
        self.send(&self.connector_token, method, url, body).await
    }

    /// Posts `body` if there is one.
    pub async fn graph(
        &self,
        segments: &[&str],
        body: Option<&Value>,
    ) -> Result<Value, PlatformError> {
        let url = outbound::endpoint(&self.settings.graph_url, &[&["v1.0"], segments].concat());
        let method = if body.is_some() { Method::POST } else { Method::GET };
        self.send(&self.graph_token, method, url, body).await
    }

    pub async fn sign_in(&self) -> Result<(), PlatformError> {
        self.connector_token.get(&self.http, self.clock.now()).await.map(drop)
    }

    async fn send(
        &self,
        token: &AccessToken,
        method: Method,
        url: Url,
        body: Option<&Value>,
    ) -> Result<Value, PlatformError> {
        let unreachable = |error| {
            PlatformError::Transient(format!("Teams did not answer: {}", outbound::describe(error)))
        };
        let try_once = async || {
            let bearer = token.get(&self.http, self.clock.now()).await?;
            let call = self.http.request(method.clone(), url.clone());
            let call = body.into_iter().fold(call, reqwest::RequestBuilder::json);
            call.bearer_auth(bearer.expose_secret()).send().await.map_err(unreachable)
        };
        let mut reply = try_once().await?;
        if reply.status() == StatusCode::UNAUTHORIZED {
            token.forget().await;
            reply = try_once().await?;
        }
        let (status, wait) =
            (reply.status(), outbound::retry_after(reply.headers(), self.clock.now()));
        // Some answers have no body, and some errors are HTML.
        let body = serde_json::from_slice(&reply.bytes().await.map_err(unreachable)?);
        let body = body.unwrap_or(Value::Null);
        if status.is_success() { Ok(body) } else { Err(classify(status, &body, wait)) }
    }
}

/// Trusts only the cloud's own host, or the configured one. A suffix is not enough, because anyone
/// can get a name under `trafficmanager.net`.
fn is_trusted(url: &Url, configured: &Url) -> bool {
    url.origin() == configured.origin() && url.username().is_empty() && url.password().is_none()
}

fn classify(status: StatusCode, body: &Value, wait: Option<Duration>) -> PlatformError {
    let name = body["error"]["code"].as_str().map_or(status.to_string(), str::to_owned);
    let words = body["error"]["message"].as_str().or(body["message"].as_str()).unwrap_or_default();
    let code = with_words(&name, words);
    let fix = match (status.as_u16(), name.as_str()) {
        (429, _) => {
            let wait = wait.unwrap_or(Duration::from_secs(2));
            let longest = Duration::from_secs(3600);
            return PlatformError::Throttled(wait.clamp(Duration::from_secs(1), longest));
        }
        (413, _) => return PlatformError::TooLarge(code),
        (404, _) => return PlatformError::Gone(code),
        (408 | 412 | 500.., _) => return PlatformError::Transient(code),
        (401, _) => "check that the Azure Bot has this app id, and its Teams channel switched on",
        (403, "InvalidBotApiHost") => "set teams.cloud to your tenant's cloud",
        (403, "BotDisabledByAdmin") => "allow the app in the Teams admin center",
        (403, "Authorization_RequestDenied") => {
            "give the app the Graph application permissions User.ReadBasic.All and \
             GroupMember.Read.All, with admin consent"
        }
        (403, "ForbiddenOperationException") => "the person must add the sayso app for themselves",
        (403, _)
            if name == "ConversationBlockedByUser" || words.contains("MessageWritesBlocked") =>
        {
            "the person has blocked or removed the sayso app"
        }
        (403, _) => "add the sayso app to the team, and to the channel if it is private or shared",
        _ => return PlatformError::NeedsOperator(code),
    };
    PlatformError::NeedsOperator(format!("{code}: {fix}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_token_goes_only_to_the_clouds_own_host() {
        let public = Url::parse("https://smba.trafficmanager.net/teams/").unwrap();
        let trusted = |url: &str| is_trusted(&Url::parse(url).unwrap(), &public);
        assert!(trusted("https://SMBA.trafficmanager.net/amer/"));
        for url in [
            "http://smba.trafficmanager.net/teams/",
            "https://other.trafficmanager.net/teams/",
            "https://smba.trafficmanager.net:8443/",
            "https://smba.trafficmanager.net.example/",
            "https://smba.trafficmanager.net@other.example/",
        ] {
            assert!(!trusted(url), "{url}");
        }
    }
}
