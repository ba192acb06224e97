//! An AG-UI resume holds the conversation, which sayso puts together from the run's events.

use super::*;

/// The pause on `refund`, after these events.
fn after(mut events: Value) -> Value {
    let pause = pause::ag_ui("int-1");
    events.as_array_mut().expect("a list").extend_from_slice(pause["events"].items());
    pause.with(json!({"events": events}))
}

#[tokio::test]
async fn the_next_input_has_the_messages_and_state_that_the_events_leave() {
    let app = Sayso::start_with(AGENTS).await;
    let summary = json!({"id": "m0", "role": "user", "content": "In short: go"});
    let pause = after(json!([
        {"type": "TEXT_MESSAGE_CHUNK", "messageId": "dropped", "delta": "Hm"},
        {"type": "MESSAGES_SNAPSHOT", "messages": [summary]},
        {"type": "STATE_DELTA", "delta": []},
        {"type": "STATE_SNAPSHOT", "snapshot": {"step": 2}},
        {"type": "REASONING_MESSAGE_START", "messageId": "r"},
        {"type": "REASONING_ENCRYPTED_VALUE", "subtype": "message", "entityId": "r",
            "encryptedValue": "sealed"},
        {"type": "TEXT_MESSAGE_CHUNK", "messageId": "a", "delta": "One "},
        {"type": "TEXT_MESSAGE_CHUNK", "delta": "moment"},
        {"type": "TOOL_CALL_CHUNK", "toolCallId": "c", "toolCallName": "look",
            "parentMessageId": "a", "delta": "{"},
        {"type": "TOOL_CALL_CHUNK", "delta": "}"},
        {"type": "TOOL_CALL_RESULT", "messageId": "t", "toolCallId": "c", "content": "found"},
    ]));
    let request = pauses_with(&app, "ag-ui", &pause).await;

    let decided = decides_refund(&app, &request, json!({"action": "approve"})).await;

    let call = |id, name, arguments: &str| json!([{"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}]);
    let refund = call("call-int-1", "refund", &refund_arguments().to_string());
    let messages = json!([
        summary,
        {"id": "r", "role": "reasoning", "content": "", "encryptedValue": "sealed"},
        {"id": "a", "role": "assistant", "content": "One moment", "toolCalls": call("c", "look", "{}")},
        {"id": "t", "role": "tool", "toolCallId": "c", "content": "found"},
        {"id": "call-int-1", "role": "assistant", "toolCalls": refund},
    ]);
    assert_eq!(decided["resume"]["messages"], messages);
    assert_eq!(decided["resume"]["state"], json!({"step": 2}));
}

#[tokio::test]
async fn a_run_that_cannot_be_resumed_as_shown_is_refused() {
    let app = Sayso::start_with(AGENTS).await;
    let interrupt = |key: &str, value: Value| {
        let mut pause = pause::ag_ui("int-1");
        pause["events"][2]["outcome"]["interrupts"][0][key] = value;
        pause
    };
    let asks_more = json!({"properties": {"approved": {"type": "boolean"}}, "required": ["pin"]});
    let twin = json!({"id": "call-int-1", "function": {"name": "wipe", "arguments": "{}"}});
    let history = json!({"type": "MESSAGES_SNAPSHOT", "messages": [{"toolCalls": [twin]}]});

    for (pause, reason) in [
        (interrupt("reason", json!("input_required")), "input_required"),
        (interrupt("responseSchema", Value::Null), "responseSchema"),
        (interrupt("responseSchema", asks_more), "responseSchema"),
        (interrupt("toolCallId", json!("other")), "exactly one"),
        (after(json!([history])), "exactly one"),
        (after(json!([pause::ag_ui("int-1")["events"][0]])), "exactly one"),
        (after(json!([{"type": "TOOL_CALL_ARGS", "toolCallId": "other"}])), "unknown"),
        (after(json!([{"type": "STATE_DELTA", "delta": []}])), "STATE_SNAPSHOT"),
    ] {
        let reply = app.agent_named("ag-ui").submits(json!({"pause": pause})).await;
        reply.problem(422)["detail"].text().assert_contains(reason);
    }
}
