//! Checks what remains of erased rows against the `erased` rows that attest it.

use std::collections::BTreeMap;

use serde::Deserialize;
use sha2::{Digest, Sha256};

use super::{AuditRow, Event, to_hex};

/// The erased rows that wait for their attestation, by the `seq` of the row that should give it.
#[derive(Default)]
pub struct Attestations(BTreeMap<i64, Vec<(i64, [u8; 32])>>);

#[derive(Default, Deserialize)]
struct Attested {
    rows: BTreeMap<i64, String>,
}

impl Attestations {
    /// Takes each row in turn. The error is the first earlier row that this one fails to attest.
    pub fn add(&mut self, row: &AuditRow) -> Result<(), i64> {
        if let Some(erasure) = &row.erased {
            if erasure.by <= row.seq {
                return Err(row.seq);
            }
            let remains = Sha256::digest(row.detail.text()).into();
            self.0.entry(erasure.by).or_default().push((row.seq, remains));
        }
        let Some(waiting) = self.0.remove(&row.seq) else { return Ok(()) };
        let attests = row.event == Event::Erased.as_str() && row.erased.is_none() && row.is_sound();
        let detail = attests.then(|| serde_json::from_str(row.detail.text()).ok()).flatten();
        let Attested { rows } = detail.unwrap_or_default();
        let wrong = waiting.iter().find(|(seq, remains)| rows.get(seq) != Some(&to_hex(remains)));
        wrong.map_or(Ok(()), |(seq, _)| Err(*seq))
    }

    /// The attesting rows that have not been seen yet.
    pub fn wanted(&self) -> Vec<i64> {
        self.0.keys().copied().collect()
    }

    pub fn first_unattested(&self) -> Option<i64> {
        self.0.values().flatten().map(|(seq, _)| *seq).min()
    }
}
