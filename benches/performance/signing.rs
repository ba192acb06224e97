//! Standard Webhooks, with one key for every agent.

use axum::http::HeaderMap;
use base64::prelude::{BASE64_STANDARD, Engine};
use chrono::Utc;
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use crate::http::{JSON, Request};

const KEY: &[u8; 32] = b"for a benchmark on loopback only";

pub fn secret() -> String {
    format!("whsec_{}", BASE64_STANDARD.encode(KEY))
}

pub fn signed(method: &str, path: &str, id: &str, body: &str) -> Request {
    let timestamp = Utc::now().timestamp().to_string();
    let signature = mac(id, &timestamp, body).finalize().into_bytes();
    let headers = [
        JSON,
        ("webhook-id", id),
        ("webhook-timestamp", &timestamp),
        ("webhook-signature", &format!("v1,{}", BASE64_STANDARD.encode(signature))),
    ];
    Request::new(method, path, &headers, body)
}

/// The `webhook-id`, if the signature is right and recent.
pub fn verify<'a>(headers: &'a HeaderMap, body: &str) -> Option<&'a str> {
    let header = |name| headers.get(name)?.to_str().ok();
    let (id, timestamp) = (header("webhook-id")?, header("webhook-timestamp")?);
    let signature = header("webhook-signature")?.strip_prefix("v1,")?;
    mac(id, timestamp, body).verify_slice(&BASE64_STANDARD.decode(signature).ok()?).ok()?;
    (Utc::now().timestamp().abs_diff(timestamp.parse().ok()?) <= 300).then_some(id)
}

fn mac(id: &str, timestamp: &str, body: &str) -> Hmac<Sha256> {
    let mac = Hmac::new_from_slice(KEY).expect("HMAC takes a key of any length");
    [id, ".", timestamp, ".", body].into_iter().fold(mac, Mac::chain_update)
}
