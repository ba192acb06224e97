//! Signing a checkpoint of the audit chain, and checking one.

use aws_lc_rs::signature::{ED25519, UnparsedPublicKey};
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use jsonwebtoken::jwk::{AlgorithmParameters, JwkSet};

use super::key::SigningKey;
use crate::model::domain::{audit::Head, checkpoint::Checkpoint, text::excerpt, time::Timestamp};

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum CheckpointError {
    #[error(
        "the key set has no key \"{0}\": it was retired, or is another server's; \
         give --jwks a copy saved at the time"
    )]
    UnknownKey(String),
    #[error("the signature does not match: the checkpoint was altered or forged")]
    Mismatch,
}

impl Checkpoint {
    pub fn sign(Head { seq, hash, .. }: Head, at: Timestamp, key: &SigningKey) -> Self {
        let unsigned = Self { seq, hash, at, kid: key.kid(), signature: String::new() };
        Self { signature: hex::encode(key.sign(unsigned.signed_text().as_bytes())), ..unsigned }
    }

    pub fn verify(&self, keys: &JwkSet) -> Result<(), CheckpointError> {
        let key = keys.find(&self.kid).and_then(|key| match &key.algorithm {
            AlgorithmParameters::OctetKeyPair(pair) => URL_SAFE_NO_PAD.decode(&pair.x).ok(),
            _ => None,
        });
        let key = key.ok_or_else(|| CheckpointError::UnknownKey(excerpt(&self.kid, 80)))?;
        let signature = hex::decode(&self.signature).map_err(|_| CheckpointError::Mismatch)?;
        UnparsedPublicKey::new(&ED25519, key)
            .verify(self.signed_text().as_bytes(), &signature)
            .map_err(|_| CheckpointError::Mismatch)
    }
}
