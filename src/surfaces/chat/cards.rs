//! The jobs that post and update cards. Each draws the request as it stands when the job runs.

use std::time::Duration;

use super::{Chat, Messenger, Placement};
use crate::{
    app::{App, ContextReader, Mentions, Visibility},
    model::domain::{
        audit::sha256_hex,
        context::CallContext,
        flood::FLOOD_CARDS,
        job::{Job, Task, ThreadReply},
        json::RawJson,
        notice::{Destination, Message, Notice, NoticeStatus},
        part::Part,
        person::Mention,
        request::Request,
    },
    services::{
        apis::PlatformError,
        jobs::{JobResult, Next, backoff},
        store::StoreError,
    },
    surfaces::cards::{Card, Console},
};

/// After this long without a post, a thread has probably scrolled out of view.
const THREAD_STALE_AFTER: Duration = Duration::from_secs(600);
const LONGEST_BACKOFF: Duration = Duration::from_secs(60);
/// An update or reply that keeps failing is dropped after about a day.
const MAX_FAILURES: u32 = 1500;
/// After this many tries, a person counts as out of reach, so that others are asked.
const MAX_FAILURES_IN_OWN_CHAT: u32 = 3;
const MAX_SHRINKS: u32 = 8;

/// One run of a job about one request in one channel.
struct CardJob<'a> {
    chat: &'a Chat,
    messenger: &'a dyn Messenger,
    request: Request,
    /// The calls that the channel is shown.
    part: Option<Part>,
    notice: Notice,
    failures: u32,
}

/// Draws the largest card of the channel's calls that fits. It is one size smaller for each time
/// that the platform refused it as too large.
pub async fn fitting_card(
    app: &App,
    messenger: &dyn Messenger,
    part: Option<&Part>,
    notice: &Notice,
) -> Card {
    let Some(part) = part else {
        return Card::saying("No call of this request may be shown in this conversation.");
    };
    let context = channel_context(app, part, &notice.destination).await;
    let config = app.config();
    let fits = |card: &Card| messenger.fits(card);
    Card::fitting(part, &notice.mentions, &context, Console::of(&config), fits, notice.shrunk)
}

/// What the channel may know around the first waiting call that it is shown. A card is complete
/// without this, so a failure does not hold it back.
async fn channel_context(app: &App, part: &Part, channel: &Destination) -> CallContext {
    let waiting = part.calls.iter().find(|call| call.is_pending() && !part.is_private_call(call));
    let Some(call) = waiting else { return CallContext::default() };
    app.call_context(part, call, ContextReader::Channel(channel)).await.unwrap_or_else(|error| {
        tracing::warn!(request = part.id.as_str(), "could not read a card's context: {error}");
        CallContext::default()
    })
}

impl Chat {
    /// Runs a job that writes about a request in the channel `to`.
    pub async fn show(
        &self,
        job: &Job,
        to: &Destination,
        failures: u32,
    ) -> anyhow::Result<JobResult> {
        let request = self.app.request(Visibility::All, &job.request).await?;
        let mut notice = request.notice_or_new(to);
        let Some(messenger) = self.messenger(to) else {
            if self.app.is_rolling().await? {
                return Ok(JobResult::for_another_replica());
            }
            notice.status = NoticeStatus::Failed;
            notice.error = Some(format!("{} is no longer configured", to.platform));
            self.app.save_notice(&request.id, notice).await?;
            return Ok(JobResult::default());
        };
        let mut card = CardJob { chat: self, messenger, request, part: None, notice, failures };
        card.part = match self.app.part_for(&card.request, to).await {
            Ok(part) => part,
            Err(error) => return card.fail(error, Duration::ZERO).await,
        };
        let result = match &job.task {
            Task::PostCard(_) => card.post(job).await,
            Task::Say(_, ThreadReply::Mentions) => card.mention().await,
            Task::UpdateCopy(_, copy) => card.update_copy(copy).await,
            Task::Say(_, thread_reply) => card.say(thread_reply).await,
            _ => card.update().await,
        }?;
        self.app.end_turn(job).await?;
        Ok(result)
    }
}

impl CardJob<'_> {
    async fn post(mut self, job: &Job) -> anyhow::Result<JobResult> {
        if self.notice.message.is_some() || self.notice.flood.is_some() {
            return Ok(JobResult::default());
        }
        let (app, to) = (&self.chat.app, self.notice.destination.clone());
        let flood = app.running_flood(&self.request, &to).await?;
        let is_flooded =
            flood.is_some() || app.jobs_like(job, FLOOD_CARDS).await?.len() >= FLOOD_CARDS;
        // A late card is worth its turn only as the channel's record of what a person decided.
        let is_record = self.request.is_decided_by_a_person()
            && !is_flooded
            && self.notice.status != NoticeStatus::Failed
            && to.person().is_none();
        if self.part.is_none() || (!self.request.is_pending() && !is_record) {
            if self.notice.status == NoticeStatus::Pending {
                self.notice.status = NoticeStatus::None;
            }
            self.save().await?;
            return Ok(JobResult::default());
        }
        let pause = self.messenger.pace().0;
        let posted = match is_flooded {
            true => self.chat.fold(self.messenger, job, &self.request, &to, flood).await?,
            false => self.post_card().await?,
        };
        match posted {
            Ok(()) => Ok(JobResult { next: Next::Done, pause }),
            Err(error) => self.fail(error, pause).await,
        }
    }

    async fn post_card(&mut self) -> anyhow::Result<Result<(), PlatformError>> {
        let (app, to) = (&self.chat.app, self.notice.destination.clone());
        let mentions = match &self.part {
            Some(part) => app.mentions(part, &to).await,
            None => Mentions::default(),
        };
        let now = app.clock.now();
        let conversation = app.conversation(&self.request, &to).await?;
        let placement =
            conversation.thread.as_ref().map_or(Placement::Channel, |thread| Placement::Thread {
                root: &thread.root,
                is_cold: self.request.is_pending()
                    && now.since(thread.last_post_at) > THREAD_STALE_AFTER,
            });
        self.notice.mentions = mentions.all;
        let (card, digest) = self.draw().await;
        let posted = match self.chat.send(self.messenger, &to, placement, &card).await {
            Err(PlatformError::Gone(_)) if conversation.thread.is_some() => {
                self.messenger.post(&to, Placement::Channel, &card).await
            }
            other => other,
        };
        let notice = match posted {
            Ok(message) => Notice {
                status: NoticeStatus::Posted,
                message: Some(message),
                drawn: Some(digest),
                error: None,
                ..self.notice.clone()
            },
            Err(error) => return Ok(Err(error)),
        };
        let later = mentions.is_incomplete.then_some(Task::Say(to, ThreadReply::Mentions));
        app.record_posted_card(&self.request, notice, conversation, now, later).await?;
        Ok(Ok(()))
    }

    async fn update(mut self) -> anyhow::Result<JobResult> {
        if let Some(flood) = &self.notice.flood {
            let (app, to) = (&self.chat.app, &self.notice.destination);
            app.queue(Job::of_flood(flood, &self.request.agent, to, app.clock.now())).await?;
        }
        // If the card is not posted yet, the post will show the current state.
        let Some(message) = self.notice.message.clone() else { return Ok(JobResult::default()) };
        let (card, digest) = self.draw().await;
        if self.notice.drawn.as_ref() == Some(&digest) {
            return Ok(JobResult::default());
        }
        let pause = self.messenger.pace().1;
        if let Err(error) = self.messenger.update(&message, &card).await {
            // The update may have succeeded despite the error, so what the card shows is unknown.
            self.notice.drawn = None;
            return self.fail(error, pause).await;
        }
        self.notice.drawn = Some(digest);
        self.notice.error = None;
        self.save().await?;
        Ok(JobResult { next: Next::Done, pause })
    }

    async fn update_copy(self, copy: &Message) -> anyhow::Result<JobResult> {
        let result = self.messenger.update(copy, &self.draw().await.0).await;
        Ok(self.conclude(result, self.messenger.pace().1))
    }

    async fn say(self, thread_reply: &ThreadReply) -> anyhow::Result<JobResult> {
        let Some(part) = self.part.as_ref().filter(|it| self.is_wanted(it, thread_reply)) else {
            return Ok(JobResult::default());
        };
        if self.notice.message.is_none() && self.notice.status == NoticeStatus::Pending {
            return Ok(self.back_off(Duration::ZERO));
        }
        let deciders = match thread_reply {
            ThreadReply::Reminder | ThreadReply::Escalated => {
                let (app, to) = (&self.chat.app, &self.notice.destination);
                if app.owner_of(to).await?.is_some_and(|owner| !part.waits_for(&owner)) {
                    return Ok(JobResult::default());
                }
                app.deciders(part, to).await
            }
            _ => Vec::new(),
        };
        let result = self.reply(Card::thread_reply(part, thread_reply, &deciders)).await;
        Ok(self.conclude(result, self.messenger.pace().0))
    }

    /// A person's own chat hears of a waiting call, and of what came of their own approval.
    fn is_wanted(&self, part: &Part, thread_reply: &ThreadReply) -> bool {
        let owner = self.notice.destination.person();
        if self.notice.flood.is_some() || (owner.is_some() && self.notice.message.is_none()) {
            return false;
        }
        if matches!(thread_reply, ThreadReply::Reminder | ThreadReply::Escalated) {
            return !part.pending().is_empty();
        }
        let mut settlements = part.calls.iter().filter_map(|call| call.state.settlement());
        owner.is_none_or(|owner| settlements.any(|it| it.by.iter().any(|by| by == owner)))
    }

    /// Notifies those whom the card could not, since an edit of the card would not.
    async fn mention(mut self) -> anyhow::Result<JobResult> {
        let Some(part) = self.part.clone().filter(|part| !part.pending().is_empty()) else {
            return Ok(JobResult::default());
        };
        let (app, to) = (&self.chat.app, self.notice.destination.clone());
        let (mentions, pause) = (app.mentions(&part, &to).await, self.messenger.pace().0);
        let is_new = |it: &&Mention| it.id.is_some() && !self.notice.mentions.contains(it);
        let new = Vec::from_iter(mentions.all.iter().filter(is_new).cloned());
        if !new.is_empty() {
            let result = self.reply(Card::thread_reply(&part, &ThreadReply::Mentions, &new)).await;
            if result.is_err() {
                return Ok(self.conclude(result, pause));
            }
            self.notice.mentions.retain(|old| new.iter().all(|it| it.name != old.name));
            self.notice.mentions.extend(new);
            self.notice.drawn = None;
            self.save().await?;
            app.queue(Job::new(&self.request, Task::UpdateCard(to), app.clock.now())).await?;
        }
        Ok(if mentions.is_incomplete {
            self.back_off(pause)
        } else {
            JobResult { next: Next::Done, pause }
        })
    }

    /// Goes beside the card's thread if there is none, or if it takes no replies.
    async fn reply(&self, card: Card) -> Result<(), PlatformError> {
        let (to, mut link) = (&self.notice.destination, None);
        if let Some(root) = &self.notice.message {
            if to.person().is_none() {
                let placement = Placement::Thread { root, is_cold: false };
                match self.messenger.post(to, placement, &card).await {
                    Err(PlatformError::Gone(_)) => {}
                    other => return other.map(drop),
                }
            }
            link = self.messenger.link(root).await;
        }
        let card = card.apart_from_thread(&self.request, link.as_ref());
        self.chat.send(self.messenger, to, Placement::Channel, &card).await.map(drop)
    }

    async fn draw(&self) -> (Card, String) {
        let card =
            fitting_card(&self.chat.app, self.messenger, self.part.as_ref(), &self.notice).await;
        let digest = sha256_hex(RawJson::of(&card).text());
        (card, digest)
    }

    /// Records why the card could not be drawn, where the agent and operators can see it.
    async fn fail(mut self, error: PlatformError, pause: Duration) -> anyhow::Result<JobResult> {
        self.notice.error = Some(error.to_string());
        let was_failed = self.notice.status == NoticeStatus::Failed;
        let is_own_chat = self.notice.destination.person().is_some();
        let outcome = match error {
            PlatformError::TooLarge(_) | PlatformError::Malformed(_)
                if self.notice.shrunk < MAX_SHRINKS =>
            {
                tracing::warn!(
                    "{} refused a card, so a smaller one follows: {error}",
                    self.notice.destination
                );
                if let PlatformError::Malformed(words) = error {
                    self.notice.shrunk_because = Some(format!(
                        "{words}: the card shows less than it should; please report this"
                    ));
                }
                self.notice.shrunk += 1;
                JobResult { next: Next::Again, pause }
            }
            error => {
                let is_given_up = is_own_chat && self.failures >= MAX_FAILURES_IN_OWN_CHAT;
                if self.notice.message.is_none() && (is_given_up || !error.is_temporary()) {
                    self.notice.status = NoticeStatus::Failed;
                }
                self.conclude(Err(error), pause)
            }
        };
        self.save().await?;
        if is_own_chat && !was_failed && self.notice.status == NoticeStatus::Failed {
            let app = &self.chat.app;
            app.queue(Job::new(&self.request, Task::FindRecipients, app.clock.now())).await?;
        }
        Ok(outcome)
    }

    fn conclude(&self, result: Result<(), PlatformError>, pause: Duration) -> JobResult {
        let Err(error) = result else { return JobResult { next: Next::Done, pause } };
        tracing::warn!(
            request = self.request.id.as_str(),
            "could not write to {}: {error}",
            self.notice.destination
        );
        match error {
            PlatformError::Throttled(wait) => JobResult { next: Next::Again, pause: wait },
            PlatformError::Gone(_) | PlatformError::TooLarge(_) | PlatformError::Malformed(_) => {
                JobResult { next: Next::Done, pause }
            }
            // Keep trying, so that the card appears as soon as someone invites the app to the
            // channel.
            PlatformError::Transient(_) | PlatformError::NeedsOperator(_) => self.back_off(pause),
        }
    }

    fn back_off(&self, pause: Duration) -> JobResult {
        let is_needed = self.request.is_pending() || self.failures < MAX_FAILURES;
        JobResult {
            next: if is_needed {
                Next::After(backoff(self.failures, LONGEST_BACKOFF))
            } else {
                Next::Done
            },
            pause,
        }
    }

    async fn save(&self) -> Result<(), StoreError> {
        self.chat.app.save_notice(&self.request.id, self.notice.clone()).await
    }
}
