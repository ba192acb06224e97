//! What the HMAC schemes share.

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use crate::model::domain::time::Timestamp;

pub const TOLERANCE_SECONDS: u64 = 300;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum SignatureError {
    #[error("the {0} header is missing")]
    Missing(&'static str),
    #[error("the timestamp must be Unix seconds within 5 minutes of the server's clock")]
    Stale,
    #[error("the signature does not match")]
    Mismatch,
}

pub fn hmac(key: &[u8], parts: &[&[u8]]) -> Hmac<Sha256> {
    let mut mac = Hmac::<Sha256>::new_from_slice(key).expect("HMAC takes a key of any length");
    parts.iter().for_each(|part| mac.update(part));
    mac
}

pub fn hex_hmac(key: &str, text: &str) -> String {
    hex::encode(hmac(key.as_bytes(), &[text.as_bytes()]).finalize().into_bytes())
}

pub fn header<'a>(
    headers: &'a http::HeaderMap,
    name: &'static str,
) -> Result<&'a str, SignatureError> {
    headers.get(name).and_then(|value| value.to_str().ok()).ok_or(SignatureError::Missing(name))
}

pub fn check_age(timestamp: &str, now: Timestamp) -> Result<(), SignatureError> {
    match timestamp.parse::<i64>() {
        Ok(sent) if sent.abs_diff(now.seconds()) <= TOLERANCE_SECONDS => Ok(()),
        _ => Err(SignatureError::Stale),
    }
}
