//! Teams' keys, credential, channels and groups.

use std::io;

use http::Method;
use serde_json::json;

use super::report::{Report, advise};
use crate::{
    model::domain::notice::Platform,
    services::{
        apis::{PlatformError, teams::TeamsApi, teams_keys},
        config::Config,
    },
};

/// Returns whether the credential works.
pub async fn check(api: &TeamsApi, config: &Config, report: &mut Report) -> io::Result<bool> {
    let keys = teams_keys::fetch(&api.http, &api.settings.openid_url).await;
    let fix =
        |cause| format!("{cause:#}; check teams.cloud or teams.openid_url, and your firewall");
    report.line("Teams signing keys", keys.map_err(fix))?;
    if !report.line("Teams credential", api.sign_in().await)? {
        return Ok(false);
    }
    for (name, to) in config.channels_on(Platform::Teams) {
        let path = ["v3", "conversations", &to.address, "pagedmembers"];
        let roster = api.connector(Method::GET, &api.region(), &path, None).await;
        let fix = "add the sayso app to the team, then mention it in the channel to learn the id";
        let usable = advise(roster, fix).and_then(|roster| {
            let members = roster["members"].as_array().into_iter().flatten();
            let mut tenants = members.filter_map(|member| member["tenantId"].as_str());
            match tenants.all(|id| id.eq_ignore_ascii_case(&api.settings.app.tenant_id)) {
                true => Ok(()),
                false => Err("it is shared outside your organisation, which reads every card; choose another".to_owned()),
            }
        });
        report.line(&format!("Teams channel {name}"), usable)?;
    }
    for (name, group) in &config.people.groups {
        let Some(id) = group.ids.get(&Platform::Teams) else { continue };
        let fix = format!("set groups.{name}.entra to the group's object id");
        report.line(
            &format!("Entra group {name} ({id})"),
            advise(check_group(api, id).await, &fix),
        )?;
    }
    Ok(true)
}

/// Asks about one of its members as a click does, which takes another permission than the list.
async fn check_group(api: &TeamsApi, id: &str) -> Result<(), PlatformError> {
    let members = api.graph(&["groups", id, "transitiveMembers"], None).await?;
    let mut members = members["value"].as_array().into_iter().flatten();
    let user = members.find(|member| member["@odata.type"] == "#microsoft.graph.user");
    if let Some(user) = user.and_then(|user| user["id"].as_str()) {
        api.graph(&["users", user, "checkMemberGroups"], Some(&json!({ "groupIds": [id] })))
            .await?;
    }
    Ok(())
}
