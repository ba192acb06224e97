//! Verifying the audit chain, and listing its checkpoints.

use super::{MAX_LIMIT, page, window};
use crate::{
    app::{App, AppError},
    model::{
        domain::{
            audit::{Attestations, Flaw, Head},
            checkpoint::Checkpoint,
            refusal::Refusal,
        },
        wire::{Order, Page, Paging, SeqRange, Verification},
    },
    services::store::{AuditQuery, AuditRows, Store, StoreError, Window},
};

/// Walks the chain, or a stretch of it, a page at a time.
pub async fn verify(app: &App, range: SeqRange) -> Result<Verification, AppError> {
    loop {
        let start = app.store.audit_start().await?;
        let verification = verify_from(app, start.as_ref(), &range).await?;
        // Rows that retention deletes during the walk look as if they had been removed.
        if verification.ok || app.store.audit_start().await? == start {
            return Ok(verification);
        }
    }
}

async fn verify_from(
    app: &App,
    start: Option<&Checkpoint>,
    range: &SeqRange,
) -> Result<Verification, AppError> {
    // Read the head first. Rows up to it must all exist, and later rows are checked if found.
    let recorded = app.store.audit_head().await?;
    let (from, to) = (range.from.unwrap_or(1), range.to.unwrap_or(i64::MAX));
    if !(1..=recorded.seq.max(1).min(to)).contains(&from) {
        return Err(Refusal::Invalid("from: must be a row of the log, up to `to`".into()).into());
    }
    let keys = &app.config().signing_keys;
    let is_signed = |start: &Checkpoint| keys.iter().any(|key| start.is_start_signed_by(key));
    let head = match start.filter(|start| is_signed(start)) {
        Some(start) => Head { seq: start.seq, hash: start.hash.clone(), ..Head::empty() },
        None => Head::empty(),
    };
    let first = head.next_seq();
    let mut walk = Walk { head, recorded, erased_by: None };
    let flaw = if start.is_some_and(|start| !is_signed(start)) {
        Some(Flaw::Unsigned)
    } else if to < first {
        None
    } else {
        walk.follow(&app.store, (from > first).then_some(from), to).await?
    };
    let Walk { head, recorded, erased_by } = walk;
    Ok(Verification {
        ok: flaw.is_none(),
        first,
        erased_by,
        rows: head.seq,
        total: recorded.seq.max(head.seq),
        head: head.hash,
        first_bad_seq: flaw.map(|_| head.seq + 1),
        flaw,
    })
}

struct Walk {
    /// The last sound row.
    head: Head,
    recorded: Head,
    erased_by: Option<i64>,
}

impl Walk {
    /// From the start there is no lower bound, so that a row put before the start is found too.
    async fn follow(
        &mut self,
        store: &Store,
        from: Option<i64>,
        to: i64,
    ) -> Result<Option<Flaw>, StoreError> {
        let after = from.map(|from| from - 1);
        self.head.seq = after.unwrap_or(self.head.seq);
        let mut window = Window { after, order: Order::Ascending, limit: MAX_LIMIT };
        let query = AuditQuery { last: Some(to), ..AuditQuery::default() };
        loop {
            let AuditRows { rows, is_last } = store.audit(&query, &window).await?;
            let mut attestations = Attestations::default();
            let on_page = rows.iter().filter_map(|row| attestations.add(row).err()).min();
            let beyond = first_unattested(store, &mut attestations).await?;
            let unattested = on_page.into_iter().chain(beyond).min();
            for row in &rows {
                if Some(row.seq) == from {
                    self.head = Head::before(row);
                }
                let is_next = row.seq == self.head.next_seq();
                if is_next && row.seq == self.recorded.seq && row.hash != self.recorded.hash {
                    return Ok(Some(Flaw::Changed));
                }
                if is_next && Some(row.seq) == unattested {
                    return Ok(Some(Flaw::Unattested));
                }
                if let Err(flaw) = self.head.follow(row) {
                    return Ok(Some(flaw));
                }
                self.erased_by = self.erased_by.max(row.erased.as_ref().map(|it| it.by));
            }
            if is_last {
                return Ok((self.head.seq < self.recorded.seq.min(to)).then_some(Flaw::Removed));
            }
            window.after = Some(self.head.seq);
        }
    }
}

/// Reads the attesting rows that are still wanted, and returns the first row that they do not attest.
pub async fn first_unattested(
    store: &Store,
    attestations: &mut Attestations,
) -> Result<Option<i64>, StoreError> {
    let mut unattested = Vec::new();
    for seq in attestations.wanted() {
        unattested.extend(store.audit_row(seq).await?.and_then(|row| attestations.add(&row).err()));
    }
    Ok(unattested.into_iter().chain(attestations.first_unattested()).min())
}

pub async fn checkpoints(app: &App, paging: &Paging) -> Result<Page<Checkpoint>, AppError> {
    let window = window(paging, Order::Descending, |cursor| cursor.parse().ok())?;
    Ok(page(app.store.checkpoints(&window).await?, &window, |one| one.day().to_string()))
}

/// How many rows have been written to the audit log.
pub async fn audit_length(app: &App) -> Result<i64, StoreError> {
    Ok(app.store.audit_head().await?.seq)
}
