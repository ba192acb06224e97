//! Dispatches each kind of job to the surface that runs it.

use std::sync::Arc;

use crate::{
    app::AppError,
    model::domain::job::Task,
    services::{
        jobs::{Handler, JobResult},
        store::QueuedJob,
    },
    surfaces::{chat::Chat, email::Mailer, webhooks::WebhookSender},
};

pub fn handler(chat: Chat, webhooks: WebhookSender, mailer: Mailer) -> Handler {
    let parts = Arc::new((chat, webhooks, mailer));
    Arc::new(move |QueuedJob { job, attempts, .. }| {
        let parts = parts.clone();
        Box::pin(async move {
            let (chat, webhooks, mailer) = &*parts;
            let result = match &job.task {
                Task::StreamAudit => webhooks.stream_audit(attempts).await,
                Task::Deliver => webhooks.deliver(&job.request, attempts).await,
                Task::Observe(to) => webhooks.observe(&job.request, to, attempts).await,
                Task::Mail => mailer.address(&job.request).await,
                Task::MailTo(person) => mailer.write_to(person, attempts).await,
                Task::Tell(near) => chat.tell_requester(&job, near, attempts).await,
                Task::UpdateFlood(to) => chat.update_flood(&job, to, attempts).await,
                Task::FindRecipients => chat
                    .app
                    .find_recipients(&job.request, attempts)
                    .await
                    .map(|()| JobResult::default()),
                Task::PostCheckpoint(to, checkpoint) => {
                    Ok(chat.post_checkpoint(checkpoint, to, attempts).await)
                }
                Task::AnnounceFreeze(to, freeze, event) => {
                    Ok(chat.announce_freeze(freeze, event, to, attempts).await)
                }
                Task::FollowFreeze(freeze, event) => {
                    chat.app.follow_freeze(freeze, event).await.map(|()| JobResult::default())
                }
                Task::PostCard(to)
                | Task::UpdateCard(to)
                | Task::UpdateCopy(to, _)
                | Task::Say(to, _) => chat.show(&job, to, attempts).await,
            };
            // Retention may have deleted the job's request.
            result.or_else(|error| match error.downcast_ref() {
                Some(AppError::NotFound) => Ok(JobResult::default()),
                _ => Err(error),
            })
        })
    })
}
