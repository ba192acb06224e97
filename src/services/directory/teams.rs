//! Teams' members, and Entra groups.

use std::sync::Arc;

use http::Method;
use serde_json::{Value, json};

use super::{
    cache::Cache,
    source::{Answer, Found, Membership, Sought, Source},
};
use crate::{
    model::domain::person::{Identity, Member, Surface, email},
    services::apis::{PlatformError, teams::TeamsApi},
};

/// The most that Graph checks in one call.
const GROUPS_PER_CALL: usize = 20;
const ROSTER_PAGE_SIZE: &str = "500";
const ROSTER_PAGES: usize = 20;

/// What the Connector says of a member, in lower case but for `id`.
#[derive(Clone)]
struct Profile {
    id: String,
    object_id: String,
    address: Option<String>,
    bar: Option<&'static str>,
}

pub struct TeamsDirectory {
    api: Arc<TeamsApi>,
    members: Cache<Option<Profile>>,
    rosters: Cache<Arc<Vec<Profile>>>,
    /// The groups that hold a user, and the addresses in a group.
    groups: Cache<Vec<String>>,
}

impl TeamsDirectory {
    pub fn new(api: Arc<TeamsApi>) -> Self {
        Self { api, members: Cache::new(), rosters: Cache::new(), groups: Cache::new() }
    }

    /// `member.id` may also be an object id or a sign-in name.
    async fn profile(&self, key: &str, member: Member) -> Result<Option<Profile>, PlatformError> {
        let api = self.api.clone();
        let look_up = async move {
            let server = member.server.and_then(|url| api.trusted(&url)).unwrap_or(api.region());
            let path = ["v3", "conversations", &member.conversation, "members", &member.id];
            match api.connector(Method::GET, &server, &path, None).await {
                Err(PlatformError::Gone(_)) => Ok(None),
                found => Ok(read_profile(&found?, &api.settings.app.tenant_id)),
            }
        };
        self.members.get(key, look_up).await
    }

    async fn roster(&self, channel: &str) -> Result<Arc<Vec<Profile>>, PlatformError> {
        let (api, id) = (self.api.clone(), channel.to_owned());
        let look_up = async move {
            let (mut profiles, mut next) = (Vec::new(), None);
            for _ in 0..ROSTER_PAGES {
                let mut server = api.region();
                let token = next.iter().map(|token: &String| ("continuationToken", token));
                server
                    .query_pairs_mut()
                    .append_pair("pageSize", ROSTER_PAGE_SIZE)
                    .extend_pairs(token);
                let path = ["v3", "conversations", &id, "pagedmembers"];
                let page = api.connector(Method::GET, &server, &path, None).await?;
                let members = page["members"].as_array().into_iter().flatten();
                profiles
                    .extend(members.filter_map(|it| read_profile(it, &api.settings.app.tenant_id)));
                let token = page["continuationToken"].as_str().filter(|it| !it.is_empty());
                if token.is_none() || token == next.as_deref() {
                    break;
                }
                next = token.map(str::to_owned);
            }
            Ok(Arc::new(profiles))
        };
        self.rosters.get(channel, look_up).await
    }

    /// Teams finds one member by their sign-in name, which can differ from their address.
    async fn in_channel(
        &self,
        channel: &str,
        sought: Sought<'_>,
    ) -> Result<Option<Profile>, PlatformError> {
        let name = sought.id.unwrap_or(sought.email);
        let is_sought = |it: &Profile| match sought.id {
            Some(id) => it.object_id == id,
            None => it.address.as_deref() == Some(sought.email),
        };
        let member = Member { conversation: channel.to_owned(), id: name.to_owned(), server: None };
        let found = self.profile(&format!("{channel} {name}"), member).await?.filter(is_sought);
        if found.is_some() || sought.id.is_some() {
            return Ok(found);
        }
        let roster = self.roster(channel).await?;
        Ok(roster.iter().filter(|it| is_sought(it)).min_by_key(|it| it.bar.is_some()).cloned())
    }

    /// A channel that the app has not joined yet hides nobody who is in another.
    async fn find(&self, sought: Sought<'_>) -> Result<Found<Identity>, PlatformError> {
        for channel in sought.near {
            let profile = match self.in_channel(channel, sought).await {
                Err(error) if error.is_temporary() => return Err(error),
                found => found.ok().flatten(),
            };
            let Some(Profile { id, object_id, bar, .. }) = profile else { continue };
            if let Some(why) = bar.filter(|_| sought.id.is_none()) {
                return Ok(Found::Barred(why));
            }
            let member = Some(Member { conversation: channel.clone(), id, server: None });
            return Ok(Found::Member(Identity { surface: Surface::Teams, id: object_id, member }));
        }
        Ok(Found::Nobody)
    }
}

impl Source for TeamsDirectory {
    fn address_of<'a>(&'a self, identity: &'a Identity) -> Answer<'a, Found<String>> {
        Box::pin(async move {
            let Some(member) = identity.member.clone() else { return Ok(Found::Nobody) };
            Ok(match self.profile(&identity.id, member).await? {
                Some(profile) if profile.object_id != identity.id => Found::Nobody,
                Some(Profile { bar: Some(why), .. }) => Found::Barred(why),
                Some(Profile { address: Some(address), .. }) => Found::Member(address),
                Some(_) => Found::Barred("has no email address"),
                None => Found::Nobody,
            })
        })
    }

    fn account_of<'a>(&'a self, sought: Sought<'a>) -> Answer<'a, Found<Identity>> {
        Box::pin(async move {
            Ok(match (self.find(sought).await?, sought.id) {
                (Found::Nobody, Some(id)) => Found::Member(Identity::new(Surface::Teams, id)),
                (found, _) => found,
            })
        })
    }

    /// For someone in none of the channels, Graph is tried with their address as the sign-in name.
    fn name_in_groups<'a>(&'a self, sought: Sought<'a>) -> Answer<'a, Option<String>> {
        Box::pin(async move {
            if let Some(id) = sought.id {
                return Ok(Some(id.to_owned()));
            }
            Ok(match self.find(sought).await? {
                Found::Member(identity) => Some(identity.id),
                Found::Barred(_) => None,
                Found::Nobody => Some(sought.email.to_owned()),
            })
        })
    }

    fn membership<'a>(&'a self, user: &'a str, groups: &'a [String]) -> Answer<'a, Membership> {
        let key = format!("{user} {}", groups.join(" "));
        let (api, user, groups) = (self.api.clone(), user.to_owned(), groups.to_vec());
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
        Box::pin(async move {
            Ok(Membership { held: self.groups.get(&key, look_up).await?, missing: Vec::new() })
        })
    }

    fn members_of<'a>(&'a self, group: &'a str, limit: usize) -> Answer<'a, Vec<String>> {
        let (api, id) = (self.api.clone(), group.to_owned());
        let look_up = async move {
            let page = api.graph(&["groups", &id, "transitiveMembers"], None).await?;
            let members = page["value"].as_array().into_iter().flatten();
            let users = members.filter(|it| it["@odata.type"] == "#microsoft.graph.user");
            let address =
                |user: &Value| email(user["mail"].as_str().or(user["userPrincipalName"].as_str())?);
            Ok(users.filter_map(address).collect())
        };
        Box::pin(async move {
            Ok(self.groups.get(group, look_up).await?.into_iter().take(limit).collect())
        })
    }

    fn mention_of<'a>(&'a self, sought: Sought<'a>) -> Answer<'a, Option<String>> {
        Box::pin(async move { Ok(self.find(sought).await?.member().map(|it| it.id)) })
    }

    fn can_notify_groups(&self) -> bool {
        false
    }
}

/// Teams has no single flag for guests, so any known sign counts, and so does a missing tenant.
fn read_profile(member: &Value, tenant: &str) -> Option<Profile> {
    let field =
        |name: &str| member[name].as_str().filter(|it| !it.is_empty()).map(str::to_lowercase);
    let is_guest = field("userRole").is_some_and(|role| role != "user")
        || field("userPrincipalName").is_some_and(|name| name.contains("#ext#"));
    let bar = match field("tenantId") {
        _ if is_guest => Some("is a guest"),
        Some(theirs) if theirs == tenant => None,
        Some(_) => Some("belongs to another organisation"),
        None => Some("is given without its tenant"),
    };
    Some(Profile {
        id: member["id"].as_str()?.to_owned(),
        // Microsoft's routes do not agree on this key.
        object_id: field("aadObjectId").or(field("objectId"))?,
        address: field("email").or(field("userPrincipalName")).as_deref().and_then(email),
        bar,
    })
}
