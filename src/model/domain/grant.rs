//! Standing approvals.

use std::{collections::BTreeSet, fmt, str::FromStr, time::Duration};

use serde::{Deserialize, Serialize};

use super::{
    call::{Call, Effect},
    folders::Folders,
    id::{GrantId, RequestId},
    mask::{MaskedJson, MaskedText},
    named::named_enum,
    person::{Person, Tier, Viewers},
    request::Request,
    text::joined,
    time::{Timestamp, format_duration, parse_duration},
};

named_enum! {
    /// Which calls of a tool a grant covers, the narrower first.
    GrantScope { Arguments = "arguments", Program = "program", Tool = "tool" }
}

/// How long a grant lasts: `session`, a duration such as `1h`, or `always`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum Term {
    Session,
    For(Duration),
    Always,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Offer(pub Term, pub GrantScope);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Grant {
    pub id: GrantId,
    /// The digest of the fields that a later call must match.
    pub key: String,
    pub term: Term,
    pub agent: String,
    pub tenant: Option<String>,
    pub requested_by: Option<String>,
    /// This is set only for a `session` grant.
    pub thread: Option<String>,
    pub tool: String,
    pub rules: Vec<String>,
    /// Other rules that matched the approved call. They limit who may see the grant.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub other_rules: BTreeSet<String>,
    /// The arguments that the grant covers. `None` covers any arguments.
    pub arguments: Option<MaskedJson>,
    /// If there are any, it covers only plain runs of these programs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub programs: Vec<MaskedText>,
    #[serde(default, skip_serializing_if = "Folders::is_empty")]
    pub folders: Folders,
    pub giver: Person,
    /// Besides the giver, people of this tier or above may revoke the grant from chat.
    pub tier: Tier,
    pub viewers: Viewers,
    pub is_private: bool,
    /// The epoch of restrictions in which its call was submitted. It keeps to all later ones too.
    #[serde(default)]
    pub epoch: i64,
    /// The version of masking that its text has been through.
    #[serde(default)]
    pub masking: u32,
    /// The request on which the grant was given.
    pub request: RequestId,
    pub created_at: Timestamp,
    pub expires_at: Option<Timestamp>,
}

impl Request {
    /// The grants that an approval of this call could come with.
    pub fn offers(&self, call: &Call) -> Vec<Offer> {
        let Some(terms) = call.judgement.requirement.as_ref().filter(|terms| {
            call.is_pending()
                && call.judgement.effect != Effect::Destructive
                && !terms.require_comment
                && (terms.grant_scope != GrantScope::Program || !call.judgement.programs.is_empty())
                && terms.quotas.iter().all(|quota| quota.fewest_voters() == 1)
        }) else {
            return Vec::new();
        };
        let has_thread = self.context.thread.is_some();
        let possible = terms.grants.iter().filter(|&&term| term != Term::Session || has_thread);
        possible.map(|&term| Offer(term, terms.grant_scope)).collect()
    }
}

impl Offer {
    /// Describes what the grant covers, such as `this exact call for 1h`.
    pub fn describe(self) -> String {
        let what = match self.1 {
            GrantScope::Arguments => "this exact call",
            GrantScope::Program => "any run of this program",
            GrantScope::Tool => "any call of this tool",
        };
        match self.0 {
            Term::Session => format!("{what} in this conversation"),
            Term::For(span) => format!("{what} for {}", format_duration(span)),
            Term::Always => format!("{what} until revoked"),
        }
    }
}

impl Grant {
    pub fn scope(&self) -> GrantScope {
        match (&self.arguments, self.programs.is_empty()) {
            (Some(_), _) => GrantScope::Arguments,
            (None, false) => GrantScope::Program,
            (None, true) => GrantScope::Tool,
        }
    }

    pub fn program_names(&self) -> Option<String> {
        let names = joined(self.programs.iter().map(MaskedText::as_str), " with ");
        Some(names).filter(|names| !names.is_empty())
    }

    pub fn may_be_revoked_by(&self, person: &Person) -> bool {
        let outranks = person.tier.as_ref().is_some_and(|held| held.rank >= self.tier.rank);
        self.viewers.check_member(person).is_ok() && (outranks || person.actor == self.giver.actor)
    }
}

impl fmt::Display for Term {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Session => f.write_str("session"),
            Self::For(span) => f.write_str(&format_duration(*span)),
            Self::Always => f.write_str("always"),
        }
    }
}

impl FromStr for Term {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.trim().to_lowercase().as_str() {
            "session" => Ok(Self::Session),
            "always" => Ok(Self::Always),
            span => parse_duration(span)
                .map(Self::For)
                .map_err(|_| r#"expected "session", "always" or a duration such as "1h""#),
        }
    }
}

impl From<Term> for String {
    fn from(term: Term) -> Self {
        term.to_string()
    }
}

impl TryFrom<String> for Term {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}
