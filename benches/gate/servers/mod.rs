//! The servers that are measured. Each listens on loopback, and dies when it is dropped.

pub mod floor;
mod peer;
mod sayso;
mod server;

pub use floor::Floor;
pub use peer::Peer;
pub use sayso::Sayso;
pub use server::Server;
