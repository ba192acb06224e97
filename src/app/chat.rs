//! What chat surfaces need remembered: cards, their threads and queues, and where the Teams app is installed.

use std::collections::HashSet;

use super::App;
use crate::{
    model::domain::{
        change::{Change, Thread},
        job::{Job, Task},
        notice::{Destination, Message, Notice, Platform},
        part::Part,
        request::Request,
        time::Timestamp,
    },
    services::store::{Install, StoreError},
};

/// Also ends a loop of runs that name each other as parent.
const MAX_ANCESTORS: usize = 16;

/// The conversation that a request belongs to, as one channel shows it.
pub struct Conversation {
    /// Private, because they hold the names of threads and runs unmasked.
    keys: Vec<String>,
    /// Absent until a card of the conversation has been posted in the channel.
    pub thread: Option<ChatThread>,
}

pub struct ChatThread {
    pub root: Message,
    pub last_post_at: Timestamp,
}

impl App {
    /// This job, and those that do the same for its agent's other requests.
    pub async fn jobs_like(&self, job: &Job, limit: usize) -> Result<Vec<Job>, StoreError> {
        let mut jobs = self.store.jobs_like(job, limit).await?;
        if jobs.iter().all(|it| it.id != job.id) {
            jobs.push(job.clone());
        }
        Ok(jobs)
    }

    pub async fn drop_jobs(&self, jobs: &[Job]) -> Result<(), StoreError> {
        self.store.drop_jobs(jobs).await
    }

    /// Lets the other agents in the job's lane go next.
    pub async fn end_turn(&self, job: &Job) -> Result<(), StoreError> {
        self.store.end_turn(job, self.clock.now()).await
    }

    pub async fn conversation(
        &self,
        request: &Request,
        to: &Destination,
    ) -> Result<Conversation, StoreError> {
        // A thread would hide a card in a person's own chat.
        let keys =
            if to.person().is_some() { Vec::new() } else { self.thread_keys(request).await? };
        let thread = self.store.thread(to, &keys).await?;
        let thread = thread.map(|it| ChatThread { root: it.root, last_post_at: it.last_post_at });
        Ok(Conversation { keys, thread })
    }

    /// Stores the notice of a new card, and ties the card's conversation to its message.
    pub async fn record_posted_card(
        &self,
        request: &Request,
        notice: Notice,
        conversation: Conversation,
        at: Timestamp,
        later: Option<Task>,
    ) -> Result<(), StoreError> {
        let to = &notice.destination;
        let mut threads = Vec::new();
        if let Some(root) = &notice.message {
            for key in conversation.keys {
                let root = root.clone();
                threads.push(Thread { destination: to.clone(), key, root, last_post_at: at });
            }
        }
        // The request may have changed during the post. If it has not, this update does nothing.
        let tasks = [Task::UpdateCard(to.clone())].into_iter().chain(later);
        let jobs = tasks.map(|task| Job::new(request, task, at)).collect();
        let notice = Some((&request.id, notice));
        self.store.commit(Change { notice, threads, jobs, ..Change::default() }).await.map(drop)
    }

    pub async fn queue(&self, job: Job) -> Result<(), StoreError> {
        self.store.commit(Change { jobs: vec![job], ..Change::default() }).await.map(drop)
    }

    /// The card of one of the part's calls that this person is best led to.
    pub async fn card_for(
        &self,
        part: &Part,
        platform: Platform,
        email: &str,
    ) -> Result<Option<Message>, StoreError> {
        let mut request = [Request::clone(part)];
        self.store.attach_notices(&mut request).await?;
        Ok(request[0].card_for(platform, email).cloned())
    }

    /// Their notices and arguments are not loaded, and nobody may see their calls.
    pub async fn requests_of(&self, jobs: &[Job]) -> Result<Vec<Request>, StoreError> {
        self.store.outlines(&jobs.iter().map(|job| &job.request).collect()).await
    }

    pub async fn teams_install(&self, channel: &str) -> Result<Option<Install>, StoreError> {
        self.store.install(channel).await
    }

    pub async fn latest_teams_service_url(&self) -> Result<Option<String>, StoreError> {
        self.store.latest_service_url().await
    }

    pub async fn record_teams_install(
        &self,
        channel: &str,
        team: Option<&str>,
        install: &Install,
    ) -> Result<(), StoreError> {
        self.store.save_install(channel, team, install, self.clock.now()).await
    }

    /// Every name that the request's conversation goes by, in the order in which to try them.
    async fn thread_keys(&self, request: &Request) -> Result<Vec<String>, StoreError> {
        #[expect(clippy::disallowed_methods, reason = "the keys go only to the store")]
        let context = request.raw_context();
        let tenant = context.tenant.as_deref();
        let key = |kind, name: &str| serde_json::json!([tenant, kind, name]).to_string();
        let mut keys = Vec::new();
        // A sub-agent belongs with its parent, even when it has a thread of its own.
        let mut parent = context.parent_run.clone();
        for _ in 0..MAX_ANCESTORS {
            let Some(run) = parent else { break };
            let (thread, grandparent) = self.store.run_context(tenant, &run).await?;
            keys.extend(thread.map(|thread| key("thread", &thread)));
            keys.push(key("run", &run));
            parent = grandparent;
        }
        keys.extend(context.thread.iter().map(|thread| key("thread", thread)));
        keys.extend(context.run.iter().map(|run| key("run", run)));
        let mut seen = HashSet::new();
        keys.retain(|key| seen.insert(key.clone()));
        Ok(keys)
    }
}
