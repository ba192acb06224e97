//! Who is acting: the identity that a surface reports, and the role that the directory gives it.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{named::named_enum, refusal::Refusal, tenant};

named_enum! {
    /// Where a person acted. `sso` is the console, just after a sign-in at the identity provider.
    Surface { Slack = "slack", Teams = "teams", Api = "api", Console = "console", Sso = "sso" }
}

impl Surface {
    /// Completes "approved …".
    pub fn place(self) -> &'static str {
        match self {
            Self::Slack => "in Slack",
            Self::Teams => "in Teams",
            Self::Api => "through the admin API",
            Self::Console => "in the console",
            Self::Sso => "in the console, after a fresh single sign-on",
        }
    }
}

/// A person's identity as a surface reports it. It has no tier, since a surface may not set one.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Identity {
    pub surface: Surface,
    /// The platform's user id, or else the person's email address.
    pub id: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub member: Option<Member>,
}

/// Where a person acted, for a platform that finds people only within a conversation.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Member {
    pub conversation: String,
    /// The id by which the bot knows them.
    pub id: String,
    /// The platform's server for that conversation.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub server: Option<String>,
}

impl Identity {
    pub fn new(surface: Surface, id: impl Into<String>) -> Self {
        Self { surface, id: id.into(), member: None }
    }
}

/// A person or group to notify in one channel.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Mention {
    pub name: String,
    /// Their id on the channel's platform. Without it they can be named, but not notified.
    pub id: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Tier {
    /// The position in `tiers`, lowest first.
    pub rank: usize,
    pub name: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Person {
    /// The lower-cased email address, or `slack:ID` for an unknown user.
    pub actor: String,
    pub identity: Identity,
    pub tier: Option<Tier>,
    pub groups: Vec<String>,
    /// Whether the person is listed in `[[people]]`, and not only found in a directory group.
    pub is_listed: bool,
}

impl Person {
    pub fn stranger(identity: Identity) -> Self {
        let actor = format!("{}:{}", identity.surface, identity.id);
        Self { actor, identity, tier: None, groups: Vec::new(), is_listed: false }
    }

    /// Whether `names` contains the person's address or one of their groups.
    pub fn is_in_any<'a>(&self, names: impl IntoIterator<Item = &'a String>) -> bool {
        names.into_iter().any(|name| *name == self.actor || self.groups.contains(name))
    }
}

/// Who may see something. A viewer needs a tier, and must be named in every one of these lists.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Viewers(BTreeSet<BTreeSet<String>>);

impl Viewers {
    pub fn only(names: Option<BTreeSet<String>>) -> Self {
        Self(names.into_iter().collect())
    }

    pub fn and(&self, other: &Self) -> Self {
        Self(&self.0 | &other.0)
    }

    pub fn lists(&self) -> &BTreeSet<BTreeSet<String>> {
        &self.0
    }

    pub fn names_tenant(&self) -> bool {
        self.0.iter().flatten().any(|name| name.contains(tenant::PLACEHOLDER))
    }

    pub fn for_tenant(&self, tenant: Option<&str>) -> Self {
        Self(self.0.iter().map(|names| tenant::fill(names, tenant)).collect())
    }

    pub fn is_everyone(&self) -> bool {
        self.0.is_empty()
    }

    pub fn check_member(&self, person: &Person) -> Result<(), Refusal> {
        person.tier.as_ref().ok_or(Refusal::NoRole)?;
        let is_named = self.0.iter().all(|names| person.is_in_any(names));
        if is_named { Ok(()) } else { Err(Refusal::NotAViewer) }
    }
}

/// The lower-cased address, when the text looks like one.
pub fn email(text: &str) -> Option<String> {
    let text = text.trim();
    let (name, domain) = text.split_once('@')?;
    // An invisible character would make a requester a different person from the one shown.
    let odd = |c| super::text::is_invisible(c) || " <>,;".contains(c);
    let is_address = !name.is_empty() && !domain.is_empty() && !domain.contains('@');
    (is_address && text.len() <= 254 && !text.contains(odd)).then(|| text.to_lowercase())
}
