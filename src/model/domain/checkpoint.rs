//! A signed record of the audit chain's head. `docs/audit.md` specifies its text, which is frozen.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::time::Timestamp;

pub const FORMAT: &str = "sayso-checkpoint-1";
/// The start of the log is signed under another name, so that no checkpoint can pass for one.
pub const START_FORMAT: &str = "sayso-start-1";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Checkpoint {
    pub seq: i64,
    pub hash: String,
    /// When it was made.
    pub at: Timestamp,
    /// Names a key in `/.well-known/jwks.json`.
    pub kid: String,
    /// Ed25519, in hex, of `sayso-checkpoint-1/SEQ/HASH/AT/KID`.
    pub signature: String,
}

impl Checkpoint {
    pub fn signed_text(&self, format: &str) -> String {
        let Self { seq, hash, at, kid, .. } = self;
        format!("{format}/{seq}/{hash}/{at}/{kid}")
    }

    pub fn day(&self) -> i64 {
        self.at.seconds().div_euclid(86_400)
    }

    /// Parses the checkpoint at the start of `text`, and ignores what follows it.
    pub fn read(text: &str) -> Option<Self> {
        let parts: Vec<_> = text.splitn(6, '/').collect();
        let [FORMAT, seq, hash, at, kid, rest] = parts[..] else { return None };
        Some(Self {
            seq: seq.parse().ok()?,
            hash: hash.to_owned(),
            at: at.parse().ok()?,
            kid: kid.to_owned(),
            signature: rest.get(..128).filter(|digits| hex::decode(digits).is_ok())?.to_owned(),
        })
    }
}

/// Writes a single word, which neither a shell nor chat markup alters.
impl fmt::Display for Checkpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.signed_text(FORMAT), self.signature)
    }
}
