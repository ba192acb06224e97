//! Calls grouped by who may see and decide them, so that a list asks about a person once for each
//! group and not once for each call. The serde forms are the stored format.

use std::{collections::BTreeSet, fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use super::{
    call::{Call, Verdict},
    id::RequestId,
    json::RawJson,
    person::{Person, Viewers},
    request::{MAX_CALLS, Request},
    total::Contributor,
};

/// All that decides who may see a call, apart from the configuration.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct AudienceKey {
    pub agent: String,
    pub tool: String,
    pub epoch: i64,
    pub rules: BTreeSet<String>,
    /// A request stored without call audiences names only the deny rule, so any rule for its tool
    /// may have matched.
    pub lacks_rules: bool,
    /// The stored viewers, which the configuration can only narrow.
    pub viewers: Viewers,
    /// Present only if the viewers name it, so that other calls share a key across tenants.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tenant: Option<String>,
}

/// Waiting calls that the same people may decide, apart from each call's exceptions.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Queue {
    pub audience: AudienceKey,
    viewers: Viewers,
    lowest_rank: usize,
    /// A voter must be in one of these, unless there are none.
    groups: BTreeSet<String>,
}

impl Queue {
    /// Whether the person meets the requirement. They must also be in the audience.
    pub fn admits(&self, person: &Person) -> bool {
        self.viewers.check_member(person).is_ok()
            && person.tier.as_ref().is_some_and(|tier| tier.rank >= self.lowest_rank)
            && (self.groups.is_empty() || person.is_in_any(&self.groups))
    }
}

impl Contributor {
    /// The call's key, and whether the call was private.
    pub fn read(&self) -> Option<(AudienceKey, bool)> {
        serde_json::from_str(&self.0).ok()
    }
}

impl Request {
    pub fn audience_key(&self, call: &Call) -> AudienceKey {
        let viewers = self.stored_audience(call).viewers;
        AudienceKey {
            tenant: self.tenant().filter(|_| viewers.names_tenant()).map(str::to_owned),
            agent: self.agent.clone(),
            tool: call.tool.clone(),
            epoch: self.epoch,
            rules: call.matched_rules(),
            lacks_rules: !self.has_call_audiences && call.judgement.verdict == Verdict::Deny,
            viewers,
        }
    }

    /// What a total remembers of who may see this call.
    pub fn contributor(&self, call: &Call) -> Contributor {
        let is_private = self.stored_audience(call).is_private;
        Contributor(RawJson::of(&(self.audience_key(call), is_private)).text().to_owned())
    }

    /// A waiting call's queue, and its exceptions: those for whom it does not wait even so.
    pub fn queue(&self, call: &Call) -> Option<(Queue, BTreeSet<String>)> {
        let terms = self.requirement_of_next_vote(call)?;
        let voters = call.votes.iter().map(|vote| vote.person.actor.as_str());
        let requester = self.requested_by().filter(|_| !terms.self_approval);
        let queue = Queue {
            audience: self.audience_key(call),
            viewers: terms.viewers.clone(),
            lowest_rank: terms.tier.rank,
            groups: terms.groups().into_iter().cloned().collect(),
        };
        Some((queue, voters.chain(requester).map(str::to_owned).collect()))
    }
}

/// A call's place among all calls, oldest first. It never changes, and its text sorts as it does.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub request: RequestId,
    pub position: usize,
}

const _: () = assert!(MAX_CALLS <= 100, "a place has two digits for the position");

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{:02}", self.request, self.position)
    }
}

impl FromStr for Place {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let place = text.split_once('-').and_then(|(request, position)| {
            let request = Some(RequestId::new(request)).filter(RequestId::is_well_formed)?;
            Some(Self { request, position: position.parse().ok().filter(|at| *at < MAX_CALLS)? })
        });
        place.ok_or_else(|| "not the place of a call".to_owned())
    }
}
