//! What a submission may hold, and that it comes back exactly as it was sent.

use crate::harness::*;

fn with_raw_arguments(arguments: &str) -> String {
    format!(r#"{{"calls":[{{"tool":"send_email","arguments":{arguments}}}]}}"#)
}

#[tokio::test]
async fn a_tool_name_is_all_that_is_needed() {
    let app = Sayso::start().await;

    let request = app.agent().asks(batch(&["send_email", "close_ticket"])).await;
    request["calls"].assert_has(
        json!([{"id": "0", "tool": "send_email"}, {"id": "1", "tool": "close_ticket"}]),
    );
    assert_eq!(app.agent().asks(batch(&["send_email"; 50])).await.statuses().len(), 50);
}

#[tokio::test]
async fn a_body_that_is_not_json_is_a_bad_request() {
    let app = Sayso::start().await;

    for body in [String::new(), "calls=1".into(), r#"{"calls":["#.into(), format!("{} x", refund())]
    {
        app.agent().submits(body).await.problem(400);
    }
}

#[tokio::test]
async fn an_invalid_submission_is_refused_with_its_cause() {
    let app = Sayso::start().await;
    let one = |call: Value| json!({"calls": [json!({"tool": "send_email"}).with(call)]});

    for (submission, cause) in [
        (json!({}), "calls"),
        (batch(&[]), "call"),
        (batch(&["send_email"; 51]), "50"),
        (batch(&[""]), "tool"),
        (json!({"calls": [{"arguments": {}}]}), "tool"),
        (json!({"calls": [{"id": "twin", "tool": "a"}, {"id": "twin", "tool": "b"}]}), "twin"),
        (one(json!({"argumnets": {}})), "argumnets"),
        (one(json!({"arguments": [1]})), "arguments"),
        (one(json!({"arguments": 5})), "arguments"),
        (one(json!({"arguments": "not JSON"})), "arguments"),
        (one(json!({"effect": "harmless"})), "effect"),
        (one(json!({"risk": "none"})), "risk"),
        (refund().with(json!({"resume_url": app.resume.url})), "resume_url"),
        (refund().with(json!({"requested_by": "not an address"})), "requested_by"),
        (refund().with(json!({"expires_in": -1})), "expires_in"),
    ] {
        app.agent().submits(submission).await.problem(422)["detail"].text().assert_contains(cause);
    }
    assert!(app.api("auditor").lists("/requests").await.is_empty());
}

#[tokio::test]
async fn json_that_two_parsers_could_read_differently_is_refused() {
    let app = Sayso::start().await;

    for arguments in [
        r#"{"amount":1,"amount":9999}"#,
        r#"{"amount":1,"\u0061mount":9999}"#,
        r#"{"items":[{"amount":1,"amount":9999}]}"#,
        r#""{\"amount\":1,\"amount\":9999}""#,
    ] {
        app.agent().submits(with_raw_arguments(arguments)).await.problem(422)["detail"]
            .text()
            .assert_contains("amount");
    }
    app.agent()
        .submits(r#"{"calls":[{"tool":"get_order","tool":"drop_table"}]}"#)
        .await
        .problem(422);
}

#[tokio::test]
async fn nesting_is_limited_to_64_levels() {
    let app = Sayso::start().await;
    let nested =
        |depth| with_raw_arguments(&format!("{}1{}", r#"{"a":"#.repeat(depth), "}".repeat(depth)));

    app.agent().asks(nested(60)).await;
    for depth in [65, 50_000] {
        app.agent().submits(nested(depth)).await.problem(422);
    }
}

#[tokio::test]
async fn arguments_may_be_absent_empty_or_inside_a_string() {
    let app = Sayso::start().await;

    for (sent, read) in
        [("null", json!({})), ("[]", json!({})), (r#"{"filter":[]}"#, json!({"filter": []}))]
    {
        assert_eq!(app.agent().asks(with_raw_arguments(sent)).await.only_call()["arguments"], read);
    }
    assert_eq!(app.agent().asks(batch(&["send_email"])).await.only_call()["arguments"], json!({}));

    let small = app.agent().asks(call("issue_refund", json!(r#"{"amount":5}"#))).await;
    small.only_call().assert_has(json!({"status": "approved", "arguments": {"amount": 5}}));
}

#[tokio::test]
async fn every_digit_reaches_the_audit_log_and_the_callback() {
    let app = Sayso::start().await;
    let numbers = r#"{"z":9007199254740993,"y":18446744073709551617,"x":1.10,"w":-0.0,"v":1E+2}"#;
    let state = "[2.50,36893488147419103233]";
    let body =
        format!(r#"{{"calls":[{{"tool":"get_sum","arguments":{numbers}}}],"state":{state}}}"#);

    let reply = app.agent().submits(body).await;
    let callback = app.resume.next_try().await;

    for text in [&reply.text, &callback.body] {
        text.assert_contains(numbers);
        text.assert_contains(state);
    }
    app.api("auditor").gets("/audit?event=approved").await.text.assert_contains(numbers);
    app.api("auditor").gets("/requests").await.text.assert_contains(numbers);
}

#[tokio::test]
async fn policy_judges_the_arguments_that_the_tool_will_get() {
    let app = Sayso::start().await;
    // serde_json reads an object with this key as the JSON inside its string.
    let disguised = json!({"amount": {"$serde_json::private::RawValue": "5"}});

    let reply = app.agent().submits(call("issue_refund", disguised)).await;

    assert!(reply.status == 422 || Request(reply.json(201)).statuses() == ["pending"], "{reply:?}");
}

#[tokio::test]
async fn a_nul_character_in_any_field_is_kept_or_refused_but_never_a_server_error() {
    let app = Sayso::start().await;
    let text = "a\0b";
    let in_call = ["id", "tool", "reason"]
        .map(|field| json!({"calls": [json!({"tool": "send_email"}).with(json!({field: text}))]}));
    let in_request = ["summary", "thread", "run", "parent_run", "tenant", "state"]
        .map(|field| refund().with(json!({field: text})));

    for submission in in_call.into_iter().chain(in_request) {
        let reply = app.agent().submits(&submission).await;
        if reply.status != 422 {
            let request = Request(reply.json(201));
            app.api(ADA)
                .decides(&request, json!({"rest": {"action": "approve", "comment": text}}))
                .await
                .json(200);
            app.resume.hears().await.assert_has(submission);
        }
    }
    assert_eq!(app.verify_audit().await["ok"], true);
}
