//! Erasing the text of requests, and finding the requests that hold a text.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use futures_util::future::try_join_all;

use super::{
    App, AppError, Visibility,
    queries::{self, Viewer},
};
use crate::{
    model::{
        domain::{
            audit::{Attestations, AuditEntry, AuditRow, Detail, sha256_hex},
            call::Via,
            change::Change,
            erasure::{Eraser, Sought},
            grant::Grant,
            job::{Job, Task},
            mask::{MaskedText, Masker},
            refusal::Refusal,
            request::{Request, RequestStatus},
            time::Timestamp,
        },
        lifecycle::Draft,
        wire::{ErasureReport, NewErasure, Order, RequestFilter},
    },
    services::{
        blocking,
        config::Bounds,
        store::{Committed, Erasable, StoreError, Window},
    },
};

const SEARCHED_AT_ONCE: usize = 256;
/// Small, so that a click never queues behind much.
const ERASED_AT_ONCE: usize = 32;
const MAX_REASON_CHARS: usize = 500;
const SHRINK_WAIT: Duration = Duration::from_secs(3);

const BEYOND: [&str; 3] = [
    "The hashed columns of the audit log, such as tenant, call and actor, cannot be changed.",
    "Archives, the stream, exports and backups keep what they hold.",
    "Mail, thread replies and webhooks that were sent cannot be taken back.",
];
const OLD_PAGES: &str = "A reader such as a backup still needs the database's old pages. They are \
                         overwritten when it ends.";

pub(super) enum Cause<'a> {
    Age,
    Order { sought: &'a Sought, reason: MaskedText, actor: &'a str },
}

impl App {
    /// Erases every decided request within the viewer's bounds that holds the text. After a failure
    /// it can be run again.
    pub async fn erase(
        &self,
        viewer: &Viewer<'_>,
        actor: &str,
        order: &NewErasure,
    ) -> Result<ErasureReport, AppError> {
        let sought = &Sought::new(&order.matching)?;
        let reason = order.reason.trim();
        if (reason.is_empty() && !order.dry_run) || reason.chars().count() > MAX_REASON_CHARS {
            let fault = format!("reason: must hold 1 to {MAX_REASON_CHARS} characters");
            return Err(Refusal::Invalid(fault).into());
        }
        let reason = Masker::default().text(&sought.cut_from(reason));
        let cause = (!order.dry_run).then_some(Cause::Order { sought, reason, actor });
        let beyond = BEYOND.map(str::to_owned).into();
        let mut report =
            ErasureReport { dry_run: order.dry_run, beyond, ..ErasureReport::default() };

        let all = Window { after: None, order: Order::Ascending, limit: usize::MAX };
        let holds_text = |grant: &Grant| {
            let mut eraser = Eraser::new(Some(sought));
            eraser.needs_whole_words = !viewer.sees_grant(grant);
            eraser.erase_grant(&mut grant.clone());
            eraser.has_found && viewer.visibility.includes(&grant.agent, grant.tenant.as_deref())
        };
        for mut grant in self.grants(all, holds_text).await? {
            report.grants += 1;
            if cause.is_some() {
                Eraser::new(Some(sought)).erase_grant(&mut grant);
                let _ = self.end_grant(&grant, Some(actor), Via::Admin).await?;
            }
        }

        let mut agents = BTreeSet::new();
        let mut window = Window { after: None, order: Order::Ascending, limit: SEARCHED_AT_ONCE };
        loop {
            let page = self.store.stored_requests(false, &window).await?;
            let found = self.holding(viewer, sought, page.requests).await?;
            let (pending, decided): (Vec<_>, Vec<_>) = found.iter().partition(|it| it.is_pending());
            report.pending += pending.len();
            report.requests += decided.len();
            agents.extend(decided.iter().map(|request| request.agent.clone()));
            if let Some(cause) = &cause {
                for some in decided.chunks(ERASED_AT_ONCE) {
                    self.erase_requests(some, cause).await?;
                }
            }
            window.after = page.next;
            if window.after.is_none() {
                break;
            }
        }
        if let unreadable @ 1.. = self.store.set_aside.count() {
            report
                .beyond
                .push(format!("{unreadable} records cannot be read, and were not searched."));
        }
        let Some(cause) = cause else { return Ok(report) };
        if report.requests == 0 {
            let entry = cause.entry(0, &[], self.clock.now());
            let _ = self.store.erase(&[], &[], entry, Vec::new()).await?;
            self.has_erased.notify_one();
        }
        self.redraw_waiting(agents).await?;
        if tokio::time::timeout(SHRINK_WAIT, self.shrink()).await.is_err() {
            report.beyond.push(OLD_PAGES.to_owned());
        }
        Ok(report)
    }

    /// Those of the requests whose record, payload or audit rows hold the text.
    async fn holding(
        &self,
        viewer: &Viewer<'_>,
        sought: &Sought,
        mut requests: Vec<Request>,
    ) -> Result<Vec<Request>, AppError> {
        requests.retain(|request| viewer.visibility.covers(request));
        let mut erasers = blocking::run(true, || {
            let search = |request: &Request| {
                let mut eraser = Eraser::new(Some(sought));
                eraser.needs_whole_words = viewer.person.is_some()
                    && viewer.part(request.clone()).is_none_or(|part| !part.is_whole());
                eraser.erase_request(&mut request.clone());
                (request.id.to_string(), eraser)
            };
            BTreeMap::from_iter(requests.iter().map(search))
        });
        let unfound = erasers.iter().filter(|(_, eraser)| !eraser.has_found);
        let unfound = Vec::from_iter(unfound.map(|(id, _)| id.clone()));
        self.for_each_row(&unfound, |row| {
            if let Some(eraser) = row.request.as_ref().and_then(|id| erasers.get_mut(id)) {
                eraser.erase_detail(&row.detail);
            }
        })
        .await?;
        requests.retain(|request| erasers[request.id.as_str()].has_found);
        Ok(requests)
    }

    async fn for_each_row(
        &self,
        requests: &[String],
        mut visit: impl FnMut(AuditRow),
    ) -> Result<(), StoreError> {
        let mut after = Some(0);
        while let Some(seq) = after {
            let page = self.store.audit_about(requests, seq).await?;
            after = page.rows.last().filter(|_| !page.is_last).map(|row| row.seq);
            blocking::run(true, || page.rows.into_iter().for_each(&mut visit));
        }
        Ok(())
    }

    /// Erases a few decided requests and their audit rows in one commit.
    pub(super) async fn erase_requests(
        &self,
        requests: &[&Request],
        cause: &Cause<'_>,
    ) -> Result<(), AppError> {
        let ids = Vec::from_iter(requests.iter().map(|request| &request.id));
        let mut eraser = Eraser::new(None);
        if let Cause::Order { sought, actor, .. } = cause {
            eraser = Eraser::new(Some(sought));
            let withdraw = |draft: &mut Draft| {
                draft.withdraw_for_erasure(actor);
                Ok(())
            };
            try_join_all(Vec::from_iter(
                ids.iter().map(|id| self.update(Visibility::All, id, withdraw)),
            ))
            .await?;
        }
        let mut ids = Vec::from_iter(ids.iter().map(|id| id.to_string()));
        while !ids.is_empty() {
            let (now, mut stored) =
                (self.clock.now(), self.store.requests_with_payloads(&ids).await?);
            // Another replica may have been first.
            stored.retain(|request| !request.is_erased() || matches!(cause, Cause::Order { .. }));
            ids = stored.iter().map(|request| request.id.to_string()).collect();
            let rows = self.erased_rows(&ids, &mut eraser).await?;
            let cards = stored.iter().flat_map(|request| card_updates(request, now)).collect();
            let requests = Vec::from_iter(stored.into_iter().map(|before| {
                let mut after = before.clone();
                after.erase(&mut eraser, now);
                Erasable { before, after }
            }));
            let entry = cause.entry(requests.len(), &rows, now);
            if ids.is_empty()
                || self.store.erase(&requests, &rows, entry, cards).await? == Committed::Yes
            {
                self.has_erased.notify_one();
                break;
            }
        }
        Ok(())
    }

    /// The rows of these requests that change, as they are to be.
    async fn erased_rows(
        &self,
        requests: &[String],
        eraser: &mut Eraser<'_>,
    ) -> Result<Vec<AuditRow>, AppError> {
        let (mut rows, mut earlier) = (Vec::new(), Attestations::default());
        let mut unattested = None;
        self.for_each_row(requests, |mut row| {
            unattested = unattested.or(earlier.add(&row).err());
            if row.erase(eraser) {
                rows.push(row);
            }
        })
        .await?;
        // Attesting a row anew must not cover up a change to what an earlier erasure left of it.
        match unattested.or(queries::first_unattested(&self.store, &mut earlier).await?) {
            Some(seq) => Err(StoreError::Unreadable(format!("audit row {seq} was changed")).into()),
            None => Ok(rows),
        }
    }

    /// The card of a waiting call quotes the agent's earlier calls.
    async fn redraw_waiting(&self, agents: BTreeSet<String>) -> Result<(), StoreError> {
        if agents.is_empty() {
            return Ok(());
        }
        let bounds = Bounds { agents: Some(agents), tenants: None };
        let filter = RequestFilter { status: Some(RequestStatus::Pending), ..Default::default() };
        for ids in self.store.open_requests(&bounds, &filter).await?.chunks(ERASED_AT_ONCE) {
            let waiting = self.store.outlines(&ids.iter().collect()).await?;
            let jobs = waiting.iter().flat_map(|it| card_updates(it, self.clock.now())).collect();
            let _ = self.store.commit(Change { jobs, ..Change::default() }).await?;
        }
        Ok(())
    }
}

impl Cause<'_> {
    fn entry(&self, requests: usize, rows: &[AuditRow], now: Timestamp) -> AuditEntry {
        let rows = rows.iter().map(|row| (row.seq, sha256_hex(row.detail.text()))).collect();
        let (reason, actor, via) = match self {
            Self::Age => (None, None, Via::Expiry),
            Self::Order { reason, actor, .. } => (Some(reason), Some(*actor), Via::Admin),
        };
        AuditEntry::new(now, &Detail::Erased { reason, requests, rows }).by(actor, via)
    }
}

fn card_updates(request: &Request, now: Timestamp) -> impl Iterator<Item = Job> {
    let in_chat = request.destinations.iter().filter(|to| to.platform.is_chat());
    in_chat.map(move |to| Job::new(request, Task::UpdateCard(to.clone()), now))
}
