//! Code that runs on the agent's machine, and reaches the server over HTTP.

pub mod client;
pub mod hook;
pub mod mcp;
