//! CSV and JSON Lines.

use std::collections::BTreeMap;

use super::*;

fn csv_rows(text: &str) -> Vec<BTreeMap<String, String>> {
    csv::Reader::from_reader(text.as_bytes()).deserialize().map(Result::unwrap).collect()
}

#[tokio::test]
async fn json_lines_are_the_rows_of_the_api_byte_for_byte() {
    let app = Sayso::start().await;
    pad_to(&app, 450).await;
    let numbers = "[9007199254740993,\n 18446744073709551617, 1.10]";
    let submission = format!(r#"{{"calls":[{{"tool":"get_x","arguments":{{"n":{numbers}}}}}]}}"#);
    app.agent_named("billing").asks(submission).await;

    let export = app.api("auditor").gets("/audit?format=jsonl").await;

    let lines = Vec::from_iter(export.text.lines());
    assert_eq!(lines.len(), 453);
    lines[451].assert_contains("[9007199254740993,18446744073709551617,1.10]");
    let page = app.api("auditor").gets("/audit?limit=1000").await.text;
    assert_eq!(page, format!(r#"{{"items":[{}],"next_cursor":null}}"#, lines.join(",")));
    let backwards = app.api("auditor").gets("/audit?format=jsonl&order=desc&cursor=450").await;
    assert!(backwards.text.lines().eq(lines[..449].iter().rev().copied()));
}

#[tokio::test]
async fn csv_says_who_approved_what() {
    let app = Sayso::start().await;
    refunds(&app).await;

    let export = app.api("auditor").gets(&format!("/audit?{LARGE_REFUNDS}&format=csv")).await;

    assert_eq!(export.headers["content-type"], "text/csv; charset=utf-8");
    json!(csv_rows(&export.text)).assert_has(json!([
        {"arguments": r#"{"amount":15000}"#, "via": "policy", "voters": "", "when_error": ""},
        {"arguments": r#"{"amount":40000}"#, "voters": MIA, "when_error": ""},
        {"voters": ADA, "when_error": "a value has the wrong type"},
    ]));
}

#[tokio::test]
async fn an_agents_text_stays_text_in_csv_and_its_secrets_stay_out() {
    let app = Sayso::start().await;
    let arguments = json!({"note": "a,\"b\";=1+1\n=2", "token": "correct-horse-battery"});
    let call = json!({"id": "@SUM(A1)", "tool": "=1+1", "arguments": arguments});
    app.agent().asks(json!({"tenant": "007", "calls": [call]})).await;

    let text = app.api("auditor").gets("/audit?event=requested&format=csv").await.text;

    let rows = csv_rows(&text);
    json!(rows).assert_has(json!([{"tool": "'=1+1", "call": "'@SUM(A1)", "tenant": "'007"}]));
    assert_eq!(json_lines(&rows[0]["arguments"])[0]["note"], arguments["note"]);
    text.assert_lacks(";=");
    text.assert_lacks("correct-horse-battery");
}

#[tokio::test]
async fn an_export_keeps_to_the_tokens_reach_and_to_viewers() {
    let app = Sayso::start_with(&format!(
        "agents.support.viewers = ['{MIA}']
         tokens.team = {{ scopes = ['read'], agents = ['support'] }}"
    ))
    .await;
    app.agent().asks(refund()).await;
    app.agent_named("billing").asks(refund()).await;

    for (holder, agents) in [
        (MIA, json!([{"agent": "support"}, {"agent": "billing"}])),
        (OTTO, json!([{"agent": "billing"}])),
        ("team", json!([{"agent": "support"}])),
    ] {
        let export = app.api(holder).gets("/audit?format=jsonl&when=args.amount > 1").await;
        json!(json_lines(&export.text)).assert_has(agents);
    }
}

#[tokio::test]
async fn the_command_writes_to_a_pipe_or_to_a_file_in_the_format_of_its_name() {
    let app = Sayso::start().await;
    refunds(&app).await;
    let cli = app.cli("auditor");

    cli.run(&["audit", "export", "--event", "rejected", "--output", "q3.CSV"]).await.success();
    let piped = cli.run(&["audit", "export"]).await.success();

    assert_eq!(json_lines(&piped), app.api("auditor").lists("/audit").await);
    let file = cli.read("q3.CSV");
    assert!(file.starts_with("\u{FEFF}seq,at,"));
    json!(csv_rows(&file)).assert_has(json!([{"event": "rejected", "actor": MIA}]));
    cli.run(&["audit", "export", "--since", "soon"]).await.failure().assert_contains("since:");
}

#[tokio::test]
async fn a_failure_in_mid_stream_never_looks_like_a_whole_file() {
    let app = Sayso::start().await;
    pad_to(&app, 450).await;
    app.agent_named("billing").asks(lookup()).await;
    // The record is read only to learn whether a person may see the last two rows.
    app.database.execute("UPDATE requests SET record = '{}'").await.expect("a damaged request");
    let cli = app.cli(MIA);
    cli.write("audit.jsonl", "the last export");

    let piped = cli.run(&["audit", "export"]).await;
    let saved = cli.run(&["audit", "export", "-o", "audit.jsonl"]).await;

    piped.failure().assert_contains("error: the export is incomplete");
    assert!(piped.stdout.starts_with(r#"{"seq":1,"#));
    piped
        .stdout
        .lines()
        .last()
        .expect("a line")
        .assert_contains("ERROR: this export is incomplete");
    saved.failure().assert_contains("audit.jsonl was not written");
    assert_eq!(cli.read("audit.jsonl"), "the last export");
}
