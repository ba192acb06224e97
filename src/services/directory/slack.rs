//! Slack's members and user groups.

use std::{collections::HashMap, sync::Arc};

use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::Value;

use super::{
    cache::Cache,
    source::{Answer, Found, Membership, Sought, Source},
};
use crate::{
    model::domain::person::{Identity, Surface, email},
    services::apis::{PlatformError, slack::SlackApi},
};

const LOOK_UPS_AT_ONCE: usize = 10;

/// Each flag that bars an account, and the words for it.
const BARS: [(&str, &str); 5] = [
    ("deleted", "is deactivated"),
    ("is_bot", "is a bot"),
    ("is_restricted", "is a guest"),
    ("is_ultra_restricted", "is a guest"),
    ("is_stranger", "belongs to another organisation"),
];

/// The ids of each user group's members, by its id.
type Groups = Arc<HashMap<String, Vec<String>>>;

pub struct SlackDirectory {
    api: Arc<SlackApi>,
    users: Cache<Found<Value>>,
    groups: Cache<Groups>,
}

impl SlackDirectory {
    pub fn new(api: Arc<SlackApi>) -> Self {
        Self { api, users: Cache::new(), groups: Cache::new() }
    }

    /// One call covers all groups, since Slack allows only 20 a minute about single ones.
    async fn groups(&self) -> Result<Groups, PlatformError> {
        let api = self.api.clone();
        let look_up = async move {
            let listed = api.call("usergroups.list", &[("include_users", "true")]).await?;
            let groups =
                listed["usergroups"].as_array().into_iter().flatten().filter_map(|group| {
                    let users = group["users"].as_array().into_iter().flatten();
                    let users = users.filter_map(Value::as_str).map(str::to_owned).collect();
                    Some((group["id"].as_str()?.to_owned(), users))
                });
            Ok(Arc::new(groups.collect()))
        };
        self.groups.get("", look_up).await
    }

    async fn user(
        &self,
        method: &'static str,
        field: &'static str,
        key: &str,
    ) -> Result<Found<Value>, PlatformError> {
        let (api, value) = (self.api.clone(), key.to_owned());
        let look_up = async move {
            let form = [(field, value.as_str())];
            let (found, workspace) = tokio::join!(api.call(method, &form), api.workspace());
            let absent = ["user_not_found", "users_not_found", "user_not_visible"];
            let user = match found {
                Err(error) if absent.iter().any(|code| error.is(code)) => return Ok(Found::Nobody),
                found => found?["user"].take(),
            };
            Ok(bar(&user, workspace?).map_or(Found::Member(user), Found::Barred))
        };
        self.users.get(key, look_up).await
    }

    async fn address(&self, id: &str) -> Result<Found<String>, PlatformError> {
        Ok(match self.user("users.info", "user", id).await? {
            Found::Member(user) => user["profile"]["email"].as_str().and_then(email).map_or(
                Found::Barred(
                    "shows the app no email address, which takes the scope users:read.email",
                ),
                Found::Member,
            ),
            Found::Barred(why) => Found::Barred(why),
            Found::Nobody => Found::Nobody,
        })
    }
}

impl Source for SlackDirectory {
    fn address_of<'a>(&'a self, identity: &'a Identity) -> Answer<'a, Found<String>> {
        Box::pin(self.address(&identity.id))
    }

    fn account_of<'a>(&'a self, sought: Sought<'a>) -> Answer<'a, Found<Identity>> {
        let member = |id: &str| Found::Member(Identity::new(Surface::Slack, id));
        Box::pin(async move {
            if let Some(id) = sought.id {
                return Ok(member(id));
            }
            Ok(match self.user("users.lookupByEmail", "email", sought.email).await? {
                Found::Member(user) => user["id"].as_str().map_or(Found::Nobody, member),
                Found::Barred(why) => Found::Barred(why),
                Found::Nobody => Found::Nobody,
            })
        })
    }

    fn name_in_groups<'a>(&'a self, sought: Sought<'a>) -> Answer<'a, Option<String>> {
        self.mention_of(sought)
    }

    fn membership<'a>(&'a self, user: &'a str, groups: &'a [String]) -> Answer<'a, Membership> {
        Box::pin(async move {
            let (known, mut membership) = (self.groups().await?, Membership::default());
            for id in groups {
                match known.get(id) {
                    Some(users) if users.iter().any(|it| it == user) => {
                        membership.held.push(id.clone())
                    }
                    Some(_) => {}
                    None => membership.missing.push(id.clone()),
                }
            }
            Ok(membership)
        })
    }

    fn members_of<'a>(&'a self, group: &'a str, limit: usize) -> Answer<'a, Vec<String>> {
        Box::pin(async move {
            let groups = self.groups().await?;
            let users =
                groups.get(group).ok_or_else(|| PlatformError::Gone("no_such_subteam".into()))?;
            let look_ups = Vec::from_iter(users.iter().take(limit).map(|id| self.address(id)));
            let found: Vec<_> =
                stream::iter(look_ups).buffered(LOOK_UPS_AT_ONCE).try_collect().await?;
            Ok(found.into_iter().filter_map(Found::member).collect())
        })
    }

    fn mention_of<'a>(&'a self, sought: Sought<'a>) -> Answer<'a, Option<String>> {
        Box::pin(async move { Ok(self.account_of(sought).await?.member().map(|it| it.id)) })
    }

    fn can_notify_groups(&self) -> bool {
        true
    }
}

/// Why the user is no full member of the workspace.
fn bar(user: &Value, workspace: &Value) -> Option<&'static str> {
    let is_same = |theirs: &Value, ours: &Value| {
        ours.as_str().is_some_and(|id| !id.is_empty()) && theirs == ours
    };
    let is_ours = is_same(&user["team_id"], &workspace["team_id"])
        || is_same(&user["enterprise_user"]["enterprise_id"], &workspace["enterprise_id"]);
    let flagged = BARS.iter().find(|(flag, _)| user[flag] == true).map(|(_, words)| *words);
    let is_unconfirmed = user["is_email_confirmed"] == false;
    flagged
        .or((!is_ours).then_some("belongs to another organisation"))
        .or(is_unconfirmed.then_some("has an unconfirmed address (is_email_confirmed is false)"))
}
