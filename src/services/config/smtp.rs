//! `[smtp]`.

use std::net::IpAddr;

use lettre::message::Mailbox;
use secrecy::{ExposeSecret, SecretString};
use url::Url;

use super::{file::File, place::Place};

#[derive(Clone)]
pub struct SmtpSettings {
    /// May hold a password.
    pub url: SecretString,
    pub from: Mailbox,
}

pub(super) fn check(file: &File, root: &Place) -> Option<SmtpSettings> {
    let (smtp, place) = (file.smtp.as_ref()?, root.at("smtp"));
    if file.public_url.is_none() {
        place.warn("without public_url, a link in a mail leads to the address in listen");
    }
    let expected = "expected an address such as \"sayso <sayso@example.com>\"";
    let from = place.at("from").check(smtp.from.trim().parse().map_err(|_| expected));
    let url = smtp.url.resolve(&place.at("url"))?;
    place.at("url").check(check_url(url.expose_secret()))?;
    Some(SmtpSettings { url, from: from? })
}

/// No error quotes the text.
fn check_url(text: &str) -> Result<(), &'static str> {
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
            assert_eq!(check_url(url), Ok(()), "{url}");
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
            assert!(check_url(url).is_err_and(|error| error.contains(cause)), "{url}");
        }
    }
}
