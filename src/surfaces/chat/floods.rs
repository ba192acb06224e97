//! The jobs that fold a flood of cards into one message, and keep that message true.

use std::collections::BTreeSet;

use super::{Chat, Messenger, Placement, messages::conclude};
use crate::{
    model::domain::{
        flood::{Flood, FloodCount},
        job::{Job, ThreadReply},
        notice::Destination,
        part::Part,
        request::Request,
    },
    services::{apis::PlatformError, jobs::JobResult},
    surfaces::cards::{Card, Console},
};

/// The most requests that are folded in one turn.
const BATCH: usize = 1000;
/// The requests that the message offers to decide next.
const SHOWN: usize = 3;
const REQUESTS_PER_READ: usize = 50;

impl Chat {
    /// Folds the job's request, and its agent's others that are queued, into the running flood or
    /// into a new one.
    pub(super) async fn fold(
        &self,
        messenger: &dyn Messenger,
        job: &Job,
        request: &Request,
        to: &Destination,
        running: Option<Flood>,
    ) -> anyhow::Result<Result<(), PlatformError>> {
        let posts = self.app.jobs_like(job, BATCH).await?;
        let requests = self.app.foldable(to, &posts).await?;
        let mut flood = match running {
            Some(flood) => flood,
            None => {
                let waiting = requests.iter().filter(|(_, is_waiting)| *is_waiting).count();
                let count = FloodCount { all: requests.len(), waiting };
                match self.begin_flood(messenger, request, to, count).await {
                    Ok(flood) => flood,
                    Err(error) => return Ok(Err(error)),
                }
            }
        };
        if let Err(error) = self.mention_newcomers(messenger, &mut flood, &posts).await? {
            tracing::warn!("could not mention someone beside a flood in {to}: {error}");
        }
        let ids = Vec::from_iter(requests.into_iter().map(|(id, _)| id));
        self.app.fold(&Flood { folded_at: self.app.clock.now(), ..flood }, &ids, &posts).await?;
        Ok(Ok(()))
    }

    /// Notifies those whom these requests name and the flood has not, since an edit would not.
    async fn mention_newcomers(
        &self,
        messenger: &dyn Messenger,
        flood: &mut Flood,
        posts: &[Job],
    ) -> anyhow::Result<Result<(), PlatformError>> {
        let to = &flood.destination;
        let mut seen = BTreeSet::from([BTreeSet::new()]);
        for some in posts.chunks(REQUESTS_PER_READ).filter(|_| to.person().is_none()) {
            let requests = self.app.requests_of(some).await?;
            for part in requests.into_iter().filter_map(|it| Part::whole(it).sent_to(to)) {
                if !seen.insert(part.names_to_notify()) {
                    continue;
                }
                let mut new = self.app.mentions(&part, to).await.all;
                new.retain(|it| !flood.mentions.contains(it));
                if new.is_empty() {
                    continue;
                }
                let card = Card::thread_reply(&part, &ThreadReply::Mentions, &new);
                let card = card.apart_from_thread(&part, None);
                if let Err(error) = self.send(messenger, to, Placement::Channel, &card).await {
                    return Ok(Err(error));
                }
                flood.mentions.extend(new);
            }
        }
        Ok(Ok(()))
    }

    async fn begin_flood(
        &self,
        messenger: &dyn Messenger,
        first: &Request,
        to: &Destination,
        count: FloodCount,
    ) -> Result<Flood, PlatformError> {
        let mentions = match Part::whole(first.clone()).sent_to(to) {
            Some(part) => self.app.mentions(&part, to).await.all,
            None => Vec::new(),
        };
        let (id, agent, config) = (first.id.clone(), first.agent.clone(), self.app.config());
        let card = Card::flood(&id, &agent, count, &[], &mentions, Console::of(&config));
        let message = self.send(messenger, to, Placement::Channel, &card).await?;
        tracing::warn!(agent, "a flood of cards is folded into one message in {to}");
        Ok(Flood {
            id,
            destination: to.clone(),
            agent,
            message,
            mentions,
            folded_at: self.app.clock.now(),
        })
    }

    pub async fn update_flood(
        &self,
        job: &Job,
        to: &Destination,
        failures: u32,
    ) -> anyhow::Result<JobResult> {
        let found = self.messenger(to).zip(self.app.flood_of(job, to, SHOWN).await?);
        let Some((messenger, (flood, count, next))) = found else {
            return Ok(JobResult::default());
        };
        let config = self.app.config();
        let draw = |next| {
            Card::flood(&flood.id, &flood.agent, count, next, &flood.mentions, Console::of(&config))
        };
        let mut sizes = (1..=next.len()).rev().map(|shown| draw(&next[..shown]));
        let card = sizes.find(|card| messenger.fits(card)).unwrap_or_else(|| draw(&[]));
        let mut result = messenger.update(&flood.message, &card).await;
        if matches!(result, Err(PlatformError::TooLarge(_) | PlatformError::Malformed(_))) {
            result = messenger.update(&flood.message, &draw(&[])).await;
        }
        // Nothing else leads to the folded requests, so a deleted message is posted again.
        if matches!(result, Err(PlatformError::Gone(_))) && count.waiting > 0 {
            result = match self.send(messenger, to, Placement::Channel, &card).await {
                Ok(message) => Ok(self.app.fold(&Flood { message, ..flood }, &[], &[]).await?),
                Err(error) => Err(error),
            };
        }
        let error = result.err().map(|error| {
            tracing::warn!("could not redraw a flood in {to}: {error}");
            match error {
                // The message must become true once someone invites the app again.
                PlatformError::NeedsOperator(words) => PlatformError::Transient(words),
                other => other,
            }
        });
        self.app.end_turn(job).await?;
        Ok(conclude(error, failures, messenger.pace().1))
    }
}
