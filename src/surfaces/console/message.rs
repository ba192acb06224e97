//! The one-time message that tells a person what their form did, on the page that follows it.
//!
//! It travels in a cookie, so every replica can show it and no address can carry it. The cookie is
//! signed with the session's secret, so it means nothing in another session.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use http::{HeaderValue, Method, header::IF_NONE_MATCH, request::Parts};
use serde::{Deserialize, Serialize};
use subtle::ConstantTimeEq;

use super::{
    cookies::{read_cookie, write_cookie},
    page::Notice,
};
use crate::{
    model::{domain::text::shorten, signing},
    services::config::Config,
};

const COOKIE: &str = "sayso_message";
const LIFETIME: Duration = Duration::from_secs(60);
/// Browsers drop a cookie of more than 4,096 bytes, and encoding adds a third.
const MAX_JSON_BYTES: usize = 2800;

#[derive(Serialize, Deserialize)]
struct Message {
    /// The path of the page that shows it, relative to the console's root.
    page: String,
    notices: Vec<Notice>,
}

/// Returns the `Set-Cookie` value that makes the page at `to` show the notices.
pub fn write(config: &Config, secret: &str, to: &str, notices: Vec<Notice>) -> HeaderValue {
    let page = to.split(['?', '#']).next().unwrap_or_default().trim_start_matches("./");
    let encoded = BASE64_URL_SAFE_NO_PAD.encode(fitted(Message { page: page.to_owned(), notices }));
    write_cookie(config, COOKIE, &format!("{encoded}.{}", signature(secret, &encoded)), LIFETIME)
}

/// The notices that this session left for the page that is asked for.
pub fn read(config: &Config, request: &Parts, secret: &str) -> Vec<Notice> {
    let signed = due(config, request).filter(|(cookie, _)| {
        let (encoded, given) = cookie.split_once('.').unwrap_or_default();
        given.as_bytes().ct_eq(signature(secret, encoded).as_bytes()).into()
    });
    signed.map(|(_, message)| message.notices).unwrap_or_default()
}

/// Returns the `Set-Cookie` value that removes the message, if this request shows it.
pub fn removal(config: &Config, request: &Parts) -> Option<HeaderValue> {
    due(config, request).map(|_| write_cookie(config, COOKIE, "", Duration::ZERO))
}

/// The cookie and its message, unchecked. Another page, or a tab that polls, must not use it up.
fn due(config: &Config, request: &Parts) -> Option<(String, Message)> {
    if request.method != Method::GET || request.headers.contains_key(IF_NONE_MATCH) {
        return None;
    }
    let cookie = read_cookie(config, &request.headers, COOKIE)?;
    let json = BASE64_URL_SAFE_NO_PAD.decode(cookie.split_once('.')?.0).ok()?;
    let message: Message = serde_json::from_slice(&json).ok()?;
    (message.page == request.uri.path().trim_start_matches('/')).then_some((cookie, message))
}

fn signature(secret: &str, encoded: &str) -> String {
    signing::hex_hmac(secret, &format!("message {encoded}"))
}

/// The message as JSON that fits in a cookie. Long sentences are cut first, and then the last ones.
fn fitted(mut message: Message) -> Vec<u8> {
    const SHORT_BYTES: usize = 300;
    loop {
        let json = serde_json::to_vec(&message).expect("a message is plain data");
        if json.len() <= MAX_JSON_BYTES || message.notices.is_empty() {
            return json;
        }
        match message.notices.iter_mut().rfind(|it| it.words.len() > SHORT_BYTES + "…".len()) {
            Some(long) => long.words = shorten(&long.words, SHORT_BYTES).into_owned(),
            None => drop(message.notices.pop()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_of_any_size_fits_in_a_cookie_and_keeps_its_start() {
        let notices = vec![Notice::done(&"é\"".repeat(5000)); 40];

        let json = fitted(Message { page: "grants".into(), notices });

        assert!(BASE64_URL_SAFE_NO_PAD.encode(&json).len() + 200 < 4096);
        let message: Message = serde_json::from_slice(&json).unwrap();
        assert!(message.notices[0].words.starts_with("é\"é\""));
    }
}
