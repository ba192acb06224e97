//! Secrets that need no name beside them: vendors' tokens, JWTs and private keys.

use std::{ops::Range, sync::LazyLock};

use aho_corasick::{AhoCorasick, MatchKind};
use memchr::memmem::Finder;

use super::{
    Span,
    values::{has_both_cases, is_identifier_char},
};

/// How a token starts, the fewest bytes that follow, and the punctuation that they may hold.
const TOKENS: &[(&str, usize, &str)] = &[
    // GitHub and GitLab.
    ("ghp_", 16, ""),
    ("gho_", 16, ""),
    ("ghu_", 16, ""),
    ("ghs_", 16, ""),
    ("ghr_", 16, ""),
    ("github_pat_", 16, ""),
    ("glpat-", 16, "-."),
    ("glrt-", 16, "-."),
    // Slack and Discord. The last part of a webhook's address is its secret.
    ("xoxb-", 16, "-"),
    ("xoxp-", 16, "-"),
    ("xoxa-", 16, "-"),
    ("xoxe-", 16, "-"),
    ("xapp-", 16, "-"),
    ("hooks.slack.com/services/", 24, "/"),
    ("discord.com/api/webhooks/", 24, "/-"),
    // OpenAI, Anthropic, Hugging Face, Groq and xAI.
    ("sk-", 20, "-"),
    ("hf_", 30, ""),
    ("gsk_", 30, ""),
    ("xai-", 30, ""),
    // Stripe, Shopify and SendGrid.
    ("sk_live_", 10, ""),
    ("sk_test_", 10, ""),
    ("rk_live_", 10, ""),
    ("rk_test_", 10, ""),
    ("whsec_", 16, "+/="),
    ("shpat_", 24, ""),
    ("SG.", 40, "-."),
    // AWS, Google, Meta, DigitalOcean and Vault.
    ("AKIA", 16, ""),
    ("ASIA", 16, ""),
    ("AIza", 30, "-"),
    ("ya29.", 20, "-."),
    ("GOCSPX-", 20, "-"),
    ("EAA", 80, ""),
    ("dop_v1_", 30, ""),
    ("hvs.", 20, "-"),
    // npm, PyPI, Docker Hub and age.
    ("npm_", 30, ""),
    ("pypi-AgE", 30, "-"),
    ("dckr_pat_", 20, "-"),
    ("AGE-SECRET-KEY-", 30, ""),
    (JWT_START, 20, "-."),
];

/// The base64 of `{"`.
const JWT_START: &str = "eyJ";
const PEM_DASHES: &str = "-----";

static PEM_OPENING: LazyLock<Finder> = LazyLock::new(|| Finder::new("-----BEGIN "));
static STARTS: LazyLock<AhoCorasick> = LazyLock::new(|| {
    // No start is part of another, so every kind finds the same. This kind can use SIMD.
    let starts = TOKENS.iter().map(|(start, ..)| start);
    let searcher = AhoCorasick::builder().match_kind(MatchKind::LeftmostFirst).build(starts);
    searcher.expect("a few short patterns")
});

pub fn find_tokens(text: &str, spans: &mut Vec<Span>) {
    let mut done = 0;
    for found in STARTS.find_iter(text) {
        if found.start() < done || !starts_a_word(&text[..found.start()]) {
            continue;
        }
        let (start, min_bytes, punctuation) = TOKENS[found.pattern()];
        let rest = &text[found.end()..];
        let length = rest.find(|c| !is_identifier_char(c) && !punctuation.contains(c));
        let body = rest[..length.unwrap_or(rest.len())].trim_end_matches(['.', '/']);
        done = found.end() + body.len();
        if body.len() < min_bytes || !is_token(start, body) {
            continue;
        }
        let from = match body.rfind('/') {
            Some(slash) if start.ends_with('/') => found.end() + slash + 1,
            _ => found.start(),
        };
        spans.push(Span { at: from..done, conceals: false });
    }
}

/// An escape such as `\n` or `%20` ends a word, though its last character is a letter or a digit.
fn starts_a_word(before: &str) -> bool {
    match before.as_bytes() {
        [.., b'\\', _] | [.., b'%', _, _] | [] => true,
        [.., last] => !last.is_ascii_alphanumeric(),
    }
}

/// Names such as `sk-learn-is-a-python-library` start like a token.
fn is_token(start: &str, body: &str) -> bool {
    match start {
        JWT_START => body.matches('.').count() >= 2,
        "AKIA" | "ASIA" => body.len() == 16 && !body.contains('_'),
        "sk-" | "hf_" | "npm_" => {
            has_both_cases(body) || body.split(['-', '_']).any(|part| part.len() >= 20)
        }
        _ => true,
    }
}

/// The lines that open and close a key stay readable.
pub fn find_private_keys(text: &str, spans: &mut Vec<Span>) {
    for at in PEM_OPENING.find_iter(text.as_bytes()) {
        let label_start = at + PEM_OPENING.needle().len();
        let Some((label, rest)) = text[label_start..].split_once(PEM_DASHES) else { return };
        if !label.contains("PRIVATE KEY") {
            continue;
        }
        let (body, after) = rest.split_once(PEM_DASHES).unwrap_or((rest, ""));
        let mut lines = key_lines(body);
        if !after.starts_with("END ") {
            let key = lines.iter().take_while(|line| is_key_line(&body[(*line).clone()]));
            lines.truncate(key.count());
        }
        let (Some(first), Some(last)) = (lines.first(), lines.last()) else { continue };
        // Source code that only mentions both lines has no long run of base64 between them.
        let mut runs = body[..last.end].split(|c| !is_base64_char(c));
        let has_long_run = runs.any(|run| run.len() >= 12 && run.contains(char::is_uppercase));
        let is_short_key = after.starts_with("END ")
            && lines.iter().all(|line| body[line.clone()].chars().all(is_base64_char))
            && (is_key_line(&body[first.clone()]) || first.len() >= 8);
        if has_long_run || is_short_key {
            let start = text.len() - rest.len();
            let conceals = !lines.iter().all(|line| is_key_line(&body[line.clone()]));
            spans.push(Span { at: start + first.start..start + last.end, conceals });
        }
    }
}

/// Inside a JSON string, a key's lines are separated by `\n` written as two characters.
fn key_lines(body: &str) -> Vec<Range<usize>> {
    let spaced = body.replace(r"\\n", "   ").replace(r"\n", "  ").replace(r"\r", "  ");
    let mut lines = Vec::new();
    let mut start = 0;
    for line in spaced.split(|c: char| c.is_ascii_whitespace()) {
        if !line.is_empty() {
            lines.push(start..start + line.len());
        }
        start += line.len() + 1;
    }
    lines
}

/// `reboot` and `/sbin/halt` are base64 too, but lack the capitals of a random line.
fn is_key_line(line: &str) -> bool {
    let capitals = line.bytes().filter(u8::is_ascii_uppercase).count();
    line.chars().all(is_base64_char) && (capitals * 6 >= line.len() || line.ends_with('='))
}

fn is_base64_char(character: char) -> bool {
    character.is_ascii_alphanumeric() || "+/=".contains(character)
}
