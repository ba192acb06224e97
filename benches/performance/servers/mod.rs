//! The servers that are measured. Each listens on loopback, and dies when it is dropped.

pub mod floor;
mod listener;
mod peer;
mod postgres;
mod sayso;
mod server;
mod slack;

pub use floor::Floor;
pub use listener::Listener;
pub use peer::Peer;
pub use postgres::Postgres;
pub use sayso::Sayso;
pub use server::{Server, output};
pub use slack::Slack;
