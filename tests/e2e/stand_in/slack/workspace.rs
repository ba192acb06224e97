//! What the stand-in Slack remembers.

use std::collections::{HashMap, VecDeque};
use std::time::Instant;

use serde_json::Value;

use super::directory::Directory;
use super::socket::Sockets;
use super::throttle::Throttle;
use crate::harness::mailbox;

pub const BOT_TOKEN: &str = "xoxb-stand-in";
pub const TEAM: &str = "T0HOME";
pub const APP: &str = "A0SAYSO";
pub const BOT: &str = "B0SAYSO";

/// Just under the smallest size at which Slack has been seen to answer `msg_blocks_too_long`.
const MESSAGE_BYTES: usize = 11_000;

pub fn user_id(email: &str) -> String {
    format!("U0{}", mailbox(email).to_uppercase())
}

pub fn email_of(user: &str) -> Option<String> {
    user.strip_prefix("U0").map(|mailbox| format!("{}@example.com", mailbox.to_lowercase()))
}

pub fn channel_id(name: &str) -> String {
    format!("C0{}", name.to_uppercase())
}

pub fn channel_name(id: &str) -> String {
    id.trim_start_matches("C0").to_lowercase()
}

/// Whether the modal only says that sayso is working.
pub fn is_placeholder(view: &Value) -> bool {
    view["title"]["text"] == "One moment"
}

#[derive(Clone, Copy)]
pub enum Fault {
    /// HTTP 200 with `ok: false`.
    Error(&'static str),
    /// The same, with an explanation in `response_metadata.messages`.
    Explained(&'static str, &'static str),
    Status(u16),
    /// HTTP 429 with `Retry-After` in seconds.
    RateLimit(u64),
    /// The call takes effect, but its answer never arrives.
    Hang,
}

#[derive(Clone, Debug)]
pub struct ApiCall {
    pub method: String,
    pub arguments: Value,
    pub error: Option<&'static str>,
}

pub struct Posted {
    pub channel: String,
    pub ts: String,
    pub thread_ts: Option<String>,
    /// The arguments of the latest post or update.
    pub content: Value,
}

/// One click's `trigger_id` and `response_url`.
pub struct Click {
    pub user: String,
    pub at: Instant,
    pub trigger_used: bool,
    pub responses: usize,
}

#[derive(Default)]
pub struct Workspace {
    pub base_url: String,
    pub sockets: Sockets,
    pub directory: Directory,
    /// Whether the bot is a member, by channel id.
    pub channels: HashMap<String, bool>,
    pub message_bytes: usize,
    pub messages: Vec<Posted>,
    /// The open modal, by user id.
    pub modals: HashMap<String, Value>,
    /// The Home tab, by user id.
    pub homes: HashMap<String, Value>,
    /// Texts, by user id.
    pub ephemerals: HashMap<String, Vec<String>>,
    /// The answers to commands that came after the acknowledgement, by user id.
    pub late_answers: HashMap<String, Value>,
    /// Users who take no direct message.
    pub blocked: Vec<String>,
    pub clicks: HashMap<String, Click>,
    pub throttle: Throttle,
    pub faults: HashMap<String, VecDeque<Fault>>,
    pub calls: Vec<ApiCall>,
    pub violations: Vec<String>,
    serial: u32,
}

impl Workspace {
    pub fn new() -> Self {
        Self { message_bytes: MESSAGE_BYTES, ..Self::default() }
    }

    /// A fresh `ts`. It ends in a zero, which would be lost by code that took it for a number.
    pub fn next_ts(&mut self) -> String {
        self.serial += 1;
        format!("1700000000.{:05}0", self.serial)
    }

    pub fn next_fault(&mut self, method: &str) -> Option<Fault> {
        self.faults.get_mut(method)?.pop_front()
    }
}
