//! The people, secrets and submissions that go with `base.toml`.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

/// A viewer.
pub const VIC: &str = "vic@example.com";
/// An operator.
pub const OTTO: &str = "otto@example.com";
/// A manager.
pub const MIA: &str = "mia@example.com";
/// An admin.
pub const ADA: &str = "ada@example.com";
/// In the chat, but not in the configuration.
pub const STRANGER: &str = "stranger@example.com";

/// The signing secret of the agent with this name.
pub fn secret_of(agent: &str) -> String {
    format!("whsec_{}", BASE64_STANDARD.encode(Sha256::digest(agent)))
}

/// The bearer token with this name. A person's token is named after their mailbox.
pub fn token_of(name: &str) -> String {
    hex::encode(Sha256::digest(format!("token of {}", mailbox(name))))
}

pub fn mailbox(email: &str) -> &str {
    email.split_once('@').map_or(email, |(mailbox, _)| mailbox)
}

/// A submission of one call.
pub fn call(tool: &str, arguments: Value) -> Value {
    json!({"calls": [{"tool": tool, "arguments": arguments}]})
}

/// A submission of one call to each tool, without arguments.
pub fn batch(tools: &[&str]) -> Value {
    json!({"calls": tools.iter().map(|tool| json!({"tool": tool})).collect::<Value>()})
}

/// A refund that waits for a manager.
pub fn refund() -> Value {
    call("issue_refund", json!({"order": 4192, "amount": 40_000}))
}

/// A call that policy allows.
pub fn lookup() -> Value {
    call("get_order", json!({"order": 4192}))
}
