//! The job that tells a requester how their request ended.

use std::{collections::BTreeMap, time::Duration};

use super::{Chat, Messenger, messages::conclude};
use crate::{
    app::Visibility,
    model::domain::{
        call::Via,
        job::Job,
        notice::{Destination, Platform},
        part::Part,
        request::Request,
    },
    services::{
        directory::Found,
        jobs::{JobResult, Next},
    },
    surfaces::cards::{Card, state},
};

/// More results than this, for one person from one agent, share one message.
const MAX_SINGLE: usize = 3;
const MAX_SHARED: usize = 10_000;
const REQUESTS_PER_READ: usize = 50;
/// Results that may be the first of many wait for a gap this long, but no longer than the next.
const GAP: Duration = Duration::from_secs(2);
const LONGEST_WAIT: Duration = Duration::from_secs(60);

impl Chat {
    pub async fn tell_requester(
        &self,
        job: &Job,
        near: &Destination,
        failures: u32,
    ) -> anyhow::Result<JobResult> {
        let request = self.app.request(Visibility::All, &job.request).await?;
        let (Some(messenger), Some(email)) = (self.messenger(near), request.requested_by()) else {
            return Ok(JobResult::default());
        };
        let (jobs, now) = (self.app.jobs_like(job, MAX_SHARED).await?, self.app.clock.now());
        let are_many = jobs.len() > MAX_SINGLE;
        let may_be_more = (are_many || !request.is_decided_by_a_person())
            && jobs.iter().any(|it| now.since(it.due_at) < GAP);
        if may_be_more && now.since(job.due_at) < LONGEST_WAIT {
            return Ok(JobResult { next: Next::Again, pause: GAP / 2 });
        }
        let (card, told) = match are_many {
            true => self.results(&jobs, &request).await?,
            false if is_shown_to_requester(&request, near.platform) => {
                return Ok(JobResult::default());
            }
            false => (self.result(messenger, &request, near.platform).await, Vec::new()),
        };
        let sent = match self.app.account(near.platform, email).await {
            Ok(Found::Member(identity)) => messenger.tell(&identity, &card).await.map(drop),
            // The requester has no account on this platform, as with a customer.
            Ok(Found::Barred(_) | Found::Nobody) => Ok(()),
            Err(error) => Err(error),
        };
        if let Err(error) = &sent {
            tracing::warn!("could not tell the requester the result: {error}");
        }
        let result = conclude(sent.err(), failures, messenger.pace().0);
        if matches!(result.next, Next::Done) && are_many {
            self.app.drop_jobs(&told).await?;
        }
        Ok(result)
    }

    async fn result(
        &self,
        messenger: &dyn Messenger,
        request: &Request,
        platform: Platform,
    ) -> Card {
        let open = Part::whole(request.clone()).open_to_all();
        let card = open.as_ref().and_then(|part| part.card_for(platform, request.requested_by()?));
        let link = match card {
            Some(card) => messenger.link(card).await,
            None => None,
        };
        Card::result(request, link.as_ref())
    }

    /// Also returns the jobs that the message covers.
    async fn results(&self, jobs: &[Job], first: &Request) -> anyhow::Result<(Card, Vec<Job>)> {
        let (mut endings, mut told) = (BTreeMap::new(), Vec::new());
        for some in jobs.chunks(REQUESTS_PER_READ) {
            for request in self.app.requests_of(some).await? {
                if request.requested_by() == first.requested_by() {
                    *endings.entry(state(&request).1).or_default() += 1;
                    told.extend(some.iter().find(|job| job.request == request.id).cloned());
                }
            }
        }
        Ok((Card::results(&first.agent, &endings), told))
    }
}

/// Whether the agent itself gave up, and the card in the requester's own chat says so.
fn is_shown_to_requester(request: &Request, platform: Platform) -> bool {
    let own = request.requested_by().map(|email| Destination::own_chat(platform, email));
    let mut settlements = request.calls.iter().filter_map(|call| call.state.settlement());
    own.is_some_and(|own| request.destinations.contains(&own))
        && settlements.any(|it| it.via == Via::Agent)
}
