//! Receipts: short-lived EdDSA JWTs that let a tool's server check an approval for itself.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use jsonwebtoken::{Algorithm, DecodingKey, Validation, errors::ErrorKind, jwk::JwkSet};
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use super::key::SigningKey;
use crate::model::domain::{
    call::Via,
    id::{CallId, RequestId},
    json::RawJson,
    text::excerpt,
    time::Timestamp,
};

pub const LIFETIME_SECONDS: i64 = 300;

/// A JSON Web Key Set, newest key first.
#[derive(Debug, Serialize, ToSchema)]
pub struct KeySet {
    pub keys: Vec<PublicKey>,
}

/// An Ed25519 key, as RFC 8037 writes it.
#[derive(Debug, Serialize, ToSchema)]
pub struct PublicKey {
    pub kty: &'static str,
    pub crv: &'static str,
    pub alg: &'static str,
    #[serde(rename = "use")]
    pub purpose: &'static str,
    pub kid: String,
    pub x: String,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Receipt {
    pub iss: String,
    /// The same in every receipt for one call.
    pub jti: String,
    pub iat: i64,
    pub exp: i64,
    pub agent: String,
    pub tenant: Option<String>,
    pub request: RequestId,
    pub call: CallId,
    pub tool: String,
    /// The arguments are JSON in a string, since JWT libraries round long numbers.
    pub arguments: String,
    pub via: Via,
    pub by: Vec<String>,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum ReceiptError {
    #[error("this is not a receipt: expected an EdDSA JWT with a kid and a receipt's claims")]
    Malformed,
    #[error("the key set has no key \"{0}\": it was retired, or is another server's")]
    UnknownKey(String),
    #[error("the signature does not match: the receipt was altered or forged")]
    Mismatch,
    #[error("the receipt expired {0} s ago")]
    Expired(u64),
}

impl Receipt {
    pub fn sign(&self, key: &SigningKey) -> String {
        let header = json!({ "alg": "EdDSA", "typ": "JWT", "kid": key.kid() });
        let parts = [RawJson::of(&header), RawJson::of(self)];
        let message = parts.map(|part| URL_SAFE_NO_PAD.encode(part.text())).join(".");
        format!("{message}.{}", URL_SAFE_NO_PAD.encode(key.sign(message.as_bytes())))
    }

    pub fn verify(token: &str, keys: &JwkSet, now: Timestamp) -> Result<Self, ReceiptError> {
        let header = jsonwebtoken::decode_header(token).ok();
        let kid = header.and_then(|header| header.kid).ok_or(ReceiptError::Malformed)?;
        let key = keys.find(&kid).and_then(|key| DecodingKey::from_jwk(key).ok());
        let key = key.ok_or_else(|| ReceiptError::UnknownKey(excerpt(&kid, 80)))?;
        // Expiry is checked below, because the library would read the system clock and allow an
        // extra minute.
        let mut validation = Validation::new(Algorithm::EdDSA);
        validation.validate_exp = false;
        let decoded = jsonwebtoken::decode::<Self>(token, &key, &validation);
        let receipt = decoded.map(|token| token.claims).map_err(|error| match error.kind() {
            ErrorKind::InvalidSignature => ReceiptError::Mismatch,
            _ => ReceiptError::Malformed,
        })?;
        if now.seconds() >= receipt.exp {
            return Err(ReceiptError::Expired(now.seconds().abs_diff(receipt.exp)));
        }
        Ok(receipt)
    }
}

pub fn key_set(keys: &[SigningKey]) -> KeySet {
    let public = |key: &SigningKey| PublicKey {
        kty: "OKP",
        crv: "Ed25519",
        alg: "EdDSA",
        purpose: "sig",
        kid: key.kid(),
        x: URL_SAFE_NO_PAD.encode(key.public_key()),
    };
    KeySet { keys: keys.iter().map(public).collect() }
}

#[cfg(test)]
mod tests {
    use jsonwebtoken::{EncodingKey, Header};

    use super::*;

    fn receipt() -> Receipt {
        let claims = json!({
            "iss": "sayso", "jti": "req_1-0", "iat": 1000, "exp": 1300, "agent": "support",
            "request": "req_1", "call": "0", "tool": "pay", "arguments": "{}", "via": "policy",
            "by": [],
        });
        serde_json::from_value(claims).unwrap()
    }

    fn key() -> SigningKey {
        SigningKey::generate().parse().unwrap()
    }

    fn verify(token: &str, key: &SigningKey, second: i64) -> Result<Receipt, ReceiptError> {
        let keys = serde_json::from_value(json!(key_set(std::slice::from_ref(key)))).unwrap();
        Receipt::verify(token, &keys, Timestamp(second * 1_000_000))
    }

    #[test]
    fn a_receipt_holds_until_the_second_it_expires() {
        let key = key();
        let token = receipt().sign(&key);
        assert_eq!(verify(&token, &key, 1299), Ok(receipt()));
        assert_eq!(verify(&token, &key, 1300), Err(ReceiptError::Expired(0)));
    }

    #[test]
    fn the_token_cannot_choose_its_algorithm() {
        let key = key();
        let header = Header { kid: Some(key.kid()), ..Header::new(Algorithm::HS256) };
        let public = EncodingKey::from_secret(key.public_key()).unwrap();
        let keyed_with_public = jsonwebtoken::encode(&header, &receipt(), &public).unwrap();
        let parts = [json!({ "alg": "none", "kid": key.kid() }), json!(receipt())];
        let unsigned = parts.map(|part| URL_SAFE_NO_PAD.encode(part.to_string()) + ".").concat();
        for token in [keyed_with_public, unsigned] {
            assert_eq!(verify(&token, &key, 1000), Err(ReceiptError::Malformed));
        }
    }
}
