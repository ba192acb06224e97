//! The tokens with which Teams calls a bot, and the published keys that verify them.

use std::sync::LazyLock;

use aws_lc_rs::hmac;
use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::rsa::{KeyPair, KeySize, PublicKeyComponents};
use aws_lc_rs::signature::{KeyPair as _, RSA_PKCS1_SHA256, RSA_PKCS1_SHA512, RsaEncoding};
use axum::Router;
use axum::extract::State;
use axum::response::Response;
use axum::routing::get;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use serde_json::{Value, json};

use super::Teams;
use super::tenant::{APP, Operation};
use crate::harness::{Json, clock};

const ISSUER: &str = "https://api.botframework.com";

static USUAL_KEY: LazyLock<KeyPair> = LazyLock::new(generate);
static SECOND_KEY: LazyLock<KeyPair> = LazyLock::new(generate);

fn generate() -> KeyPair {
    KeyPair::generate(KeySize::Rsa2048).expect("an RSA key")
}

/// A token that a test can alter before it is signed. The published key ids are `teams`, `webchat`
/// and `unendorsed`, and `new` after a rotation.
#[derive(Clone)]
pub struct Token {
    header: Value,
    claims: Value,
    key: &'static KeyPair,
}

impl Token {
    pub fn for_service(service_url: &str) -> Self {
        let key = &*USUAL_KEY;
        let now = clock::now().timestamp();
        Self {
            header: json!({"alg": "RS256", "typ": "JWT", "kid": "teams"}),
            claims: json!({
                "iss": ISSUER, "aud": APP, "nbf": now - 3_000, "exp": now + 600,
                "serviceurl": service_url,
            }),
            key,
        }
    }

    pub fn header(self, changes: Value) -> Self {
        Self { header: self.header.with(changes), ..self }
    }

    pub fn claims(self, changes: Value) -> Self {
        Self { claims: self.claims.with(changes), ..self }
    }

    pub fn without(mut self, claim: &str) -> Self {
        self.claims.as_object_mut().expect("an object").remove(claim);
        self
    }

    /// Signs with the key that is published only after a rotation.
    pub fn second_key(self) -> Self {
        Self { key: &SECOND_KEY, ..self }
    }

    /// The value of the `Authorization` header, signed as the token's `alg` says.
    pub fn bearer(&self) -> String {
        let text =
            [&self.header, &self.claims].map(|part| BASE64.encode(part.to_string())).join(".");
        let rsa = |padding: &'static dyn RsaEncoding| {
            let mut signature = vec![0; self.key.public_modulus_len()];
            self.key
                .sign(padding, &SystemRandom::new(), text.as_bytes(), &mut signature)
                .expect("a signature");
            signature
        };
        let signature = match self.header["alg"].text() {
            "RS256" => rsa(&RSA_PKCS1_SHA256),
            "RS512" => rsa(&RSA_PKCS1_SHA512),
            // The public key as a shared secret, for a verifier that lets the token choose.
            "HS256" => {
                let secret = hmac::Key::new(hmac::HMAC_SHA256, self.key.public_key().as_ref());
                hmac::sign(&secret, text.as_bytes()).as_ref().to_vec()
            }
            _ => Vec::new(),
        };
        format!("Bearer {text}.{}", BASE64.encode(signature))
    }
}

pub fn published_keys(has_new_key: bool) -> Value {
    let jwk = |id: &str, key: &KeyPair| {
        let PublicKeyComponents::<Vec<u8>> { n, e } = key.public_key().into();
        json!({"kty": "RSA", "use": "sig", "kid": id, "n": BASE64.encode(n), "e": BASE64.encode(e)})
    };
    let for_teams = json!({"endorsements": ["skype", "msteams"]});
    let mut keys = vec![
        jwk("webchat", &USUAL_KEY).with(json!({"endorsements": ["webchat"]})),
        jwk("unendorsed", &USUAL_KEY),
        jwk("teams", &USUAL_KEY).with(for_teams.clone()),
    ];
    keys.extend(has_new_key.then(|| jwk("new", &SECOND_KEY).with(for_teams)));
    json!({"keys": keys})
}

pub fn routes() -> Router<Teams> {
    // The key is generated now, so that no click waits for it.
    LazyLock::force(&USUAL_KEY);
    Router::new().route("/openid", get(metadata)).route("/keys", get(keys))
}

async fn metadata(State(teams): State<Teams>) -> axum::Json<Value> {
    axum::Json(json!({
        "issuer": ISSUER, "jwks_uri": format!("{}/keys", teams.url),
        "id_token_signing_alg_values_supported": ["RS256"],
    }))
}

async fn keys(State(teams): State<Teams>) -> Response {
    teams.answer(Operation::Keys, |tenant| Ok(published_keys(tenant.has_new_key))).await
}
