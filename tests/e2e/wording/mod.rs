//! Snapshots of what people and models read, so that a change of wording shows in review.

mod chat;
mod messages;
mod terminal;

use regex::Regex;

use crate::harness::*;

const POLICY: &str = r#"
    [[rules]]
    name = "lookups"
    tools = ["get_*"]
    verdict = "allow"

    [[rules]]
    name = "no-drops"
    tools = ["drop_*"]
    verdict = "deny"
    reason = "Agents never drop data."

    [[rules]]
    name = "refunds"
    tools = ["issue_refund"]
    verdict = "ask"
    reason = "Refunds need a manager."
    tier = "manager"
    grants = ["1h"]

    [[rules]]
    name = "deploys"
    tools = ["deploy_service"]
    verdict = "ask"
    reason = "Two people check each deploy."
    quorum = 2
    remind_after = "1h"
    escalate = { after = "4h", channel = "oncall" }

    [[rules]]
    name = "payroll"
    tools = ["set_salary"]
    verdict = "ask"
    private = true

    [channels.approvals]
    [channels.oncall]

    [defaults]
    channel = "approvals"
"#;

/// `POLICY` for a server without chat.
fn policy_without_chat() -> String {
    let (rules, _channels) = POLICY.split_once("[channels.").expect("channels");
    rules.lines().filter(|line| !line.contains("escalate")).collect::<Vec<_>>().join("\n")
}

fn damaged_order_refund() -> Value {
    json!({
        "summary": "Refund a damaged espresso machine",
        "requested_by": OTTO,
        "tenant": "shop-eu",
        "calls": [{
            "tool": "issue_refund",
            "arguments": {"order": "A-4192", "amount": 40_000, "currency": "EUR"},
            "reason": "The customer sent photos of a cracked water tank.",
        }],
    })
}

fn deploy() -> Value {
    let arguments = json!({"service": "checkout", "version": "2.14.0", "api_key": "made-up-key-1"});
    call("deploy_service", arguments)
}

fn closing_batch() -> Value {
    json!({"run": "ticket-8841", "calls": [
        {"tool": "get_order", "arguments": {"order": "A-4192"}},
        {"tool": "send_email", "arguments": {"to": "kim@example.com", "subject": "Your refund"}},
        {"tool": "close_ticket", "arguments": {"ticket": 8841}},
    ]})
}

/// Texts under headings, which become one snapshot.
#[derive(Default)]
struct Transcript(String);

impl Transcript {
    fn add(&mut self, heading: &str, text: &str) {
        self.0 += &format!("=== {heading}\n{}\n\n", text.trim_end());
    }

    fn assert_matches(&self, name: &str) {
        insta::with_settings!({prepend_module_to_snapshot => false, omit_expression => true}, {
            insta::assert_snapshot!(name, stable(&self.0));
        });
    }
}

/// Replaces what differs from run to run, and drops the spaces at the ends of lines.
fn stable(text: &str) -> String {
    let replacements = [
        (r"\b([a-z]+)_[0-9a-f]{32}", "${1}_[id]"),
        (r"\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b", "[id]"),
        (r"\b[0-9a-f]{64}\b", "[hash]"),
        (r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z| UTC)?", "[time]"),
        (r"127\.0\.0\.1:\d{5}", "127.0.0.1:[port]"),
        (r"(?m) +$", ""),
    ];
    let mut text = text.to_owned();
    for (pattern, replacement) in replacements {
        text = Regex::new(pattern).expect("a pattern").replace_all(&text, replacement).into_owned();
    }
    text
}
