//! Teams' members, and Entra groups.

use std::sync::Arc;

use http::Method;
use serde_json::{Value, json};

use super::cache::Cache;
use crate::{
    model::domain::person::{Identity, email},
    services::apis::{PlatformError, teams::TeamsApi},
};

/// The most that Graph checks in one call.
const GROUPS_PER_CALL: usize = 20;

pub struct TeamsDirectory {
    api: Arc<TeamsApi>,
    emails: Cache<Option<String>>,
    groups: Cache<Vec<String>>,
}

impl TeamsDirectory {
    pub fn new(api: Arc<TeamsApi>) -> Self {
        Self { api, emails: Cache::new(), groups: Cache::new() }
    }

    /// The address of a full member of the tenant.
    pub async fn email_of(&self, identity: &Identity) -> anyhow::Result<Option<String>> {
        let Some(member) = identity.member.clone() else { return Ok(None) };
        let (api, object_id) = (self.api.clone(), identity.id.clone());
        let look_up = async move {
            let path = ["v3", "conversations", &member.conversation, "members", &member.id];
            match api.connector(Method::GET, &api.settings.service_url, &path, None).await {
                Err(PlatformError::Gone(_)) => Ok(None),
                found => Ok(full_members_email(&found?, &object_id, &api.settings.tenant_id)),
            }
        };
        self.emails.get(&identity.id, look_up).await
    }

    /// The object id of the full member of a channel's team who signs in with this address.
    pub async fn id_of(&self, address: &str, channel: &str) -> anyhow::Result<Option<String>> {
        let (settings, path) =
            (&self.api.settings, ["v3", "conversations", channel, "members", address]);
        let member = match self.api.connector(Method::GET, &settings.service_url, &path, None).await
        {
            Err(PlatformError::Gone(_)) => return Ok(None),
            found => found?,
        };
        let id = member["aadObjectId"].as_str().map(str::to_lowercase);
        Ok(id.filter(|id| {
            full_members_email(&member, id, &settings.tenant_id).as_deref() == Some(address)
        }))
    }

    /// Those of `groups` that hold the user, directly or not. `user` is an object id or a sign-in
    /// name.
    pub async fn groups_of(&self, user: &str, groups: Vec<String>) -> anyhow::Result<Vec<String>> {
        let key = format!("{user} {}", groups.join(" "));
        let (api, user) = (self.api.clone(), user.to_owned());
        let look_up = async move {
            let mut held = Vec::new();
            for ids in groups.chunks(GROUPS_PER_CALL) {
                let path = ["users", &user, "checkMemberGroups"];
                let matched = match api.graph(&path, Some(&json!({ "groupIds": ids }))).await {
                    Err(PlatformError::Gone(_)) => break,
                    matched => matched?,
                };
                let matched = matched["value"].as_array().into_iter().flatten();
                held.extend(matched.filter_map(Value::as_str).map(str::to_lowercase));
            }
            Ok(held)
        };
        self.groups.get(&key, look_up).await
    }
}

/// Teams has no single flag for guests, so any known sign counts, and so does a missing tenant.
fn full_members_email(member: &Value, object_id: &str, tenant: &str) -> Option<String> {
    let field = |name: &str| member[name].as_str().map(str::to_lowercase);
    let is_full = field("aadObjectId")? == object_id
        && field("tenantId")? == tenant
        && field("userRole").is_none_or(|role| role == "user")
        && field("userPrincipalName").is_none_or(|name| !name.contains("#ext#"));
    email(&field("email").filter(|address| !address.is_empty()).or(field("userPrincipalName"))?)
        .filter(|_| is_full)
}
