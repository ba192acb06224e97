//! Whatever a person does to a request, on any surface, goes through [`App::as_person`].

use std::collections::HashSet;

use futures_util::future::try_join_all;

use super::submit::agent_terms;
use crate::{
    app::{App, AppError, DOUBLE_CLICK, Visibility},
    model::{
        domain::{
            call::Via,
            id::RequestId,
            notice::Destination,
            part::Part,
            person::{Identity, Person},
            refusal::Refusal,
            request::Request,
            time::Timestamp,
        },
        lifecycle::{
            Ballot, BallotError, CallRef, Choice, DecisionKind, Details, Draft, SeenOn, Voters,
        },
    },
    services::{config::Config, store::Committed},
};

/// After this many of the same refusal, only the hundredth, the thousandth and so on get a row.
const RECORDED_REPEATS: u64 = 10;

/// Who is acting, and from where.
pub struct Actor<'a> {
    pub identity: Identity,
    /// The chat conversation, which must be one that the request was sent to.
    pub conversation: Option<&'a Destination>,
    pub visibility: Visibility<'a>,
}

impl App {
    pub async fn decide(
        &self,
        id: &RequestId,
        actor: &Actor<'_>,
        ballot: &Ballot,
    ) -> Result<Request, AppError> {
        Ok(self.decide_as(id, actor, ballot).await?.0)
    }

    /// Decides, and also returns the person, so that the reply can omit calls they may not see.
    pub async fn decide_as(
        &self,
        id: &RequestId,
        actor: &Actor<'_>,
        ballot: &Ballot,
    ) -> Result<(Request, Person), AppError> {
        let is_in_burst = matches!(attempt(ballot), "approve" | "grant")
            && self.last_approvals.record(&actor.identity, id, self.clock.now());
        let step = |draft: &mut Draft, voters_now: &Voters| {
            draft.cast(ballot, &Voters { is_in_burst, ..voters_now.clone() })?;
            Ok(voters_now.person.clone())
        };
        let decided = self.as_person(id, actor, attempt(ballot), step).await?;
        if ballot.stop {
            Box::pin(self.close_stopped()).await;
        }
        Ok(decided)
    }

    /// Checks a ballot without casting it, so that nobody fills in a form in vain.
    pub async fn check_ballot(
        &self,
        id: &RequestId,
        actor: &Actor<'_>,
        ballot: &Ballot,
    ) -> Result<Request, AppError> {
        let step = |draft: &mut Draft, voters_now: &Voters| {
            draft.check_choices(ballot, &voters_now.person)
        };
        Ok(self.as_person(id, actor, attempt(ballot), step).await?.0)
    }

    /// The calls that the person may see, of those that are shown where they act.
    pub async fn view(&self, id: &RequestId, actor: &Actor<'_>) -> Result<Part, AppError> {
        let step = |draft: &mut Draft, Voters { person, .. }: &Voters| {
            draft.request().may_see_some_call(person)?;
            let mut part = Part::whole(draft.request().clone()).seen_by(person);
            if let Some(here) = actor.conversation {
                part = part.and_then(|part| part.sent_to(here));
            }
            Ok(part.ok_or(Refusal::NotAViewer)?)
        };
        self.refresh_totals(actor.visibility, id).await?;
        Ok(self.as_person(id, actor, "view", step).await?.1)
    }

    /// With `reveal`, even secrets are shown.
    pub async fn details(
        &self,
        id: &RequestId,
        actor: &Actor<'_>,
        call: &CallRef,
        reveal: bool,
    ) -> Result<(Request, Details), AppError> {
        let step = |draft: &mut Draft, Voters { person, .. }: &Voters| {
            let position = draft.locate(call, person)?;
            let revision = Some(draft.request().calls[position].revision);
            let approve =
                Choice { call: call.clone(), revision, kind: DecisionKind::Approve, comment: None };
            let ballot =
                Ballot { choices: vec![approve], seen_on: SeenOn::Whole, ..Ballot::default() };
            let approval_refusal =
                draft.check_choices(&ballot, person).err().map(|refused| refused.refusal);
            #[expect(
                clippy::disallowed_methods,
                reason = "`as_person` commits the audit entry before it returns"
            )]
            let arguments = if reveal {
                draft
                    .reveal(position, person)
                    .map_err(|refusal| BallotError { refusal, position: Some(position) })?
            } else {
                draft.details(position, person)
            };
            let sees_every_call = draft.request().may_see_every_call(person).is_ok();
            Ok(Details {
                position,
                arguments,
                is_revealed: reveal,
                approval_refusal,
                sees_every_call,
            })
        };
        self.refresh_totals(actor.visibility, id).await?;
        self.as_person(id, actor, if reveal { "reveal" } else { "view" }, step).await
    }

    /// Sends the callback again, for someone who could have decided each of the calls.
    ///
    /// `seen_start` is when the tries began, as the person saw it. A retry moves that time, so one
    /// form sends at most once, even with `force`.
    pub async fn retry_as(
        &self,
        id: &RequestId,
        actor: &Actor<'_>,
        seen_start: Option<Timestamp>,
        force: bool,
    ) -> Result<(), AppError> {
        let step = |draft: &mut Draft, Voters { person, .. }: &Voters| {
            draft.may_retry(person)?;
            match (seen_start, draft.request().delivery.started_at) {
                (Some(seen), Some(start)) if seen != start => {
                    let is_repeat = self.clock.now().since(start) < DOUBLE_CLICK;
                    if is_repeat { Ok(()) } else { Err(Refusal::RetriedMeanwhile.into()) }
                }
                _ => Ok(draft.retry_callback(&person.actor, Via::Person, force)?),
            }
        };
        self.as_person(id, actor, "retry", step).await.map(drop)
    }

    /// Brings the totals of a request's waiting calls up to date, for someone about to read them.
    pub async fn refresh_totals(
        &self,
        visibility: Visibility<'_>,
        id: &RequestId,
    ) -> Result<(), AppError> {
        if !self.config().policy.readers_of_totals.is_empty() {
            let step = |draft: &mut Draft| {
                draft.refresh_totals();
                Ok(())
            };
            Box::pin(self.update(visibility, id, step)).await?;
        }
        Ok(())
    }

    /// Runs `step` with current roles, policy and deadline, and audits a refusal.
    async fn as_person<T>(
        &self,
        id: &RequestId,
        actor: &Actor<'_>,
        attempt: &'static str,
        step: impl Fn(&mut Draft, &Voters) -> Result<T, BallotError>,
    ) -> Result<(Request, T), AppError> {
        let config = self.config();
        loop {
            let (request, state) = self.load_with_state(actor.visibility, id).await?;
            let voters_now = self.voters_now(&config, &request, &actor.identity).await;
            // Read after the look-up, so that a slow directory cannot carry a click past the deadline.
            let now = self.clock.now();
            let has_role = voters_now.as_ref().is_ok_and(|found| found.person.tier.is_some());
            let terms = config.agents.get(&request.agent).map(agent_terms);
            let is_elsewhere =
                actor.conversation.is_some_and(|from| !request.destinations.contains(from));
            let act = |draft: &mut Draft| {
                if draft.apply_due_changes() || (has_role && draft.judge_again(terms.clone())) {
                    return None;
                }
                draft.act_from(actor.conversation);
                Some(match &voters_now {
                    _ if is_elsewhere => Err(Refusal::WrongConversation.into()),
                    Ok(voters_now) => step(draft, voters_now),
                    Err(refusal) => Err(refusal.clone().into()),
                })
            };
            let (mut draft, outcome) =
                self.transition(request.clone(), &config.policy, state.clone(), now, act).await?;
            let Some(outcome) = outcome else {
                let _ = self.commit(&mut draft).await?;
                continue;
            };
            match outcome {
                Ok(outcome) if self.commit(&mut draft).await? == Committed::Yes => {
                    return Ok((draft.into_request(), outcome));
                }
                Ok(_) => {}
                Err(refused) => {
                    let person = voters_now.map_or_else(
                        |_| Person::stranger(actor.identity.clone()),
                        |found| found.person,
                    );
                    let pending = request.calls.iter().filter(|call| {
                        call.is_pending() && request.may_see_call(call, &person).is_ok()
                    });
                    let pending = pending.map(|call| call.id.clone()).collect();
                    let code = refused.refusal.classify().1;
                    let tries =
                        self.repeats.count(format!("{} {id} {attempt} {code}", person.actor)).await;
                    let is_folded = tries > RECORDED_REPEATS;
                    if !is_folded || tries == 10_u64.pow(tries.ilog10()) {
                        let mut untouched = Draft::new(request, &config.policy, state, now);
                        untouched.record_refusal(
                            &person,
                            attempt,
                            &refused,
                            is_folded.then_some(tries),
                        );
                        let _ = self.commit(&mut untouched).await?;
                    }
                    return Err(AppError::Refused(refused.refusal, pending));
                }
            }
        }
    }

    async fn voters_now(
        &self,
        config: &Config,
        request: &Request,
        identity: &Identity,
    ) -> Result<Voters, Refusal> {
        let votes =
            request.calls.iter().filter(|call| call.is_pending()).flat_map(|call| &call.votes);
        let voters: HashSet<&Identity> = votes.map(|vote| &vote.person.identity).collect();
        let everyone: Vec<_> =
            voters.into_iter().chain([identity]).map(|one| self.look_up(config, one)).collect();
        let mut earlier = try_join_all(everyone).await?;
        Ok(Voters {
            person: earlier.pop().expect("the actor was added last"),
            earlier,
            is_in_burst: false,
        })
    }
}

/// What the audit log says that a refused person tried.
fn attempt(ballot: &Ballot) -> &'static str {
    let rest = ballot.rest.iter().map(|rest| &rest.kind);
    let mut kinds = ballot.choices.iter().map(|choice| &choice.kind).chain(rest);
    let tried = kinds.find_map(|kind| match kind {
        DecisionKind::Approve => Some("approve"),
        DecisionKind::Grant(..) => Some("grant"),
        DecisionKind::Edit(_) => Some("edit"),
        DecisionKind::Ask => Some("ask"),
        DecisionKind::Reject => None,
    });
    tried.unwrap_or("reject")
}
