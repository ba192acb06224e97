//! One module for each outside party. `cards` and `http` hold what they share.

pub mod admin_api;
pub mod agent_api;
pub mod cards;
pub mod chat;
pub mod console;
pub mod email;
pub mod http;
pub mod mcp;
pub mod webhooks;
