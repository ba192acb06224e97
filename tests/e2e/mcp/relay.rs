//! What passes the gate, and what does not.

use super::*;

#[tokio::test]
async fn other_messages_pass_untouched_and_stray_output_does_not() {
    let app = Sayso::start().await;
    let mut gate = Gate::start(&app, &[]).await;
    for line in [
        r#"{"method": "initialize", "id": 0, "params": {"new": 18446744073709551617}}"#,
        r#"{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":0}}"#,
        r#"{"jsonrpc":"2.0","id":"sampling-1","result":{"rate":1.10,"text":"\u00fc"}}"#,
    ] {
        gate.client_sends(format!("\r\n{line}\r")).await;
        assert_eq!(gate.server_reads_line().await, line);
        gate.server_sends("Listening on stdio");
        gate.server_sends(line);
        assert_eq!(gate.client_reads_line().await, line);
    }
    gate.ends_with_nothing_unread().await;
}

#[tokio::test]
async fn a_line_that_could_be_read_as_another_is_refused() {
    let app = Sayso::start().await;
    let mut gate = Gate::start(&app, &[]).await;
    let drop = tool_call(1, "drop_table", json!({}));
    let params = |params: &str| format!(r#"{{"id":1,"method":"tools/call","params":{params}}}"#);
    let method = |method: &str| format!(r#"{{"id":1,{method},"params":{{"name":"drop_table"}}}}"#);
    let deep = format!(
        r#"{{"name":"get_order","arguments":{{"a":{}{}}}}}"#,
        "[".repeat(99),
        "]".repeat(99)
    );
    for (line, id, cause) in [
        (format!("[{drop}]"), None, "batch"),
        (format!("{drop}{drop}"), None, "not valid JSON"),
        (format!("{drop},"), None, "not valid JSON"),
        (" ".repeat((16 << 20) + 1) + &drop.to_string(), None, "16 MiB"),
        (
            json!({"method": "tools/call", "params": drop["params"]}).to_string(),
            None,
            "needs an id",
        ),
        (drop.clone().with(json!({"id": null})).to_string(), None, "id must be"),
        (method(r#""method":"ping","method":"tools/call""#), None, "twice"),
        (method(r#""method":["tools/call"]"#), None, "must be a string"),
        (method(r#""method":"ping","Method":"tools/call""#), Some(1), "holds only"),
        (method(r#""method":"Tools/Call ""#), Some(1), "exactly"),
        (params(r#"{"name":"get_order","n\u0061me":"drop_table"}"#), Some(1), "twice"),
        (params(r#"{"name":"get_order","Name":"drop_table"}"#), Some(1), "taken for another"),
        (params(r#"{"name":"get_order","argumentſ":{}}"#), Some(1), "taken for another"),
        (params(r#"{"name":"get_order","arguments":{"a":1,"a":2}}"#), Some(1), "twice"),
        (params(r#"{"name":"get_order","arguments":"{}"}"#), Some(1), "must be an object"),
        (params(r#"["drop_table"]"#), Some(1), "params.name"),
        (params(&deep), Some(1), "deeper"),
    ] {
        gate.client_sends(line).await;
        let answer = gate.client_reads().await;
        answer["error"]["message"].text().assert_contains(cause);
        assert_eq!(answer["id"], json!(id), "{answer}");
    }

    gate.client_sends(format!("{{\"method\":\"ping\",\"params\":\r{drop}\r}}")).await;
    gate.server_reads_line().await.assert_lacks("\r");
    gate.client_sends(method(r#""method":"tools\/c\u0061ll""#)).await;
    gate.client_is_refused(1).await.assert_contains("Agents never drop data.");
    gate.ends_with_nothing_unread().await;
}

#[tokio::test]
async fn an_id_serves_one_open_request() {
    let app = Sayso::start().await;
    let mut gate = Gate::start(&app, &[]).await;
    gate.client_sends(json!({"id": 1, "method": "prompts/get"})).await;
    gate.server_reads().await;
    gate.client_sends(large_refund(2)).await;

    for id in [1, 2] {
        gate.client_sends(tool_call(id, "get_order", json!({}))).await;
        gate.client_reads().await["error"]["message"].text().assert_contains("has this id");
    }
    gate.ends_with_nothing_unread().await;
}

#[tokio::test]
async fn the_server_gets_no_secret() {
    let app = Sayso::start().await;
    let gate = Gate::start(&app, &[]).await;
    let environment = gate.cli.read("environment");
    environment.assert_contains("TMPDIR=");
    environment.assert_lacks(&secret_of("support"));
    environment.assert_lacks(&token_of("ops"));
}

#[tokio::test]
async fn when_the_server_ends_the_gate_withdraws_and_passes_on_its_code() {
    let app = Sayso::start().await;
    let server =
        r#"read -r list; echo "${list%%,\"method*},\"result\":{\"tools\":[]}}"; read -r _; exit 7"#;
    let mut command = app.cli("ops").command(&["mcp", "--", "/bin/sh", "-c", server]);
    let mut process = command.stdin(Stdio::piped()).spawn().unwrap();
    let mut input = process.stdin.take().unwrap();
    input.write_all(format!("{}\n", large_refund(1)).as_bytes()).await.unwrap();
    let request = the_pending_request(&app).await;

    input.write_all(b"{\"method\":\"ping\"}\n").await.unwrap();

    assert_eq!(timeout(WAIT_LIMIT, process.wait()).await.unwrap().unwrap().code(), Some(7));
    assert_eq!(app.statuses(&request).await, ["cancelled"]);
}

#[tokio::test]
async fn a_fault_at_start_is_named() {
    let cli = Cli::in_new_folder();
    cli.run(&["mcp", "--", "/bin/sh"]).await.failure().assert_contains("SAYSO_AGENT");
    let draft = async |command| cli.run(&["mcp", "--print-tools", "--", command]).await.failure();
    draft("./absent").await.assert_contains("cannot start ./absent");
    draft("true").await.assert_contains("ended before it answered");
}
