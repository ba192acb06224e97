//! Audit rows and their hash chain. `docs/audit.md` specifies the hash, which is frozen.

mod attestation;
mod detail;

use std::{cmp::Ordering, time::Duration};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

pub use self::attestation::Attestations;
pub use self::detail::{
    CallFacts, ConfigJson, DeliveryFacts, Denial, Detail, GrantFacts, Labels, PersonSnapshot,
    Settled,
};
use super::{
    call::{Call, Via},
    checkpoint::Checkpoint,
    erasure::Eraser,
    grant::Grant,
    json::RawJson,
    named::named_enum,
    request::Request,
    time::Timestamp,
};

const HASH_FORMAT: &str = "sayso-audit-1";

/// Clocks may differ by this much. A time that is further back means that one of them was wrong.
pub const CLOCK_TOLERANCE: Duration = Duration::from_secs(60);

/// The `prev_hash` of the first row.
const GENESIS: &str = "0000000000000000000000000000000000000000000000000000000000000000";

named_enum! {
    Event {
        Requested = "requested",
        Approved = "approved",
        Rejected = "rejected",
        Expired = "expired",
        Cancelled = "cancelled",
        Voted = "voted",
        Edited = "edited",
        Refused = "refused",
        Withdrawn = "withdrawn",
        Revealed = "revealed",
        Granted = "granted",
        Revoked = "revoked",
        Escalated = "escalated",
        Delivered = "delivered",
        DeliveryFailed = "delivery_failed",
        Retried = "retried",
        Claimed = "claimed",
        CancelledLate = "cancelled_late",
        Executed = "executed",
        Configured = "configured",
        Restored = "restored",
        SignedIn = "signed_in",
        Exported = "exported",
        Frozen = "frozen",
        Unfrozen = "unfrozen",
        Erased = "erased",
        Pruned = "pruned",
    }
}

named_enum! {
    Flaw {
        Changed = "changed",
        Removed = "removed",
        Reordered = "reordered",
        Unlinked = "unlinked",
        Unattested = "unattested",
        Unsigned = "unsigned",
    }
}

/// A row of the audit log. Its fields are plain text, so that a row altered in any way can still
/// be read and found wrong.
#[derive(Debug, Clone, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub struct AuditRow {
    pub seq: i64,
    pub at: Timestamp,
    #[schema(value_type = Event)]
    pub event: String,
    pub agent: Option<String>,
    pub tenant: Option<String>,
    pub request: Option<String>,
    pub call: Option<String>,
    pub tool: Option<String>,
    pub actor: Option<String>,
    pub via: Option<String>,
    pub detail: RawJson,
    pub prev_hash: String,
    pub hash: String,
    /// Present once text has been erased from `detail`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub erased: Option<Erasure>,
    /// In an export: a later `erased` row, which is there only to attest rows of the export.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub out_of_sequence: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Erasure {
    /// The `seq` of the `erased` row that attests what remains.
    pub by: i64,
    /// The SHA-256 of the detail as it was, which the row's hash covers.
    pub detail_digest: String,
}

/// A row that has not been appended to the chain yet.
#[derive(Debug, Clone)]
pub struct AuditEntry {
    /// Private, so that its detail can only come from a [`Detail`].
    row: AuditRow,
    /// This is worked out beforehand, to keep the work off the single writer.
    detail_digest: String,
    /// Counted voters, whom the `actor` filter finds too.
    pub voters: Vec<String>,
}

/// The newest row of the chain.
#[derive(Debug, Clone, PartialEq)]
pub struct Head {
    pub seq: i64,
    pub at: Timestamp,
    pub hash: String,
}

impl AuditEntry {
    pub fn new(at: Timestamp, detail: &Detail) -> Self {
        let row = AuditRow {
            seq: 0,
            at,
            event: detail.event().to_string(),
            agent: None,
            tenant: None,
            request: None,
            call: None,
            tool: None,
            actor: None,
            via: None,
            detail: RawJson::of(detail),
            prev_hash: String::new(),
            hash: String::new(),
            erased: None,
            out_of_sequence: false,
        };
        Self { detail_digest: row.detail_digest(), row, voters: Vec::new() }
    }

    pub fn row(&self) -> &AuditRow {
        &self.row
    }

    pub fn about(mut self, request: &Request, call: Option<&Call>) -> Self {
        self.row.agent = Some(request.agent.clone());
        self.row.tenant.clone_from(&request.context.tenant);
        self.row.request = Some(request.id.to_string());
        self.row.call = call.map(|call| storable(call.id.as_str()));
        self.row.tool = call.map(|call| storable(&call.tool));
        self
    }

    pub fn about_grant(mut self, grant: &Grant) -> Self {
        self.row.agent = Some(grant.agent.clone());
        self.row.tenant.clone_from(&grant.tenant);
        self.row.request = Some(grant.request.to_string());
        self.row.tool = Some(storable(&grant.tool));
        self
    }

    pub fn about_agent(mut self, name: &str) -> Self {
        self.row.agent = Some(name.to_owned());
        self
    }

    pub fn by(mut self, actor: Option<&str>, via: Via) -> Self {
        self.row.actor = actor.map(storable);
        self.row.via = Some(via.to_string());
        self
    }
}

/// Escapes NUL, which PostgreSQL's text type cannot hold.
pub fn storable(text: &str) -> String {
    text.replace('\0', "\\u0000")
}

impl Head {
    pub fn empty() -> Self {
        Self { seq: 0, at: Timestamp::EPOCH, hash: GENESIS.to_owned() }
    }

    /// Returns the head after this entry. Its time is not earlier than this one's, so that a range
    /// of dates is a range of `seq`, unless a clock has been put right.
    pub fn after(&self, AuditEntry { row, detail_digest, .. }: &AuditEntry) -> Self {
        let seq = self.seq + 1;
        let at = if self.is_ahead_of(row.at) { row.at } else { row.at.max(self.at) };
        Self { seq, at, hash: row.hash_at(&self.hash, seq, at, detail_digest) }
    }

    pub fn is_ahead_of(&self, now: Timestamp) -> bool {
        self.at > now + CLOCK_TOLERANCE
    }

    pub fn of(row: &AuditRow) -> Self {
        Self { seq: row.seq, at: row.at, hash: row.hash.clone() }
    }

    /// Returns the head that the row claims to follow. The claim is trusted, except for row 1.
    pub fn before(row: &AuditRow) -> Self {
        match row.seq {
            ..=1 => Self::empty(),
            seq => Self { seq: seq - 1, at: row.at, hash: row.prev_hash.clone() },
        }
    }

    pub fn next_seq(&self) -> i64 {
        self.seq.saturating_add(1)
    }

    /// Advances to the row if it is the valid next row. Otherwise returns how the chain is broken.
    pub fn follow(&mut self, row: &AuditRow) -> Result<(), Flaw> {
        let is_sound = row.is_sound();
        match row.seq.cmp(&self.next_seq()) {
            Ordering::Greater if is_sound || row.prev_hash != self.hash => Err(Flaw::Removed),
            _ if !is_sound => Err(Flaw::Changed),
            Ordering::Equal if row.prev_hash != self.hash => Err(Flaw::Unlinked),
            Ordering::Equal => {
                *self = Self::of(row);
                Ok(())
            }
            Ordering::Less | Ordering::Greater => Err(Flaw::Reordered),
        }
    }
}

impl AuditRow {
    /// Whether its hash is that of its fields. What remains of an erased detail is not covered.
    pub fn is_sound(&self) -> bool {
        self.hash == self.hash_at(&self.prev_hash, self.seq, self.at, &self.detail_digest())
    }

    /// Returns whether anything was left to erase. The store fills in which row attests it.
    pub fn erase(&mut self, eraser: &mut Eraser) -> bool {
        let Some(remains) = eraser.erase_detail(&self.detail) else { return false };
        self.erased = Some(Erasure { by: 0, detail_digest: self.detail_digest() });
        self.detail = remains;
        true
    }

    /// The start of the log that a `pruned` row records.
    pub fn start(&self) -> Option<Checkpoint> {
        #[derive(Deserialize)]
        struct Pruned {
            start: Checkpoint,
        }
        let detail = (self.event == Event::Pruned.as_str()).then(|| self.detail.text())?;
        Some(serde_json::from_str::<Pruned>(detail).ok()?.start)
    }

    /// Writes the row as a line of JSON Lines.
    pub fn write_line(&self, text: &mut Vec<u8>) {
        serde_json::to_writer(&mut *text, self).expect("a row has only string keys");
        text.push(b'\n');
    }

    fn detail_digest(&self) -> String {
        match &self.erased {
            Some(erasure) => erasure.detail_digest.clone(),
            None => sha256_hex(self.detail.text()),
        }
    }

    fn hash_at(&self, prev_hash: &str, seq: i64, at: Timestamp, detail_digest: &str) -> String {
        let (seq, at) = (seq.to_string(), String::from(at));
        let fields = [
            Some(HASH_FORMAT),
            Some(prev_hash),
            Some(&seq),
            Some(&at),
            Some(&self.event),
            self.agent.as_deref(),
            self.tenant.as_deref(),
            self.request.as_deref(),
            self.call.as_deref(),
            self.tool.as_deref(),
            self.actor.as_deref(),
            self.via.as_deref(),
            Some(detail_digest),
        ];
        let mut hash = Sha256::new();
        for field in fields {
            hash.update(field.map_or(u32::MAX, |text| text.len() as u32).to_be_bytes());
            hash.update(field.unwrap_or_default());
        }
        to_hex(&hash.finalize().into())
    }
}

pub fn sha256_hex(bytes: impl AsRef<[u8]>) -> String {
    to_hex(&Sha256::digest(bytes).into())
}

/// This is several times as fast as `hex::encode`, and each tool call needs about six digests.
fn to_hex(digest: &[u8; 32]) -> String {
    let mut digits = vec![0; 64];
    hex::encode_to_slice(digest, &mut digits).expect("two digits for each byte");
    String::from_utf8(digits).expect("hex digits")
}
