//! What chat surfaces need remembered: cards, their threads, and where the Teams app is installed.

use std::collections::HashSet;

use super::App;
use crate::{
    model::domain::{
        change::{Change, Thread},
        job::{Job, Task, posting_lane},
        notice::{Destination, Message, Notice},
        request::Request,
        time::Timestamp,
    },
    services::store::{Install, StoreError},
};

/// The thread key under which a channel's last backlog announcement is stored.
const BACKLOG_KEY: &str = "backlog";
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
    /// How many posts wait for the channel, counted up to `limit`.
    pub async fn posts_waiting(&self, to: &Destination, limit: i64) -> Result<i64, StoreError> {
        self.store.backlog(&posting_lane(to), self.clock.now(), limit).await
    }

    pub async fn conversation(
        &self,
        request: &Request,
        to: &Destination,
    ) -> Result<Conversation, StoreError> {
        let keys = self.thread_keys(request).await?;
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
        let jobs = vec![Job::new(request, Task::UpdateCard(to.clone()), at)];
        let notice = Some((&request.id, notice));
        self.store.commit(Change { notice, threads, jobs, ..Change::default() }).await.map(drop)
    }

    /// Queues an update of a message that shows the request but is not its recorded card.
    pub async fn redraw_copy(
        &self,
        request: &Request,
        channel: &Destination,
        copy: &Message,
    ) -> Result<(), StoreError> {
        let task = Task::UpdateCopy(channel.clone(), copy.clone());
        let jobs = vec![Job::new(request, task, self.clock.now())];
        self.store.commit(Change { jobs, ..Change::default() }).await.map(drop)
    }

    pub async fn backlog_announced_at(
        &self,
        to: &Destination,
    ) -> Result<Option<Timestamp>, StoreError> {
        let last = self.store.thread(to, &[BACKLOG_KEY.to_owned()]).await?;
        Ok(last.map(|last| last.last_post_at))
    }

    pub async fn record_backlog_announcement(
        &self,
        to: &Destination,
        root: Message,
        at: Timestamp,
    ) -> Result<(), StoreError> {
        let key = BACKLOG_KEY.to_owned();
        let threads = vec![Thread { destination: to.clone(), key, root, last_post_at: at }];
        self.store.commit(Change { threads, ..Change::default() }).await.map(drop)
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
