//! What a rule can demand beyond a tier, and what an approver can do beyond yes and no.

mod audience;
mod context;
mod edits;
mod grants;
mod privacy;
mod questions;
mod quorum;
mod reminders;
mod tenants;
mod terminal;
mod votes;

use crate::harness::*;

/// A manager in security. Here Mia is in finance, and Ada is in both.
const SOL: &str = "sol@example.com";

const STAFF: &str = r#"
    people = [
      { email = "vic@example.com", tier = "viewer", groups = ["leads"] },
      { email = "otto@example.com", tier = "operator", groups = ["leads"] },
      { email = "mia@example.com", tier = "manager", groups = ["finance"] },
      { email = "sol@example.com", tier = "manager", groups = ["security"] },
      { email = "ada@example.com", tier = "admin", groups = ["finance", "security"] },
    ]
"#;

/// The staff, and one rule that asks about every call with these keys.
fn asking(keys: &str) -> String {
    format!("{STAFF}\n[[rules]]\nname = 'review'\nverdict = 'ask'\n{keys}")
}

/// The decisions of a request whose only call gets this one.
fn only(decision: Value) -> Value {
    json!({"decisions": {"0": decision}})
}

/// The `code` of a decision that must be refused with this status.
async fn refusal(api: &Admin, request: &Request, decision: Value, status: u16) -> String {
    api.decides(request, only(decision)).await.problem(status)["code"].text().to_owned()
}
