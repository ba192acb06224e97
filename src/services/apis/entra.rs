//! Access tokens for Microsoft's services, by client secret, federated token or managed identity.

use std::time::Duration;

use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use tokio::sync::Mutex;

use super::{PlatformError, with_words};
use crate::{
    model::domain::time::Timestamp,
    services::{
        config::{Credential, EntraApp, IdentityEndpoint},
        outbound,
    },
};

const RENEW_EARLY_SECONDS: u64 = 300;
const USUAL_LIFETIME_SECONDS: u64 = 600;

/// One app's token for one service.
pub struct AccessToken {
    app: EntraApp,
    resource: &'static str,
    /// The token and the time to renew it. The lock is held while renewing, so that one renewal
    /// serves every caller.
    current: Mutex<Option<(SecretString, Timestamp)>>,
}

impl AccessToken {
    pub fn new(app: &EntraApp, resource: &'static str) -> Self {
        Self { app: app.clone(), resource, current: Mutex::default() }
    }

    pub async fn get(
        &self,
        http: &reqwest::Client,
        now: Timestamp,
    ) -> Result<SecretString, PlatformError> {
        let mut current = self.current.lock().await;
        if let Some((token, _)) = current.as_ref().filter(|(_, renew_at)| now < *renew_at) {
            return Ok(token.clone());
        }
        let reply = self.ask(http).await?;
        let token = SecretString::from(reply["access_token"].as_str().unwrap_or_default());
        let lifetime = lifetime(&reply, now);
        let usable = lifetime.saturating_sub(RENEW_EARLY_SECONDS).max(lifetime / 2);
        *current = Some((token.clone(), now + Duration::from_secs(usable)));
        Ok(token)
    }

    pub async fn forget(&self) {
        *self.current.lock().await = None;
    }

    async fn ask(&self, http: &reqwest::Client) -> Result<Value, PlatformError> {
        let (request, credential) = match &self.app.credential {
            Credential::Secret(secret) => {
                let form = [("client_secret", secret.expose_secret())];
                (self.sign_in(http, &form), Some(secret.clone()))
            }
            Credential::FederatedTokenFile(path) => {
                // The file is read each time, because the cluster rotates it.
                let assertion = tokio::fs::read_to_string(path).await.map_err(|error| {
                    let (section, path) = (self.app.section, path.display());
                    PlatformError::NeedsOperator(format!(
                        "cannot read {section}.federated_token_file {path}: {error}"
                    ))
                })?;
                let kind = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";
                let form =
                    [("client_assertion_type", kind), ("client_assertion", assertion.trim())];
                (self.sign_in(http, &form), Some(assertion.trim().into()))
            }
            Credential::ManagedIdentity(endpoint) => {
                (self.ask_host(endpoint).map_err(unreachable)?, endpoint.secret.clone())
            }
        };
        let reply = request.send().await.map_err(|error| self.unanswered(error))?;
        let status = reply.status();
        if status.is_server_error() || status.as_u16() == 429 {
            return Err(PlatformError::Transient(format!("Microsoft's sign-in answered {status}")));
        }
        let body: Value = reply.json().await.map_err(unreachable)?;
        match body["access_token"].is_string() {
            true => Ok(body),
            false => Err(self.explain(&body, credential.as_ref())),
        }
    }

    fn sign_in(&self, http: &reqwest::Client, proof: &[(&str, &str)]) -> reqwest::RequestBuilder {
        let EntraApp { login_url, tenant_id, app_id, .. } = &self.app;
        let scope = format!("{}/.default", self.resource);
        let form = [("grant_type", "client_credentials"), ("client_id", app_id), ("scope", &scope)];
        http.post(format!("{login_url}{tenant_id}/oauth2/v2.0/token"))
            .form(&[&form, proof].concat())
    }

    fn ask_host(&self, endpoint: &IdentityEndpoint) -> reqwest::Result<reqwest::RequestBuilder> {
        let (version, header, value) = match &endpoint.secret {
            Some(secret) => ("2019-08-01", "x-identity-header", secret.expose_secret()),
            None => ("2018-02-01", "metadata", "true"),
        };
        let mut url = endpoint.url.clone();
        let query = [
            ("api-version", version),
            ("resource", self.resource),
            ("client_id", &self.app.app_id),
        ];
        url.query_pairs_mut().extend_pairs(query);
        Ok(outbound::local_client()?.get(url).header(header, value))
    }

    fn unanswered(&self, error: reqwest::Error) -> PlatformError {
        let Credential::ManagedIdentity(_) = self.app.credential else { return unreachable(error) };
        let (cause, section) = (outbound::describe(error), self.app.section);
        PlatformError::Transient(format!(
            "the host's identity endpoint did not answer: {cause}; {section}.managed_identity works \
             only in Azure"
        ))
    }

    fn explain(&self, refusal: &Value, credential: Option<&SecretString>) -> PlatformError {
        let at = self.app.section;
        let code = refusal["error"].as_str().unwrap_or("unknown_error");
        let number = refusal["error_codes"][0].as_u64();
        let fix = match (number, code, &self.app.credential) {
            (.., Credential::ManagedIdentity(_)) => {
                format!("assign the managed identity whose client id is {at}.app_id to this host")
            }
            (Some(7_000_229), ..) => format!(
                "the app has no service principal in the tenant; run `az ad sp create --id {}`",
                self.app.app_id
            ),
            (Some(7_000_222), ..) => format!("make a new secret, and set {at}.client_secret to it"),
            (_, "invalid_client", Credential::Secret(_)) => {
                format!("set {at}.client_secret to a current secret's value, not its id")
            }
            (_, "invalid_client", _) => "check the app's federated credential".to_owned(),
            (_, "unauthorized_client", _) => {
                format!("check that {at}.app_id is registered in {at}.tenant_id")
            }
            _ => format!("check {at}.tenant_id, {at}.app_id and {at}.cloud"),
        };
        let words = refusal["error_description"].as_str().or(refusal["message"].as_str());
        let words = words.unwrap_or_default().split("Trace ID").next().unwrap_or_default();
        // The description can quote the credential.
        let mut words = credential
            .map_or_else(|| words.to_owned(), |it| words.replace(it.expose_secret(), "[hidden]"));
        if let Some(number) = number.filter(|_| !words.contains("AADSTS")) {
            words = format!("AADSTS{number} {words}");
        }
        let refusal = with_words(code, &words);
        PlatformError::NeedsOperator(format!(
            "Microsoft's sign-in refused us with {refusal}: {fix}"
        ))
    }
}

fn unreachable(error: reqwest::Error) -> PlatformError {
    let cause = outbound::describe(error);
    PlatformError::Transient(format!("Microsoft's sign-in did not answer: {cause}"))
}

/// In seconds. An Azure host writes its numbers as strings, and may give only the end.
fn lifetime(reply: &Value, now: Timestamp) -> u64 {
    let number = |key: &str| reply[key].as_u64().or_else(|| reply[key].as_str()?.parse().ok());
    let until_end = number("expires_on").map(|end| end.saturating_add_signed(-now.seconds()));
    let longest = 86_400;
    until_end.or(number("expires_in")).unwrap_or(USUAL_LIFETIME_SECONDS).min(longest)
}
