//! The server's own Ed25519 key, `signing_key`.

use std::str::FromStr;

use aws_lc_rs::signature::{Ed25519KeyPair, KeyPair};
use base64::{Engine, engine::general_purpose::STANDARD};
use hmac::Mac;
use secrecy::{ExposeSecret, SecretBox};
use sha2::{Digest, Sha256};

use super::mac::hmac;

const PREFIX: &str = "whsk_";

pub struct SigningKey {
    seed: SecretBox<[u8; 32]>,
    pair: Ed25519KeyPair,
}

impl SigningKey {
    /// A new key, as the configuration writes it.
    pub fn generate() -> String {
        format!("{PREFIX}{}", STANDARD.encode(rand::random::<[u8; 32]>()))
    }

    pub fn public_key(&self) -> &[u8] {
        self.pair.public_key().as_ref()
    }

    pub fn kid(&self) -> String {
        hex::encode(&Sha256::digest(self.public_key())[..8])
    }

    pub fn sign(&self, message: &[u8]) -> Vec<u8> {
        self.pair.sign(message).as_ref().to_vec()
    }

    /// Derives a secret for one purpose. It reveals neither the key nor another purpose's secret.
    pub fn derive(&self, purpose: &str) -> [u8; 32] {
        hmac(self.seed.expose_secret(), &[purpose.as_bytes()]).finalize().into_bytes().into()
    }
}

impl FromStr for SigningKey {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let bytes = text.strip_prefix(PREFIX).and_then(|rest| STANDARD.decode(rest).ok());
        let seed: [u8; 32] = bytes
            .and_then(|bytes| bytes.try_into().ok())
            .ok_or(format!("expected {PREFIX} and the base64 of 32 random bytes"))?;
        let pair = Ed25519KeyPair::from_seed_unchecked(&seed).map_err(|error| error.to_string())?;
        Ok(Self { seed: SecretBox::new(Box::new(seed)), pair })
    }
}
