//! The console's cookies.

use std::time::Duration;

use cookie::{Cookie, SameSite};
use http::{HeaderMap, HeaderValue, header::COOKIE};

use crate::services::config::Config;

pub const SESSION_COOKIE: &str = "sayso_session";

fn is_https(config: &Config) -> bool {
    config.public_url.as_ref().is_some_and(|url| url.scheme() == "https")
}

/// The `__Host-` prefix stops another subdomain from setting the cookie.
fn cookie_name(config: &Config, name: &str) -> String {
    format!("{}{name}", if is_https(config) { "__Host-" } else { "" })
}

pub fn read_cookie(config: &Config, headers: &HeaderMap, name: &str) -> Option<String> {
    let name = cookie_name(config, name);
    let lines = headers.get_all(COOKIE).iter().filter_map(|line| line.to_str().ok());
    let mut cookies = lines.flat_map(Cookie::split_parse).flatten();
    cookies.find(|cookie| cookie.name() == name).map(|cookie| cookie.value().to_owned())
}

/// Returns a `Set-Cookie` value. A lifetime of zero removes the cookie.
pub fn write_cookie(config: &Config, name: &str, value: &str, lifetime: Duration) -> HeaderValue {
    let cookie = Cookie::build((cookie_name(config, name), value))
        .path("/")
        .http_only(true)
        .secure(is_https(config))
        .same_site(SameSite::Lax)
        .max_age(lifetime.try_into().unwrap_or_default());
    HeaderValue::try_from(cookie.to_string()).expect("our cookies are plain ASCII")
}
