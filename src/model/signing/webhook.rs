//! Standard Webhooks, used in both directions between sayso and an agent.

use std::str::FromStr;

use base64::{Engine, prelude::BASE64_STANDARD};
use hmac::Mac;
use http::{HeaderMap, HeaderValue};
use secrecy::{ExposeSecret, SecretSlice};
use subtle::ConstantTimeEq;

use super::mac::{SignatureError, check_age, header, hmac};
use crate::model::domain::time::Timestamp;

const PREFIX: &str = "whsec_";

#[derive(Debug, Clone)]
pub struct WebhookSecret(SecretSlice<u8>);

impl WebhookSecret {
    /// How these key bytes are written in a configuration.
    pub fn encode(key: &[u8; 32]) -> String {
        Self(key.to_vec().into()).reveal()
    }

    /// A secret that tells nothing of this one. Without a dot, no label can be a signed text.
    pub(super) fn derive(&self, label: &str) -> Self {
        Self(
            hmac(self.0.expose_secret(), &[label.as_bytes()])
                .finalize()
                .into_bytes()
                .to_vec()
                .into(),
        )
    }

    /// As it is written in a configuration.
    pub fn reveal(&self) -> String {
        format!("{PREFIX}{}", BASE64_STANDARD.encode(self.0.expose_secret()))
    }

    fn signature(&self, id: &str, timestamp: &str, body: &[u8]) -> String {
        let parts = [id.as_bytes(), b".", timestamp.as_bytes(), b".", body];
        let mac = hmac(self.0.expose_secret(), &parts).finalize().into_bytes();
        format!("v1,{}", BASE64_STANDARD.encode(mac))
    }
}

/// Errors name the fault and never the secret.
impl FromStr for WebhookSecret {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.starts_with("v1,") {
            return Err(format!("the secret must start with {PREFIX}; remove the leading \"v1,\""));
        }
        let encoded =
            text.strip_prefix(PREFIX).ok_or(format!("the secret must start with {PREFIX}"))?;
        let key = BASE64_STANDARD
            .decode(encoded)
            .map_err(|_| format!("the secret is not valid base64 after {PREFIX}"))?;
        match key.len() {
            24..=64 => Ok(Self(key.into())),
            length => {
                Err(format!("the secret holds {length} bytes after {PREFIX}; it needs 24 to 64"))
            }
        }
    }
}

/// The three headers, signed with every secret so that a receiver may hold any one of them.
pub fn sign(secrets: &[WebhookSecret], id: &str, body: &[u8], now: Timestamp) -> HeaderMap {
    let timestamp = now.seconds().to_string();
    let signatures: Vec<String> =
        secrets.iter().map(|secret| secret.signature(id, &timestamp, body)).collect();
    [
        ("webhook-id", id),
        ("webhook-timestamp", &timestamp),
        ("webhook-signature", &signatures.join(" ")),
    ]
    .into_iter()
    .filter_map(|(name, value)| Some((name.parse().ok()?, HeaderValue::from_str(value).ok()?)))
    .collect()
}

/// Returns the signed `webhook-id`.
pub fn verify<'a>(
    secrets: &[WebhookSecret],
    headers: &'a HeaderMap,
    body: &[u8],
    now: Timestamp,
) -> Result<&'a str, SignatureError> {
    let id = header(headers, "webhook-id")?;
    let timestamp = header(headers, "webhook-timestamp")?;
    let sent = header(headers, "webhook-signature")?;
    check_age(timestamp, now)?;
    let matches = secrets.iter().any(|secret| {
        let expected = secret.signature(id, timestamp, body);
        sent.split(' ').any(|one| one.as_bytes().ct_eq(expected.as_bytes()).into())
    });
    if matches { Ok(id) } else { Err(SignatureError::Mismatch) }
}
