//! `[smtp]`.

use std::{net::IpAddr, sync::Arc};

use lettre::message::Mailbox;
use secrecy::{ExposeSecret, SecretString};
use url::Url;

use super::{
    entra::{self, Cloud, EntraApp, Keys},
    file::{self, File},
    place::Place,
};

#[derive(Clone)]
pub struct SmtpSettings {
    /// May hold a password.
    pub url: SecretString,
    pub from: Mailbox,
    pub oauth: Option<Arc<SmtpOAuth>>,
}

/// Signs in to Microsoft 365 with a token, in place of a password.
pub struct SmtpOAuth {
    pub app: EntraApp,
    pub resource: &'static str,
}

pub(super) fn check(file: &File, root: &Place) -> Option<SmtpSettings> {
    let (smtp, place) = (file.smtp.as_ref()?, root.at("smtp"));
    if file.public_url.is_none() {
        place.warn("without public_url, a link in a mail leads to the address in listen");
    }
    let expected = "expected an address such as \"sayso <sayso@example.com>\"";
    let from = place.at("from").check(smtp.from.trim().parse().map_err(|_| expected));
    let oauth = smtp.oauth.as_ref().and_then(|app| check_oauth(app, &place.at("oauth")));
    let url = smtp.url.resolve(&place.at("url"))?;
    place.at("url").check(check_url(url.expose_secret(), smtp.oauth.is_some()))?;
    Some(SmtpSettings { url, from: from?, oauth: oauth.map(Arc::new) })
}

fn check_oauth(app: &file::EntraApp, place: &Place) -> Option<SmtpOAuth> {
    let keys = Keys {
        app_id: &app.app_id,
        tenant_id: &app.tenant_id,
        client_secret: app.client_secret.as_ref(),
        federated_token_file: app.federated_token_file.as_deref(),
        managed_identity: app.managed_identity,
        login_url: app.login_url.as_deref(),
        cloud: app.cloud.unwrap_or(Cloud::Public),
    };
    let resource = match keys.cloud.is_separate() {
        true => "https://outlook.office365.us",
        false => "https://outlook.office365.com",
    };
    Some(SmtpOAuth { app: entra::check("smtp.oauth", &keys, place)?, resource })
}

/// No error quotes the text.
fn check_url(text: &str, has_oauth: bool) -> Result<(), &'static str> {
    let expected = "expected smtps://user:password@host or smtp://user:password@host?tls=required, \
                    with the user and password percent-encoded";
    let url = Url::parse(text).map_err(|_| expected)?;
    let host = url.host_str().ok_or(expected)?;
    // An unencoded `/` or `#` in a password pushes the rest into the path or fragment.
    if url.path().contains('@') || url.fragment().is_some() {
        return Err(expected);
    }
    let is_encrypted = match (url.scheme(), url.query()) {
        ("smtps", None) | ("smtp", Some("tls=required")) => true,
        ("smtp", None) => false,
        _ => return Err(expected),
    };
    let is_loopback = host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
    match url.password() {
        _ if has_oauth && url.authority().contains('@') => {
            Err("takes no user or password with [smtp.oauth], which signs in as `from`")
        }
        _ if has_oauth && !is_encrypted && !is_loopback => {
            Err("would send its token unencrypted: use smtps://, or add ?tls=required")
        }
        None if !url.username().is_empty() => Err("has a user but no password"),
        Some(_) if !is_encrypted && !is_loopback => {
            Err("would send its password unencrypted: use smtps://, or add ?tls=required")
        }
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_travels_only_encrypted_or_on_loopback() {
        for url in [
            "smtps://a%40b:c%2Fd@mail.example",
            "smtp://a:b@mail.example:587?tls=required",
            "smtp://a:b@127.0.0.1:2525",
            "smtp://relay.example/sayso.example.com",
        ] {
            assert_eq!(check_url(url, false), Ok(()), "{url}");
        }
        for (url, cause) in [
            ("smtp://a:b@mail.example", "unencrypted"),
            ("smtp://a:b@mail.example?tls=opportunistic", "expected"),
            ("smtp://mail.example?ssl=true", "expected"),
            ("smtps://a:12/b@mail.example", "percent-encoded"),
            ("smtps://a:12#b@mail.example", "percent-encoded"),
            ("smtps://a@mail.example", "no password"),
            ("https://mail.example", "expected"),
            ("mail.example:25", "expected"),
        ] {
            assert!(check_url(url, false).is_err_and(|error| error.contains(cause)), "{url}");
        }
        assert_eq!(check_url("smtp://mail.example?tls=required", true), Ok(()));
        assert!(check_url("smtp://mail.example", true).is_err_and(|it| it.contains("token")));
    }
}
