//! The one gate. Every decision on every surface is a [`Ballot`] passed to [`Draft::cast`].

use serde_json::json;

use super::{Draft, Unsealed, evidence::Standing};
use crate::domain::{
    audit::Event,
    call::{CallStatus, Effect, Verdict, Via, Vote, Withdrawal},
    json::Json,
    mask::MaskedText,
    person::Person,
    refusal::Refusal,
    requirement::Requirement,
    text::excerpt,
};

pub const MAX_COMMENT_CHARS: usize = 2000;

#[derive(Debug, Clone, Default)]
pub struct Ballot {
    pub choices: Vec<Choice>,
    /// For each pending call that no choice names.
    pub rest: Option<Rest>,
    pub stop: bool,
    pub sight: Sight,
}

#[derive(Debug, Clone)]
pub struct Choice {
    pub call: CallRef,
    /// The revision that the person read. Only a rejection may leave it open.
    pub revision: Option<u32>,
    pub stance: Stance,
    pub comment: Option<String>,
}

#[derive(Debug, Clone)]
pub struct Rest {
    pub revision: Option<u32>,
    pub stance: Stance,
    pub comment: Option<String>,
}

#[derive(Debug, Clone)]
pub enum CallRef {
    Id(String),
    Position(usize),
}

#[derive(Debug, Clone, PartialEq)]
pub enum Stance {
    Approve,
    Reject,
}

/// How much of the calls the person had before them.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Sight {
    #[default]
    Card,
    /// The card, and one button for all of its calls.
    CardAtOnce,
    Whole,
}

/// The person acting and everyone who voted before, with the roles they hold now.
pub struct Electorate {
    pub person: Person,
    pub earlier: Vec<Person>,
}

#[derive(Debug)]
pub struct Refused {
    pub refusal: Refusal,
    pub position: Option<usize>,
}

impl From<Refusal> for Refused {
    fn from(refusal: Refusal) -> Self {
        Self { refusal, position: None }
    }
}

fn about(position: usize) -> impl Fn(Refusal) -> Refused {
    move |refusal| Refused { refusal, position: Some(position) }
}

impl Draft<'_> {
    /// Evaluates policy again for the pending calls, and rejects those that it now denies.
    /// Returns whether anything changed.
    pub fn judge_again(&mut self) -> bool {
        let pending = self.request.pending();
        let Some(Ok(Unsealed { calls, masker })) = (!pending.is_empty()).then(|| self.unseal())
        else {
            return false;
        };
        for position in pending {
            let judgement =
                self.policy.judge_again(self.subject(position, &calls[position]), &masker);
            if judgement != self.request.calls[position].judgement {
                let is_denied = judgement.verdict == Verdict::Deny;
                self.request.calls[position].judgement = judgement;
                self.show_change();
                if is_denied {
                    self.settle(position, CallStatus::Rejected, Via::Policy, Vec::new(), None);
                }
            }
        }
        self.changed
    }

    /// On an error the draft is half changed and must be dropped, which makes a ballot all or nothing.
    pub fn cast(&mut self, ballot: &Ballot, electorate: &Electorate) -> Result<(), Refused> {
        let person = &electorate.person;
        let choices = self.admit(ballot, person)?;
        let masker = self.unseal()?.masker;
        let mut last_comment = None;
        self.request.stop |= ballot.stop;
        for (position, choice) in &choices {
            let comment = choice.comment.as_deref().map(str::trim).filter(|text| !text.is_empty());
            let comment = comment.map(|text| masker.text(text));
            last_comment.clone_from(&comment);
            match choice.stance {
                Stance::Approve => self.vote(*position, electorate, comment),
                Stance::Reject => self.reject(*position, person, comment),
            }
        }
        if ballot.stop {
            for position in self.request.pending() {
                self.reject(position, person, last_comment.clone());
            }
            self.withdraw(Withdrawal::Stopped, Some(&person.actor), Via::Person);
        }
        if self.changed { Ok(()) } else { Err(Refusal::AlreadyVoted.into()) }
    }

    /// Every check of a ballot, and no change. Returns its choices by position, in order.
    pub fn admit(&self, ballot: &Ballot, person: &Person) -> Result<Vec<(usize, Choice)>, Refused> {
        let mut choices = Vec::new();
        for choice in &ballot.choices {
            let position = self.locate(&choice.call, person)?;
            choices.push((position, choice.clone()));
        }
        self.may_see(person)?;
        let pending = self.request.pending();
        if let Some(Rest { revision, stance, comment }) = ballot.rest.clone() {
            let choice = |position| Choice {
                call: CallRef::Position(position),
                revision,
                stance: stance.clone(),
                comment: comment.clone(),
            };
            choices.extend(pending.iter().map(|&position| (position, choice(position))));
        }
        // The sort is stable, so a call's own choice comes before the rest's and is the one kept.
        choices.sort_by_key(|(position, _)| *position);
        choices.dedup_by_key(|(position, _)| *position);
        for (position, choice) in &choices {
            self.admit_choice(*position, choice, ballot.sight, person).map_err(about(*position))?;
        }

        // A stop reaches calls that the ballot does not name, so it needs the right to reject them.
        let stopped = match (ballot.stop, pending.is_empty()) {
            (false, _) => Vec::new(),
            (true, false) => pending,
            (true, true) if self.request.delivery.is_outstanding() => self.withdrawable(),
            (true, true) => Vec::new(),
        };
        for &position in &stopped {
            self.requirement(position).may_reject(person).map_err(about(position))?;
        }
        if choices.is_empty() && stopped.is_empty() {
            return Err(match self.request.calls.iter().rev().find_map(|call| call.fate()) {
                Some(fate) if !self.request.is_pending() => Refusal::Settled(fate),
                _ => Refusal::Invalid("Nothing to decide: give decisions, rest or stop.".into()),
            }
            .into());
        }
        Ok(choices)
    }

    /// The arguments as Details shows them. Text that a mask concealed is shown to a person who may
    /// decide, and that is audited.
    pub fn details(&mut self, position: usize, person: &Person) -> Json {
        let call = &self.request.calls[position];
        let may_read =
            call.arguments.conceals() && self.requirement(position).may_reject(person).is_ok();
        let Some(Ok(Unsealed { calls, masker })) = may_read.then(|| self.unseal()) else {
            return call.arguments.parse();
        };
        let detail =
            json!({ "revision": call.revision, "to": Standing::of(person, self.now, None) });
        let entry = self.entry(Event::Revealed, Some(position), &detail);
        self.audit.push(entry.by(Some(&person.actor), Via::Person));
        masker.unconcealed(&calls[position].arguments)
    }

    pub fn may_see(&self, person: &Person) -> Result<(), Refusal> {
        (0..self.request.calls.len())
            .try_for_each(|position| self.requirement(position).may_see(person))
    }

    /// Finds a call for a person who may see the request.
    pub fn locate(&self, call: &CallRef, person: &Person) -> Result<usize, Refused> {
        let found = match call {
            CallRef::Id(id) => self.request.position_of(id).ok_or_else(|| excerpt(id, 80)),
            CallRef::Position(at) if *at < self.request.calls.len() => Ok(*at),
            CallRef::Position(at) => Err(at.to_string()),
        };
        let position = found.as_ref().ok().copied();
        self.may_see(person).map_err(|refusal| Refused { refusal, position })?;
        Ok(found.map_err(Refusal::UnknownCall)?)
    }

    pub fn record_refusal(&mut self, person: &Person, attempt: &str, refused: &Refused) {
        let detail = json!({
            "attempt": attempt,
            "code": refused.refusal.classify().1,
            "reason": refused.refusal.to_string(),
            "by": Standing::of(person, self.now, None),
        });
        let only_call = (self.request.calls.len() == 1).then_some(0);
        let entry = self.entry(Event::Refused, refused.position.or(only_call), &detail);
        self.audit.push(entry.by(Some(&person.actor), Via::Person));
    }

    /// A call that policy settled has no requirement of its own, and takes the defaults.
    fn requirement(&self, position: usize) -> &Requirement {
        self.request.calls[position].judgement.requirement.as_ref().unwrap_or(&self.policy.defaults)
    }

    fn admit_choice(
        &self,
        position: usize,
        choice: &Choice,
        sight: Sight,
        person: &Person,
    ) -> Result<(), Refusal> {
        let (call, requirement) = (&self.request.calls[position], self.requirement(position));
        if let Some(fate) = call.fate() {
            return Err(Refusal::Settled(fate));
        }
        if choice.comment.as_ref().is_some_and(|text| text.chars().count() > MAX_COMMENT_CHARS) {
            return Err(Refusal::Invalid(format!(
                "A comment holds at most {MAX_COMMENT_CHARS} characters."
            )));
        }
        let is_current = choice.revision == Some(call.revision);
        if choice.stance == Stance::Reject {
            requirement.may_reject(person)?;
            return if is_current || choice.revision.is_none() {
                Ok(())
            } else {
                Err(Refusal::Stale)
            };
        }
        requirement.may_approve(person, self.request.context.requested_by.as_deref())?;
        match sight {
            _ if !is_current => Err(Refusal::Stale),
            Sight::Card | Sight::CardAtOnce if !call.fits_a_card() => Err(Refusal::NeedsDetails),
            Sight::CardAtOnce if call.judgement.effect == Effect::Destructive => {
                Err(Refusal::NeedsOwnApproval)
            }
            _ => Ok(()),
        }
    }

    fn vote(&mut self, position: usize, electorate: &Electorate, comment: Option<MaskedText>) {
        let requirement = self.requirement(position).clone();
        let requester = self.request.context.requested_by.as_deref();
        let call = &mut self.request.calls[position];
        // An earlier vote counts only if its voter could cast it now.
        call.votes.retain_mut(|vote| {
            let same = |now: &&Person| {
                now.identity == vote.person.identity && now.actor == vote.person.actor
            };
            let Some(voter) = electorate.earlier.iter().find(same) else { return false };
            vote.person = voter.clone();
            requirement.may_approve(voter, requester).is_ok()
        });
        let person = &electorate.person;
        let is_new = call.votes.iter().all(|vote| vote.person.actor != person.actor);
        if is_new {
            call.votes.push(Vote {
                person: person.clone(),
                comment: comment.clone(),
                at: self.now,
            });
        }
        if requirement.is_met_by(&call.votes) {
            let by = call.votes.iter().map(|vote| vote.person.actor.clone()).collect();
            let comment = call.votes.iter().rev().find_map(|vote| vote.comment.clone());
            self.request.valid_for = self.request.valid_for.min(requirement.valid_for);
            self.settle(position, CallStatus::Approved, Via::Person, by, comment);
        } else if is_new {
            let voter = Standing::of(person, self.now, comment.as_ref());
            let detail = json!({ "revision": call.revision, "arguments_digest": call.digest, "voter": voter });
            let entry = self.entry(Event::Voted, Some(position), &detail);
            self.audit.push(entry.by(Some(&person.actor), Via::Person));
            self.show_change();
        }
    }

    /// One rejection settles a call, so it replaces the votes so far.
    fn reject(&mut self, position: usize, person: &Person, comment: Option<MaskedText>) {
        let vote = Vote { person: person.clone(), comment: comment.clone(), at: self.now };
        self.request.calls[position].votes = vec![vote];
        self.settle(
            position,
            CallStatus::Rejected,
            Via::Person,
            vec![person.actor.clone()],
            comment,
        );
    }
}
