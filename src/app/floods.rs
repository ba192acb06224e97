//! Folding an agent's flood of cards into one message, and rejecting all of it.

use futures_util::{StreamExt, TryStreamExt, stream};

use super::{Actor, App, AppError, Visibility};
use crate::{
    model::{
        domain::{
            flood::{Flood, FloodCount},
            id::RequestId,
            job::Job,
            notice::Destination,
            part::Part,
            person::Person,
            refusal::Refusal,
            request::Request,
        },
        lifecycle::Ballot,
    },
    services::store::StoreError,
};

/// This many concurrent rejections can share commits without delaying clicks.
const CONCURRENCY: usize = 16;
const MAX_REJECTED: usize = 100_000;

impl App {
    /// The flood that the request's card belongs in, if its agent has one running in the channel.
    pub async fn running_flood(
        &self,
        request: &Request,
        to: &Destination,
    ) -> Result<Option<Flood>, StoreError> {
        let latest = self.store.flood(to, &request.agent, None).await?;
        let Some(flood) = latest.filter(|it| it.is_running(request.created_at)) else {
            return Ok(None);
        };
        let is_waiting = !self.store.waiting_in_flood(&flood.id, to, 1).await?.is_empty();
        Ok(is_waiting.then_some(flood))
    }

    /// The requests that these jobs would post, each with whether it waits.
    pub async fn foldable(
        &self,
        to: &Destination,
        posts: &[Job],
    ) -> Result<Vec<(RequestId, bool)>, StoreError> {
        self.store.without_cards(to, posts).await
    }

    pub async fn fold(
        &self,
        flood: &Flood,
        requests: &[RequestId],
        posts: &[Job],
    ) -> Result<(), StoreError> {
        self.store.fold(flood, requests, posts).await
    }

    /// The flood that the job redraws, with its count and its oldest requests that wait.
    pub async fn flood_of(
        &self,
        job: &Job,
        to: &Destination,
        shown: usize,
    ) -> anyhow::Result<Option<(Flood, FloodCount, Vec<Part>)>> {
        let Some(flood) = self.store.flood(to, &job.agent, Some(&job.request)).await? else {
            return Ok(None);
        };
        let mut next = Vec::new();
        for id in self.store.waiting_in_flood(&flood.id, to, shown).await? {
            let part = self.part_for(&self.request(Visibility::All, &id).await?, to).await?;
            next.extend(part.filter(|part| !part.pending().is_empty()));
        }
        let count = self.store.count_flood(&flood).await?;
        Ok(Some((flood, count, next)))
    }

    /// The requests that wait in a flood of the actor's conversation. The actor must have a role.
    pub async fn waiting_in_flood(
        &self,
        flood: &RequestId,
        actor: &Actor<'_>,
    ) -> Result<(Person, Vec<RequestId>), AppError> {
        let here = actor.conversation.ok_or(Refusal::WrongConversation)?;
        let person = self.resolve(&actor.identity).await?;
        person.tier.as_ref().ok_or(Refusal::NoRole)?;
        Ok((person, self.store.waiting_in_flood(flood, here, MAX_REJECTED).await?))
    }

    /// Casts a rejection on each request that the person may reject, and counts those.
    pub async fn reject_flood(
        &self,
        flood: &RequestId,
        actor: &Actor<'_>,
        rejection: &Ballot,
    ) -> Result<usize, AppError> {
        let (person, ids) = self.waiting_in_flood(flood, actor).await?;
        let reject = |id| self.reject_if_allowed(id, actor, &person, rejection);
        let each = stream::iter(Vec::from_iter(ids.into_iter().map(reject))).buffered(CONCURRENCY);
        Ok(each.try_collect::<Vec<_>>().await?.into_iter().filter(|is_done| *is_done).count())
    }

    /// Looks first, since each refusal would otherwise be a row of the audit log.
    async fn reject_if_allowed(
        &self,
        id: RequestId,
        actor: &Actor<'_>,
        person: &Person,
        rejection: &Ballot,
    ) -> Result<bool, AppError> {
        let part = Part::whole(self.request(Visibility::All, &id).await?).seen_by(person);
        let part = part.zip(actor.conversation).and_then(|(part, here)| part.sent_to(here));
        let terms = Vec::from_iter(
            part.iter()
                .flat_map(|part| part.calls.iter().filter_map(|call| part.requirement(call))),
        );
        if terms.is_empty() || terms.iter().any(|it| it.may_reject(person).is_err()) {
            return Ok(false);
        }
        match Box::pin(self.decide(&id, actor, rejection)).await {
            Err(AppError::Refused(..)) => Ok(false),
            decided => decided.map(|_| true),
        }
    }
}
