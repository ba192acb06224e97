//! The jobs that fold a flood of cards into one message, and keep that message true.

use super::{Chat, Messenger, Placement, messages::conclude};
use crate::{
    model::domain::{
        flood::{Flood, FloodCount},
        job::Job,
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
        let flood = match running {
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
        let ids = Vec::from_iter(requests.into_iter().map(|(id, _)| id));
        self.app.fold(&Flood { folded_at: self.app.clock.now(), ..flood }, &ids, &posts).await?;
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
        if let Err(error) = &result {
            tracing::warn!("could not redraw a flood in {to}: {error}");
        }
        self.app.end_turn(job).await?;
        Ok(conclude(result.err(), failures, messenger.pace().1))
    }
}
