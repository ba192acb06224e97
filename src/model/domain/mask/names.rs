//! Which names say that their value is a secret.

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    /// A person may have chosen it, so it can be any word.
    Password,
    Token,
    /// The number or security code of a payment card.
    Card,
    /// The name is often ordinary, so only a random value is a secret.
    Ambiguous,
}

const PASSWORD_ENDINGS: &[&str] = &["passwd", "passphrase", "passcode", "pwd"];
const CARD_ENDINGS: &[&str] = &["cardnumber", "cardno", "ccnumber", "creditcard", "cvv", "cvc"];
const TOKEN_ENDINGS: &[&str] =
    &["secret", "secrets", "authorization", "bearer", "credential", "credentials", "cookie"];

/// A "key" that follows one of these words is a secret.
const SECRET_KEYS: &[&str] = &[
    "api",
    "access",
    "secret",
    "private",
    "signing",
    "encryption",
    "master",
    "account",
    "auth",
    "license",
    "subscription",
];
/// A "KEY" that follows one of these words is not a secret.
const ORDINARY_KEYS: &[&str] = &[
    "public",
    "pub",
    "publishable",
    "cache",
    "idempotency",
    "primary",
    "foreign",
    "sort",
    "partition",
    "object",
    "s3",
    "project",
    "issue",
];
/// After these, a "token" is a place in a list, a currency or a piece of text.
const ORDINARY_TOKENS: &[&str] = &[
    "page",
    "nextpage",
    "next",
    "prev",
    "previous",
    "continuation",
    "pagination",
    "cursor",
    "sync",
    "idempotency",
    "from",
    "to",
    "buy",
    "sell",
    "base",
    "quote",
    "input",
    "output",
    "max",
    "stop",
    "eos",
    "bos",
    "pad",
    "unk",
];
/// After these, "pass" is short for "password".
const PASS_OWNERS: &[&str] =
    &["db", "user", "admin", "root", "smtp", "mail", "ftp", "ssh", "proxy"];
/// A name that ends in one of these says something about a password, and does not hold one.
const ABOUT_A_PASSWORD: &[&str] = &[
    "file", "path", "length", "policy", "timeout", "field", "label", "stdin", "command", "cmd",
    "script", "program", "helper", "eval",
];
/// These say only how a value is written, as in `private_key_pem`.
const ENCODINGS: &[&str] =
    &["pem", "base64", "b64", "hex", "json", "value", "string", "data", "plain", "raw"];

/// These say only where a secret is used or which one it is, as in `API_TOKEN_PROD`.
const VARIANTS: &str = "prod production prd live staging stage stg dev development test testing \
    qa uat ci local sandbox preview demo old new current backup primary secondary ro rw eu us";
/// After a secret's name, these name a fact about the secret, as in `token_count`.
const FACTS: &str = "id ids name names count url uri endpoint host address addr type kind file \
    path dir arn ref version length size limit ttl at expiry expires expiration lifetime timeout \
    header prefix hint format algorithm scope scopes owner issuer audience region provider \
    command cmd script program helper env var fingerprint sha hash contract mint symbol";
/// A longer name is not searched for a suffix, which bounds the work for each name.
const MAX_SUFFIXED_BYTES: usize = 80;

/// The built-in names, with what the configuration adds and takes away.
#[derive(Clone, Copy)]
pub struct Names<'a> {
    /// Already normalised.
    pub redact: &'a [String],
    pub unmask: &'a [String],
}

impl Names<'_> {
    /// A bare `key` is ordinary in most places, but often an API key in a URL's query.
    pub fn query_key_kind(&self) -> Option<Kind> {
        let is_unmasked = self.unmask.iter().any(|key| normalise(key) == "key");
        (!is_unmasked).then_some(Kind::Ambiguous)
    }

    pub fn kind(&self, name: &str) -> Option<Kind> {
        let plain = normalise(name);
        if self.redact.contains(&plain) {
            return Some(Kind::Password);
        }
        let kind = built_in_kind(name, &plain).or_else(|| suffixed_kind(name))?;
        if self.unmask.iter().any(|key| normalise(key) == plain) { None } else { Some(kind) }
    }
}

/// `X-API-Key`, `xApiKey` and `x_api_key` are one name.
pub fn normalise(name: &str) -> String {
    let mut plain = String::with_capacity(name.len());
    for letter in name.chars().filter(|c| c.is_alphanumeric()) {
        if letter.is_ascii() {
            plain.push(letter.to_ascii_lowercase());
        } else {
            plain.extend(letter.to_lowercase());
        }
    }
    plain
}

fn built_in_kind(name: &str, plain: &str) -> Option<Kind> {
    if plain.contains("password") {
        let is_about_one = ends_in(plain, ABOUT_A_PASSWORD) || plain.ends_with("passwordless");
        return (!is_about_one).then_some(Kind::Password);
    }
    let stem = ENCODINGS.iter().find_map(|ending| plain.strip_suffix(ending)).unwrap_or(plain);
    let stem = stem.trim_end_matches(|c: char| c.is_ascii_digit());
    if ends_in(stem, PASSWORD_ENDINGS) {
        return Some(Kind::Password);
    }
    if ends_in(stem, CARD_ENDINGS) {
        return Some(Kind::Card);
    }
    if ends_in(stem, TOKEN_ENDINGS) || stem.ends_with("secretkeybase") {
        return Some(Kind::Token);
    }
    if let Some(before) = stem.strip_suffix("token") {
        let is_ordinary = ORDINARY_TOKENS.contains(&before)
            || ORDINARY_TOKENS.contains(&word_before(name, "token").as_str());
        return (!is_ordinary).then_some(Kind::Token);
    }
    let is_variable = name.contains('_') && !name.contains(char::is_lowercase);
    if let Some(before) = stem.strip_suffix("key").or_else(|| stem.strip_suffix("keys")) {
        if ends_in(before, SECRET_KEYS) {
            return Some(Kind::Token);
        }
        return (is_variable && !ends_in(before, ORDINARY_KEYS)).then_some(Kind::Ambiguous);
    }
    if let Some(before) = stem.strip_suffix("pass").or_else(|| stem.strip_suffix("pw")) {
        let is_password = name == "pass"
            || ends_in(before, PASS_OWNERS)
            || (is_variable && (name.ends_with("_PASS") || name.ends_with("_PW")));
        return is_password.then_some(Kind::Password);
    }
    let is_ambiguous = matches!(stem, "auth" | "sig" | "xamzsignature" | "xgoogsignature")
        || (is_variable && (name.ends_with("_AUTH") || name.ends_with("_PAT")));
    is_ambiguous.then_some(Kind::Ambiguous)
}

/// The kind of a name in which up to three words follow a secret's name.
fn suffixed_kind(name: &str) -> Option<Kind> {
    if name.len() > MAX_SUFFIXED_BYTES {
        return None;
    }
    let mut head = name;
    let mut is_variant = true;
    for _ in 0..3 {
        let (rest, suffix) = split_last_word(head)?;
        head = rest;
        let is_in = |list: &str| list.split(' ').any(|word| suffix.eq_ignore_ascii_case(word));
        if suffix.contains('.') || is_in(FACTS) || ends_in(&normalise(suffix), ABOUT_A_PASSWORD) {
            return None;
        }
        is_variant &= is_in(VARIANTS) || suffix.bytes().all(|byte| byte.is_ascii_digit());
        let Some(kind) = built_in_kind(head, &normalise(head)) else { continue };
        if is_variant {
            return Some(kind);
        }
        // Source code has many names that merely start with a word such as `token`.
        let is_specific = !name.contains(char::is_lowercase) || split_last_word(head).is_some();
        return is_specific.then_some(Kind::Ambiguous);
    }
    None
}

/// Splits `api_token_prod` or `apiTokenProd` before its last word.
fn split_last_word(name: &str) -> Option<(&str, &str)> {
    let start = 1 + name.as_bytes().windows(2).rposition(|pair| {
        b"_-".contains(&pair[0]) || (pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase())
    })?;
    let head = name[..start].trim_end_matches(['_', '-']);
    (!head.is_empty()).then_some((head, &name[start..]))
}

fn ends_in(text: &str, endings: &[&str]) -> bool {
    endings.iter().any(|ending| text.ends_with(ending))
}

/// The word before `last`, in lower case: `page` in `nextPageToken` and in `NEXT_PAGE_TOKEN`.
fn word_before(name: &str, last: &str) -> String {
    let end = name.to_ascii_lowercase().rfind(last).unwrap_or(0);
    let before = name[..end].trim_end_matches(|c: char| !c.is_alphanumeric());
    let word = before.rsplit(|c: char| !c.is_alphanumeric()).next().unwrap_or_default();
    let is_camel_case = word.ends_with(char::is_lowercase);
    match word.rfind(char::is_uppercase) {
        Some(start) if is_camel_case => word[start..].to_lowercase(),
        _ => word.to_lowercase(),
    }
}
