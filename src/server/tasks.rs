//! Which part of the server runs each kind of job.

use std::sync::Arc;

use crate::{
    chat::Chat,
    delivery::Courier,
    domain::job::Task,
    email::Mailer,
    jobs::{Handler, Outcome},
    store::QueuedJob,
};

pub fn handler(chat: Chat, courier: Courier, mailer: Mailer) -> Handler {
    let parts = Arc::new((chat, courier, mailer));
    Arc::new(move |QueuedJob { job, attempts, .. }| {
        let parts = parts.clone();
        Box::pin(async move {
            let (chat, courier, mailer) = &*parts;
            let destination = match &job.task {
                Task::Deliver => return courier.deliver(&job.request, attempts).await,
                Task::Observe(to) => return courier.observe(&job.request, to, attempts).await,
                Task::Mail => return mailer.address(&job.request).await,
                Task::MailTo(person) => return mailer.write_to(person, attempts).await,
                Task::Tell(near) => return chat.tell_requester(&job.request, near, attempts).await,
                Task::PostCheckpoint(to, checkpoint) => {
                    return Ok(chat.post_checkpoint(checkpoint, to, attempts).await);
                }
                Task::PostCard(to)
                | Task::UpdateCard(to)
                | Task::UpdateCopy(to, _)
                | Task::Say(to, _) => to,
            };
            let Some(card) = chat.card_job(&job.request, destination, attempts).await? else {
                return Ok(Outcome::default());
            };
            match &job.task {
                Task::PostCard(_) => card.post().await,
                Task::UpdateCopy(_, copy) => card.update_copy(copy).await,
                Task::Say(_, remark) => card.say(remark).await,
                _ => card.update().await,
            }
        })
    })
}
