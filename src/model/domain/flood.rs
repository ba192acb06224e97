//! A flood: many requests of one agent that share one message in a channel, in place of their cards.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{
    id::RequestId,
    notice::{Destination, Message},
    person::Mention,
    time::Timestamp,
};

/// This many cards would take half a minute to post.
pub const FLOOD_CARDS: usize = 30;
/// A request that comes within this time of the flood's last one belongs to it.
const GAP: Duration = Duration::from_secs(5);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Flood {
    /// That of its first request, so that a button can name it.
    pub id: RequestId,
    pub destination: Destination,
    pub agent: String,
    pub message: Message,
    pub mentions: Vec<Mention>,
    /// When it last took in a request.
    pub folded_at: Timestamp,
}

impl Flood {
    pub fn is_running(&self, now: Timestamp) -> bool {
        now.since(self.folded_at) < GAP
    }
}

#[derive(Debug, Clone, Copy)]
pub struct FloodCount {
    pub all: usize,
    pub waiting: usize,
}
