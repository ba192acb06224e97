//! Metrics and logs.

use crate::harness::*;

async fn shows(app: &Sayso, line: &str) -> String {
    let scrape = async || {
        let text = app.get_without_credentials("/metrics").await.text;
        text.lines().any(|found| found == line).then_some(text)
    };
    eventually(line, scrape).await
}

#[tokio::test]
async fn gauges_follow_what_waits_and_what_fails() {
    let webhook = format!("{{ url = 'http://127.0.0.1:1/', secret = '{}' }}", secret_of("pager"));
    let app = Sayso::start_with(&format!(
        "channels.pager.webhook = {webhook}\nagents.support.channel = 'pager'"
    ))
    .await;
    app.resume.answers_from_now_on(Answer::Status(500));
    let idle = shows(&app, r#"sayso_audit_events_total{event="delivery_failed"} 0"#).await;
    for gauge in
        ["pending_requests 0", "oldest_pending_seconds 0", "failing_notices 0", "database_up 1"]
    {
        idle.assert_contains(&format!("sayso_{gauge}\n"));
    }

    let request = app.agent().asks(refund()).await;
    a_quiet_moment().await;
    let waiting = shows(&app, "sayso_failing_notices 1").await;
    waiting.assert_contains("sayso_pending_requests 1\n");
    waiting.assert_lacks("sayso_oldest_pending_seconds 0\n");

    app.api(MIA).approves(&request).await;
    shows(&app, "sayso_failing_deliveries 1").await.assert_contains("sayso_pending_requests 0\n");
    app.resume.answers_from_now_on(Answer::Status(410));
    shows(&app, r#"sayso_audit_events_total{event="delivery_failed"} 1"#).await;
    shows(&app, "sayso_failing_deliveries 0").await;
}

#[tokio::test]
async fn no_caller_can_add_a_label() {
    let app = Sayso::start().await;
    for name in ["chosen-1", "chosen-2"] {
        app.get_without_credentials(&format!("/{name}")).await;
        app.agent_named(name).submits(refund()).await;
        app.agent().asks(call(name, json!({})).with(json!({"tenant": name}))).await;
    }

    let text = shows(&app, r#"sayso_http_requests_total{route="other",status="404"} 2"#).await;

    text.assert_contains(r#"{route="/v1/agents/{agent}/requests",status="401"} 2"#);
    text.assert_lacks("chosen");
    text.assert_lacks("support");
}

#[tokio::test]
async fn json_lines_carry_the_id_of_the_http_request_and_of_the_approval() {
    let mut app = Sayso::start().await;
    app.kill().await;
    let earlier = app.log().len();
    app.restart_in_environment("SAYSO_LOG_FORMAT", "json").await;
    app.resume.answers_next([Answer::Status(500)]);
    let submit = async |key, id: &str| {
        let post =
            app.agent().signed(reqwest::Method::POST, "/requests", key, lookup().to_string());
        Reply::to(post.header("x-request-id", id)).await
    };

    let (reply, odd) = (submit("one", "trace-7").await, submit("two", "a\" b").await);
    app.resume.hears().await;
    eventually("a warning", async || app.log().find("a callback failed")).await;

    let log = app.log().split_off(earlier);
    let lines: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let traced = lines.iter().find(|line| line["span"]["request_id"] == "trace-7").unwrap();
    traced.assert_has(json!({"status": 201, "span": {"request": reply.json(201)["id"]}}));
    assert_eq!(reply.headers["x-request-id"], "trace-7");
    assert_eq!(odd.headers["x-request-id"].len(), 16);
    let failed = lines.iter().find(|line| line["message"].text().contains("callback failed"));
    failed.unwrap()["span"]["request"].text().assert_contains("req_");
}
