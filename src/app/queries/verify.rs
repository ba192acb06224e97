//! Verifying the audit chain, and listing its checkpoints.

use super::{MAX_LIMIT, page, window};
use crate::{
    app::{App, AppError},
    model::{
        domain::{
            audit::{Flaw, Head},
            checkpoint::Checkpoint,
            refusal::Refusal,
        },
        wire::{Order, Page, Paging, SeqRange, Verification},
    },
    services::store::{AuditQuery, StoreError, Window},
};

/// Walks the chain, or a stretch of it, a page at a time.
pub async fn verify(app: &App, range: SeqRange) -> Result<Verification, AppError> {
    let store = &app.store;
    // Read the head first. Rows up to it must all exist, and later rows are checked if found.
    let recorded = store.audit_head().await?;
    let from = range.from.unwrap_or(1);
    let to = range.to.unwrap_or(i64::MAX);
    if !(1..=recorded.seq.max(1).min(to)).contains(&from) {
        return Err(Refusal::Invalid("from: must be a row of the log, up to `to`".into()).into());
    }
    let mut head = Head { seq: from - 1, ..Head::empty() };
    // From the start there is no lower bound, so that a row numbered 0 or less is found too.
    let after = (from > 1).then_some(head.seq);
    let mut window = Window { after, order: Order::Ascending, limit: MAX_LIMIT };
    let flaw = 'walk: loop {
        let rows = store.audit(&AuditQuery::default(), &window).await?;
        for row in &rows {
            if row.seq == from {
                head = Head::before(row);
            }
            if row.seq == recorded.seq && head.seq + 1 == row.seq && row.hash != recorded.hash {
                break 'walk Some(Flaw::Changed);
            }
            if let Err(flaw) = head.follow(row) {
                break 'walk Some(flaw);
            }
            if head.seq == to {
                break 'walk None;
            }
        }
        if rows.len() < window.limit {
            break (head.seq < recorded.seq).then_some(Flaw::Removed);
        }
        window.after = Some(head.seq);
    };
    Ok(Verification {
        ok: flaw.is_none(),
        rows: head.seq,
        total: recorded.seq.max(head.seq),
        head: head.hash,
        first_bad_seq: flaw.map(|_| head.seq + 1),
        flaw,
    })
}

pub async fn checkpoints(app: &App, paging: &Paging) -> Result<Page<Checkpoint>, AppError> {
    let window = window(paging, Order::Descending, |cursor| cursor.parse().ok())?;
    Ok(page(app.store.checkpoints(&window).await?, &window, |one| one.day().to_string()))
}

/// How many rows the audit log has.
pub async fn audit_length(app: &App) -> Result<i64, StoreError> {
    Ok(app.store.audit_head().await?.seq)
}
