//! One tool call, with its judgement, votes and result.

mod earlier;
mod state;

use std::{collections::BTreeSet, sync::Arc};

use serde::{Deserialize, Serialize};

pub use self::{
    earlier::{EarlierQuestion, EarlierRejection},
    state::{CallState, Resolution, Settlement},
};
use super::{
    audience::Audience,
    folders::Folders,
    freeze::Freeze,
    grant::Offer,
    id::CallId,
    is_default,
    mask::{MaskedJson, MaskedText},
    named::named_enum,
    notice::Destination,
    person::{Person, Viewers},
    pin::ToolChange,
    presentation::Formats,
    requirement::Requirement,
    text::{joined, list},
    time::Timestamp,
    total::{TotalLine, TotalsRead},
};

/// History after the backup is lost, so no message may claim that the call did not run.
const RESTORED: &str =
    "sayso's database was restored from a backup. The call may have run before the restore";

const ANSWER_AND_ASK_AGAIN: &str = " Answer the question and ask again: call the tool again, \
    changed if need be. The reviewer reads only the call, so put your answer in its reason or \
    description.";

named_enum! { Effect { Read = "read", Write = "write", Destructive = "destructive" } }

named_enum! { Risk { Low = "low", Medium = "medium", High = "high", Critical = "critical" } }

named_enum! { Verdict { Allow = "allow", Ask = "ask", Deny = "deny" } }

named_enum! {
    CallStatus {
        Pending = "pending",
        Approved = "approved",
        Rejected = "rejected",
        Expired = "expired",
        Cancelled = "cancelled",
        Withdrawn = "withdrawn",
    }
}

named_enum! {
    /// What settled a call.
    Via {
        Person = "person",
        Policy = "policy",
        Grant = "grant",
        Observe = "observe",
        Expiry = "expiry",
        Agent = "agent",
        Admin = "admin",
        Restore = "restore",
        Stop = "stop",
    }
}

named_enum! {
    /// Whether the agent can run a call with other arguments.
    #[derive(Default)]
    Editing {
        #[default]
        Allowed = "allowed",
        Impossible = "impossible",
        /// The framework treats empty arguments as "not edited".
        UnlessEmptied = "unless_emptied",
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Call {
    pub id: CallId,
    pub tool: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub hints: Hints,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<MaskedText>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub annotations: Option<MaskedJson>,
    pub arguments: MaskedJson,
    /// These are masked.
    #[serde(default, skip_serializing_if = "Folders::is_empty")]
    pub folders: Folders,
    /// The digest of the raw arguments. It is salted, so it reveals nothing once they are erased.
    pub digest: String,
    pub revision: u32,
    #[serde(default, skip_serializing_if = "is_default")]
    pub editing: Editing,
    pub judgement: Judgement,
    /// This is kept when the judgement changes, so that no denial or edit exposes the call.
    #[serde(default, skip_serializing_if = "Viewers::is_everyone")]
    pub viewers: Viewers,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_private: bool,
    /// Rules that matched the call earlier and are not in its current judgement.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub earlier_rules: BTreeSet<String>,
    /// The audience that the current configuration gives the call's rules and agent.
    #[serde(skip)]
    pub audience_today: Option<Audience>,
    /// How the current configuration has this tool shown.
    #[serde(skip)]
    pub formats: Arc<Formats>,
    /// The request's channels that show this call.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub destinations: Vec<Destination>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub edit: Option<Edit>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub earlier_rejection: Option<EarlierRejection>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub earlier_question: Option<EarlierQuestion>,
    /// Its MCP server had changed the tool since a person last accepted it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tool_change: Option<Box<ToolChange>>,
    /// The grant that was given together with this call's approval.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub granted: Option<Offer>,
    /// The rules that the stats count it under, if those are not simply the rules of its judgement.
    /// A call that an earlier release asked about has none until it is judged again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub counted_under: Option<Vec<String>>,
    /// What the observing rules that matched it as it arrived would have done.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub observations: Vec<Observation>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub totals: Option<TotalsRead>,
    /// While it waits, the totals that are a reason to ask.
    #[serde(skip)]
    pub total_lines: Vec<TotalLine>,
    /// The freeze that covers it now. List queries do not set it.
    #[serde(skip)]
    pub freeze: Option<Arc<Freeze>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub withdrawn_at: Option<Timestamp>,
    /// It was withdrawn when the agent had its approval, or may have had it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub was_received: bool,
    /// Its arguments, and all that was written about it, are gone.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_erased: bool,
    /// Read these through [`Call::approvals`], since an older record holds more than approvals.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub votes: Vec<Vote>,
    #[serde(flatten)]
    pub state: CallState,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Observation {
    pub rule: String,
    /// The verdict that the call would have got with this rule in force, if that is another.
    pub would: Option<Verdict>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Edit {
    /// The arguments as the agent sent them.
    pub original: MaskedJson,
    pub by: Vec<String>,
}

/// The effect and risk that the agent declares for its tool. `[tools]` overrides them.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Hints {
    pub effect: Option<Effect>,
    pub risk: Option<Risk>,
}

/// The result of the latest policy evaluation of a call.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Judgement {
    pub verdict: Verdict,
    pub effect: Effect,
    pub risk: Risk,
    pub rules: Vec<String>,
    /// Rules that matched but did not give the verdict. They still limit who may see the call.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub overruled: Vec<String>,
    /// Whether the call is allowed only by rules that allow every call.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_blanket: bool,
    /// A freeze denied the call, whatever the rules said.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_frozen: bool,
    /// Sentences that explain the verdict: the rules' reasons, and conditions that failed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<MaskedText>,
    /// What its command, paths or SQL would do, in sentences without their full stops.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub facts: Vec<MaskedText>,
    /// What a grant of programs would cover. Without any, none is offered.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub programs: Vec<MaskedText>,
    /// Present when the verdict is `ask`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub requirement: Option<Requirement>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Vote {
    /// The voter, with the role they held when the vote was last counted.
    pub person: Person,
    pub comment: Option<MaskedText>,
    pub at: Timestamp,
    /// It came right after the voter's approval of another request.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_in_burst: bool,
}

named_enum! {
    /// Why an approval was taken back.
    Withdrawal {
        Cancelled = "cancelled",
        Stopped = "stopped",
        Undelivered = "undelivered",
        Denied = "denied",
        Restored = "restored",
        Erased = "erased",
    }
}

impl Via {
    pub fn can_approve(self) -> bool {
        match self {
            Self::Person | Self::Policy | Self::Grant | Self::Observe => true,
            Self::Expiry | Self::Agent | Self::Admin | Self::Restore | Self::Stop => false,
        }
    }
}

impl Withdrawal {
    /// Completes "withdrawn because …".
    pub fn cause(self) -> &'static str {
        match self {
            Self::Cancelled => "the request was cancelled",
            Self::Stopped => "a reviewer stopped the run",
            Self::Undelivered => "the approval did not reach the agent in time",
            Self::Denied => "a later policy denied it before the agent had the approval",
            Self::Restored => RESTORED,
            Self::Erased => "its text had to be erased",
        }
    }
}

impl Editing {
    pub fn of_agent(is_editable: bool) -> Self {
        if is_editable { Self::Allowed } else { Self::Impossible }
    }
}

impl Observation {
    pub fn describe(&self) -> String {
        let would = match self.would {
            Some(Verdict::Allow) => "allowed this call",
            Some(Verdict::Ask) => "asked about this call",
            Some(Verdict::Deny) => "denied this call",
            None => "left the verdict as it is",
        };
        format!("The observing rule {} would have {would}.", self.rule)
    }
}

impl Judgement {
    /// A denial that no rule gave.
    pub fn denial(notes: Vec<MaskedText>) -> Self {
        Self {
            verdict: Verdict::Deny,
            effect: Effect::Write,
            risk: Risk::High,
            rules: Vec::new(),
            overruled: Vec::new(),
            is_blanket: false,
            is_frozen: false,
            notes,
            facts: Vec::new(),
            programs: Vec::new(),
            requirement: None,
        }
    }

    pub fn matched_rules(&self) -> impl Iterator<Item = &String> {
        self.rules.iter().chain(&self.overruled)
    }

    pub fn facts_in_words(&self) -> String {
        joined(self.facts.iter().map(|fact| format!("{}.", fact.as_str())), " ")
    }

    /// Returns the rules and notes as sentences, each with a leading space.
    pub fn explanation(&self) -> String {
        let rules = (!self.rules.is_empty()).then(|| format!(" Rules: {}.", self.rules.join(", ")));
        rules.into_iter().chain(self.notes.iter().map(|it| format!(" {}", it.as_str()))).collect()
    }
}

impl Call {
    pub fn status(&self) -> CallStatus {
        self.state.status()
    }

    pub fn is_pending(&self) -> bool {
        matches!(self.state, CallState::Pending)
    }

    pub fn is_editable(&self) -> bool {
        self.editing != Editing::Impossible
    }

    /// When it was approved, if it counts toward totals. A call that may have run always does.
    pub fn counts_from(&self) -> Option<Timestamp> {
        let counts = self.status() == CallStatus::Approved || self.was_received;
        self.state.settlement().filter(|_| counts).map(|approval| approval.at)
    }

    /// The approvals that people gave the current revision, whatever became of the call.
    pub fn approvals(&self) -> impl Iterator<Item = &Vote> {
        // Earlier releases stored a rejection, and the giver of a grant that passed it, as a vote.
        self.votes.iter().filter(|vote| match self.state.settled() {
            Some((_, settlement)) if settlement.via == Via::Grant => false,
            Some((Resolution::Rejected, rejection)) if rejection.via == Via::Person => {
                vote.at != rejection.at || !rejection.by.contains(&vote.person.actor)
            }
            Some(_) | None => true,
        })
    }

    /// The question with which a person sent the call back. Such a call has the status `rejected`.
    pub fn question(&self) -> Option<&MaskedText> {
        self.state.settlement().filter(|it| it.is_question)?.comment.as_ref()
    }

    /// Whether it was sent back, or answers a call that was.
    pub fn involves_question(&self) -> bool {
        self.question().is_some() || self.earlier_question.is_some()
    }

    /// Completes "this call …", or `None` while it is pending.
    pub fn result_phrase(&self) -> Option<String> {
        let (resolution, Settlement { via, by, .. }) = self.state.settled()?;
        let settled = match via {
            Via::Person if self.question().is_some() => {
                format!("was sent back by {} with a question", list(by, "and"))
            }
            Via::Person => format!("was {resolution} by {}", list(by, "and")),
            Via::Grant => format!("was approved by a standing grant from {}", list(by, "and")),
            Via::Observe => "was approved without review, since its agent is observed".to_owned(),
            Via::Policy if resolution == Resolution::Approved => "was allowed by policy".to_owned(),
            Via::Policy if self.judgement.is_frozen => "was denied during a freeze".to_owned(),
            Via::Policy => "was denied by policy".to_owned(),
            Via::Expiry if !self.votes.is_empty() => {
                "expired before it had enough approvals".to_owned()
            }
            Via::Expiry => "expired before anyone approved it".to_owned(),
            Via::Agent => "was cancelled: the agent has withdrawn it".to_owned(),
            Via::Admin => "was cancelled by an administrator".to_owned(),
            Via::Restore => format!("was cancelled because {RESTORED}"),
            Via::Stop => format!("was rejected because {} stopped the run", list(by, "and")),
        };
        let Some(withdrawal) = self.state.withdrawal() else { return Some(settled) };
        Some(format!("{settled}, then withdrawn because {}", withdrawal.cause()))
    }

    /// Returns the message for the model. Frameworks add no context, so it must be self-contained.
    /// `later` is what has happened since an approval that could not be withdrawn.
    pub fn message(&self, stop: bool, later: Option<Withdrawal>) -> Option<String> {
        let result_phrase = self.result_phrase()?;
        let settlement = self.state.settlement()?;
        let may_have_run = settlement.via == Via::Restore
            || self.state.withdrawal() == Some(Withdrawal::Restored)
            || (self.state.withdrawal() == Some(Withdrawal::Erased) && self.was_received);
        let instruction = match self.status() {
            CallStatus::Pending => return None,
            CallStatus::Approved if later.is_some() => "must not run now",
            CallStatus::Approved => "may run",
            CallStatus::Cancelled | CallStatus::Withdrawn if may_have_run => "must not run now",
            // Only the agent knows what it did with a call that it took back.
            CallStatus::Cancelled if settlement.via == Via::Agent => "has no approval",
            CallStatus::Rejected
            | CallStatus::Expired
            | CallStatus::Cancelled
            | CallStatus::Withdrawn => "was not run",
        };
        let since = match later {
            Some(later) if self.status() == CallStatus::Approved => {
                format!(", but then {}", later.cause())
            }
            _ => String::new(),
        };
        let mut message =
            format!("The tool {} {instruction}: the call {result_phrase}{since}.", self.tool);
        if settlement.via == Via::Policy && self.status() == CallStatus::Rejected {
            message += &self.judgement.explanation();
        }
        if let Some(denial) = self.state.later_denial() {
            message += &denial.explanation();
        }
        if self.edit.is_some() && self.status() == CallStatus::Approved && later.is_none() {
            message += " A reviewer edited the arguments; the edited ones apply.";
        }
        if let Some(question) = self.question() {
            message += &format!(" Question: \"{}\"", question.as_str());
            if later != Some(Withdrawal::Stopped) {
                message += ANSWER_AND_ASK_AGAIN;
            }
        } else if let Some(comment) = &settlement.comment {
            message += &format!(" Comment: \"{}\"", comment.as_str());
        }
        if stop {
            message += " A reviewer stopped the run; do not continue.";
        }
        Some(message)
    }
}

named_enum! { OutcomeStatus { Succeeded = "succeeded", Failed = "failed", Unknown = "unknown" } }

/// Marks an approval as used: nobody else may claim it, and it cannot be withdrawn.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Claim {
    /// The digest of the claimant's name, which lets the same claimant claim again. It is absent
    /// when the agent reported an outcome without claiming.
    pub claimant_digest: Option<String>,
    pub at: Timestamp,
    pub outcome: Option<Outcome>,
}

/// The result of running the call, as the agent reported it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Outcome {
    pub status: OutcomeStatus,
    pub detail: Option<MaskedText>,
    pub at: Timestamp,
}
