//! How sayso signs in to Microsoft, for Teams and for mail.

use std::{env, path::PathBuf};

use secrecy::SecretString;
use url::Url;

use super::{connections::trusted_url, place::Place, secret::Secret};
use crate::model::domain::named::named_enum;

/// Azure's metadata service, which serves virtual machines and Kubernetes nodes.
const METADATA_SERVICE: &str = "http://169.254.169.254";

named_enum! { Cloud { Public = "public", Gcc = "gcc", GccHigh = "gcc-high", Dod = "dod" } }

impl Cloud {
    /// Whether it has a sign-in of its own.
    pub(super) fn is_separate(self) -> bool {
        matches!(self, Self::GccHigh | Self::Dod)
    }
}

#[derive(Debug, Clone)]
pub struct EntraApp {
    /// The section of the file that it comes from, for error messages.
    pub section: &'static str,
    /// Both ids are lower-cased.
    pub app_id: String,
    pub tenant_id: String,
    pub credential: Credential,
    pub login_url: Url,
}

#[derive(Debug, Clone)]
pub enum Credential {
    Secret(SecretString),
    FederatedTokenFile(PathBuf),
    ManagedIdentity(IdentityEndpoint),
}

/// Where the Azure host hands out the tokens of its managed identities.
#[derive(Debug, Clone)]
pub struct IdentityEndpoint {
    pub url: Url,
    /// App Service and Container Apps want this back in a header.
    pub secret: Option<SecretString>,
}

impl IdentityEndpoint {
    /// Reads the variables that Azure sets, and that its own libraries read.
    fn of(variable: impl Fn(&str) -> Option<String>) -> Result<Self, String> {
        let (url, secret) = match (variable("IDENTITY_ENDPOINT"), variable("IDENTITY_HEADER")) {
            (Some(url), Some(secret)) => (url, Some(secret.into())),
            _ => {
                let host = variable("AZURE_POD_IDENTITY_AUTHORITY_HOST");
                let host = host.as_deref().unwrap_or(METADATA_SERVICE).trim_end_matches('/');
                (format!("{host}/metadata/identity/oauth2/token"), None)
            }
        };
        let url = Url::parse(&url).map_err(|_| "the environment's identity endpoint is no URL")?;
        Ok(Self { url, secret })
    }
}

/// The keys that `[teams]` and `[smtp.oauth]` share.
pub(super) struct Keys<'a> {
    pub app_id: &'a str,
    pub tenant_id: &'a str,
    pub client_secret: Option<&'a Secret>,
    pub federated_token_file: Option<&'a str>,
    pub managed_identity: bool,
    pub login_url: Option<&'a str>,
    pub cloud: Cloud,
}

pub(super) fn check(section: &'static str, keys: &Keys, place: &Place) -> Option<EntraApp> {
    let app_id = app_id(keys.app_id, place);
    let tenant_id = place.at("tenant_id").check(guid(keys.tenant_id, "the Directory (tenant) ID"));
    let credential = match (keys.client_secret, keys.federated_token_file, keys.managed_identity) {
        (Some(secret), None, false) => {
            secret.resolve(&place.at("client_secret")).map(Credential::Secret)
        }
        (None, Some(path), false) => Some(Credential::FederatedTokenFile(place.path(path))),
        (None, None, true) => {
            let endpoint = IdentityEndpoint::of(|name| env::var(name).ok());
            place.at("managed_identity").check(endpoint).map(Credential::ManagedIdentity)
        }
        _ => place.check(Err(
            "give either client_secret or federated_token_file, or set managed_identity = true",
        )),
    };
    let usual = match keys.cloud.is_separate() {
        true => "https://login.microsoftonline.us",
        false => "https://login.microsoftonline.com",
    };
    let login_url = place.at("login_url").check(trusted_url(keys.login_url.unwrap_or(usual)));
    Some(EntraApp {
        section,
        app_id: app_id?,
        tenant_id: tenant_id?,
        credential: credential?,
        login_url: login_url?,
    })
}

pub(super) fn app_id(text: &str, section: &Place) -> Option<String> {
    section.at("app_id").check(guid(text, "the Application (client) ID"))
}

/// Lower-cased, as Teams sends it.
pub(super) fn guid(text: &str, expected: &str) -> Result<String, String> {
    uuid::Uuid::try_parse(text.trim()).map(|id| id.to_string()).map_err(|_| {
        format!("expected {expected}, a GUID such as 6f1c2a34-…, not a name or an email address")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_metadata_service_is_asked_unless_the_host_names_another_endpoint() {
        let endpoint = |set: &[(&str, &str)]| {
            let variable = |name: &str| Some(set.iter().find(|it| it.0 == name)?.1.to_owned());
            IdentityEndpoint::of(variable).map(|it| (it.url.to_string(), it.secret.is_some()))
        };
        let own = [("IDENTITY_ENDPOINT", "http://localhost:1/msi"), ("IDENTITY_HEADER", "hush")];
        let usual = format!("{METADATA_SERVICE}/metadata/identity/oauth2/token");

        assert_eq!(endpoint(&own), Ok(("http://localhost:1/msi".to_owned(), true)));
        assert_eq!(endpoint(&[]), Ok((usual, false)));
    }
}
