//! `[tokens]`.

use std::collections::BTreeSet;

use secrecy::ExposeSecret;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use super::{
    People,
    agents::check_name,
    file::{self, File},
    names,
    place::Place,
    secret::Secret,
};
use crate::model::domain::{named::named_enum, text::unknown};

named_enum! { Scope { Read = "read", Decide = "decide", Manage = "manage" } }

pub struct Token {
    pub name: String,
    digest: TokenDigest,
    pub scopes: Vec<Scope>,
    pub person: Option<String>,
    pub bounds: Bounds,
}

/// The agents and tenants that a token is limited to. A list is never empty, and `None` means all.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Bounds {
    pub agents: Option<BTreeSet<String>>,
    pub tenants: Option<BTreeSet<String>>,
}

/// A bearer token, in a form that compares in constant time and reveals nothing.
#[derive(Clone)]
pub struct TokenDigest([u8; 32]);

impl TokenDigest {
    pub fn of(token: &str) -> Self {
        Self(Sha256::digest(token).into())
    }

    pub(super) fn check(token: &Secret, place: &Place) -> Option<Self> {
        let token = token.resolve(place)?;
        if token.expose_secret().len() < 16 {
            place.warn("under 16 characters, so it could be guessed");
        }
        if token.expose_secret().to_lowercase().starts_with("bearer ") {
            place.warn("starts with \"Bearer\"; give the token alone, since clients add that word");
        }
        Some(Self::of(token.expose_secret()))
    }
}

impl PartialEq for TokenDigest {
    fn eq(&self, other: &Self) -> bool {
        self.0.ct_eq(&other.0).into()
    }
}

impl Token {
    pub fn matches(&self, presented: &TokenDigest) -> bool {
        self.digest == *presented
    }
}

pub(super) fn check(file: &File, people: &People, root: &Place) -> Vec<Token> {
    let mut tokens: Vec<Token> = Vec::new();
    for (name, token) in &file.tokens {
        let place = root.at("tokens").at(name);
        if token.scopes.contains(&Scope::Decide) && token.person.is_none() {
            place
                .at("scopes")
                .fail("a token that decides needs `person`, the address it decides as");
        }
        let person = token
            .person
            .as_ref()
            .and_then(|address| place.at("person").check(people.person(address)));
        let bounds = check_bounds(token, file, &place);
        let Some(digest) = TokenDigest::check(&token.token, &place.at("token")) else { continue };
        if let Some(twin) = tokens.iter().find(|other| other.matches(&digest)) {
            place.at("token").fail(format!("the same as token {}", twin.name));
        }
        tokens.push(Token {
            name: name.clone(),
            digest,
            scopes: token.scopes.clone(),
            person,
            bounds,
        });
    }
    tokens
}

fn check_bounds(token: &file::Token, file: &File, place: &Place) -> Bounds {
    for (key, names) in [("agents", &token.agents), ("tenants", &token.tenants)] {
        if names.as_ref().is_some_and(Vec::is_empty) {
            place.at(key).fail("an empty list reaches nothing; leave the key out to reach all");
        }
    }
    let tenants = token.tenants.as_ref();
    let tenants = tenants.map(|tenants| place.at("tenants").check_each(tenants, names::single));
    let place = place.at("agents");
    let agent = |name: &str| {
        let name = name.trim();
        let in_any_case = || file.agents.keys().find(|known| known.eq_ignore_ascii_case(name));
        match file.agents.get_key_value(name).map(|(known, _)| known).or_else(in_any_case) {
            Some(known) => Ok(known.clone()),
            None if file.signing_key.is_none() => Err(unknown("agent", name, file.agents.keys())),
            None => {
                check_name(name)?;
                place.warn(format!("\"{name}\" is not in this file, so it must be registered"));
                Ok(name.to_owned())
            }
        }
    };
    Bounds { agents: token.agents.as_ref().map(|names| place.check_each(names, agent)), tenants }
}
