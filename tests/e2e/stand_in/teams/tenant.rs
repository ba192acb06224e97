//! What the stand-in tenant remembers, and how it names people and channels.

use std::collections::{HashMap, HashSet, VecDeque};
use std::time::Instant;

use serde_json::Value;
use uuid::Uuid;

use crate::harness::mailbox;

pub const APP: &str = "11111111-2222-4333-8444-555555555555";
pub const TENANT: &str = "bbbbbbbb-0000-4000-8000-000000000001";
pub const OTHER_TENANT: &str = "bbbbbbbb-0000-4000-8000-000000000002";
pub const CLIENT_SECRET: &str = "stand-in~client&secret=1";

/// The Entra object id: the bytes of the mailbox, so that it can be read back.
pub fn object_id(email: &str) -> String {
    let mut bytes = [0xff; 16];
    let name = mailbox(email).to_lowercase();
    bytes.iter_mut().zip(name.bytes()).for_each(|(byte, letter)| *byte = letter);
    Uuid::from_bytes(bytes).to_string()
}

/// The id by which one bot knows a person.
pub fn user_id(email: &str) -> String {
    format!("29:{}", mailbox(email))
}

/// The person whom either kind of id names.
pub fn email_of(id: &str) -> Option<String> {
    let name = match id.strip_prefix("29:") {
        Some(name) => name.to_owned(),
        None => {
            let bytes = Uuid::parse_str(id).ok()?.into_bytes();
            bytes.into_iter().take_while(|byte| *byte != 0xff).map(char::from).collect()
        }
    };
    Some(format!("{name}@example.com"))
}

pub fn channel_id(name: &str) -> String {
    format!("19:{name}@thread.tacv2")
}

/// A person's own chat with the bot.
pub fn chat_id(email: &str) -> String {
    format!("a:{}", mailbox(email))
}

pub fn is_chat(conversation: &str) -> bool {
    conversation.starts_with("a:")
}

pub fn channel_name(id: &str) -> &str {
    mailbox(id.trim_start_matches("19:"))
}

/// What sayso can ask of Microsoft.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    Token,
    Keys,
    /// A new thread, or a reply in one.
    Post,
    /// A person's own chat with the bot.
    OpenChat,
    Update,
    Member,
    Roster,
    CheckGroups,
    GroupMembers,
}

#[derive(Clone, Copy)]
pub enum Fault {
    /// An HTTP status and Microsoft's error code.
    Error(u16, &'static str),
    /// The same, with Microsoft's explanation.
    Explained(u16, &'static str, &'static str),
    /// HTTP 429 with `Retry-After` in seconds.
    Throttled(u64),
    /// No answer ever arrives.
    Hang,
}

/// The service that an access token is good for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Audience {
    Connector,
    Graph,
    Mail,
}

pub struct Posted {
    pub id: String,
    pub channel: String,
    pub thread: String,
    /// The activity of the latest post or update.
    pub activity: Value,
}

impl Posted {
    pub fn conversation(&self) -> String {
        match is_chat(&self.channel) {
            true => self.channel.clone(),
            false => format!("{};messageid={}", self.channel, self.thread),
        }
    }
}

/// A dialog that one person has open.
#[derive(Clone)]
pub struct Form {
    pub card: Value,
    /// The id of the message that it was opened from.
    pub message: String,
    pub title: String,
}

#[derive(Default)]
pub struct Tenant {
    pub endpoint: String,
    /// Whether the app is installed, by channel id.
    pub channels: HashMap<String, bool>,
    /// The conversation id of each thread, whoever began it.
    pub threads: HashSet<String>,
    pub messages: Vec<Posted>,
    /// A limit on a message, in UTF-16 units, below the documented one.
    pub size_limit: Option<usize>,
    /// By email, like the next two.
    pub forms: HashMap<String, Form>,
    pub notes: HashMap<String, Vec<String>>,
    /// What sets a person apart from an ordinary member.
    pub profiles: HashMap<String, Value>,
    /// People who take no direct message.
    pub blocked: Vec<String>,
    pub is_cold: bool,
    /// Emails, by group id.
    pub groups: HashMap<String, Vec<String>>,
    /// The federated assertion that Entra takes.
    pub assertion: Option<String>,
    pub tokens: HashMap<String, Audience>,
    pub revoked: HashSet<String>,
    pub has_new_key: bool,
    /// When each write arrived, by channel id.
    pub writes: HashMap<String, Vec<Instant>>,
    /// From when to when an operation must not be tried.
    pub pauses: HashMap<Operation, (Instant, Instant)>,
    pub faults: HashMap<Operation, VecDeque<Fault>>,
    /// Each answered call, with its HTTP status.
    pub calls: Vec<(Operation, u16)>,
    pub violations: Vec<String>,
    serial: u64,
}

impl Tenant {
    pub fn next_id(&mut self) -> String {
        self.serial += 1;
        (1_700_000_000_000 + self.serial).to_string()
    }
}
