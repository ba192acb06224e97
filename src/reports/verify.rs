//! Verifying the audit chain.

use super::MAX_LIMIT;
use crate::{
    domain::audit::Head,
    store::{AuditQuery, Store, StoreError, Window},
    wire::{Order, Verification},
};

/// Walks the whole chain, a page at a time.
pub async fn verify(store: &Store) -> Result<Verification, StoreError> {
    // Read first: rows added during the walk are checked too, but these must all be there.
    let recorded = store.audit_head().await?;
    let mut head = Head::empty();
    let mut window = Window { after: None, order: Order::Ascending, limit: MAX_LIMIT };
    let first_bad_seq = 'walk: loop {
        let rows = store.audit(&AuditQuery::default(), &window).await?;
        for row in &rows {
            let expected_seq = head.seq + 1;
            if (row.seq == recorded.seq && row.hash != recorded.hash) || !head.follow(row) {
                break 'walk Some(expected_seq);
            }
        }
        if rows.len() < window.limit {
            break (head.seq < recorded.seq).then_some(head.seq + 1);
        }
        window.after = Some(head.seq);
    };
    Ok(Verification { ok: first_bad_seq.is_none(), rows: head.seq, head: head.hash, first_bad_seq })
}
