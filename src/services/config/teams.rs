//! `[teams]`, and the ids that Teams uses.

use url::Url;

use super::{
    connections::trusted_url,
    entra::{self, Cloud, EntraApp, Keys},
    file::File,
    place::Place,
};

#[derive(Debug, Clone)]
pub struct TeamsSettings {
    pub app: EntraApp,
    /// The issuer of inbound tokens, which is also the resource of sayso's Connector token.
    pub issuer: &'static str,
    pub graph_resource: &'static str,
    /// Where a browser opens Teams.
    pub client_url: &'static str,
    pub service_url: Url,
    pub openid_url: Url,
    pub graph_url: Url,
}

/// The issuer and the metadata document.
fn bot_framework(cloud: Cloud) -> [&'static str; 2] {
    if cloud.is_separate() {
        [
            "https://api.botframework.us",
            "https://login.botframework.azure.us/v1/.well-known/openidconfiguration",
        ]
    } else {
        [
            "https://api.botframework.com",
            "https://login.botframework.com/v1/.well-known/openidconfiguration",
        ]
    }
}

/// The Connector, Graph and the client.
fn services(cloud: Cloud) -> [&'static str; 3] {
    let (graph, client) = ("https://graph.microsoft.com", "https://teams.microsoft.com");
    match cloud {
        Cloud::Public => ["https://smba.trafficmanager.net/teams", graph, client],
        Cloud::Gcc => ["https://smba.infra.gcc.teams.microsoft.com/teams", graph, client],
        Cloud::GccHigh => [
            "https://smba.infra.gov.teams.microsoft.us/teams",
            "https://graph.microsoft.us",
            "https://gov.teams.microsoft.us",
        ],
        Cloud::Dod => [
            "https://smba.infra.dod.teams.microsoft.us/teams",
            "https://dod-graph.microsoft.us",
            "https://dod.teams.microsoft.us",
        ],
    }
}

pub(super) fn check(file: &File, root: &Place) -> Option<TeamsSettings> {
    let (teams, place) = (file.teams.as_ref()?, root.at("teams"));
    let cloud = teams.cloud.unwrap_or(Cloud::Public);
    let keys = Keys {
        app_id: &teams.app_id,
        tenant_id: &teams.tenant_id,
        client_secret: teams.client_secret.as_ref(),
        federated_token_file: teams.federated_token_file.as_deref(),
        managed_identity: teams.managed_identity,
        login_url: teams.login_url.as_deref(),
        cloud,
    };
    let app = entra::check("teams", &keys, &place);
    let ([issuer, openid], [service, graph, client_url]) = (bot_framework(cloud), services(cloud));
    let [service_url, graph_url, openid_url] = [
        ("service_url", &teams.service_url, service),
        ("graph_url", &teams.graph_url, graph),
        ("openid_url", &teams.openid_url, openid),
    ]
    .map(|(key, given, usual)| place.at(key).check(trusted_url(given.as_deref().unwrap_or(usual))));
    // This URL names a document, so remove the final slash that base URLs get.
    let mut openid_url = openid_url?;
    openid_url.path_segments_mut().ok()?.pop_if_empty();
    Some(TeamsSettings {
        app: app?,
        issuer,
        graph_resource: graph,
        client_url,
        service_url: service_url?,
        openid_url,
        graph_url: graph_url?,
    })
}

/// Also accepts the id percent-encoded, as in a channel's link, and ignores zero-width spaces from
/// copying.
pub(super) fn channel_id(text: &str) -> Result<String, String> {
    let text = text.replace('\u{200B}', "");
    let id = percent_encoding::percent_decode_str(text.trim()).decode_utf8_lossy();
    if id.starts_with("19:") && id.contains("@thread.") && !id.contains([';', '/', ' ']) {
        return Ok(id.into_owned());
    }
    Err("expected a Teams channel id such as 19:…@thread.tacv2; mention the bot in the channel, \
         and it replies with the id"
        .to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_channel_id_is_taken_as_people_copy_it() {
        for copied in
            [" 19:ab@thread.tacv2", "19%3Aab%40thread.tacv2", "19:a\u{200B}b@thread.tacv2"]
        {
            assert_eq!(channel_id(copied).as_deref(), Ok("19:ab@thread.tacv2"));
        }
    }
}
