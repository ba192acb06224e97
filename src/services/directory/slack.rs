//! Slack's members and user groups.

use std::{collections::HashSet, sync::Arc};

use serde_json::Value;

use super::cache::Cache;
use crate::{
    model::domain::person::email,
    services::apis::{PlatformError, slack::SlackApi},
};

pub struct SlackDirectory {
    api: Arc<SlackApi>,
    workspace: Cache<Value>,
    users: Cache<Value>,
    groups: Cache<Arc<HashSet<String>>>,
}

impl SlackDirectory {
    pub fn new(api: Arc<SlackApi>) -> Self {
        Self { api, workspace: Cache::new(), users: Cache::new(), groups: Cache::new() }
    }

    /// The address of a full member.
    pub async fn email_of(&self, id: &str) -> anyhow::Result<Option<String>> {
        let member = self.full_member("users.info", "user", id).await?;
        Ok(member.and_then(|member| email(member["profile"]["email"].as_str()?)))
    }

    /// The id of a full member.
    pub async fn id_of(&self, address: &str) -> anyhow::Result<Option<String>> {
        let member = self.full_member("users.lookupByEmail", "email", address).await?;
        Ok(member.and_then(|member| Some(member["id"].as_str()?.to_owned())))
    }

    pub async fn members_of(&self, group: &str) -> anyhow::Result<Arc<HashSet<String>>> {
        let (api, id) = (self.api.clone(), group.to_owned());
        let look_up = async move {
            let listed = api.call("usergroups.users.list", &[("usergroup", &id)]).await?;
            let users = listed["users"].as_array().into_iter().flatten();
            Ok(Arc::new(users.filter_map(Value::as_str).map(str::to_owned).collect()))
        };
        self.groups.get(group, look_up).await
    }

    async fn full_member(
        &self,
        method: &'static str,
        field: &'static str,
        key: &str,
    ) -> anyhow::Result<Option<Value>> {
        let (api, value) = (self.api.clone(), key.to_owned());
        let user = self.users.get(key, async move {
            match api.call(method, &[(field, &value)]).await {
                Err(PlatformError::NeedsOperator(code))
                    if ["user_not_found", "users_not_found", "user_not_visible"]
                        .contains(&&*code) =>
                {
                    Ok(Value::Null)
                }
                found => Ok(found?["user"].take()),
            }
        });
        let api = self.api.clone();
        let workspace = self.workspace.get("", async move { api.call("auth.test", &[]).await });
        let (user, workspace) = tokio::try_join!(user, workspace)?;
        Ok(is_full_member(&user, &workspace).then_some(user))
    }
}

/// Whether the user is not a guest, a bot, deactivated, or from another organisation.
fn is_full_member(user: &Value, workspace: &Value) -> bool {
    let is_same = |theirs: &Value, ours: &Value| {
        ours.as_str().is_some_and(|id| !id.is_empty()) && theirs == ours
    };
    let is_ours = is_same(&user["team_id"], &workspace["team_id"])
        || is_same(&user["enterprise_user"]["enterprise_id"], &workspace["enterprise_id"]);
    let bars = ["deleted", "is_bot", "is_restricted", "is_ultra_restricted", "is_stranger"];
    is_ours && bars.iter().all(|bar| user[bar] != true) && user["is_email_confirmed"] != false
}
