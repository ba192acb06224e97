//! `sayso hook claude`, fed what Claude's documentation says that it sends.

use std::process::Stdio;

use axum::Router;
use reqwest::StatusCode;
use tokio::io::AsyncWriteExt;

use crate::cli::the_pending_request;
use crate::harness::*;

const PRE_TOOL_USE: &str = "PreToolUse";
const PERMISSION_REQUEST: &str = "PermissionRequest";
const EVENTS: [&str; 2] = [PRE_TOOL_USE, PERMISSION_REQUEST];

fn input(event: &str, tool: &str) -> Value {
    json!({
        "session_id": "s-1", "transcript_path": "/home/dev/t.jsonl", "cwd": "/home/dev/app",
        "permission_mode": "default", "hook_event_name": event, "a_future_key": [1],
        "tool_name": tool, "tool_input": {"command": "rm report.csv"},
    })
}

async fn printed(cli: &Cli, flags: &[&str], input: impl ToString) -> String {
    let cli = cli.clone().typing(input.to_string().leak());
    let output = cli.run(&[&["hook", "claude"], flags].concat()).await;
    output.success();
    output.stdout
}

async fn hook(cli: &Cli, flags: &[&str], input: impl ToString) -> Value {
    serde_json::from_str(&printed(cli, flags, input).await).expect("one JSON value")
}

/// The part of an answer that holds the verdict, which must be `verdict`.
#[track_caller]
fn decision<'a>(answer: &'a Value, event: &str, verdict: &str) -> &'a Value {
    let output = &answer["hookSpecificOutput"];
    assert_eq!(output["hookEventName"], event, "{answer}");
    let (decision, key) = match event {
        PRE_TOOL_USE => (output, "permissionDecision"),
        _ => (&output["decision"], "behavior"),
    };
    assert_eq!(decision[key], verdict, "{answer}");
    decision
}

#[track_caller]
fn denial<'a>(answer: &'a Value, event: &str) -> &'a str {
    let key = if event == PRE_TOOL_USE { "permissionDecisionReason" } else { "message" };
    let reason = decision(answer, event, "deny")[key].text();
    reason.assert_contains("was not run");
    reason
}

#[tokio::test]
async fn policy_never_skips_claudes_own_settings_but_answers_its_prompt() {
    let app = Sayso::start().await;
    let cli = app.cli("ops");

    assert_eq!(hook(&cli, &[], input(PRE_TOOL_USE, "get_order")).await, json!({}));
    let saved_on_windows = format!("\u{FEFF}{}\r\n", input(PERMISSION_REQUEST, "get_order"));
    let answer = hook(&cli, &[], saved_on_windows).await;
    assert_eq!(decision(&answer, PERMISSION_REQUEST, "allow"), &json!({"behavior": "allow"}));
    for event in EVENTS {
        denial(&hook(&cli, &[], input(event, "drop_table")).await, event)
            .assert_contains("Agents never drop data.");
    }
    // One round trip each, and no callback.
    assert!(app.api("auditor").lists("/audit?event=claimed").await.is_empty());
    assert!(app.api("auditor").lists("/deliveries").await.is_empty());
}

#[tokio::test]
async fn a_persons_approval_is_claimed_and_allows() {
    let app = Sayso::start().await;
    let cli = app.cli("ops").env("SAYSO_REQUESTED_BY", OTTO).env("SAYSO_THREAD", "");
    for event in EVENTS {
        let (answer, request) = tokio::join!(hook(&cli, &[], input(event, "Bash")), async {
            app.api(MIA).approves(&the_pending_request(&app).await).await
        });

        assert_eq!(decision(&answer, event, "allow").get("updatedInput"), None);
        request.assert_has(json!({
            "thread": "s-1", "requested_by": OTTO, "summary": "Claude in /home/dev/app",
            "calls": [{"tool": "Bash", "arguments": {"command": "rm report.csv"}}],
        }));
        assert_eq!(app.history(&request).await.last().unwrap(), "claimed");
    }
}

#[tokio::test]
async fn an_edit_comes_back_with_every_digit() {
    let app = Sayso::start().await;
    let cli = app.cli("ops");
    let edited = r#"{"command":"ls","order":18446744073709551617,"rate":1.10}"#;
    for event in EVENTS {
        let (text, _) = tokio::join!(printed(&cli, &[], input(event, "Bash")), async {
            app.api(MIA).edits(&the_pending_request(&app).await, edited).await
        });

        let answer = serde_json::from_str(&text).unwrap();
        assert_eq!(decision(&answer, event, "allow")["updatedInput"]["command"], "ls");
        text.assert_contains(edited);
    }
}

#[tokio::test]
async fn a_question_is_a_denial_that_the_sessions_next_call_carries() {
    let app = Sayso::start().await;
    let cli = app.cli("ops");
    let mut earlier = Value::Null;
    for event in EVENTS {
        let (answer, request) = tokio::join!(hook(&cli, &[], input(event, "Bash")), async {
            let request = the_pending_request(&app).await;
            let question = json!({"rest": {"action": "ask", "comment": "Which report?"}});
            app.api(MIA).decides(&request, question).await.json(200);
            request
        });

        let reason = denial(&answer, event);
        reason.assert_contains(r#"Question: "Which report?" Answer the question and ask again"#);
        reason.assert_contains("give your answer to the user");
        assert_eq!(answer.get("continue"), None);
        assert_eq!(request.only_call()["review"]["earlier_question"]["request"], earlier);
        earlier = request["id"].clone();
    }
}

#[tokio::test]
async fn a_rejection_carries_the_comment_and_a_stop_ends_the_run() {
    let app = Sayso::start().await;
    let cli = app.cli("ops");
    for (event, stop) in EVENTS.into_iter().flat_map(|event| [(event, false), (event, true)]) {
        let rejection = json!({"rest": {"action": "reject", "comment": "Keep it."}, "stop": stop});
        let asked = input(event, "Bash").with(json!({"prompt_id": event}));
        let (answer, _) = tokio::join!(hook(&cli, &[], asked), async {
            app.api(MIA).decides(&the_pending_request(&app).await, rejection).await.json(200)
        });

        denial(&answer, event).assert_contains("Keep it.");
        let stops = match event {
            PRE_TOOL_USE => answer["continue"] == false,
            _ => decision(&answer, event, "deny")["interrupt"] == true,
        };
        assert_eq!(stops, stop, "{answer}");
    }
}

#[tokio::test]
async fn a_stop_lasts_for_the_prompt_or_without_one_for_the_session() {
    for (id, is_session) in [("prompt_id", false), ("session_id", true)] {
        let app = Sayso::start().await;
        let cli = app.cli("ops");
        let calling = |tool: &str, name: &str| input(PRE_TOOL_USE, tool).with(json!({id: name}));
        let stop = json!({"rest": {"action": "reject", "comment": "Keep it."}, "stop": true});
        tokio::join!(hook(&cli, &[], calling("Bash", "first")), async {
            app.api(MIA).decides(&the_pending_request(&app).await, stop).await.json(200)
        });

        let by_sub_agent = calling("get_order", "first").with(json!({"agent_type": "Explore"}));
        let answer = hook(&cli, &[], by_sub_agent).await;

        let reason = denial(&answer, PRE_TOOL_USE);
        reason.assert_contains("Keep it.");
        assert_eq!(reason.contains("this whole conversation"), is_session, "{reason}");
        assert_eq!(answer["continue"], false);
        assert_eq!(hook(&cli, &[], calling("get_order", "second")).await, json!({}));
    }
}

#[tokio::test]
async fn when_nobody_answers_the_call_is_denied_and_the_request_closed() {
    let app = Sayso::start().await;
    for event in EVENTS {
        denial(&hook(&app.cli("ops"), &["--timeout", "3s"], input(event, "Bash")).await, event);
    }
    let requests = Value::from(app.api("auditor").lists("/requests").await);
    requests.assert_has(json!([{"status": "decided"}, {"status": "decided"}]));
}

#[tokio::test]
async fn a_server_that_is_down_broken_or_silent_means_a_denial() {
    let mut app = Sayso::start().await;
    let cli = app.cli("ops");
    let (answer, ()) =
        tokio::join!(hook(&cli, &["--timeout", "3s"], input(PRE_TOOL_USE, "Bash")), async {
            the_pending_request(&app).await;
            app.kill().await;
        });
    denial(&answer, PRE_TOOL_USE);

    let serving = async |status: StatusCode| {
        let server = Loopback::bind().await;
        let cli = cli.clone().env("SAYSO_URL", &server.url);
        server.serve(Router::new().fallback(move || async move { (status, "{}") }));
        cli
    };
    let silent = Loopback::bind().await;
    for (cli, timeout, cause) in [
        (cli.clone(), "9m", "cannot reach sayso"),
        (serving(StatusCode::INTERNAL_SERVER_ERROR).await, "9m", "HTTP 500"),
        (serving(StatusCode::OK).await, "9m", "HTTP 200"),
        (cli.clone().env("SAYSO_URL", &silent.url), "1s", "no decision came"),
    ] {
        for event in EVENTS {
            let answer = hook(&cli, &["--timeout", timeout], input(event, "get_order")).await;
            denial(&answer, event).assert_contains(cause);
        }
    }
}

#[tokio::test]
async fn wrong_settings_and_flags_mean_a_denial() {
    let app = Sayso::start().await;
    let cli = app.cli("ops");
    for (cli, flags, cause) in [
        (Cli::in_new_folder(), &[][..], "SAYSO_AGENT"),
        (cli.clone().env("SAYSO_SECRET", "hunter2"), &[], "SAYSO_SECRET"),
        (cli.clone().env("SAYSO_SECRET", secret_of("impostor")), &[], "bad_signature"),
        (cli.clone().env("SAYSO_URL", "not a URL"), &[], "--url"),
        (cli.clone(), &["--timeout", "soon"], "soon"),
        (cli.clone(), &["--timeot", "1m"], "--timeot"),
    ] {
        for event in EVENTS {
            let answer = hook(&cli, flags, input(event, "get_order")).await;
            denial(&answer, event).assert_contains(cause);
            answer.to_string().assert_lacks("hunter2");
        }
    }
    denial(&cli.run(&["hook", "clod"]).await.json(), PRE_TOOL_USE).assert_contains("clod");
    cli.run(&["hook", "claude", "--help"]).await.success().assert_lacks("permissionDecision");
}

#[tokio::test]
async fn broken_input_means_a_denial() {
    let app = Sayso::start().await;
    let cli = app.cli("ops");
    let asking = input(PERMISSION_REQUEST, "get_order");
    let repeated_key = asking.to_string().replace(r#"{"command""#, r#"{"command":1,"command""#);
    for (input, event, cause) in [
        (String::new(), PRE_TOOL_USE, "EOF"),
        ("{not json".into(), PRE_TOOL_USE, "line 1"),
        (" ".repeat((16 << 20) + 1), PRE_TOOL_USE, "16 MiB"),
        (input("PostToolUse", "get_order").to_string(), PRE_TOOL_USE, "PostToolUse"),
        (
            json!({"hook_event_name": PERMISSION_REQUEST}).to_string(),
            PERMISSION_REQUEST,
            "tool_name",
        ),
        (asking.with(json!({"tool_input": "{}"})).to_string(), PERMISSION_REQUEST, "object"),
        (repeated_key, PERMISSION_REQUEST, "twice"),
    ] {
        denial(&hook(&cli, &[], input).await, event).assert_contains(cause);
    }
    assert!(app.api("auditor").lists("/requests").await.is_empty());
}

#[tokio::test]
async fn input_that_never_ends_means_a_denial() {
    let cli = Cli::in_new_folder().env("SAYSO_AGENT", "a").env("SAYSO_SECRET", secret_of("a"));
    let mut command = cli.command(&["hook", "claude", "--timeout", "1s"]);
    let mut process = command.stdin(Stdio::piped()).spawn().unwrap();
    let _open = process.stdin.take();

    let output = process.wait_with_output().await.unwrap();
    denial(&serde_json::from_slice(&output.stdout).unwrap(), PRE_TOOL_USE)
        .assert_contains("did not end");
}

#[tokio::test]
async fn a_hook_that_is_terminated_denies_and_withdraws() {
    let app = Sayso::start().await;
    let mut command = app.cli("ops").command(&["hook", "claude"]);
    let mut process = command.stdin(Stdio::piped()).spawn().unwrap();
    let input = input(PRE_TOOL_USE, "Bash").to_string();
    process.stdin.take().unwrap().write_all(input.as_bytes()).await.unwrap();
    let request = the_pending_request(&app).await;

    signal(&process, "TERM").await;

    let output = process.wait_with_output().await.unwrap();
    denial(&serde_json::from_slice(&output.stdout).unwrap(), PRE_TOOL_USE);
    assert_eq!(app.statuses(&request).await, ["cancelled"]);
}
