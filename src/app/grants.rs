//! Using, listing and revoking grants.

use futures_util::future::join_all;

use super::{App, AppError};
use crate::{
    model::{
        domain::{
            audit::{AuditEntry, Detail, GrantFacts},
            call::Via,
            erasure::Eraser,
            grant::Grant,
            id::GrantId,
            person::Person,
            refusal::Refusal,
        },
        lifecycle::Draft,
        wire::Order,
    },
    services::{
        config::Config,
        store::{Committed, StoreError, Window},
    },
};

#[derive(Clone, Copy)]
pub enum Revoker<'a> {
    Person(&'a Person),
    /// An administrator, with the name that the audit log shows.
    Admin(&'a str),
}

impl App {
    /// Applies matching grants to a copy of the draft, or returns `None` if none match. A grant is
    /// skipped if its giver cannot be looked up.
    pub(super) async fn with_grants<'a>(
        &self,
        config: &Config,
        draft: &Draft<'a>,
    ) -> Result<Option<Box<Draft<'a>>>, AppError> {
        let keys = draft.grant_keys();
        if keys.is_empty() {
            return Ok(None);
        }
        let wanted: Vec<&String> = keys.iter().map(|(_, key)| key).collect();
        let grants = self.store.grants_covering(&wanted, self.clock.now()).await?;
        if grants.is_empty() {
            return Ok(None);
        }
        let givers: Vec<_> =
            grants.iter().map(|grant| self.look_up(config, &grant.giver.identity)).collect();
        let mut granted = Box::new(draft.clone());
        for (grant, giver) in grants.iter().zip(join_all(givers).await) {
            let Ok(giver) = giver else { continue };
            for (position, _) in keys.iter().filter(|(_, key)| *key == grant.key) {
                granted.use_grant(*position, grant, &giver);
            }
        }
        Ok(Some(granted))
    }

    /// Up to `window.limit` live grants that `is_shown` accepts.
    pub async fn grants(
        &self,
        mut window: Window<GrantId>,
        is_shown: impl Fn(&Grant) -> bool,
    ) -> Result<Vec<Grant>, StoreError> {
        let wanted = window.limit;
        let mut shown = Vec::new();
        window.limit = 200;
        loop {
            let mut page = self.store.grants(&window, self.clock.now()).await?;
            let config = self.config();
            page.iter_mut().for_each(|grant| config.prepare_grant(grant));
            let is_last = page.len() < window.limit;
            window.after = page.last().map(|grant| grant.id.clone());
            shown.extend(page.into_iter().filter(&is_shown));
            if is_last || shown.len() >= wanted {
                shown.truncate(wanted);
                return Ok(shown);
            }
        }
    }

    /// A grant that the caller does not see is "not found".
    pub async fn revoke(
        &self,
        sees: impl Fn(&Grant) -> bool,
        id: &GrantId,
        by: Revoker<'_>,
    ) -> Result<Grant, AppError> {
        let mut grant = self.store.grant(id, self.clock.now()).await?;
        grant.iter_mut().for_each(|grant| self.config().prepare_grant(grant));
        let grant = grant.filter(sees).ok_or(AppError::NoSuchGrant)?;
        let (actor, via) = match by {
            Revoker::Admin(name) => (name, Via::Admin),
            Revoker::Person(person) if grant.may_be_revoked_by(person) => {
                (&*person.actor, Via::Person)
            }
            Revoker::Person(_) => return Err(Refusal::NotYourGrant.into()),
        };
        match self.end_grant(&grant, Some(actor), via).await? {
            Committed::Yes => Ok(grant),
            Committed::Conflict | Committed::TooManyPending | Committed::Outdated => {
                Err(AppError::NoSuchGrant)
            }
        }
    }

    /// Revokes an agent's grants, so that a later agent with the same name does not inherit them.
    pub(super) async fn revoke_all_of(&self, agent: &str, by: &str) -> Result<(), StoreError> {
        let all = Window { after: None, order: Order::Ascending, limit: usize::MAX };
        for grant in self.grants(all, |grant| grant.agent == agent).await? {
            let _ = self.end_grant(&grant, Some(by), Via::Admin).await?;
        }
        Ok(())
    }

    pub(super) async fn end_grant(
        &self,
        grant: &Grant,
        actor: Option<&str>,
        via: Via,
    ) -> Result<Committed, StoreError> {
        let mut shown = grant.clone();
        shown.mask_again(&self.config().policy);
        // The row must not bring back what has been erased or deleted.
        let given_on = self.store.outlines(&[&grant.request].into()).await?.pop();
        if given_on.is_none_or(|request| request.is_erased()) {
            Eraser::new(None).erase_grant(&mut shown);
        }
        let detail = Detail::Revoked(GrantFacts::of(&shown));
        let entry = AuditEntry::new(self.clock.now(), &detail).about_grant(grant);
        self.store.revoke(&grant.id, entry.by(actor, via)).await
    }
}
