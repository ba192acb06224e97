//! The state of a call, its transitions, and the form in which it is stored.

use serde::{Deserialize, Serialize};

use super::{CallStatus, Claim, Judgement, OutcomeStatus, Via, Withdrawal};
use crate::model::domain::{mask::MaskedText, named::named_enum, time::Timestamp};

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(into = "StoredState", try_from = "StoredState")]
pub enum CallState {
    Pending,
    Approved(Settlement),
    /// The agent has used the approval, so it cannot be withdrawn.
    Claimed {
        approval: Settlement,
        claim: Claim,
    },
    Withdrawn {
        approval: Settlement,
        cause: Withdrawal,
        /// What policy said, if it denied the call after its approval.
        denial: Option<Box<Judgement>>,
    },
    Rejected(Settlement),
    Expired(Settlement),
    Cancelled(Settlement),
}

named_enum! {
    /// The ways in which a call stops being pending.
    Resolution {
        Approved = "approved",
        Rejected = "rejected",
        Expired = "expired",
        Cancelled = "cancelled",
    }
}

/// Who or what ended a call's wait, and when.
#[derive(Debug, Clone)]
pub struct Settlement {
    pub via: Via,
    pub by: Vec<String>,
    pub comment: Option<MaskedText>,
    /// The comment is a question, with which a person sent the call back.
    pub is_question: bool,
    pub at: Timestamp,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum StateError {
    #[error("only a pending call can be settled")]
    NotPending,
    #[error("a call cannot be approved via {0}")]
    CannotApprove(Via),
    #[error("only an approval that is neither claimed nor withdrawn can be claimed or withdrawn")]
    NoUnusedApproval,
    #[error("only a call that was withdrawn as denied can have a later denial")]
    UnexpectedDenial,
    #[error("only a person's rejection with a comment can be a question")]
    UnexpectedQuestion,
}

impl CallState {
    pub fn settle(
        &mut self,
        resolution: Resolution,
        settlement: Settlement,
    ) -> Result<(), StateError> {
        if !matches!(self, Self::Pending) {
            return Err(StateError::NotPending);
        }
        let can_ask = resolution == Resolution::Rejected
            && settlement.via == Via::Person
            && settlement.comment.is_some();
        if settlement.is_question && !can_ask {
            return Err(StateError::UnexpectedQuestion);
        }
        *self = match resolution {
            Resolution::Approved if settlement.via.can_approve() => Self::Approved(settlement),
            Resolution::Approved => return Err(StateError::CannotApprove(settlement.via)),
            Resolution::Rejected => Self::Rejected(settlement),
            Resolution::Expired => Self::Expired(settlement),
            Resolution::Cancelled => Self::Cancelled(settlement),
        };
        Ok(())
    }

    pub fn withdraw(
        &mut self,
        cause: Withdrawal,
        denial: Option<Judgement>,
    ) -> Result<(), StateError> {
        let Self::Approved(approval) = self else { return Err(StateError::NoUnusedApproval) };
        if denial.is_some() && cause != Withdrawal::Denied {
            return Err(StateError::UnexpectedDenial);
        }
        *self = Self::Withdrawn { approval: approval.clone(), cause, denial: denial.map(Box::new) };
        Ok(())
    }

    pub fn take_claim(&mut self, claim: Claim) -> Result<(), StateError> {
        let Self::Approved(approval) = self else { return Err(StateError::NoUnusedApproval) };
        *self = Self::Claimed { approval: approval.clone(), claim };
        Ok(())
    }

    pub fn status(&self) -> CallStatus {
        match self {
            Self::Pending => CallStatus::Pending,
            Self::Approved(_) | Self::Claimed { .. } => CallStatus::Approved,
            Self::Withdrawn { .. } => CallStatus::Withdrawn,
            Self::Rejected(_) => CallStatus::Rejected,
            Self::Expired(_) => CallStatus::Expired,
            Self::Cancelled(_) => CallStatus::Cancelled,
        }
    }

    /// How the wait ended. This is history: an approval that was withdrawn still shows here.
    pub fn settled(&self) -> Option<(Resolution, &Settlement)> {
        match self {
            Self::Pending => None,
            Self::Approved(approval)
            | Self::Claimed { approval, .. }
            | Self::Withdrawn { approval, .. } => Some((Resolution::Approved, approval)),
            Self::Rejected(settlement) => Some((Resolution::Rejected, settlement)),
            Self::Expired(settlement) => Some((Resolution::Expired, settlement)),
            Self::Cancelled(settlement) => Some((Resolution::Cancelled, settlement)),
        }
    }

    pub fn settlement(&self) -> Option<&Settlement> {
        self.settled().map(|(_, settlement)| settlement)
    }

    /// Whether the call is approved, and neither claimed nor withdrawn.
    pub fn is_unused_approval(&self) -> bool {
        matches!(self, Self::Approved(_))
    }

    pub fn claim(&self) -> Option<&Claim> {
        if let Self::Claimed { claim, .. } = self { Some(claim) } else { None }
    }

    /// How running the call went, once that is reported.
    pub fn outcome(&self) -> Option<OutcomeStatus> {
        Some(self.claim()?.outcome.as_ref()?.status)
    }

    pub fn withdrawal(&self) -> Option<Withdrawal> {
        if let Self::Withdrawn { cause, .. } = self { Some(*cause) } else { None }
    }

    pub fn later_denial(&self) -> Option<&Judgement> {
        if let Self::Withdrawn { denial, .. } = self { denial.as_deref() } else { None }
    }

    /// Every text in the state that a person or an agent wrote.
    pub fn texts_mut(&mut self) -> Vec<&mut MaskedText> {
        match self {
            Self::Pending => Vec::new(),
            Self::Approved(settlement)
            | Self::Rejected(settlement)
            | Self::Expired(settlement)
            | Self::Cancelled(settlement) => Vec::from_iter(&mut settlement.comment),
            Self::Claimed { approval, claim } => {
                let detail = claim.outcome.iter_mut().flat_map(|outcome| &mut outcome.detail);
                approval.comment.iter_mut().chain(detail).collect()
            }
            Self::Withdrawn { approval, denial, .. } => {
                let notes = denial.iter_mut().flat_map(|denial| &mut denial.notes);
                approval.comment.iter_mut().chain(notes).collect()
            }
        }
    }
}

/// These fields are flattened into the stored call, so none of them may hold a `RawJson`.
#[derive(Serialize, Deserialize)]
struct StoredState {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    settlement: Option<StoredSettlement>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    withdrawal: Option<Withdrawal>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    later_denial: Option<Judgement>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    claim: Option<Claim>,
}

#[derive(Serialize, Deserialize)]
struct StoredSettlement {
    status: Resolution,
    via: Via,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    by: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    comment: Option<MaskedText>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_question: bool,
    at: Timestamp,
}

impl From<CallState> for StoredState {
    fn from(state: CallState) -> Self {
        let settlement = state.settled().map(|(status, settlement)| {
            let Settlement { via, by, comment, is_question, at } = settlement.clone();
            StoredSettlement { status, via, by, comment, is_question, at }
        });
        Self {
            settlement,
            withdrawal: state.withdrawal(),
            later_denial: state.later_denial().cloned(),
            claim: state.claim().cloned(),
        }
    }
}

/// Reading repeats the transitions, so it refuses every state that they cannot reach.
impl TryFrom<StoredState> for CallState {
    type Error = StateError;

    fn try_from(stored: StoredState) -> Result<Self, StateError> {
        let mut state = Self::Pending;
        if let Some(settlement) = stored.settlement {
            let StoredSettlement { status, via, by, comment, is_question, at } = settlement;
            state.settle(status, Settlement { via, by, comment, is_question, at })?;
        }
        if let Some(cause) = stored.withdrawal {
            state.withdraw(cause, stored.later_denial)?;
        } else if stored.later_denial.is_some() {
            return Err(StateError::UnexpectedDenial);
        }
        if let Some(claim) = stored.claim {
            state.take_claim(claim)?;
        }
        Ok(state)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::domain::call::Call;

    /// The fields before the state. The number would change if it passed through a float.
    const FIELDS: &str = concat!(
        r#""id":"c1","tool":"refund","hints":{"effect":null,"risk":null},"reason":null,"#,
        r#""annotations":null,"arguments":{"json":{"amount": 12345678901234567890.10}},"#,
        r#""digest":"d","revision":1,"editing":"allowed","judgement":{"verdict":"allow","#,
        r#""effect":"write","risk":"low","rules":[],"notes":[],"requirement":null},"votes":[]"#,
    );
    const DENIAL: &str = concat!(
        r#","later_denial":{"verdict":"deny","effect":"write","risk":"low","rules":["freeze"],"#,
        r#""notes":["No refunds today."],"requirement":null}"#,
    );

    fn at() -> String {
        serde_json::to_string(&Timestamp::EPOCH).unwrap()
    }

    fn settled(status: &str, via: &str) -> String {
        format!(
            r#"{{"status":"{status}","via":"{via}","by":["ana"],"comment":"ok","at":{}}}"#,
            at()
        )
    }

    fn asked(status: &str, via: &str) -> String {
        settled(status, via).replace(r#""at""#, r#""is_question":true,"at""#)
    }

    fn claim(digest: &str, outcome: &str) -> String {
        format!(r#","claim":{{"claimant_digest":{digest},"at":{},"outcome":{outcome}}}"#, at())
    }

    fn stored(settlement: &str, withdrawal: &str, rest: &str) -> String {
        format!(r#"{{{FIELDS},"settlement":{settlement},"withdrawal":{withdrawal}{rest}}}"#)
    }

    #[test]
    fn each_stored_state_is_read_and_written_back_less_its_defaults() {
        let approval = settled("approved", "person");
        let outcome = format!(r#"{{"status":"failed","detail":"declined","at":{}}}"#, at());
        let mut cases = vec![
            (stored("null", "null", ""), CallStatus::Pending),
            (stored(&approval, "null", ""), CallStatus::Approved),
            (stored(&settled("approved", "policy"), "null", ""), CallStatus::Approved),
            (stored(&settled("approved", "grant"), "null", ""), CallStatus::Approved),
            (stored(&approval, "null", &claim(r#""ab""#, "null")), CallStatus::Approved),
            (stored(&approval, "null", &claim(r#""ab""#, &outcome)), CallStatus::Approved),
            (stored(&approval, "null", &claim("null", &outcome)), CallStatus::Approved),
            (stored(&approval, r#""denied""#, DENIAL), CallStatus::Withdrawn),
            (stored(&settled("rejected", "stop"), "null", ""), CallStatus::Rejected),
            (stored(&asked("rejected", "person"), "null", ""), CallStatus::Rejected),
            (stored(&settled("expired", "expiry"), "null", ""), CallStatus::Expired),
            (stored(&settled("cancelled", "admin"), "null", ""), CallStatus::Cancelled),
        ];
        for cause in Withdrawal::ALL {
            cases.push((stored(&approval, &format!("\"{cause}\""), ""), CallStatus::Withdrawn));
        }
        for (text, status) in cases {
            let call: Call = serde_json::from_str(&text).expect(&text);
            assert_eq!(call.status(), status, "{text}");
            let defaults = [
                r#""hints":{"effect":null,"risk":null},"reason":null,"annotations":null,"#,
                r#""editing":"allowed","#,
                r#","notes":[]"#,
                r#","requirement":null"#,
                r#","votes":[]"#,
                r#","settlement":null"#,
                r#","withdrawal":null"#,
            ];
            let expected = defaults.iter().fold(text, |text, part| text.replace(part, ""));
            assert_eq!(serde_json::to_string(&call).unwrap(), expected);
        }
    }

    #[test]
    fn an_impossible_stored_state_is_refused() {
        let approval = settled("approved", "person");
        let claim = claim(r#""ab""#, "null");
        let mut cases = vec![
            (stored(&settled("pending", "person"), "null", ""), "expected one of"),
            (stored(&settled("withdrawn", "person"), "null", ""), "expected one of"),
            (stored(&settled("approved", "expiry"), "null", ""), "cannot be approved via expiry"),
            (stored(&approval, r#""forgotten""#, ""), "expected one of"),
            (stored(&approval, r#""stopped""#, &claim), "only an approval"),
            (stored(&approval, "null", DENIAL), "later denial"),
            (stored(&asked("approved", "person"), "null", ""), "can be a question"),
            (stored(&asked("rejected", "policy"), "null", ""), "can be a question"),
            (stored(&approval, r#""stopped""#, DENIAL), "later denial"),
        ];
        for unapproved in [
            "null".to_owned(),
            settled("rejected", "person"),
            settled("expired", "expiry"),
            settled("cancelled", "agent"),
        ] {
            cases.push((stored(&unapproved, r#""stopped""#, ""), "only an approval"));
            cases.push((stored(&unapproved, "null", &claim), "only an approval"));
        }
        for (text, cause) in cases {
            let error = serde_json::from_str::<Call>(&text).expect_err(&text).to_string();
            assert!(error.contains(cause), "{text}: {error}");
        }
    }

    #[test]
    fn a_settled_call_cannot_be_settled_again() {
        let settlement = Settlement {
            via: Via::Person,
            by: Vec::new(),
            comment: None,
            is_question: false,
            at: Timestamp::EPOCH,
        };
        for &first in Resolution::ALL {
            let mut state = CallState::Pending;
            state.settle(first, settlement.clone()).unwrap();

            let again = state.settle(Resolution::Approved, settlement.clone());

            assert_eq!(again, Err(StateError::NotPending));
            assert_eq!(state.status().as_str(), first.as_str());
        }
    }
}
