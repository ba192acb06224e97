//! The jobs that post and update cards. Each draws the request as it stands when the job runs.

use std::time::Duration;

use super::{Chat, Messenger, Placement};
use crate::{
    app::{App, ContextReader, Visibility},
    model::domain::{
        audit::sha256_hex,
        context::CallContext,
        job::{Job, Task, ThreadReply},
        json::RawJson,
        notice::{Destination, Message, Notice, NoticeStatus},
        part::Part,
        request::Request,
    },
    services::{
        apis::PlatformError,
        jobs::{JobResult, Next, backoff},
        store::StoreError,
    },
    surfaces::cards::{Card, Console},
};

/// A queue this long takes half a minute to post.
const BACKLOG: i64 = 30;
/// After this long without a post, a thread has probably scrolled out of view.
const THREAD_STALE_AFTER: Duration = Duration::from_secs(600);
const LONGEST_BACKOFF: Duration = Duration::from_secs(60);
/// An update or reply that keeps failing is dropped after about a day.
const MAX_FAILURES: u32 = 1500;
const MAX_SHRINKS: u32 = 8;

/// One run of a job about one request in one channel.
struct CardJob<'a> {
    chat: &'a Chat,
    messenger: &'a dyn Messenger,
    request: Request,
    notice: Notice,
    failures: u32,
}

/// Draws the largest card of the channel's calls that fits. It is one size smaller for each time
/// that the platform refused it as too large.
pub async fn fitting_card(
    app: &App,
    messenger: &dyn Messenger,
    request: &Request,
    channel: &Destination,
    shrunk: u32,
) -> Card {
    let Some(part) = Part::whole(request.clone()).sent_to(channel) else {
        return Card::saying("No call of this request was sent to this conversation.");
    };
    let mentions = app.mentions(&part).await;
    let context = channel_context(app, &part, channel).await;
    let config = app.config();
    let fits = |card: &Card| messenger.fits(card);
    Card::fitting(&part, &mentions, &context, Console::of(&config), fits, shrunk)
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
            notice.status = NoticeStatus::Failed;
            notice.error = Some(format!("{} is no longer configured", to.platform));
            self.app.save_notice(&request.id, notice).await?;
            return Ok(JobResult::default());
        };
        let card = CardJob { chat: self, messenger, request, notice, failures };
        match &job.task {
            Task::PostCard(_) => card.post().await,
            Task::UpdateCopy(_, copy) => card.update_copy(copy).await,
            Task::Say(_, thread_reply) => card.say(thread_reply).await,
            _ => card.update().await,
        }
    }
}

impl CardJob<'_> {
    async fn post(mut self) -> anyhow::Result<JobResult> {
        if self.notice.message.is_some() {
            return Ok(JobResult::default());
        }
        let app = &self.chat.app;
        let now = app.clock.now();
        let to = self.notice.destination.clone();
        let pause = self.messenger.pace().0;
        let is_backlogged = app.posts_waiting(&to, BACKLOG).await? == BACKLOG;
        if !self.request.is_pending()
            && (is_backlogged || self.notice.status == NoticeStatus::Failed)
        {
            // Skip the card: posts are rate-limited, and this request is already decided.
            if self.notice.status == NoticeStatus::Pending {
                self.notice.status = NoticeStatus::None;
            }
            self.save().await?;
            return Ok(JobResult::default());
        }
        if is_backlogged && self.announce_backlog().await? {
            return Ok(JobResult { next: Next::Again, pause });
        }

        let conversation = app.conversation(&self.request, &to).await?;
        let thread = conversation.thread.as_ref();
        let placement = thread.map_or(Placement::Channel, |thread| Placement::Thread {
            root: &thread.root,
            is_cold: self.request.is_pending()
                && now.since(thread.last_post_at) > THREAD_STALE_AFTER,
        });
        let (card, digest) = self.draw().await;
        let posted = match self.messenger.post(&to, placement, &card).await {
            Err(PlatformError::Gone(_)) if thread.is_some() => {
                self.messenger.post(&to, Placement::Channel, &card).await
            }
            other => other,
        };
        let message = match posted {
            Ok(message) => message,
            Err(error) => return self.fail(error, pause).await,
        };
        self.notice = Notice {
            status: NoticeStatus::Posted,
            message: Some(message),
            drawn: Some(digest),
            error: None,
            ..self.notice
        };
        app.record_posted_card(&self.request, self.notice, conversation, now).await?;
        Ok(JobResult { next: Next::Done, pause })
    }

    async fn update(mut self) -> anyhow::Result<JobResult> {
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
        let is_nudge = matches!(thread_reply, ThreadReply::Reminder | ThreadReply::Escalated);
        let Some(part) = Part::whole(self.request.clone()).sent_to(&self.notice.destination) else {
            return Ok(JobResult::default());
        };
        if is_nudge && part.pending().is_empty() {
            return Ok(JobResult::default());
        }
        let deciders = if is_nudge { self.chat.app.deciders(&part).await } else { Vec::new() };
        let placement = match &self.notice.message {
            Some(root) => Placement::Thread { root, is_cold: false },
            None if self.notice.status == NoticeStatus::Pending => {
                return Ok(self.back_off(Duration::ZERO));
            }
            None => Placement::Channel,
        };
        let result = self
            .messenger
            .post(
                &self.notice.destination,
                placement,
                &Card::thread_reply(&part, thread_reply, &deciders),
            )
            .await;
        Ok(self.conclude(result.map(drop), self.messenger.pace().0))
    }

    async fn draw(&self) -> (Card, String) {
        let Notice { destination, shrunk, .. } = &self.notice;
        let card =
            fitting_card(&self.chat.app, self.messenger, &self.request, destination, *shrunk).await;
        let digest = sha256_hex(RawJson::of(&card).text());
        (card, digest)
    }

    /// Returns whether it posted. A long queue is announced once, not with every card.
    async fn announce_backlog(&self) -> anyhow::Result<bool> {
        let app = &self.chat.app;
        let now = app.clock.now();
        let to = &self.notice.destination;
        let announced_at = app.backlog_announced_at(to).await?;
        if announced_at.is_some_and(|at| now.since(at) < THREAD_STALE_AFTER) {
            return Ok(false);
        }
        let waiting = app.posts_waiting(to, i64::MAX).await?;
        let summary = Card::backlog(waiting, Console::of(&self.chat.app.config()));
        let Ok(root) = self.messenger.post(to, Placement::Channel, &summary).await else {
            return Ok(false);
        };
        app.record_backlog_announcement(to, root, now).await?;
        Ok(true)
    }

    /// Records why the card could not be drawn, where the agent and operators can see it.
    async fn fail(mut self, error: PlatformError, pause: Duration) -> anyhow::Result<JobResult> {
        self.notice.error = Some(error.to_string());
        let outcome = match error {
            PlatformError::TooLarge(_) if self.notice.shrunk < MAX_SHRINKS => {
                self.notice.shrunk += 1;
                JobResult { next: Next::Again, pause }
            }
            error => {
                let is_temporary =
                    matches!(error, PlatformError::Throttled(_) | PlatformError::Transient(_));
                if self.notice.message.is_none() && !is_temporary {
                    self.notice.status = NoticeStatus::Failed;
                }
                self.conclude(Err(error), pause)
            }
        };
        self.save().await?;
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
            PlatformError::Gone(_) | PlatformError::TooLarge(_) => {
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
