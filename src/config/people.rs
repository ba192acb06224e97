//! Tiers, `[[people]]`, and the tokens that act for them.

use std::collections::{BTreeMap, BTreeSet};

use secrecy::ExposeSecret;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use super::{
    connections::slack_id,
    file::{self, File},
    place::{Place, unknown},
};
use crate::domain::{
    named::named_enum,
    person::{Tier, email},
};

named_enum! { Scope { Read = "read", Decide = "decide", Manage = "manage" } }

/// Names of tiers and groups are lower-cased, like addresses.
pub struct People {
    pub tiers: Vec<String>,
    pub by_email: BTreeMap<String, Listed>,
    pub groups: BTreeSet<String>,
}

pub struct Listed {
    pub email: String,
    pub tier: Option<Tier>,
    pub groups: Vec<String>,
    pub slack: Option<String>,
}

pub struct Token {
    pub name: String,
    digest: [u8; 32],
    pub scopes: Vec<Scope>,
    pub person: Option<String>,
}

impl Token {
    pub fn matches(&self, presented: &str) -> bool {
        Sha256::digest(presented).as_slice().ct_eq(&self.digest).into()
    }
}

impl People {
    pub fn tier(&self, name: &str) -> Result<Tier, String> {
        let name = name.to_lowercase();
        let rank = self.tiers.iter().position(|known| *known == name);
        Ok(Tier { rank: rank.ok_or_else(|| unknown("tier", &name, &self.tiers))?, name })
    }

    pub fn group(&self, name: &str) -> Result<String, String> {
        self.groups
            .get(&name.to_lowercase())
            .cloned()
            .ok_or_else(|| unknown("group", name, &self.groups))
    }

    pub fn person(&self, address: &str) -> Result<String, String> {
        let known = email(address).filter(|address| self.by_email.contains_key(address));
        known.ok_or_else(|| format!("{address} is not in [[people]]"))
    }

    pub fn group_or_person(&self, name: &str) -> Result<String, String> {
        if name.contains('@') { self.person(name) } else { self.group(name) }
    }
}

pub(super) fn check(file: &File, root: &Place) -> People {
    let tiers: Vec<String> = match &file.tiers {
        Some(names) => names.iter().map(|name| name.to_lowercase()).collect(),
        None => ["viewer", "operator", "manager", "admin"].map(String::from).into(),
    };
    if tiers.is_empty() || BTreeSet::from_iter(&tiers).len() < tiers.len() {
        root.at("tiers").fail("list at least one tier, and each only once");
    }
    let mut people = People { tiers, by_email: BTreeMap::new(), groups: BTreeSet::new() };
    for (index, person) in file.people.iter().enumerate() {
        if let Some(listed) = check_person(person, &people, &root.at("people").item(index)) {
            people.groups.extend(listed.groups.iter().cloned());
            people.by_email.insert(listed.email.clone(), listed);
        }
    }
    people
}

fn check_person(person: &file::Person, so_far: &People, place: &Place) -> Option<Listed> {
    let listed = Listed {
        tier: person.tier.as_ref().and_then(|name| place.at("tier").check(so_far.tier(name))),
        groups: person.groups.iter().map(|name| name.to_lowercase()).collect(),
        slack: (person.slack.as_ref()).and_then(|id| {
            place.at("slack").check(slack_id(
                id,
                &['U', 'W'],
                "a Slack member id such as U012ABCDE",
            ))
        }),
        email: place.at("email").check(email(&person.email).ok_or("expected an email address"))?,
    };
    if so_far.by_email.contains_key(&listed.email) {
        place.at("email").fail(format!("{} is listed twice", listed.email));
    }
    if let Some(other) =
        so_far.by_email.values().find(|other| other.slack.is_some() && other.slack == listed.slack)
    {
        place.at("slack").fail(format!("this id already belongs to {}", other.email));
    }
    Some(listed)
}

pub(super) fn check_tokens(file: &File, people: &People, root: &Place) -> Vec<Token> {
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
        let Some(secret) = token.token.resolve(&place.at("token")) else { continue };
        let secret = secret.expose_secret();
        if secret.len() < 16 {
            place.at("token").warn("under 16 characters, so it could be guessed");
        }
        if let Some(twin) = tokens.iter().find(|other| other.matches(secret)) {
            place.at("token").fail(format!("the same as token {}", twin.name));
        }
        tokens.push(Token {
            name: name.clone(),
            digest: Sha256::digest(secret).into(),
            scopes: token.scopes.clone(),
            person,
        });
    }
    tokens
}
