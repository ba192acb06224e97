//! Checks and applies decisions. Every surface passes its [`Ballot`] to [`Draft::cast`].

use super::{
    Ballot, BallotError, CallRef, Choice, DecisionKind, Draft, MAX_COMMENT_CHARS, RawCalls, Rest,
    SeenOn, Voters,
};
use crate::model::domain::{
    audience::Audience,
    audit::{Detail, PersonSnapshot},
    call::{Effect, Verdict, Via},
    mask::Masker,
    person::Person,
    refusal::Refusal,
    requirement::Requirement,
    text::excerpt,
};

fn about(position: usize) -> impl Fn(Refusal) -> BallotError {
    move |refusal| BallotError { refusal, position: Some(position) }
}

impl Draft<'_> {
    /// Applies the ballot. After an error the draft is partly changed and must be dropped, so that
    /// a ballot applies completely or not at all.
    pub fn cast(&mut self, ballot: &Ballot, voters_now: &Voters) -> Result<(), BallotError> {
        let person = &voters_now.person;
        let choices = self.check_choices(ballot, person)?;
        let mut raw = self.raw_calls()?;
        let mut stop_comment = None;
        let mut comment_audience = Audience::default();
        self.request.stop |= ballot.stop;
        for (position, choice) in &choices {
            let comment = choice.comment.as_deref().map(str::trim).filter(|text| !text.is_empty());
            if matches!(choice.kind, DecisionKind::Approve | DecisionKind::Grant(..)) {
                self.check_totals(*position, &raw, person).map_err(about(*position))?;
            }
            let mut needs_comment = self.requirement(*position).require_comment;
            match &choice.kind {
                DecisionKind::Edit(arguments) => {
                    raw = self.edit(*position, arguments, person).map_err(about(*position))?;
                    needs_comment |= self.requirement(*position).require_comment;
                }
                &DecisionKind::Grant(term, scope) => {
                    self.give_grant(*position, term, scope, person).map_err(about(*position))?;
                }
                DecisionKind::Approve | DecisionKind::Reject | DecisionKind::Ask => {}
            }
            let masked = comment.map(|text| raw.masker.text(text));
            if masked.is_some() {
                stop_comment.clone_from(&masked);
                comment_audience = self.request.audience(&self.request.calls[*position]);
            }
            match choice.kind {
                DecisionKind::Reject => self.reject(*position, person, masked),
                DecisionKind::Ask => {
                    let question =
                        masked.ok_or(Refusal::QuestionRequired).map_err(about(*position))?;
                    self.ask_back(*position, person, question);
                }
                DecisionKind::Approve | DecisionKind::Grant(..) | DecisionKind::Edit(_) => {
                    if needs_comment && comment.is_none() {
                        return Err(about(*position)(Refusal::CommentRequired));
                    }
                    self.vote(*position, voters_now, masked);
                }
            }
        }
        if ballot.stop {
            self.stop_run(person, stop_comment, &comment_audience);
        }
        self.route();
        if self.changed { Ok(()) } else { Err(Refusal::AlreadyVoted.into()) }
    }

    /// Judges a call once more, since the ballot's earlier approvals may have moved its totals.
    fn check_totals(
        &mut self,
        position: usize,
        raw: &RawCalls,
        person: &Person,
    ) -> Result<(), Refusal> {
        let tool = &self.request.calls[position].tool;
        if self.policy.totals_read(&self.request.agent, tool).is_empty() {
            return Ok(());
        }
        let judgement = self.judge_waiting(position, raw);
        if judgement.verdict == Verdict::Deny {
            return Err(Refusal::BeyondTotal(judgement.explanation()));
        }
        if judgement != self.request.calls[position].judgement {
            self.set_judgement(position, judgement);
            self.request.may_see_call(&self.request.calls[position], person)?;
            self.may_approve(position, person)?;
        }
        Ok(())
    }

    /// Checks a ballot without changing anything. Returns its choices, sorted by call position.
    pub fn check_choices(
        &self,
        ballot: &Ballot,
        person: &Person,
    ) -> Result<Vec<(usize, Choice)>, BallotError> {
        let mut choices = Vec::new();
        for choice in &ballot.choices {
            let position = self.locate(&choice.call, person)?;
            choices.push((position, choice.clone()));
        }
        self.request.may_see_some_call(person)?;
        let pending = self.request.pending();
        if let Some(Rest { revision, kind, comment }) = ballot.rest.clone() {
            let choice = |position| Choice {
                call: CallRef::Position(position),
                revision,
                kind: kind.clone(),
                comment: comment.clone(),
            };
            let shown = pending
                .iter()
                .filter(|&&position| self.check_call_access(position, person).is_ok());
            choices.extend(shown.map(|&position| (position, choice(position))));
        }
        // The sort is stable, so `dedup` keeps an explicit choice over the one made from `rest`.
        choices.sort_by_key(|(position, _)| *position);
        choices.dedup_by_key(|(position, _)| *position);
        for (position, choice) in &choices {
            self.check_choice(*position, choice, ballot.seen_on, person)
                .map_err(about(*position))?;
        }

        if ballot.stop && !self.request.can_stop() {
            return Err(Refusal::CannotStop.into());
        }
        if ballot.stop && choices.iter().any(|(_, it)| matches!(it.kind, DecisionKind::Ask)) {
            return Err(Refusal::QuestionWithStop.into());
        }
        // A stop also affects calls that the ballot omits, so the person must be able to reject
        // them.
        let stopped = if !ballot.stop {
            Vec::new()
        } else if pending.is_empty() && self.request.delivery.is_unreceived() {
            self.withdrawable()
        } else {
            pending
        };
        for &position in &stopped {
            let call = &self.request.calls[position];
            if self.request.may_see_call(call, person).is_err() {
                return Err(about(position)(Refusal::StopReachesHiddenCalls));
            }
            self.requirement(position).may_reject(person).map_err(about(position))?;
        }
        if choices.is_empty() && stopped.is_empty() {
            let mut shown = (0..self.request.calls.len())
                .filter(|&at| self.check_call_access(at, person).is_ok());
            let is_over = ballot.rest.is_some() || !self.request.is_pending();
            return Err(match shown.next_back().map(|at| self.request.calls[at].result_phrase()) {
                None => Refusal::NotAViewer,
                Some(Some(result_phrase)) if is_over => Refusal::Settled(result_phrase),
                Some(_) => {
                    Refusal::Invalid("Nothing to decide: give decisions, rest or stop.".into())
                }
            }
            .into());
        }
        Ok(choices)
    }

    /// Finds a call for a person who may see it.
    pub fn locate(&self, call: &CallRef, person: &Person) -> Result<usize, BallotError> {
        let found = match call {
            CallRef::Id(id) => self.request.position_of(id).ok_or_else(|| excerpt(id.as_str(), 80)),
            CallRef::Position(at) if *at < self.request.calls.len() => Ok(*at),
            CallRef::Position(at) => Err(at.to_string()),
        };
        match found {
            Ok(position) => {
                self.check_call_access(position, person).map_err(about(position))?;
                Ok(position)
            }
            Err(name) => {
                // A different answer would confirm a guess at a hidden call's id.
                self.request.may_see_every_call(person)?;
                Err(Refusal::UnknownCall(name).into())
            }
        }
    }

    pub fn record_refusal(
        &mut self,
        person: &Person,
        attempt: &'static str,
        refused: &BallotError,
        tries: Option<u64>,
    ) {
        let detail = Detail::Refused {
            attempt,
            tries,
            by: PersonSnapshot::of(person, self.now, None),
            code: refused.refusal.classify().1,
            reason: &Masker::default().text(&refused.refusal.to_string()),
        };
        let only_call = (self.request.calls.len() == 1).then_some(0);
        let entry = self.entry(refused.position.or(only_call), &detail);
        self.audit.push(entry.by(Some(&person.actor), Via::Person));
    }

    /// Returns the call's requirement, or the defaults for a call that policy settled.
    pub(super) fn requirement(&self, position: usize) -> Requirement {
        let own = self.request.calls[position].judgement.requirement.as_ref();
        let defaults = || self.policy.defaults.clone().for_tenant(self.request.tenant());
        own.cloned().unwrap_or_else(defaults).after(self.request.reminded_until)
    }

    pub(super) fn may_approve(&self, position: usize, person: &Person) -> Result<(), Refusal> {
        self.requirement(position).may_approve(person, self.request.context.requested_by.as_deref())
    }

    fn check_choice(
        &self,
        position: usize,
        choice: &Choice,
        seen_on: SeenOn,
        person: &Person,
    ) -> Result<(), Refusal> {
        let call = &self.request.calls[position];
        if let Some(result_phrase) = call.result_phrase() {
            return Err(Refusal::Settled(result_phrase));
        }
        if choice.comment.as_ref().is_some_and(|text| text.chars().count() > MAX_COMMENT_CHARS) {
            return Err(Refusal::Invalid(format!(
                "A comment holds at most {MAX_COMMENT_CHARS} characters."
            )));
        }
        if seen_on == SeenOn::List && !call.allows_bulk_decision() {
            return Err(Refusal::NotInBulk);
        }
        let is_current = choice.revision == Some(call.revision);
        match choice.kind {
            DecisionKind::Reject | DecisionKind::Ask => {
                self.requirement(position).may_reject(person)?;
                let is_stale = choice.revision.is_some() && !is_current;
                return if is_stale { Err(Refusal::Stale) } else { Ok(()) };
            }
            DecisionKind::Approve | DecisionKind::Grant(..) => {
                let others = call.votes.iter().filter(|vote| vote.person.actor != person.actor);
                let terms = self.requirement(position).of_next_vote(others.count());
                terms.may_approve(person, self.request.requested_by())?;
            }
            DecisionKind::Edit(_) => {
                self.may_approve(position, person)?;
                if !call.is_editable() {
                    return Err(Refusal::CannotEdit);
                }
            }
        }
        if let Some(freeze) = &call.freeze {
            return Err(Refusal::Frozen(freeze.explanation()));
        }
        if !is_current {
            return Err(Refusal::Stale);
        }
        match seen_on {
            SeenOn::Card | SeenOn::ApproveAll
                if self.request.is_private_call(call) || !call.fits_a_card() =>
            {
                Err(Refusal::NeedsDetails)
            }
            SeenOn::ApproveAll if call.judgement.effect == Effect::Destructive => {
                Err(Refusal::NeedsOwnApproval)
            }
            SeenOn::Card | SeenOn::ApproveAll | SeenOn::List | SeenOn::Whole => Ok(()),
        }
    }
}
