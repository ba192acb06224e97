//! Clients of the chat platforms' APIs.

pub mod slack;

use std::time::Duration;

/// Why a platform did not take a call, sorted by what to do next.
#[derive(Debug, Clone, thiserror::Error)]
pub enum PlatformError {
    #[error("rate limited for {} s", .0.as_secs())]
    Throttled(Duration),
    #[error("{0}")]
    TooLarge(String),
    /// The message or thread no longer exists.
    #[error("{0}")]
    Gone(String),
    #[error("{0}")]
    Transient(String),
    /// Nothing will change until someone acts. The text says what to do, where that is known.
    #[error("{0}")]
    NeedsOperator(String),
}
