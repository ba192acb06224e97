//! Asks the server to verify its log, one range of rows at a time.

use anyhow::ensure;

use super::{Fault, KnownHashes, Matches, Walk, explain, progress_bar};
use crate::{
    agent::client::AdminClient,
    model::{
        domain::audit::Flaw,
        wire::{AuditPage, SeqRange, Verification},
    },
};

const BATCH_ROWS: i64 = 20_000;

pub async fn walk(client: &AdminClient, known_hashes: &mut KnownHashes) -> anyhow::Result<Walk> {
    let bar = progress_bar("{human_pos} of {human_len} rows");
    let (mut last, mut newest_erasure) = (0, None);
    loop {
        // A range ends at each row that a checkpoint names, so that the reply gives that row's
        // hash.
        let next_known = known_hashes.range(last + 1..).next().map_or(i64::MAX, |(seq, _)| *seq);
        let to = next_known.min(last + BATCH_ROWS);
        // Each range starts with the previous one's last row, so that the link between them is
        // checked.
        let range = SeqRange { from: Some(last.max(1)), to: Some(to) };
        let Verification { ok, first, erased_by, rows, total, head, flaw, .. } =
            client.query(&["audit", "verify"], &range).await?;
        newest_erasure = newest_erasure.max(erased_by);
        if let Some(hash) = known_hashes.get_mut(&rows) {
            *hash = Some(head.clone());
        }
        if !ok || rows >= total {
            let fault =
                (!ok).then(|| Fault::Broken(explain(flaw.unwrap_or(Flaw::Changed)).to_owned()));
            let (is_pruned, erased_by) = (first > 1, newest_erasure);
            return Ok(Walk { first, last: rows, head, is_pruned, erased_by, fault });
        }
        ensure!(rows >= to, "the server checked up to row {rows} when asked for {to}");
        last = rows;
        bar.set_length(total.unsigned_abs());
        bar.set_position(last.unsigned_abs());
    }
}

/// Rows after `last` have not been verified.
pub async fn search(
    client: &AdminClient,
    when: &str,
    last: i64,
    matches: &mut Matches,
) -> anyhow::Result<()> {
    let mut cursor = "0".to_owned();
    loop {
        let page: AuditPage =
            client.query(&["audit"], &[("when", when), ("cursor", &cursor)]).await?;
        page.items
            .iter()
            .filter(|row| row.seq <= last)
            .try_for_each(|row| matches.consider(row))?;
        let Some(next) = page.next_cursor else { return Ok(()) };
        cursor = next;
    }
}
