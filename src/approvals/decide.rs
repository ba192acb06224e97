//! Whatever a person does to a request, on any surface, goes through [`Approvals::as_person`].

use std::{collections::HashSet, time::Duration};

use futures_util::future::try_join_all;

use super::{Approvals, Failure, Reach};
use crate::{
    config::Config,
    domain::{
        json::Json,
        notice::Destination,
        person::{Identity, Person},
        refusal::Refusal,
        request::Request,
    },
    lifecycle::{Ballot, CallRef, Choice, Draft, Electorate, Refused, Sight, Stance},
    store::Committed,
};

/// Leaves time to commit and answer within the three seconds that a chat platform waits.
const LOOKUP_TIMEOUT: Duration = Duration::from_millis(1800);

/// Who is acting, and from where.
pub struct Actor<'a> {
    pub identity: Identity,
    /// The chat conversation, which must be one that the request was sent to.
    pub conversation: Option<&'a Destination>,
    pub reach: Reach<'a>,
}

/// One call, as one person may read it.
pub struct Details {
    pub position: usize,
    pub arguments: Json,
    /// Why this person cannot approve it, if so.
    pub obstacle: Option<Refusal>,
}

impl Approvals {
    pub async fn decide(
        &self,
        id: &str,
        actor: &Actor<'_>,
        ballot: &Ballot,
    ) -> Result<Request, Failure> {
        let step = |draft: &mut Draft, electorate: &Electorate| draft.cast(ballot, electorate);
        Ok(self.as_person(id, actor, attempt(ballot), step).await?.0)
    }

    /// Checks a ballot without casting it, so that nobody fills in a form in vain.
    pub async fn rehearse(
        &self,
        id: &str,
        actor: &Actor<'_>,
        ballot: &Ballot,
    ) -> Result<Request, Failure> {
        let step =
            |draft: &mut Draft, electorate: &Electorate| draft.admit(ballot, &electorate.person);
        Ok(self.as_person(id, actor, attempt(ballot), step).await?.0)
    }

    pub async fn view(&self, id: &str, actor: &Actor<'_>) -> Result<Request, Failure> {
        let step =
            |draft: &mut Draft, electorate: &Electorate| Ok(draft.may_see(&electorate.person)?);
        Ok(self.as_person(id, actor, "view", step).await?.0)
    }

    pub async fn details(
        &self,
        id: &str,
        actor: &Actor<'_>,
        call: &CallRef,
    ) -> Result<(Request, Details), Failure> {
        let step = |draft: &mut Draft, Electorate { person, .. }: &Electorate| {
            let position = draft.locate(call, person)?;
            let revision = Some(draft.request().calls[position].revision);
            let approve =
                Choice { call: call.clone(), revision, stance: Stance::Approve, comment: None };
            let ballot =
                Ballot { choices: vec![approve], sight: Sight::Whole, ..Ballot::default() };
            let obstacle = draft.admit(&ballot, person).err().map(|refused| refused.refusal);
            Ok(Details { position, arguments: draft.details(position, person), obstacle })
        };
        self.as_person(id, actor, "view", step).await
    }

    /// Runs `step` with current roles, policy and deadline, and audits a refusal.
    async fn as_person<T>(
        &self,
        id: &str,
        actor: &Actor<'_>,
        attempt: &str,
        step: impl Fn(&mut Draft, &Electorate) -> Result<T, Refused>,
    ) -> Result<(Request, T), Failure> {
        let config = self.config();
        loop {
            let request = self.load(actor.reach, id).await?;
            let electorate = self.electorate(&config, &request, &actor.identity).await;
            // Read after the look-up, so that a slow directory cannot carry a click past the deadline.
            let now = self.clock.now();
            let mut draft = Draft::new(request.clone(), &config.policy, now);
            let has_role = electorate.as_ref().is_ok_and(|found| found.person.tier.is_some());
            if draft.catch_up() || (has_role && draft.judge_again()) {
                let _ = self.commit(&mut draft).await?;
                continue;
            }
            let outcome = match &electorate {
                _ if actor
                    .conversation
                    .is_some_and(|from| !request.destinations.contains(from)) =>
                {
                    Err(Refusal::WrongConversation.into())
                }
                Ok(electorate) => step(&mut draft, electorate),
                Err(refusal) => Err(refusal.clone().into()),
            };
            match outcome {
                Ok(outcome) if self.commit(&mut draft).await? == Committed::Yes => {
                    return Ok((draft.into_request(), outcome));
                }
                Ok(_) => {}
                Err(refused) => {
                    let person = electorate.map_or_else(
                        |_| Person::stranger(actor.identity.clone()),
                        |found| found.person,
                    );
                    let pending = request.calls.iter().filter(|call| call.is_pending());
                    let pending = pending.map(|call| call.id.clone()).collect();
                    let mut untouched = Draft::new(request, &config.policy, now);
                    untouched.record_refusal(&person, attempt, &refused);
                    let _ = self.commit(&mut untouched).await?;
                    return Err(Failure::Refused(refused.refusal, pending));
                }
            }
        }
    }

    async fn electorate(
        &self,
        config: &Config,
        request: &Request,
        identity: &Identity,
    ) -> Result<Electorate, Refusal> {
        let votes =
            request.calls.iter().filter(|call| call.is_pending()).flat_map(|call| &call.votes);
        let voters: HashSet<&Identity> = votes.map(|vote| &vote.person.identity).collect();
        let everyone: Vec<_> = voters
            .into_iter()
            .chain([identity])
            .map(|one| self.directory.person(&config.people, one))
            .collect();
        let found = tokio::time::timeout(LOOKUP_TIMEOUT, try_join_all(everyone)).await;
        match found.map_err(anyhow::Error::from).flatten() {
            Ok(mut earlier) => {
                Ok(Electorate { person: earlier.pop().expect("the actor was added last"), earlier })
            }
            Err(error) => {
                tracing::warn!(request = request.id, "a role look-up failed: {error:#}");
                Err(Refusal::LookupFailed)
            }
        }
    }
}

/// What the audit log says that a refused person tried.
fn attempt(ballot: &Ballot) -> &'static str {
    let mut stances = ballot
        .choices
        .iter()
        .map(|choice| &choice.stance)
        .chain(ballot.rest.iter().map(|rest| &rest.stance));
    if stances.all(|stance| *stance == Stance::Reject) { "reject" } else { "approve" }
}
