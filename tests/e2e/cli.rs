//! The commands that talk to a running server.

use crate::harness::*;

pub async fn the_pending_request(app: &Sayso) -> Request {
    Request(
        eventually("a pending request", async || {
            app.api("auditor").lists("/requests?status=pending").await.pop()
        })
        .await,
    )
}

#[tokio::test]
async fn ask_waits_for_the_decision_and_prints_the_request() {
    let app = Sayso::start().await;
    let cli = app.cli("ops").env("SAYSO_REQUESTED_BY", OTTO).env("SAYSO_THREAD", "conv-42");
    let ask = ["ask", "issue_refund", "--args", r#"{"amount":40000.10}"#];

    let (output, _) = tokio::join!(cli.run(&ask), async {
        app.api(MIA).approves(&the_pending_request(&app).await).await
    });

    output.json().assert_has(json!({
        "requested_by": OTTO, "thread": "conv-42", "delivery": {"status": "none"},
        "calls": [{"tool": "issue_refund", "status": "approved", "by": [MIA]}],
    }));
    output.stdout.assert_contains("40000.10");
}

#[tokio::test]
async fn a_call_from_ask_cannot_be_edited() {
    let app = Sayso::start().await;
    let cli = app.cli("ops");
    let ask = ["ask", "deploy", "--args", r#"{"version":"1.4.2"}"#];

    let (output, ()) = tokio::join!(cli.run(&ask), async {
        let request = the_pending_request(&app).await;
        let page = app.console(MIA).await.reads(&format!("/requests/{}", request.id())).await;
        page.assert_contains("1.4.2");
        page.assert_lacks("Edit the arguments");
        let edit =
            json!({"decisions": {"0": {"action": "edit", "arguments": {"version": "1.4.1"}}}});
        let refusal = app.api(MIA).decides(&request, edit).await.json(422);
        assert_eq!(refusal["code"], "cannot_edit");
        app.api(MIA).rejects(&request).await;
    });

    output.failure().assert_contains("rejected");
}

#[tokio::test]
async fn with_allow_edit_ask_prints_the_edited_call() {
    let app = Sayso::start().await;
    let cli = app.cli("ops");
    let ask = ["ask", "deploy", "--args", r#"{"version":"1.4.2"}"#, "--allow-edit"];

    let (output, _) = tokio::join!(cli.run(&ask), async {
        app.api(MIA).edits(&the_pending_request(&app).await, r#"{"version":"1.4.1"}"#).await
    });

    let call = json!({"edited": true, "arguments": {"version": "1.4.1"}});
    output.json().assert_has(json!({"calls": [call]}));
}

#[tokio::test]
async fn ask_prints_a_question_and_how_to_answer_it() {
    let app = Sayso::start().await;
    let cli = app.cli("ops");
    let (output, _) = tokio::join!(cli.run(&["ask", "deploy"]), async {
        let question = json!({"rest": {"action": "ask", "comment": "Why today?\u{1b}[2J"}});
        app.api(MIA).decides(&the_pending_request(&app).await, question).await
    });
    output.failure().assert_contains("A reviewer asks: Why today?");
    output.stderr.assert_lacks("\u{1b}");
    let (_, thread) = output.stderr.trim().rsplit_once("--thread ").expect("a thread");

    let answer = ["ask", "deploy", "--reason", "A hotfix", "--thread", thread];
    let (output, ()) = tokio::join!(cli.run(&answer), async {
        let request = the_pending_request(&app).await;
        let review = json!({"earlier_question": {"by": MIA}});
        request.only_call().assert_has(json!({"reason": "A hotfix", "review": review}));
        app.api(MIA).approves(&request).await;
    });

    output.success().assert_lacks("A reviewer asks");
}

#[tokio::test]
async fn without_a_thread_each_ask_has_its_own() {
    let app = Sayso::start().await;
    let cli = app.cli("ops");

    let first = cli.run(&["ask", "get_order"]).await.json();
    let second = cli.run(&["ask", "get_order"]).await.json();

    first["thread"].text().assert_contains("ask-");
    assert_ne!(first["thread"], second["thread"]);
}

#[tokio::test]
async fn ask_succeeds_only_when_approved() {
    let mut app = Sayso::start_with("defaults.expires = '2m'").await;
    let cli = app.cli("ops");

    cli.run(&["ask", "get_order", "--args", "{}"]).await.success();
    cli.run(&["ask", "drop_table", "--args", "{}"])
        .await
        .failure()
        .assert_contains("Agents never drop data.");
    let unanswered = cli.run(&["ask", "send_email", "--args", "{}"]);
    app.fast_forward(seconds(5), unanswered).await.failure().assert_contains("expired");
    cli.run(&["ask", "get_order", "--args", "[1]"]).await.failure().assert_contains("arguments");
    cli.clone()
        .env("SAYSO_SECRET", secret_of("impostor"))
        .run(&["ask", "get_order", "--args", "{}"])
        .await
        .failure()
        .assert_says("signature");

    app.kill().await;
    cli.run(&["requests"]).await.failure().assert_contains("127.0.0.1");
}

#[tokio::test]
async fn requests_are_listed_shown_and_cancelled() {
    let app = Sayso::start().await;
    let (waiting, done) = (app.agent().asks(refund()).await, app.agent().asks(lookup()).await);
    let cli = app.cli("ops");

    let table = cli.run(&["requests"]).await.success();
    for cell in [waiting.id(), "issue_refund", "pending", done.id(), "get_order"] {
        table.assert_contains(cell);
    }
    cli.run(&["requests", "--status", "pending", "--json"])
        .await
        .json()
        .assert_has(json!([{"id": waiting.id()}]));
    cli.run(&["requests", "show", waiting.id()]).await.success().assert_contains("40000");
    cli.run(&["requests", "show", "req_unknown"]).await.failure().assert_says("request");

    app.cli("auditor")
        .run(&["requests", "cancel", waiting.id()])
        .await
        .failure()
        .assert_contains("manage");
    cli.run(&["requests", "cancel", waiting.id()]).await.success();
    assert_eq!(app.statuses(&waiting).await, ["cancelled"]);
}

#[tokio::test]
async fn a_failed_delivery_is_listed_and_retried() {
    let app = Sayso::start().await;
    app.resume.answers_next([Answer::Status(410)]);
    let request = app.agent().awaits(&app.agent().asks(lookup()).await, "delivery", "failed").await;
    let cli = app.cli("ops");

    cli.run(&["deliveries"]).await.success().assert_contains("410");
    let failed = cli.run(&["deliveries", "--status", "failed", "--json"]).await.json();
    failed.assert_has(json!([{"request": request.id()}]));
    cli.run(&["deliveries", "retry", failed[0]["id"].text()]).await.success();

    app.agent().awaits(&request, "delivery", "delivered").await;
}

#[tokio::test]
async fn the_audit_log_is_listed_and_verified() {
    let app = Sayso::start().await;
    app.api(MIA).approves(&app.agent_named("billing").asks(refund()).await).await;
    let cli = app.cli("auditor");

    assert_eq!(
        cli.run(&["audit", "list", "--json"]).await.json().items(),
        app.api("auditor").lists("/audit").await
    );
    cli.run(&["audit", "list"]).await.success().assert_contains(MIA);
    cli.run(&["audit", "verify"])
        .await
        .success()
        .assert_contains(app.verify_audit().await["head"].text());
    app.cli("unknown").run(&["audit", "verify"]).await.failure().assert_says("token");
}

#[tokio::test]
async fn review_decides_each_call_and_asks_again_on_a_mistyped_key() {
    let app = Sayso::start().await;
    let request = app
        .agent()
        .asks(batch(&["first_tool", "second_tool", "third_tool", "fourth_tool", "fifth_tool"]))
        .await;

    let printed = app
        .cli(OTTO)
        .typing("z\n\na\nr\nWrong customer\ns\nq\na\n")
        .run(&["review"])
        .await
        .success();

    printed.assert_contains("fourth_tool");
    app.agent().reads(&request).await["calls"].assert_has(json!([
        {"status": "approved", "by": [OTTO]},
        {"status": "rejected", "comment": "Wrong customer"},
        {"status": "pending"},
        {"status": "pending"},
        {"status": "pending"},
    ]));
}

#[tokio::test]
async fn review_says_why_a_decision_is_refused_and_goes_on() {
    let app = Sayso::start().await;
    let request = app
        .agent()
        .asks(
            json!({"calls": [refund()["calls"][0], {"tool": "send_email"}, {"tool": "add_note"}]}),
        )
        .await;

    let output = app.cli(OTTO).typing("a\na\n").run(&["review"]).await;

    format!("{}{}", output.stdout, output.stderr).assert_contains("yours is operator");
    assert_eq!(app.statuses(&request).await, ["pending", "approved", "pending"]);
}

#[tokio::test]
async fn review_shows_the_whole_call_before_it_can_be_approved() {
    let app = Sayso::start().await;
    let long = format!("{}; TRUNCATE orders", "x".repeat(5_000));
    let request = app
        .agent()
        .asks(call(
            "run_sql",
            json!({"long": long, "token": "DROP TABLE users", "sql": "DROP TABLE users"}),
        ))
        .await;

    let printed = app.cli(OTTO).typing("a\n").run(&["review"]).await.success();

    printed.assert_contains("; TRUNCATE orders");
    printed.assert_contains("DROP TABLE users");
    assert_eq!(app.statuses(&request).await, ["approved"]);
}

#[tokio::test]
async fn an_agents_text_cannot_drive_the_terminal() {
    let app = Sayso::start().await;
    let text = "a\x1b[2J\u{9B}2J\r\u{202E}b";
    let calls = json!([{"tool": text, "arguments": {text: text}, "reason": text}]);
    let request = app.agent().asks(json!({"calls": calls, "summary": text})).await;
    let cli = app.cli(OTTO).typing("s\n");

    for command in
        [&["review"][..], &["requests"], &["requests", "show", request.id()], &["audit", "list"]]
    {
        let printed = cli.run(command).await.success();
        printed.assert_says(r"\u001B[2J");
        for character in ["\x1b[2J", "\u{9B}", "\r", "\u{202E}"] {
            printed.assert_lacks(character);
        }
    }
    app.log().assert_lacks("\x1b[2J");
}

#[tokio::test]
async fn serve_stops_cleanly_on_sigterm_even_during_a_long_poll() {
    let mut app = Sayso::start().await;
    let agent = app.agent();
    let request = agent.asks(refund()).await;

    let (poll, status) = tokio::join!(agent.gets(request.id(), "?wait=60"), async {
        a_quiet_moment().await;
        app.terminate().await
    });

    assert_eq!(status.code(), Some(0));
    assert_eq!(poll.json(200)["status"], "pending");
    app.restart().await;
    assert_eq!(app.api(MIA).approves(&request).await.statuses(), ["approved"]);
}
