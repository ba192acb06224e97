//! What the use cases need from outside: storage, jobs, configuration and other APIs.

pub mod apis;
pub mod blocking;
pub mod cache;
pub mod clock;
pub mod config;
pub mod directory;
pub mod jobs;
pub mod mcp;
pub mod metrics;
pub mod outbound;
pub mod random;
pub mod store;
