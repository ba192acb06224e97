//! Signing a checkpoint of the audit chain, and checking one.

use aws_lc_rs::signature::{ED25519, UnparsedPublicKey};
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use jsonwebtoken::jwk::{AlgorithmParameters, JwkSet};
use subtle::ConstantTimeEq;

use super::key::SigningKey;
use crate::model::domain::{
    audit::Head,
    checkpoint::{Checkpoint, FORMAT, START_FORMAT},
    text::excerpt,
    time::Timestamp,
};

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
    pub fn sign(head: Head, at: Timestamp, key: &SigningKey) -> Self {
        Self::sign_as(FORMAT, head, at, key)
    }

    /// `deleted` is the last row that retention deletes.
    pub fn sign_start(deleted: Head, at: Timestamp, key: &SigningKey) -> Self {
        Self::sign_as(START_FORMAT, deleted, at, key)
    }

    pub fn verify(&self, keys: &JwkSet) -> Result<(), CheckpointError> {
        let key = keys.find(&self.kid).and_then(|key| match &key.algorithm {
            AlgorithmParameters::OctetKeyPair(pair) => URL_SAFE_NO_PAD.decode(&pair.x).ok(),
            _ => None,
        });
        let key = key.ok_or_else(|| CheckpointError::UnknownKey(excerpt(&self.kid, 80)))?;
        let signature = hex::decode(&self.signature).map_err(|_| CheckpointError::Mismatch)?;
        UnparsedPublicKey::new(&ED25519, key)
            .verify(self.signed_text(FORMAT).as_bytes(), &signature)
            .map_err(|_| CheckpointError::Mismatch)
    }

    /// Ed25519 gives the same signature each time, so signing again checks it.
    pub fn is_start_signed_by(&self, key: &SigningKey) -> bool {
        let signature = hex::encode(key.sign(self.signed_text(START_FORMAT).as_bytes()));
        signature.as_bytes().ct_eq(self.signature.as_bytes()).into()
    }

    fn sign_as(
        format: &str,
        Head { seq, hash, .. }: Head,
        at: Timestamp,
        key: &SigningKey,
    ) -> Self {
        let unsigned = Self { seq, hash, at, kid: key.kid(), signature: String::new() };
        Self {
            signature: hex::encode(key.sign(unsigned.signed_text(format).as_bytes())),
            ..unsigned
        }
    }
}
