//! Pauses in each framework's own shape. Those of Laravel, BoxLang and Genie follow their source
//! code, as there is no recording of them.

use std::fs;

use serde_json::{Value, json};

/// The arguments of `refund`, here and in the recordings. JavaScript would round the id.
pub fn refund_arguments() -> Value {
    json!({"order_id": 9_007_199_254_740_993_u64, "amount": 120.5})
}

pub fn recording(name: &str) -> Value {
    let path = format!("{}/tests/fixtures/frameworks/{name}.json", env!("CARGO_MANIFEST_DIR"));
    serde_json::from_str(&fs::read_to_string(path).expect("a recording")).expect("JSON")
}

pub fn laravel(id: &str) -> Value {
    json!({"status": "awaiting_approval", "message": "", "approvals": [
        {"id": id, "tool": "refund", "arguments": refund_arguments(), "reason": "Arrived broken"},
    ]})
}

pub fn anvia(id: &str) -> Value {
    json!({"status": "suspended", "runId": format!("run-of-{id}"), "interaction": {
        "type": "tool-approval", "id": id, "toolName": "refund", "toolCallId": "tc_1",
        "internalCallId": "k-1", "input": refund_arguments(), "reason": "Arrived broken",
    }})
}

pub fn boxlang_interaction(id: &str) -> Value {
    json!({
        "requestID": id, "interactionType": "tool_approval", "title": "Approval needed",
        "message": "Arrived broken", "allowedDecisions": ["approve", "reject"],
        "pendingAction": {"toolName": "refund", "toolArgs": refund_arguments().to_string()},
        "status": "pending", "threadID": "", "agentID": "",
    })
}

pub fn genie(id: &str) -> Value {
    json!({
        "type": "TOOL_APPROVAL_REQUEST", "approvalId": id, "toolCallName": "refund",
        "content": refund_arguments().to_string(), "justification": "Arrived broken",
    })
}

pub fn langchain(id: &str) -> Value {
    json!([{"id": id, "value": {
        "action_requests": [{"name": "refund", "args": refund_arguments()}],
        "review_configs": [{"action_name": "refund", "allowed_decisions": ["approve", "reject"]}],
    }}])
}

pub fn ag_ui_input() -> Value {
    json!({
        "threadId": "t", "runId": "r1", "state": {}, "tools": [], "context": [],
        "forwardedProps": {}, "messages": [{"id": "m1", "role": "user", "content": "go"}],
    })
}

pub fn ag_ui(id: &str) -> Value {
    let call = format!("call-{id}");
    let properties = json!({"approved": {"type": "boolean"}, "reason": {"type": "string"}});
    json!({"input": ag_ui_input(), "events": [
        {"type": "TOOL_CALL_START", "toolCallId": call, "toolCallName": "refund"},
        {"type": "TOOL_CALL_ARGS", "toolCallId": call, "delta": refund_arguments().to_string()},
        {"type": "RUN_FINISHED", "outcome": {"type": "interrupt", "interrupts": [{
            "id": id, "reason": "tool_call", "toolCallId": call,
            "responseSchema": {"properties": properties},
        }]}},
    ]})
}

pub fn google_adk(id: &str) -> Value {
    let original = json!({"id": "call_1", "name": "refund", "args": refund_arguments()});
    json!([{"author": "support", "content": {"role": "model", "parts": [{"functionCall": {
        "id": id, "name": "adk_request_confirmation",
        "args": {"originalFunctionCall": original, "toolConfirmation": {"confirmed": false}},
    }}]}}])
}
