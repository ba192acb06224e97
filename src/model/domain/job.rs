//! Side effects, stored with the change that causes them and run until they succeed.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use super::{
    checkpoint::Checkpoint,
    freeze::{Freeze, FreezeEvent},
    id::RequestId,
    notice::{Destination, Message, Platform},
    request::Request,
    time::Timestamp,
};

/// The `party` of every Slack or Teams job. The queue's indexes and queries also use this value.
const CHAT: &str = "chat";
const FREEZES: &str = "freezes";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Task {
    PostCard(Destination),
    UpdateCard(Destination),
    /// Redraws a card that someone clicked, but whose message id was not stored because of a crash.
    UpdateCopy(Destination, Message),
    /// Replies in the card's thread.
    Say(Destination, ThreadReply),
    /// Redraws the message of the flood that has the job's request id.
    UpdateFlood(Destination),
    /// Works out whose own chats get the card.
    FindRecipients,
    /// Sends the request's current state to a channel's webhook.
    Observe(Destination),
    /// Tells the requester the result, on the platform of this channel.
    Tell(Destination),
    /// Works out who should be emailed about the request.
    Mail,
    /// Sends this address all of its pending email, about any request.
    MailTo(String),
    Deliver,
    /// Sends the next rows of the audit log to its collector.
    StreamAudit,
    PostCheckpoint(Destination, Checkpoint),
    AnnounceFreeze(Destination, Box<Freeze>, FreezeEvent),
    /// Redraws the cards of the calls that a freeze covers, and sends the callbacks that it held.
    FollowFreeze(Box<Freeze>, FreezeEvent),
}

impl Task {
    pub fn first_notice(to: Destination) -> Self {
        if to.platform.is_chat() { Self::PostCard(to) } else { Self::later_notice(to) }
    }

    pub fn later_notice(to: Destination) -> Self {
        match to.platform {
            Platform::Slack | Platform::Teams => Self::UpdateCard(to),
            Platform::Webhook => Self::Observe(to),
            Platform::Email => Self::Mail,
            Platform::Direct => Self::FindRecipients,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ThreadReply {
    DeliveryFailed {
        delivery: String,
        error: String,
    },
    /// The tool may or may not have run.
    DeliveryUnknown {
        delivery: String,
        error: String,
    },
    /// The run paused again, in a way that could not become a request.
    NextPauseRefused {
        error: String,
    },
    Reminder,
    Escalated,
    /// Notifies those who could not be looked up before the card was posted.
    Mentions,
    /// The agent has reported on the call at this position.
    Outcome {
        position: usize,
    },
}

/// The numbers are stored, and the queue's queries use them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Priority {
    Normal = 0,
    /// The job is due at once, and runs before any backlog. Its `due_at` only orders it among
    /// other such jobs.
    High = 1,
    /// Like `High`, and before it: someone has just clicked this card. Only chat jobs have it.
    Click = 2,
}

#[derive(Debug, Clone)]
pub struct Job {
    /// Queueing an id that is already queued reruns that job, so two copies never run at once.
    pub id: String,
    /// The request's id, or empty if the job is not about a request.
    pub request: RequestId,
    pub task: Task,
    /// Jobs with the same lane run one at a time across all replicas, and can be rate-limited.
    pub lane: String,
    /// The remote service that the job calls. Each gets a bounded share of a replica's workers.
    pub party: String,
    /// The agent that the job is for, or empty. Agents take turns in a chat lane.
    pub agent: String,
    pub due_at: Timestamp,
    pub priority: Priority,
}

impl Job {
    pub fn of_checkpoint(checkpoint: &Checkpoint, to: &Destination) -> Self {
        Self {
            id: format!("checkpoint:{}:{to}", checkpoint.day()),
            request: RequestId::new(""),
            task: Task::PostCheckpoint(to.clone(), checkpoint.clone()),
            lane: posting_lane(to),
            party: CHAT.to_owned(),
            agent: String::new(),
            due_at: checkpoint.at,
            priority: Priority::Normal,
        }
    }

    /// Announces the event in the channel, or without one applies it to the open requests.
    pub fn of_freeze(
        freeze: &Freeze,
        event: &FreezeEvent,
        to: Option<&Destination>,
        due_at: Timestamp,
    ) -> Self {
        let stage = if *event == FreezeEvent::Began { "began" } else { "ended" };
        let id = format!("{}:{stage}", freeze.id);
        let (freeze, event) = (Box::new(freeze.clone()), event.clone());
        let (id, task, lane, party) = match to {
            Some(to) => {
                let task = Task::AnnounceFreeze(to.clone(), freeze, event);
                (format!("{id}:{to}"), task, posting_lane(to), CHAT)
            }
            None => (id, Task::FollowFreeze(freeze, event), FREEZES.to_owned(), FREEZES),
        };
        let (request, party) = (RequestId::new(""), party.to_owned());
        let agent = String::new();
        Self { id, request, task, lane, party, agent, due_at, priority: Priority::High }
    }

    pub fn of_audit_stream(due_at: Timestamp) -> Self {
        let [id, lane, party] = ["audit-stream"; 3].map(str::to_owned);
        let (request, agent) = (RequestId::new(""), String::new());
        let (task, priority) = (Task::StreamAudit, Priority::Normal);
        Self { id, request, task, lane, party, agent, due_at, priority }
    }

    pub fn of_flood(id: &RequestId, agent: &str, to: &Destination, due_at: Timestamp) -> Self {
        Self {
            id: format!("{id}:flood:{to}"),
            request: id.clone(),
            task: Task::UpdateFlood(to.clone()),
            lane: updating_lane(to),
            party: CHAT.to_owned(),
            agent: agent.to_owned(),
            due_at,
            priority: Priority::Normal,
        }
    }

    pub fn new(request: &Request, task: Task, due_at: Timestamp) -> Self {
        let (name, lane) = match &task {
            Task::PostCard(to) => (format!("post:{to}"), posting_lane(to)),
            Task::UpdateCard(to) => (format!("update:{to}"), updating_lane(to)),
            Task::UpdateCopy(to, copy) => (format!("update:{to}:{}", copy.id), updating_lane(to)),
            Task::UpdateFlood(to) => {
                return Self::of_flood(&request.id, &request.agent, to, due_at);
            }
            Task::FindRecipients => ("recipients".to_owned(), format!("recipients:{}", request.id)),
            Task::Say(to, ThreadReply::Mentions) => (format!("mention:{to}"), posting_lane(to)),
            Task::Say(to, _) => (format!("say:{to}:{}", request.version), posting_lane(to)),
            Task::Observe(to) => (format!("observe:{to}"), format!("{to}:{}", request.id)),
            Task::Tell(near) => {
                let name = format!("tell:{}", near.platform);
                let lane = format!("{name}:{}", request.requested_by().unwrap_or_default());
                (name, lane)
            }
            Task::Mail => ("mail".to_owned(), format!("mail:{}", request.id)),
            Task::MailTo(person) => (format!("mail:{person}"), format!("mail:{person}")),
            Task::PostCheckpoint(to, checkpoint) => return Self::of_checkpoint(checkpoint, to),
            Task::AnnounceFreeze(to, freeze, event) => {
                return Self::of_freeze(freeze, event, Some(to), due_at);
            }
            Task::FollowFreeze(freeze, event) => {
                return Self::of_freeze(freeze, event, None, due_at);
            }
            Task::StreamAudit => return Self::of_audit_stream(due_at),
            Task::Deliver => ("deliver".to_owned(), delivery_lane(request)),
        };
        let party = match &task {
            Task::Deliver => format!("agent:{}", request.agent),
            Task::Observe(to) => to.to_string(),
            Task::FindRecipients => format!("recipients:{}", request.agent),
            Task::Mail => "mail".to_owned(),
            Task::MailTo(_) => "smtp".to_owned(),
            Task::StreamAudit => name.clone(),
            Task::FollowFreeze(..) => FREEZES.to_owned(),
            Task::PostCard(_)
            | Task::UpdateCard(_)
            | Task::UpdateCopy(..)
            | Task::UpdateFlood(_)
            | Task::Say(..)
            | Task::Tell(_)
            | Task::AnnounceFreeze(..)
            | Task::PostCheckpoint(..) => CHAT.to_owned(),
        };
        // One job covers all of a person's requests, so that they are combined in one email.
        let id =
            if matches!(task, Task::MailTo(_)) { name } else { format!("{}:{name}", request.id) };
        Self {
            id,
            request: request.id.clone(),
            task,
            lane,
            party,
            agent: request.agent.clone(),
            due_at,
            priority: Priority::Normal,
        }
    }

    #[cfg(test)]
    pub fn callback(request: &str) -> Self {
        Self {
            id: request.to_owned(),
            request: RequestId::new(request),
            task: Task::Deliver,
            lane: format!("deliver:{request}"),
            party: "agent:billing".to_owned(),
            agent: "billing".to_owned(),
            due_at: Timestamp::EPOCH,
            priority: Priority::Normal,
        }
    }

    /// Jobs run in the ascending order of this key.
    pub fn queue_order(&self) -> (Reverse<Priority>, Timestamp) {
        (Reverse(self.priority), self.due_at)
    }
}

/// The callbacks of one thread share a lane, because a framework may run a tool twice when two
/// resumes of a thread overlap.
fn delivery_lane(request: &Request) -> String {
    match (&request.framework, &request.context.thread) {
        (Some(_), Some(thread)) => format!("deliver:{}:{thread}", request.agent),
        _ => format!("deliver:{}", request.id),
    }
}

fn posting_lane(destination: &Destination) -> String {
    format!("post:{destination}")
}

fn updating_lane(destination: &Destination) -> String {
    match destination.platform {
        // Slack rate-limits updates for the whole workspace, separately from posts.
        Platform::Slack => "update:slack".to_owned(),
        // Teams limits posts and updates together, and refuses concurrent writes to a conversation.
        Platform::Teams | Platform::Webhook | Platform::Email | Platform::Direct => {
            posting_lane(destination)
        }
    }
}
