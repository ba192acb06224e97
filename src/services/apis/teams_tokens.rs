//! Our access tokens for Microsoft's services, by client secret or federated token file.

use std::time::Duration;

use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use tokio::sync::Mutex;

use super::PlatformError;
use crate::{
    model::domain::{text::excerpt, time::Timestamp},
    services::{
        config::{Credential, TeamsSettings},
        outbound,
    },
};

const RENEW_EARLY_SECONDS: u64 = 300;

/// The token for one scope.
pub struct AccessToken {
    scope: String,
    /// The token and the time to renew it. The lock is held while renewing, so that one renewal
    /// serves every caller.
    current: Mutex<Option<(SecretString, Timestamp)>>,
}

impl AccessToken {
    pub fn new(resource: &str) -> Self {
        Self { scope: format!("{resource}/.default"), current: Mutex::default() }
    }

    pub async fn get(
        &self,
        settings: &TeamsSettings,
        http: &reqwest::Client,
        now: Timestamp,
    ) -> Result<SecretString, PlatformError> {
        let mut current = self.current.lock().await;
        if let Some((token, _)) = current.as_ref().filter(|(_, renew_at)| now < *renew_at) {
            return Ok(token.clone());
        }
        let (token, lifetime) = self.request(settings, http).await?;
        let usable = lifetime.saturating_sub(RENEW_EARLY_SECONDS).max(lifetime / 2);
        *current = Some((token.clone(), now + Duration::from_secs(usable)));
        Ok(token)
    }

    pub async fn forget(&self) {
        *self.current.lock().await = None;
    }

    async fn request(
        &self,
        settings: &TeamsSettings,
        http: &reqwest::Client,
    ) -> Result<(SecretString, u64), PlatformError> {
        let mut form = vec![
            ("grant_type", "client_credentials"),
            ("client_id", &settings.app_id),
            ("scope", &self.scope),
        ];
        let assertion;
        match &settings.credential {
            Credential::Secret(secret) => form.push(("client_secret", secret.expose_secret())),
            Credential::FederatedTokenFile(path) => {
                // The file is read each time, because the cluster rotates it.
                assertion = tokio::fs::read_to_string(path).await.map_err(|error| {
                    PlatformError::NeedsOperator(format!(
                        "cannot read teams.federated_token_file {}: {error}",
                        path.display()
                    ))
                })?;
                let kind = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";
                form.extend([
                    ("client_assertion_type", kind),
                    ("client_assertion", assertion.trim()),
                ]);
            }
        }
        let url = format!("{}{}/oauth2/v2.0/token", settings.login_url, settings.tenant_id);
        let unreachable = |error| {
            let cause = outbound::describe(error);
            PlatformError::Transient(format!("Microsoft's sign-in did not answer: {cause}"))
        };
        let reply = http.post(url).form(&form).send().await.map_err(unreachable)?;
        let status = reply.status();
        if status.is_server_error() || status.as_u16() == 429 {
            return Err(PlatformError::Transient(format!("Microsoft's sign-in answered {status}")));
        }
        let body: Value = reply.json().await.map_err(unreachable)?;
        match body["access_token"].as_str() {
            Some(token) => Ok((token.into(), body["expires_in"].as_u64().unwrap_or(600))),
            None => Err(explain(&body)),
        }
    }
}

/// `error_description` is left out, since it can quote the credential.
fn explain(refusal: &Value) -> PlatformError {
    let code = excerpt(refusal["error"].as_str().unwrap_or("unknown_error"), 80);
    let fix = match code.as_str() {
        "invalid_client" => {
            "set teams.client_secret to a current secret's value, not its id, or check the \
             federated credential"
        }
        "unauthorized_client" => "check that teams.app_id is registered in teams.tenant_id",
        _ => "check teams.tenant_id, teams.app_id and teams.cloud",
    };
    PlatformError::NeedsOperator(format!("Microsoft's sign-in refused us with {code}: {fix}"))
}
