//! The Bot Framework's bearer tokens. A token proves only that Microsoft sent a request for this
//! bot: it names no user or tenant, and does not sign the body.

use std::collections::HashMap;

use http::HeaderMap;
use jsonwebtoken::{Algorithm, DecodingKey, Validation, errors::ErrorKind};
use serde::Deserialize;
use serde_json::Value;

use super::mac::{TOLERANCE_SECONDS, header};
use crate::model::domain::time::Timestamp;

const CHANNEL: &str = "msteams";

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum TokenError {
    #[error("the Authorization header must hold a bearer token")]
    Missing,
    #[error("the token must be an RS256 JWT with kid, iss, aud, exp and serviceurl")]
    Malformed,
    #[error("the token's key is not one that the Bot Framework publishes")]
    UnknownKey,
    #[error("the token's signature does not match")]
    Mismatch,
    #[error("the token's issuer is not the Bot Framework of teams.cloud")]
    Issuer,
    #[error("the token's audience is not teams.app_id")]
    Audience,
    #[error("the token has expired or is not valid yet, by the server's clock")]
    Stale,
    #[error("the token is for another serviceUrl than the activity's")]
    ServiceUrl,
    #[error("the activity must come from Teams, under a key that is endorsed for Teams")]
    NotEndorsed,
}

#[derive(Clone)]
pub struct SigningKey {
    key: DecodingKey,
    is_endorsed: bool,
}

/// The RSA keys of a published key set, by id. Entries of other kinds are passed over.
pub fn keys(document: &Value) -> HashMap<String, SigningKey> {
    let read = |entry: &Value| {
        let key = DecodingKey::from_rsa_components(entry["n"].as_str()?, entry["e"].as_str()?);
        let is_endorsed =
            entry["endorsements"].as_array().is_some_and(|list| list.contains(&CHANNEL.into()));
        Some((entry["kid"].as_str()?.to_owned(), SigningKey { key: key.ok()?, is_endorsed }))
    };
    document["keys"].as_array().into_iter().flatten().filter_map(read).collect()
}

/// A token that has not been checked yet.
pub struct Token<'a> {
    text: &'a str,
    pub key_id: String,
}

/// The claims of a valid token. The activity must still pass [`VerifiedToken::covers`].
#[derive(Debug)]
pub struct VerifiedToken {
    service_url: String,
    is_endorsed: bool,
}

#[derive(Deserialize)]
struct Claims {
    iss: String,
    aud: String,
    exp: i64,
    nbf: Option<i64>,
    serviceurl: String,
}

impl<'a> Token<'a> {
    pub fn read(headers: &'a HeaderMap) -> Result<Self, TokenError> {
        let (_, text) = (header(headers, "authorization").ok())
            .and_then(|value| value.split_once(' '))
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
            .ok_or(TokenError::Missing)?;
        let head = jsonwebtoken::decode_header(text).ok();
        let key_id = head.filter(|head| head.alg == Algorithm::RS256).and_then(|head| head.kid);
        Ok(Self { text, key_id: key_id.ok_or(TokenError::Malformed)? })
    }

    pub fn verify(
        &self,
        key: &SigningKey,
        issuer: &str,
        app_id: &str,
        now: Timestamp,
    ) -> Result<VerifiedToken, TokenError> {
        // The library checks the signature only, since it would read the system's clock.
        let mut validation = Validation::new(Algorithm::RS256);
        validation.validate_exp = false;
        validation.validate_aud = false;
        let decoded = jsonwebtoken::decode::<Claims>(self.text, &key.key, &validation);
        let claims = decoded.map(|token| token.claims).map_err(|error| match error.kind() {
            ErrorKind::InvalidSignature => TokenError::Mismatch,
            _ => TokenError::Malformed,
        })?;
        let now = now.seconds();
        let skew = TOLERANCE_SECONDS as i64;
        if claims.iss != issuer {
            Err(TokenError::Issuer)
        } else if !claims.aud.eq_ignore_ascii_case(app_id) {
            Err(TokenError::Audience)
        } else if claims.exp <= now - skew || claims.nbf.is_some_and(|nbf| nbf > now + skew) {
            Err(TokenError::Stale)
        } else {
            Ok(VerifiedToken { service_url: claims.serviceurl, is_endorsed: key.is_endorsed })
        }
    }
}

impl VerifiedToken {
    /// Takes the activity's `serviceUrl` and `channelId`.
    pub fn covers(&self, service_url: &str, channel_id: &str) -> Result<(), TokenError> {
        if service_url.is_empty() || service_url != self.service_url {
            Err(TokenError::ServiceUrl)
        } else if channel_id != CHANNEL || !self.is_endorsed {
            Err(TokenError::NotEndorsed)
        } else {
            Ok(())
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::LazyLock;

    use aws_lc_rs::{
        rand::SystemRandom,
        rsa::{KeyPair, KeySize},
        signature::{KeyPair as _, RSA_PKCS1_SHA256},
    };
    use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};
    use serde_json::json;

    use super::{TokenError::*, *};

    const NOW: i64 = 1_800_000_000;
    const ISSUER: &str = "https://api.botframework.com";
    const SERVICE: &str = "https://smba.trafficmanager.net/emea/";
    static PAIR: LazyLock<KeyPair> = LazyLock::new(|| KeyPair::generate(KeySize::Rsa2048).unwrap());

    /// A valid token with these claims changed. `null` removes a claim.
    fn token(algorithm: &str, changes: Value) -> String {
        let mut claims =
            json!({ "iss": ISSUER, "aud": "app", "exp": NOW + 60, "serviceurl": SERVICE });
        let members = claims.as_object_mut().unwrap();
        members.extend(changes.as_object().unwrap().clone());
        members.retain(|_, value| !value.is_null());
        let parts = [json!({ "alg": algorithm, "kid": "k" }), claims];
        let message = parts.map(|part| BASE64.encode(part.to_string())).join(".");
        let mut signature = vec![0; PAIR.public_modulus_len()];
        PAIR.sign(&RSA_PKCS1_SHA256, &SystemRandom::new(), message.as_bytes(), &mut signature)
            .unwrap();
        format!("{message}.{}", BASE64.encode(signature))
    }

    fn check(token: &str, endorsements: Value) -> Result<VerifiedToken, TokenError> {
        let public = PAIR.public_key();
        let keys = keys(&json!({ "keys": [{ "kid": "other", "kty": "EC" }, {
            "kid": "k",
            "n": BASE64.encode(public.modulus().big_endian_without_leading_zero()),
            "e": BASE64.encode(public.exponent().big_endian_without_leading_zero()),
            "endorsements": endorsements,
        }] }));
        let bearer = format!("Bearer {token}").parse().unwrap();
        let headers = HeaderMap::from_iter([(http::header::AUTHORIZATION, bearer)]);
        let token = Token::read(&headers)?;
        token.verify(&keys[&token.key_id], ISSUER, "app", Timestamp(NOW * 1_000_000))
    }

    #[test]
    fn every_claim_is_checked() {
        for (changes, expected) in [
            (json!({}), None),
            (json!({ "exp": NOW - 299, "nbf": NOW + 300 }), None),
            (json!({ "exp": NOW - 300 }), Some(Stale)),
            (json!({ "nbf": NOW + 301 }), Some(Stale)),
            (json!({ "exp": null }), Some(Malformed)),
            (json!({ "iss": "https://sts.windows.net/tenant/" }), Some(Issuer)),
            (json!({ "aud": "another" }), Some(Audience)),
            (json!({ "aud": null }), Some(Malformed)),
            (json!({ "serviceurl": null, "serviceUrl": SERVICE }), Some(Malformed)),
        ] {
            let outcome = check(&token("RS256", changes.clone()), json!([CHANNEL]));
            assert_eq!(outcome.err(), expected, "{changes}");
        }
    }

    #[test]
    fn only_an_rs256_signature_over_these_claims_passes() {
        for algorithm in ["none", "HS256", "RS384"] {
            assert_eq!(check(&token(algorithm, json!({})), json!([])).err(), Some(Malformed));
        }
        let one = token("RS256", json!({}));
        let other = token("RS256", json!({ "nbf": 1 }));
        let mixed = [one.rsplit_once('.').unwrap().0, other.rsplit_once('.').unwrap().1].join(".");
        assert_eq!(check(&mixed, json!([CHANNEL])).err(), Some(Mismatch));
        assert_eq!(Token::read(&HeaderMap::new()).err(), Some(Missing));
    }

    #[test]
    fn a_token_covers_one_service_url_and_only_teams() {
        let token = token("RS256", json!({}));
        let verified = check(&token, json!(["webchat", CHANNEL])).unwrap();
        assert_eq!(verified.covers(SERVICE, CHANNEL), Ok(()));
        assert_eq!(verified.covers(SERVICE.trim_end_matches('/'), CHANNEL), Err(ServiceUrl));
        assert_eq!(verified.covers("https://smba.trafficmanager.net/", CHANNEL), Err(ServiceUrl));
        assert_eq!(verified.covers(SERVICE, "webchat"), Err(NotEndorsed));
        for endorsements in [json!(["webchat"]), json!([]), Value::Null] {
            let verified = check(&token, endorsements).unwrap();
            assert_eq!(verified.covers(SERVICE, CHANNEL), Err(NotEndorsed));
        }
    }
}
