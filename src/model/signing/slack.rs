//! Slack's request signing.

use hmac::Mac;
use http::HeaderMap;
use secrecy::{ExposeSecret, SecretString};

use super::mac::{SignatureError, check_age, header, hmac};
use crate::model::domain::time::Timestamp;

pub fn verify(
    secret: &SecretString,
    headers: &HeaderMap,
    body: &[u8],
    now: Timestamp,
) -> Result<(), SignatureError> {
    let timestamp = header(headers, "x-slack-request-timestamp")?;
    let signature = header(headers, "x-slack-signature")?;
    check_age(timestamp, now)?;
    let sent = signature.strip_prefix("v0=").and_then(|digits| hex::decode(digits).ok());
    hmac(secret.expose_secret().as_bytes(), &[b"v0:", timestamp.as_bytes(), b":", body])
        .verify_slice(&sent.ok_or(SignatureError::Mismatch)?)
        .map_err(|_| SignatureError::Mismatch)
}
