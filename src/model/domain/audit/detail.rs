//! The `detail` of an audit row. Many people read the log, so text that an agent or a person wrote
//! enters only as a masked type, or as a record that holds it masked.
//!
//! Fields are written in the order in which they are declared, and the row's hash covers those bytes.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Serialize, Serializer};

use super::Event;
use crate::model::domain::{
    call::{Call, Effect, Observation, OutcomeStatus, Risk, Verdict, Withdrawal},
    checkpoint::Checkpoint,
    delivery::{Delivery, DeliveryStatus},
    folders::Folders,
    freeze::Freeze,
    grant::{Grant, GrantScope, Term},
    id::{FreezeId, GrantId, RequestId},
    json::RawJson,
    mask::{MaskedJson, MaskedText},
    person::{Person, Surface},
    request::Request,
    session::SignInMethod,
    time::Timestamp,
};

/// A plain string here is an id, a digest, or a name from the configuration.
#[derive(Serialize)]
#[serde(untagged)]
pub enum Detail<'a> {
    Requested {
        #[serde(flatten)]
        call: CallFacts<'a>,
        reason: Option<&'a MaskedText>,
        notes: &'a [MaskedText],
        #[serde(flatten)]
        labels: Labels<'a>,
        #[serde(skip_serializing_if = "<[_]>::is_empty")]
        observed: &'a [Observation],
    },
    Approved(Settled<'a>),
    Rejected(Settled<'a>),
    Expired(Settled<'a>),
    Cancelled(Settled<'a>),
    Voted {
        arguments_digest: &'a str,
        revision: u32,
        #[serde(serialize_with = "with_sorted_keys")]
        voter: PersonSnapshot<'a>,
    },
    Edited {
        revision: u32,
        #[serde(serialize_with = "only_json")]
        before: &'a MaskedJson,
        #[serde(serialize_with = "only_json")]
        after: &'a MaskedJson,
        before_digest: &'a str,
        arguments_digest: &'a str,
        rules: &'a [String],
        by: PersonSnapshot<'a>,
    },
    Refused {
        attempt: &'static str,
        #[serde(serialize_with = "with_sorted_keys")]
        by: PersonSnapshot<'a>,
        code: &'static str,
        reason: &'a MaskedText,
        /// How often this was tried, where the row stands for repeats that have none.
        #[serde(skip_serializing_if = "Option::is_none")]
        tries: Option<u64>,
    },
    Withdrawn {
        cause: Withdrawal,
        #[serde(flatten)]
        denial: Option<Denial<'a>>,
    },
    Revealed {
        revision: u32,
        shown: &'static str,
        #[serde(serialize_with = "with_sorted_keys")]
        to: PersonSnapshot<'a>,
    },
    Granted(GrantFacts<'a>),
    Revoked(GrantFacts<'a>),
    Escalated {
        channel: Option<&'a str>,
        groups: &'a BTreeSet<String>,
    },
    Delivered(DeliveryFacts<'a>),
    /// The agent accepted a callback that a newer one had replaced meanwhile.
    ReplacedDelivered {
        delivery: &'a str,
        replaced: bool,
    },
    DeliveryFailed(DeliveryFacts<'a>),
    /// Someone asked for the callback to be sent again. The facts are those that they found.
    Retried {
        #[serde(flatten)]
        delivery: DeliveryFacts<'a>,
        forced: bool,
    },
    Claimed {
        arguments_digest: &'a str,
        policy_digest: &'a str,
        revision: u32,
    },
    CancelledLate {},
    Executed {
        arguments_digest: &'a str,
        claimed: bool,
        detail: Option<&'a MaskedText>,
        revision: u32,
        status: OutcomeStatus,
    },
    PolicyConfigured {
        policy_digest: &'a str,
        policy: ConfigJson,
    },
    AgentConfigured {
        change: &'static str,
        agent: ConfigJson,
    },
    KeyIssued {
        change: &'static str,
    },
    Restored {
        noticed_by: &'static str,
    },
    Frozen(&'a Freeze),
    Unfrozen(&'a Freeze),
    SignedIn {
        method: SignInMethod,
    },
    Erased {
        /// Absent for an erasure by age.
        reason: Option<&'a MaskedText>,
        requests: usize,
        /// The digest of what remains of each erased row's detail.
        rows: BTreeMap<i64, String>,
    },
    Pruned {
        start: &'a Checkpoint,
        archived: bool,
    },
    /// Everyone reads this row, so it names the filters and leaves out what they looked for.
    Exported {
        format: &'static str,
        filters: &'a [&'static str],
        since: Option<Timestamp>,
        until: Option<Timestamp>,
    },
}

impl Detail<'_> {
    pub(super) fn event(&self) -> Event {
        match self {
            Self::Requested { .. } => Event::Requested,
            Self::Approved(_) => Event::Approved,
            Self::Rejected(_) => Event::Rejected,
            Self::Expired(_) => Event::Expired,
            Self::Cancelled(_) => Event::Cancelled,
            Self::Voted { .. } => Event::Voted,
            Self::Edited { .. } => Event::Edited,
            Self::Refused { .. } => Event::Refused,
            Self::Withdrawn { .. } => Event::Withdrawn,
            Self::Revealed { .. } => Event::Revealed,
            Self::Granted(_) => Event::Granted,
            Self::Revoked(_) => Event::Revoked,
            Self::Escalated { .. } => Event::Escalated,
            Self::Delivered(_) | Self::ReplacedDelivered { .. } => Event::Delivered,
            Self::DeliveryFailed(_) => Event::DeliveryFailed,
            Self::Retried { .. } => Event::Retried,
            Self::Claimed { .. } => Event::Claimed,
            Self::CancelledLate {} => Event::CancelledLate,
            Self::Executed { .. } => Event::Executed,
            Self::PolicyConfigured { .. }
            | Self::AgentConfigured { .. }
            | Self::KeyIssued { .. } => Event::Configured,
            Self::Restored { .. } => Event::Restored,
            Self::Frozen(_) => Event::Frozen,
            Self::Unfrozen(_) => Event::Unfrozen,
            Self::SignedIn { .. } => Event::SignedIn,
            Self::Exported { .. } => Event::Exported,
            Self::Erased { .. } => Event::Erased,
            Self::Pruned { .. } => Event::Pruned,
        }
    }
}

/// A person as they stood when they acted.
#[derive(Serialize)]
pub struct PersonSnapshot<'a> {
    person: &'a str,
    surface: Surface,
    platform_id: &'a str,
    tier: Option<&'a str>,
    groups: &'a [String],
    at: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    comment: Option<&'a MaskedText>,
}

impl<'a> PersonSnapshot<'a> {
    pub fn of(person: &'a Person, at: Timestamp, comment: Option<&'a MaskedText>) -> Self {
        Self {
            person: &person.actor,
            surface: person.identity.surface,
            platform_id: &person.identity.id,
            tier: person.tier.as_ref().map(|tier| tier.name.as_str()),
            groups: &person.groups,
            at,
            comment,
        }
    }
}

#[derive(Serialize)]
pub struct CallFacts<'a> {
    #[serde(serialize_with = "only_json")]
    arguments: &'a MaskedJson,
    arguments_digest: &'a str,
    revision: u32,
    requested_by: Option<&'a str>,
    effect: Effect,
    risk: Risk,
    verdict: Verdict,
    rules: &'a [String],
    policy_digest: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    server: Option<&'a str>,
    /// The digests of the tool's changed definitions, which a person accepts by approving.
    #[serde(skip_serializing_if = "Option::is_none")]
    changed_definitions: Option<&'a [String]>,
    #[serde(flatten)]
    folders: &'a Folders,
}

impl<'a> CallFacts<'a> {
    pub fn of(request: &'a Request, call: &'a Call, policy_digest: &'a str) -> Self {
        Self {
            arguments: &call.arguments,
            arguments_digest: &call.digest,
            revision: call.revision,
            requested_by: request.context.requested_by.as_deref(),
            effect: call.judgement.effect,
            risk: call.judgement.risk,
            verdict: call.judgement.verdict,
            rules: &call.judgement.rules,
            policy_digest,
            server: request.gateway.as_ref().map(|gateway| gateway.server.as_str()),
            changed_definitions: call.tool_change.as_ref().map(|change| &change.digests[..]),
            folders: &call.folders,
        }
    }
}

/// The agent's names for its conversation and runs, masked.
#[derive(Serialize)]
pub struct Labels<'a> {
    thread: Option<&'a str>,
    run: Option<&'a str>,
    parent_run: Option<&'a str>,
}

impl<'a> Labels<'a> {
    pub fn of(request: &'a Request) -> Self {
        let context = request.shown_context();
        Self {
            thread: context.thread.as_deref(),
            run: context.run.as_deref(),
            parent_run: context.parent_run.as_deref(),
        }
    }
}

/// It repeats the facts of the call, so that an auditor needs no other row.
#[derive(Serialize)]
pub struct Settled<'a> {
    #[serde(flatten)]
    pub call: CallFacts<'a>,
    pub comment: Option<&'a MaskedText>,
    /// Present if the call was sent back. It repeats the comment.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub question: Option<&'a MaskedText>,
    /// The people on whom the result rests: its approvers, its rejecter or the giver of its grant.
    pub voters: Vec<PersonSnapshot<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grant: Option<&'a GrantId>,
    pub requested_at: Timestamp,
    pub stop: bool,
    /// The request on which the run was stopped, if that is what settled this call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stopped_on: Option<&'a RequestId>,
    /// The freeze that denied it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub freeze: Option<&'a FreezeId>,
}

/// The policy that denied a call after its approval.
#[derive(Serialize)]
pub struct Denial<'a> {
    pub policy_digest: &'a str,
    pub rules: &'a [String],
}

#[derive(Serialize)]
pub struct GrantFacts<'a> {
    id: &'a GrantId,
    term: Term,
    scope: GrantScope,
    agent: &'a str,
    tenant: Option<&'a str>,
    requested_by: Option<&'a str>,
    thread: Option<&'a str>,
    tool: &'a str,
    rules: &'a [String],
    arguments: Option<&'a RawJson>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    programs: &'a [MaskedText],
    #[serde(flatten)]
    folders: &'a Folders,
    by: &'a str,
    request: &'a RequestId,
    created_at: Timestamp,
    expires_at: Option<Timestamp>,
}

impl<'a> GrantFacts<'a> {
    pub fn of(grant: &'a Grant) -> Self {
        Self {
            id: &grant.id,
            term: grant.term,
            scope: grant.scope(),
            agent: &grant.agent,
            tenant: grant.tenant.as_deref(),
            requested_by: grant.requested_by.as_deref(),
            thread: grant.thread.as_deref(),
            tool: &grant.tool,
            rules: &grant.rules,
            arguments: grant.arguments.as_ref().map(MaskedJson::raw),
            programs: &grant.programs,
            folders: &grant.folders,
            by: &grant.giver.actor,
            request: &grant.request,
            created_at: grant.created_at,
            expires_at: grant.expires_at,
        }
    }
}

#[derive(Serialize)]
pub struct DeliveryFacts<'a> {
    attempts: u32,
    delivery: &'a str,
    /// sayso writes this sentence, and masks what it quotes of the agent's reply.
    error: Option<&'a str>,
    status: DeliveryStatus,
}

impl<'a> DeliveryFacts<'a> {
    pub fn of(id: &'a str, state: &'a Delivery) -> Self {
        let error = state.error.as_deref();
        Self { attempts: state.attempts, delivery: id, error, status: state.status }
    }
}

/// Settings that an operator wrote, less those that could hold a secret.
#[derive(Serialize)]
pub struct ConfigJson(RawJson);

impl ConfigJson {
    /// Nothing masks the settings, so `clippy.toml` disallows this wherever it is not expected.
    pub fn unmasked(settings: &impl Serialize) -> Self {
        Self(RawJson::of(settings))
    }
}

fn only_json<S: Serializer>(masked: &MaskedJson, serializer: S) -> Result<S::Ok, S::Error> {
    masked.raw().serialize(serializer)
}

fn with_sorted_keys<S: Serializer>(
    person: &PersonSnapshot,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serde_json::to_value(person).map_err(serde::ser::Error::custom)?.serialize(serializer)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::domain::{audit::AuditEntry, mask::Masker};

    #[test]
    fn a_detail_names_its_event_and_keeps_its_bytes() {
        let text = Masker::default().text("No.");
        let person = || PersonSnapshot {
            person: "mia",
            surface: Surface::Console,
            platform_id: "m",
            tier: None,
            groups: &[],
            at: Timestamp::EPOCH,
            comment: Some(&text),
        };
        let mia = r#"{"at":"1970-01-01T00:00:00.000000Z","comment":"No.","groups":[],"person":"mia","platform_id":"m","surface":"console","tier":null}"#;
        let denial = Some(Denial { policy_digest: "p", rules: &[] });
        let delivery = Delivery { status: DeliveryStatus::Failed, ..Delivery::default() };
        let cases = [
            (
                Detail::Voted { arguments_digest: "a", revision: 1, voter: person() },
                r#"voted {"arguments_digest":"a","revision":1,"voter":MIA}"#,
            ),
            (
                Detail::Refused {
                    attempt: "view",
                    by: person(),
                    code: "c",
                    reason: &text,
                    tries: None,
                },
                r#"refused {"attempt":"view","by":MIA,"code":"c","reason":"No."}"#,
            ),
            (
                Detail::Revealed { revision: 1, shown: "secrets", to: person() },
                r#"revealed {"revision":1,"shown":"secrets","to":MIA}"#,
            ),
            (
                Detail::Withdrawn { cause: Withdrawal::Stopped, denial: None },
                r#"withdrawn {"cause":"stopped"}"#,
            ),
            (
                Detail::Withdrawn { cause: Withdrawal::Denied, denial },
                r#"withdrawn {"cause":"denied","policy_digest":"p","rules":[]}"#,
            ),
            (
                Detail::DeliveryFailed(DeliveryFacts::of("d", &delivery)),
                r#"delivery_failed {"attempts":0,"delivery":"d","error":null,"status":"failed"}"#,
            ),
            (Detail::CancelledLate {}, "cancelled_late {}"),
        ];
        for (detail, expected) in cases {
            let row = AuditEntry::new(Timestamp::EPOCH, &detail).row;
            assert_eq!(
                format!("{} {}", row.event, row.detail.text()),
                expected.replace("MIA", mia)
            );
        }
    }
}
