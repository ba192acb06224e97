//! Why something was not done, in words meant for the person or agent who asked.

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error(
        "You have no role in sayso, so you cannot act on this request. An administrator can add you."
    )]
    NoRole,
    #[error("This call needs the {needed} tier or above, and yours is {held}.")]
    TierTooLow { needed: String, held: String },
    #[error("This call is decided by people in {0}, and you are not one of them.")]
    NotInGroup(String),
    #[error("You are not among the people who may see this request.")]
    NotAViewer,
    #[error(
        "Nothing changed: a stop also settles calls that you may not see. You can reject your own calls without stopping the run."
    )]
    StopReachesHiddenCalls,
    #[error("This call can be approved {0}.")]
    WrongSurface(String),
    #[error("This call is approved only with a comment that says why.")]
    CommentRequired,
    #[error("To ask back, write the question that the agent should answer.")]
    QuestionRequired,
    #[error("Nothing changed: a stopped run cannot answer a question. Ask back or stop the run.")]
    QuestionWithStop,
    #[error("That grant is not on offer for this call, or your approval alone is not enough.")]
    GrantNotOffered,
    #[error("Only its giver, or someone of the tier that gave it, can revoke this grant.")]
    NotYourGrant,
    /// Holds policy's reasons.
    #[error("Policy would deny the call as edited. {0}")]
    EditDenied(String),
    #[error("You asked for this call, so someone else must approve it. You may still reject it.")]
    OwnRequest,
    #[error("Your role could not be looked up just now, so nothing was decided. Please try again.")]
    LookupFailed,
    #[error("This request was not sent to this conversation.")]
    WrongConversation,
    #[error("This call is not shown in full here. Open Details to read and approve it.")]
    NeedsDetails,
    #[error("A destructive call is approved on its own, not with Approve all.")]
    NeedsOwnApproval,
    #[error("Only a call that reads, and is shown in full, is decided in bulk.")]
    NotInBulk,
    #[error("The request has no call \"{0}\".")]
    UnknownCall(String),
    /// Holds what became of the call, such as `was approved by ada@example.com`.
    #[error("Nothing changed: this call {0}.")]
    Settled(String),
    #[error("Nothing changed: the call was edited after you saw it. Read it again, then decide.")]
    Stale,
    #[error("You have already approved this call. It waits for someone else.")]
    AlreadyVoted,
    #[error("The raw arguments of this request have been erased.")]
    Erased,
    #[error("The policy is being changed, and this server has the old one. Try again shortly.")]
    OlderPolicy,
    #[error("The delivery is {0}, so there is nothing to retry.")]
    NothingToRetry(&'static str),
    #[error("An earlier try may have run the tool. Check the agent, then retry with force.")]
    NeedsForce,
    #[error("Nothing was sent: this decision has been sent again since you saw it. Look again.")]
    RetriedMeanwhile,
    #[error(
        "The agent cannot take an edit of this call. Reject with a comment that says what to change."
    )]
    CannotEdit,
    #[error("The agent's framework cannot be told to stop a run. Reject the calls instead.")]
    CannotStop,
    /// Says why, as a sentence.
    #[error("{0}")]
    NotApproved(String),
    /// Holds the freeze's explanation.
    #[error("{0} Until the freeze ends, the call cannot be approved or run.")]
    Frozen(String),
    #[error("Freezing and lifting need the {0} tier or above.")]
    MayNotFreeze(String),
    #[error("{0}")]
    OutOfBounds(&'static str),
    /// Holds policy's reasons.
    #[error("Nothing changed: together with the other approvals, policy would deny this call.{0}")]
    BeyondTotal(String),
    #[error("Another claimant has claimed this call, so do not run it.")]
    AlreadyClaimed,
    #[error("Another claimant has claimed this resume, so do not resume the agent.")]
    AlreadyResumed,
    #[error("The approval is past its valid_until, so do not run the call. Ask again.")]
    NoLongerValid,
    #[error("A different outcome has already been reported for this call.")]
    OutcomeReported,
    #[error("{0}")]
    Invalid(String),
}

/// The broad reason, which decides the HTTP status.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum RefusalKind {
    Forbidden,
    Conflict,
    Gone,
    Invalid,
    Unavailable,
}

impl Refusal {
    /// The kind, and the stable code that API clients and the audit log see.
    pub fn classify(&self) -> (RefusalKind, &'static str) {
        use RefusalKind::*;
        match self {
            Self::NoRole => (Forbidden, "no_role"),
            Self::TierTooLow { .. } => (Forbidden, "tier_too_low"),
            Self::NotInGroup(_) => (Forbidden, "not_in_group"),
            Self::NotAViewer | Self::StopReachesHiddenCalls => (Forbidden, "not_a_viewer"),
            Self::WrongSurface(_) => (Forbidden, "wrong_surface"),
            Self::GrantNotOffered => (Forbidden, "grant_not_offered"),
            Self::NotYourGrant => (Forbidden, "not_your_grant"),
            Self::EditDenied(_) => (Forbidden, "edit_denied"),
            Self::CommentRequired | Self::QuestionRequired => (Invalid, "comment_required"),
            Self::OwnRequest => (Forbidden, "own_request"),
            Self::WrongConversation => (Forbidden, "wrong_conversation"),
            Self::NeedsDetails => (Forbidden, "needs_details"),
            Self::NeedsOwnApproval => (Forbidden, "needs_own_approval"),
            Self::NotInBulk => (Forbidden, "not_in_bulk"),
            Self::UnknownCall(_) => (Conflict, "unknown_call"),
            Self::Settled(_) => (Conflict, "already_settled"),
            Self::Stale => (Conflict, "stale_revision"),
            Self::AlreadyVoted => (Conflict, "already_voted"),
            Self::NothingToRetry(_) => (Conflict, "nothing_to_retry"),
            Self::NeedsForce => (Conflict, "needs_force"),
            Self::RetriedMeanwhile => (Conflict, "retried_meanwhile"),
            Self::CannotEdit => (Invalid, "cannot_edit"),
            Self::CannotStop => (Invalid, "cannot_stop"),
            Self::NotApproved(_) => (Conflict, "not_approved"),
            Self::Frozen(_) => (Conflict, "frozen"),
            Self::MayNotFreeze(_) => (Forbidden, "tier_too_low"),
            Self::OutOfBounds(_) => (Forbidden, "out_of_bounds"),
            Self::BeyondTotal(_) => (Conflict, "beyond_total"),
            Self::AlreadyClaimed | Self::AlreadyResumed => (Conflict, "already_claimed"),
            Self::OutcomeReported => (Conflict, "outcome_reported"),
            Self::NoLongerValid => (Gone, "no_longer_valid"),
            Self::Erased => (Gone, "erased"),
            Self::OlderPolicy => (Unavailable, "unavailable"),
            Self::LookupFailed => (Unavailable, "lookup_failed"),
            Self::QuestionWithStop | Self::Invalid(_) => (Invalid, "invalid"),
        }
    }
}
