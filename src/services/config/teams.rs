//! `[teams]`, and the ids that Teams uses.

use std::path::PathBuf;

use secrecy::SecretString;
use url::Url;

use super::{connections::trusted_url, file::File, place::Place};
use crate::model::domain::named::named_enum;

named_enum! { Cloud { Public = "public", Gcc = "gcc", GccHigh = "gcc-high", Dod = "dod" } }

#[derive(Debug, Clone)]
pub struct TeamsSettings {
    /// Both ids are lower-cased.
    pub app_id: String,
    pub tenant_id: String,
    pub credential: Credential,
    /// The issuer of inbound tokens, which is also the resource of sayso's Connector token.
    pub issuer: &'static str,
    pub graph_resource: &'static str,
    pub service_url: Url,
    pub login_url: Url,
    pub openid_url: Url,
    pub graph_url: Url,
}

#[derive(Debug, Clone)]
pub enum Credential {
    Secret(SecretString),
    FederatedTokenFile(PathBuf),
}

impl Cloud {
    /// The issuer, the sign-in address and the metadata document.
    fn identity(self) -> [&'static str; 3] {
        match self {
            Self::Public | Self::Gcc => [
                "https://api.botframework.com",
                "https://login.microsoftonline.com",
                "https://login.botframework.com/v1/.well-known/openidconfiguration",
            ],
            Self::GccHigh | Self::Dod => [
                "https://api.botframework.us",
                "https://login.microsoftonline.us",
                "https://login.botframework.azure.us/v1/.well-known/openidconfiguration",
            ],
        }
    }

    /// The Connector and Graph.
    fn services(self) -> [&'static str; 2] {
        match self {
            Self::Public => {
                ["https://smba.trafficmanager.net/teams", "https://graph.microsoft.com"]
            }
            Self::Gcc => {
                ["https://smba.infra.gcc.teams.microsoft.com/teams", "https://graph.microsoft.com"]
            }
            Self::GccHigh => {
                ["https://smba.infra.gov.teams.microsoft.us/teams", "https://graph.microsoft.us"]
            }
            Self::Dod => [
                "https://smba.infra.dod.teams.microsoft.us/teams",
                "https://dod-graph.microsoft.us",
            ],
        }
    }
}

pub(super) fn check(file: &File, root: &Place) -> Option<TeamsSettings> {
    let (teams, place) = (file.teams.as_ref()?, root.at("teams"));
    let app_id = app_id(file, root);
    let tenant_id =
        place.at("tenant_id").check(guid(&teams.tenant_id, "the Directory (tenant) ID"));
    let credential = match (&teams.client_secret, &teams.federated_token_file) {
        (Some(secret), None) => secret.resolve(&place.at("client_secret")).map(Credential::Secret),
        (None, Some(path)) => Some(Credential::FederatedTokenFile(place.path(path))),
        _ => place.check(Err("give either client_secret or federated_token_file")),
    };
    let cloud = teams.cloud.unwrap_or(Cloud::Public);
    let ([issuer, login, openid], [service, graph]) = (cloud.identity(), cloud.services());
    let [service_url, login_url, graph_url, openid_url] = [
        ("service_url", &teams.service_url, service),
        ("login_url", &teams.login_url, login),
        ("graph_url", &teams.graph_url, graph),
        ("openid_url", &teams.openid_url, openid),
    ]
    .map(|(key, given, usual)| place.at(key).check(trusted_url(given.as_deref().unwrap_or(usual))));
    // This URL names a document, so remove the final slash that base URLs get.
    let mut openid_url = openid_url?;
    openid_url.path_segments_mut().ok()?.pop_if_empty();
    Some(TeamsSettings {
        app_id: app_id?,
        tenant_id: tenant_id?,
        credential: credential?,
        issuer,
        graph_resource: graph,
        service_url: service_url?,
        login_url: login_url?,
        openid_url,
        graph_url: graph_url?,
    })
}

pub(super) fn app_id(file: &File, root: &Place) -> Option<String> {
    let id = guid(&file.teams.as_ref()?.app_id, "the Application (client) ID");
    root.at("teams").at("app_id").check(id)
}

/// Lower-cased, as Teams sends it.
pub(super) fn guid(text: &str, expected: &str) -> Result<String, String> {
    uuid::Uuid::try_parse(text.trim()).map(|id| id.to_string()).map_err(|_| {
        format!("expected {expected}, a GUID such as 6f1c2a34-…, not a name or an email address")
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
