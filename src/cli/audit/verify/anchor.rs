//! `--checkpoint`: a row's hash, known from outside the log.

use std::{fmt, fs::File, path::Path};

use anyhow::{Context, bail};
use jsonwebtoken::jwk::JwkSet;

use crate::{
    cli::receipt,
    model::{
        domain::{
            checkpoint::{Checkpoint, FORMAT},
            text::is_invisible,
        },
        wire::Page,
    },
};

pub struct Anchor {
    pub seq: i64,
    pub hash: String,
    /// Absent for a bare `SEQ:HASH`.
    checkpoint: Option<Checkpoint>,
    is_checked: bool,
}

/// `given` is the text itself, or a file that holds it.
pub fn read(given: &str) -> anyhow::Result<Vec<Anchor>> {
    let text = if Path::new(given).is_file() {
        receipt::read(File::open(given)?)?
    } else {
        given.to_owned()
    };
    // Chat and mail may break a long word with visible or invisible spaces.
    let text = text.replace(|it: char| it.is_whitespace() || is_invisible(it), "");
    if let Some((seq, hash)) = text.split_once(':')
        && let Ok(seq) = seq.parse()
        && hex::decode(hash).is_ok_and(|bytes| bytes.len() == 32)
    {
        let hash = hash.to_lowercase();
        return Ok(vec![Anchor { seq, hash, checkpoint: None, is_checked: false }]);
    }
    let checkpoints = if let Ok(one) = serde_json::from_str(&text) {
        vec![one]
    } else if let Ok(Page { items, .. }) = serde_json::from_str(&text) {
        items
    } else {
        let each = text.match_indices(FORMAT).map(|(start, _)| Checkpoint::read(&text[start..]));
        each.collect::<Option<_>>().context("the checkpoint is cut short or mistyped")?
    };
    if checkpoints.is_empty() {
        bail!("expected {FORMAT}/… as posted in chat, its JSON, SEQ:HASH, or a file of these");
    }
    let anchor = |checkpoint: Checkpoint| Anchor {
        seq: checkpoint.seq,
        hash: checkpoint.hash.clone(),
        checkpoint: Some(checkpoint),
        is_checked: false,
    };
    Ok(checkpoints.into_iter().map(anchor).collect())
}

impl Anchor {
    pub fn is_signed(&self) -> bool {
        self.checkpoint.is_some()
    }

    pub fn check_signature(&mut self, keys: &JwkSet) -> anyhow::Result<()> {
        if let Some(checkpoint) = &self.checkpoint {
            checkpoint.verify(keys).with_context(|| self.to_string())?;
            self.is_checked = true;
        }
        Ok(())
    }

    pub fn trust(&self) -> String {
        match &self.checkpoint {
            Some(Checkpoint { kid, .. }) if self.is_checked => {
                format!("Its signature is good, by key {}.", kid.escape_debug())
            }
            Some(_) => "Its signature was not checked: give --jwks for that.".to_owned(),
            None => "It has no signature.".to_owned(),
        }
    }
}

impl fmt::Display for Anchor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the checkpoint at row {}", self.seq)?;
        self.checkpoint.iter().try_for_each(|signed| write!(f, " ({})", signed.at.to_minute()))
    }
}
