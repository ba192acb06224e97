//! A person's revocation of a grant, and what it leaves in force.

use serde::Deserialize;

use super::{
    App, AppError, DOUBLE_CLICK, Revoker,
    queries::{self, Viewer},
};
use crate::{
    model::{
        domain::{audit::Event, grant::Grant, id::GrantId, person::Person},
        wire::{AuditFilter, Order, Paging},
    },
    services::store::Window,
};

pub struct Revocation {
    pub tool: String,
    /// The person can see another grant in force for the same tool, agent, tenant and requester.
    pub leaves_another: bool,
}

/// A `revoked` audit row has these fields too.
#[derive(Deserialize)]
struct Revoked {
    id: GrantId,
    agent: String,
    tenant: Option<String>,
    requested_by: Option<String>,
    tool: String,
}

impl App {
    /// Revokes a grant. If the same person has just done so, the answer is the same again.
    pub async fn revoke_as(
        &self,
        viewer: &Viewer<'_>,
        person: &Person,
        id: &GrantId,
    ) -> Result<Revocation, AppError> {
        let is_seen = |grant: &Grant| viewer.sees_grant(grant);
        let revoked = match self.revoke(is_seen, id, Revoker::Person(person)).await {
            Ok(Grant { id, agent, tenant, requested_by, tool, .. }) => {
                Revoked { id, agent, tenant, requested_by, tool }
            }
            Err(AppError::NoSuchGrant) => {
                self.just_revoked(viewer, person, id).await?.ok_or(AppError::NoSuchGrant)?
            }
            Err(failure) => return Err(failure),
        };
        let is_alike = |grant: &Grant| {
            (&grant.agent, &grant.tenant, &grant.requested_by, &grant.tool)
                == (&revoked.agent, &revoked.tenant, &revoked.requested_by, &revoked.tool)
        };
        let one = Window { after: None, order: Order::Descending, limit: 1 };
        let others = self.grants(one, |grant| is_seen(grant) && is_alike(grant)).await?;
        Ok(Revocation { tool: revoked.tool, leaves_another: !others.is_empty() })
    }

    async fn just_revoked(
        &self,
        viewer: &Viewer<'_>,
        person: &Person,
        id: &GrantId,
    ) -> Result<Option<Revoked>, AppError> {
        let filter = AuditFilter {
            event: Some(Event::Revoked),
            actor: Some(person.actor.clone()),
            since: Some((self.clock.now() - DOUBLE_CLICK).to_string()),
            ..AuditFilter::default()
        };
        let newest = Paging { order: Some(Order::Descending), ..Paging::default() };
        let rows = queries::audit(self, viewer, filter, &newest).await?.items;
        let details = rows.iter().map(|row| serde_json::from_str::<Revoked>(row.detail.text()));
        Ok(details.flatten().find(|revoked| revoked.id == *id))
    }
}
