//! `[oidc]`.

use secrecy::SecretString;
use serde::Deserialize;

use super::{connections::trusted_url, file::File, place::Place, secret::Secret};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Oidc {
    issuer: String,
    client_id: String,
    client_secret: Secret,
}

impl Oidc {
    /// Google has no way to make someone who is signed in prove it again.
    pub(super) fn can_ask_again(&self) -> bool {
        !self
            .issuer
            .trim()
            .trim_end_matches('/')
            .eq_ignore_ascii_case("https://accounts.google.com")
    }
}

#[derive(Debug, Clone)]
pub struct OidcSettings {
    /// The issuer exactly as written, since tokens must match it to the letter, including a final
    /// slash.
    pub issuer: String,
    pub client_id: String,
    pub client_secret: SecretString,
}

pub(super) fn check(file: &File, root: &Place) -> Option<OidcSettings> {
    let (oidc, place) = (file.oidc.as_ref()?, root.at("oidc"));
    let issuer = place.at("issuer").check(issuer(oidc.issuer.trim()));
    let client_id = Some(oidc.client_id.trim().to_owned()).filter(|id| !id.is_empty());
    let client_id = place.at("client_id").check(client_id.ok_or("the value is empty"));
    let client_secret = oidc.client_secret.resolve(&place.at("client_secret"));
    Some(OidcSettings { issuer: issuer?, client_id: client_id?, client_secret: client_secret? })
}

fn issuer(text: &str) -> Result<String, String> {
    if trusted_url(text)?.path().contains("/.well-known/") {
        return Err("leave out /.well-known/openid-configuration; sayso adds it".to_owned());
    }
    Ok(text.to_owned())
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use crate::services::config::Config;

    fn load(issuer: &str) -> anyhow::Result<Config> {
        let agent = format!("[agents.a]\nsecret = 'whsec_{}'", "abcd1234".repeat(5));
        let oidc = format!("[oidc]\nissuer = '{issuer}'\nclient_id = 'c'\nclient_secret = 'hush'");
        Config::parse(&format!("{oidc}\n{agent}"), Path::new("sayso.toml"))
    }

    #[test]
    fn the_issuer_is_kept_as_written_and_the_secret_stays_out_of_the_audit_log() {
        for issuer in ["https://id.example.com", "https://id.example.com/", "http://localhost:1"] {
            let config = load(issuer).expect("a sound file");
            assert!(!config.policy_text.text().contains("hush"));
            assert_eq!(config.oidc.expect("[oidc]").issuer, issuer);
        }
    }

    #[test]
    fn an_unusable_issuer_is_refused_with_its_line() {
        for (issuer, advice) in [
            ("http://id.example.com", "must be https"),
            ("id.example.com", "expected an address"),
            ("https://id.example.com/.well-known/openid-configuration", "leave out"),
        ] {
            let complaint = load(issuer).err().expect("a refusal").to_string();
            assert!(complaint.contains("line 2") && complaint.contains(advice), "{complaint}");
        }
    }
}
