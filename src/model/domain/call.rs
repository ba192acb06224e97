//! One tool call and what became of it.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{
    audience::Audience,
    grant::Offer,
    mask::{MaskedJson, MaskedText},
    named::named_enum,
    notice::Destination,
    person::{Person, Viewers},
    requirement::Requirement,
    text::list,
    time::Timestamp,
};

/// What happened after the backup is lost, so nothing may say that the call did not run.
const RESTORED: &str =
    "sayso's database was restored from a backup. The call may have run before the restore";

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
        /// It would take an edit that leaves no arguments for no edit.
        UnlessEmptied = "unless_emptied",
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Call {
    pub id: String,
    pub tool: String,
    pub hints: Hints,
    pub reason: Option<MaskedText>,
    pub annotations: Option<MaskedJson>,
    pub arguments: MaskedJson,
    /// Of the raw arguments, salted so that it says nothing once they are erased.
    pub digest: String,
    pub revision: u32,
    pub editing: Editing,
    pub judgement: Judgement,
    /// Outlasts the judgement that it came from, so that no denial or edit uncovers the call.
    #[serde(default, skip_serializing_if = "Viewers::is_everyone")]
    pub viewers: Viewers,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_private: bool,
    /// Rules that have matched it, beyond those that its judgement names.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub earlier_rules: BTreeSet<String>,
    /// What its rules and its agent say in the configuration in force.
    #[serde(skip)]
    pub audience_today: Option<Audience>,
    /// Those of the request's channels that show it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub destinations: Vec<Destination>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub edit: Option<Edit>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub earlier_rejection: Option<EarlierRejection>,
    /// The standing approval that came with its approval.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub granted: Option<Offer>,
    /// Approvals of the current revision.
    pub votes: Vec<Vote>,
    pub settlement: Option<Settlement>,
    pub withdrawal: Option<Withdrawal>,
    /// What policy said when it denied the call after its approval.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub later_denial: Option<Judgement>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub claim: Option<Claim>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Edit {
    /// The arguments as the agent sent them.
    pub original: MaskedJson,
    pub by: Vec<String>,
}

/// Someone rejected this tool in the same thread a short while ago.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct EarlierRejection {
    pub by: Vec<String>,
    pub comment: Option<MaskedText>,
    pub at: Timestamp,
    /// As far as their masks show.
    pub had_same_arguments: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub had_hidden_values: bool,
    /// The rules of the rejected call, whose audience the comment keeps to.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub rules: BTreeSet<String>,
}

/// What the agent says of its own tool. `[tools]` overrides it.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Hints {
    pub effect: Option<Effect>,
    pub risk: Option<Risk>,
}

/// What policy last said of a call.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Judgement {
    pub verdict: Verdict,
    pub effect: Effect,
    pub risk: Risk,
    pub rules: Vec<String>,
    /// Rules that matched and did not give the verdict. They still say who may see the call.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub overruled: Vec<String>,
    /// It is allowed, and only by rules that allow anything.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_blanket: bool,
    /// Sentences that explain the verdict: the rules' reasons, and conditions that failed.
    pub notes: Vec<MaskedText>,
    /// Present when the verdict is `ask`.
    pub requirement: Option<Requirement>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Vote {
    /// With the role held when the vote was last counted.
    pub person: Person,
    pub comment: Option<MaskedText>,
    pub at: Timestamp,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Settlement {
    /// Never `Pending` or `Withdrawn`.
    pub status: CallStatus,
    pub via: Via,
    pub by: Vec<String>,
    pub comment: Option<MaskedText>,
    pub at: Timestamp,
}

named_enum! {
    /// Why an approval was taken back.
    Withdrawal {
        Cancelled = "cancelled",
        Stopped = "stopped",
        Undelivered = "undelivered",
        Denied = "denied",
        Restored = "restored",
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
        }
    }
}

impl Editing {
    pub fn of_agent(is_editable: bool) -> Self {
        if is_editable { Self::Allowed } else { Self::Impossible }
    }
}

impl Judgement {
    pub fn matched_rules(&self) -> impl Iterator<Item = &String> {
        self.rules.iter().chain(&self.overruled)
    }

    /// Its rules and notes as sentences, each after a space.
    pub fn explanation(&self) -> String {
        let rules = (!self.rules.is_empty()).then(|| format!(" Rules: {}.", self.rules.join(", ")));
        rules.into_iter().chain(self.notes.iter().map(|it| format!(" {}", it.as_str()))).collect()
    }
}

impl EarlierRejection {
    pub fn describe(&self) -> String {
        let what = if !self.had_same_arguments {
            "another call of this tool"
        } else if self.had_hidden_values {
            "a call with the same visible arguments"
        } else {
            "the same call"
        };
        format!("{} rejected {what} in this conversation", list(&self.by, "and"))
    }
}

impl Call {
    pub fn status(&self) -> CallStatus {
        match (&self.settlement, self.withdrawal) {
            (None, _) => CallStatus::Pending,
            (Some(_), Some(_)) => CallStatus::Withdrawn,
            (Some(settlement), None) => settlement.status,
        }
    }

    pub fn is_pending(&self) -> bool {
        self.settlement.is_none()
    }

    pub fn is_editable(&self) -> bool {
        self.editing != Editing::Impossible
    }

    /// Completes "this call …", or `None` while it is pending.
    pub fn result_phrase(&self) -> Option<String> {
        let Settlement { status, via, by, .. } = self.settlement.as_ref()?;
        let settled = match via {
            Via::Person => format!("was {status} by {}", list(by, "and")),
            Via::Grant => format!("was approved by a standing grant from {}", list(by, "and")),
            Via::Policy if *status == CallStatus::Approved => "was allowed by policy".to_owned(),
            Via::Policy => "was denied by policy".to_owned(),
            Via::Expiry => "expired before anyone approved it".to_owned(),
            Via::Agent => "was cancelled: the agent has withdrawn it".to_owned(),
            Via::Admin => "was cancelled by an administrator".to_owned(),
            Via::Restore => format!("was cancelled because {RESTORED}"),
            Via::Stop => format!("was rejected because {} stopped the run", list(by, "and")),
        };
        let Some(withdrawal) = self.withdrawal else { return Some(settled) };
        Some(format!("{settled}, then withdrawn because {}", withdrawal.cause()))
    }

    /// For the model. Frameworks hand it over bare, so it has to stand alone.
    pub fn message(&self, stop: bool) -> Option<String> {
        let (result_phrase, settlement) = (self.result_phrase()?, self.settlement.as_ref()?);
        let mut message = match self.status() {
            CallStatus::Approved => {
                format!("The tool {} may run: the call {result_phrase}.", self.tool)
            }
            _ if settlement.via == Via::Restore
                || self.withdrawal == Some(Withdrawal::Restored) =>
            {
                format!("The tool {} must not run now: the call {result_phrase}.", self.tool)
            }
            _ => format!("The tool {} was not run: the call {result_phrase}.", self.tool),
        };
        if settlement.via == Via::Policy && settlement.status == CallStatus::Rejected {
            message += &self.judgement.explanation();
        }
        if let Some(denial) = &self.later_denial {
            message += &denial.explanation();
        }
        if self.edit.is_some() && self.status() == CallStatus::Approved {
            message += " A reviewer edited the arguments; the edited ones apply.";
        }
        if let Some(comment) = &settlement.comment {
            message += &format!(" Comment: \"{}\"", comment.as_str());
        }
        if stop {
            message += " A reviewer stopped the run; do not continue.";
        }
        Some(message)
    }
}

named_enum! { OutcomeStatus { Succeeded = "succeeded", Failed = "failed" } }

/// The approval is spent: nobody else may claim it, and it cannot be withdrawn.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Claim {
    /// Of the claimant's name, which lets its holder claim again. Absent when the agent reported an
    /// outcome without claiming.
    pub claimant_digest: Option<String>,
    pub at: Timestamp,
    pub outcome: Option<Outcome>,
}

/// What the agent says became of the execution.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Outcome {
    pub status: OutcomeStatus,
    pub detail: Option<MaskedText>,
    pub at: Timestamp,
}
