//! The password, or the token in place of a user, before the `@` of a URL.

use std::sync::LazyLock;

use memchr::memmem::Finder;

use super::{
    Findings, Span,
    values::{is_plain, is_random, is_reference, is_unlike_a_word},
};

const MARK: &str = "://";

static MARKS: LazyLock<Finder> = LazyLock::new(|| Finder::new(MARK));

pub fn find(text: &str, found: &mut Findings) {
    for at in MARKS.find_iter(text.as_bytes()) {
        let start = at + MARK.len();
        // Stopping at the next URL keeps the whole search linear.
        let rest = text[start..].split(MARK).next().unwrap_or_default();
        let url = rest.split(|c: char| c.is_whitespace() || c == '"').next().unwrap_or_default();
        let Some(end) = end_of_user(url) else { continue };
        let (user, password) = url[..end].split_once(':').unwrap_or((&url[..end], ""));
        if user.contains(['/', '?', '#', '[']) || url[end..].starts_with("@sha256:") {
            continue;
        }
        if password.is_empty() || password == "x-oauth-basic" {
            let is_web = text[..at].ends_with("https") || text[..at].ends_with("http");
            let is_token = if is_web { is_unlike_a_word(user) } else { is_random(user) };
            if is_reference(user) {
                found.references.push(start);
            } else if is_token && user.len() >= 8 && is_plain(user) && !user.contains('@') {
                found.spans.push(Span { at: start..start + user.len(), conceals: false });
            }
            continue;
        }
        let at = start + user.len() + 1..start + end;
        if is_reference(password) {
            found.references.push(at.start);
            continue;
        }
        let after_port = password.trim_start_matches(|c: char| c.is_ascii_digit());
        let may_be_a_port = after_port.starts_with(['/', '\'', ',']);
        let is_host = user.contains('.') || user == "localhost" || password.ends_with('/');
        if may_be_a_port && is_host {
            continue;
        }
        // In `https://evil:1#@good` and `https://a:b@evil/@good`, the host is `evil`.
        let may_hold_the_host = may_be_a_port
            || password.contains(['#', '?'])
            || (password.contains('@') && password.contains('/'));
        found.spans.push(Span { at, conceals: may_hold_the_host || !is_plain(password) });
    }
}

/// The `@` before the host. A password may hold `@` and `/`, and so may the path.
fn end_of_user(url: &str) -> Option<usize> {
    let first = url.find('@')?;
    let host_end = url[first..].find(['/', '?']).map_or(url.len(), |length| first + length);
    let end = url[..host_end].rfind('@')?;
    let is_a_host = url[end..host_end].contains(['.', ':']) || !url[..first].contains(':');
    let path = url[host_end..].split(['?', '=']).next().unwrap_or_default();
    match path.rfind('@') {
        Some(later) if !is_a_host && path[later..].contains('.') => Some(host_end + later),
        _ => Some(end),
    }
}
