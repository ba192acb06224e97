//! Secrets in a call reach the agent again, and nobody else. `chat/cards.rs` covers what cards
//! show.

mod in_text;
mod planted;

use crate::harness::*;

#[tokio::test]
async fn secrets_are_hidden_from_all_but_the_agent() {
    let app = Sayso::start_with("tools.connect.redact = ['card_number']").await;
    let secrets =
        ["tok-51c8e7f2a9", "pw-in-a-url-77", "4111111111111111", "short", "kept-in-state"];
    let submission = json!({
        "calls": [{
            "tool": "connect",
            "arguments": {
                "servers": [{"auth": {"Token": secrets[0]}}],
                "dsn": format!("postgres://app:{}@db.example/orders", secrets[1]),
                "card_number": secrets[2],
                "API_KEY": secrets[3],
            },
            "reason": format!("Log in with {}", secrets[0]),
        }],
        "summary": format!("Uses {}", secrets[0]),
        "state": secrets[4],
        "thread": format!("chat-{}", secrets[0]),
        "run": secrets[1],
        "parent_run": secrets[2],
    });
    let request = app.agent().asks(&submission).await;

    let comment = format!("Rotate {} afterwards", secrets[0]);
    let decided = app
        .api(OTTO)
        .decides(&request, json!({"rest": {"action": "approve", "comment": comment}}))
        .await;

    app.resume.hears().await.assert_has(submission.clone());
    app.agent().awaits(&request, "delivery", "delivered").await.assert_has(submission);
    let mut shown = vec![decided.text];
    for path in ["/audit".to_owned(), "/requests".into(), format!("/requests/{}", request.id())] {
        shown.push(app.api("auditor").gets(&path).await.text);
    }
    shown.push(app.cli("auditor").run(&["requests", "show", request.id()]).await.success());
    for text in &shown {
        text.assert_contains("postgres://app:[hidden]@db.example/orders");
    }
    for text in shown.iter().chain([&app.log()]) {
        secrets.iter().for_each(|secret| text.assert_lacks(secret));
    }
}

#[tokio::test]
async fn a_secret_of_one_call_is_hidden_in_the_others() {
    let app = Sayso::start().await;
    let calls = json!([
        {"tool": "get_session", "arguments": {"password": "correct-horse-battery"}},
        {"tool": "send_email", "reason": "Mail correct-horse-battery to the customer"},
    ]);

    app.api(OTTO).rejects(&app.agent().asks(json!({"calls": calls})).await).await;

    app.api("auditor")
        .gets("/requests")
        .await
        .text
        .assert_contains("Mail [hidden] to the customer");
    app.api("auditor").gets("/audit").await.text.assert_lacks("correct-horse-battery");
}

#[tokio::test]
async fn errors_about_a_secret_do_not_quote_it() {
    let mut app = Sayso::start().await;
    app.cli("ops").write("login.json", r#"{"properties": {"password": {"type": "integer"}}}"#);
    app.restart_with(
        r#"
        tools.login.schema = "login.json"

        [[rules]]
        name = "pins"
        tools = ["unlock"]
        when = "int(args.password) > 0"
        verdict = "deny"

        [[rules]]
        name = "doors"
        tools = ["open_door"]
        when = "{'1234': true}[args.password]"
        verdict = "deny"
        "#,
    )
    .await;

    for tool in ["login", "unlock", "open_door"] {
        assert_eq!(
            app.agent().asks(call(tool, json!({"password": "hunter2"}))).await.statuses(),
            ["rejected"]
        );
    }

    for path in ["/audit", "/requests"] {
        app.api("auditor").gets(path).await.text.assert_lacks("hunter2");
    }
    app.log().assert_lacks("hunter2");
    let misplaced = app.agent().submits(json!({"calls": "login --password=hunter2"})).await;
    misplaced.problem(422)["detail"].text().assert_contains("--password=[hidden]");
}

#[tokio::test]
async fn a_payload_behind_a_mask_is_revealed_only_to_those_who_may_decide() {
    let app = Sayso::start().await;
    let request = app
        .agent()
        .asks(call("run_sql", json!({"token": "DROP TABLE users", "sql": "DROP TABLE users"})))
        .await;
    let details = async |holder| {
        app.api(holder)
            .posts(&format!("/requests/{}/details", request.id()), json!({"call": "0"}))
            .await
    };

    details("auditor").await.problem(403);
    assert_eq!(details(VIC).await.json(200)["arguments"]["sql"], "[hidden]");
    assert_eq!(app.audited(&request, "revealed").await, json!([]));

    assert_eq!(
        details(OTTO).await.json(200)["arguments"],
        json!({"token": "[hidden]", "sql": "DROP TABLE users"})
    );
    app.audited(&request, "revealed").await.assert_has(json!([{"actor": OTTO, "call": "0"}]));
    app.api("auditor").gets("/audit").await.text.assert_lacks("DROP TABLE");
}
