//! `sayso hook claude`, fed what Claude sends. `tests/hosts` runs each hook under its real host.

use std::process::Stdio;
use std::sync::{Arc, Mutex};

use axum::Router;
use futures_util::future::join_all;
use reqwest::{StatusCode, header::HeaderMap};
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

#[track_caller]
fn blocked(output: &Output) -> &str {
    assert_eq!((output.code, output.stdout.as_str()), (Some(2), ""), "{output:?}");
    &output.stderr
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
async fn a_card_says_that_claudes_own_prompt_races_it() {
    let app = Sayso::start().await;
    let cli = app.cli("ops");
    for (event, races) in [(PRE_TOOL_USE, false), (PERMISSION_REQUEST, true)] {
        let (_, request) = tokio::join!(hook(&cli, &[], input(event, "Bash")), async {
            app.api(MIA).approves(&the_pending_request(&app).await).await
        });

        assert_eq!(request.to_string().contains("Claude asks at its own prompt too"), races);
    }
}

#[tokio::test]
async fn a_monitor_that_arrives_as_bash_keeps_its_name_and_cannot_be_edited() {
    let app = Sayso::start().await;
    let cli = app.cli("ops");
    let mut monitor = input(PRE_TOOL_USE, "Bash");
    monitor["tool_input"]["persistent"] = json!(true);

    let (_, request) = tokio::join!(hook(&cli, &[], monitor), async {
        let request = the_pending_request(&app).await;
        let edit = json!({"decisions": {"0": {"action": "edit", "arguments": {"command": "ls"}}}});
        app.api(MIA).decides(&request, edit).await.json(422);
        app.api(MIA).approves(&request).await
    });

    assert_eq!(request["calls"][0]["tool"], "Monitor");
}

#[tokio::test]
async fn gemini_is_judged_in_its_folder_and_runs_no_edit_that_it_would_change() {
    let app = Sayso::start().await;
    let mut sent = input("BeforeTool", "run_shell_command");
    sent["tool_input"] = json!({"command": "rm x", "dir_path": "src", "is_background": true});
    let cli = app.cli("ops").typing(sent.to_string().leak());

    for (edit, decision) in [
        (r#"{"command":"ls","dir_path":"src","is_background":true}"#, "allow"),
        (r#"{"command":"ls","dir_path":"/etc","is_background":true}"#, "deny"),
        (r#"{"command":"ls","dir_path":"src"}"#, "deny"),
    ] {
        let (output, request) = tokio::join!(cli.run(&["hook", "gemini"]), async {
            app.api(MIA).edits(&the_pending_request(&app).await, edit).await
        });

        let answer: Value = serde_json::from_str(&output.success()).unwrap();
        assert_eq!(answer["decision"], decision, "{edit}");
        assert_eq!(request["summary"], "Gemini in /home/dev/app/src");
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
    let causes = [
        (cli.clone(), "9m", "cannot reach sayso"),
        (serving(StatusCode::INTERNAL_SERVER_ERROR).await, "9m", "HTTP 500"),
        (serving(StatusCode::OK).await, "9m", "HTTP 200"),
        (cli.clone().env("SAYSO_URL", &silent.url), "1s", "no decision came"),
    ];
    let tries = causes.iter().flat_map(|it| EVENTS.map(|event| (it, event)));
    join_all(tries.map(async |((cli, timeout, cause), event)| {
        let answer = hook(cli, &["--timeout", timeout], input(event, "get_order")).await;
        denial(&answer, event).assert_contains(cause);
    }))
    .await;
}

#[tokio::test]
async fn a_call_that_meets_a_restart_is_tried_again_under_its_key() {
    let (server, keys) = (Loopback::bind().await, Arc::new(Mutex::new(Vec::new())));
    let app = Sayso::start().await;
    let (cli, seen) = (app.cli("ops").env("SAYSO_URL", &server.url), keys.clone());
    let allowed = app.agent().asks(batch(&["get_order"])).await.to_string();
    server.serve(Router::new().fallback(move |headers: HeaderMap| async move {
        let mut seen = seen.lock().unwrap();
        seen.push(headers["webhook-id"].clone());
        (if seen.len() < 3 { StatusCode::BAD_GATEWAY } else { StatusCode::CREATED }, allowed)
    }));

    assert_eq!(hook(&cli, &[], input(PRE_TOOL_USE, "get_order")).await, json!({}));
    let keys = keys.lock().unwrap();
    assert_eq!(*keys, vec![keys[0].clone(); 3]);
}

#[tokio::test]
async fn a_large_file_passes_and_a_larger_one_is_told_the_limit() {
    let app = Sayso::start().await;
    let of_size = |mebibytes: usize| {
        let content = "a line of text\t ".repeat(mebibytes << 16);
        input(PRE_TOOL_USE, "get_order").with(json!({"tool_input": {"content": content}}))
    };

    assert_eq!(hook(&app.cli("ops"), &[], of_size(2)).await, json!({}));
    let dense = app.agent().submits(format!("[{}0]", "0,".repeat(1 << 20))).await;
    dense.json(413)["detail"].text().assert_contains("commas");
    denial(&hook(&app.cli("ops"), &[], of_size(12)).await, PRE_TOOL_USE)
        .assert_contains("4194304 bytes");
}

#[tokio::test]
async fn the_workspace_is_the_project_and_never_a_home_folder() {
    let app = Sayso::start().await;
    for (project, is_kept) in [
        ("/home/dev/app", true),
        ("/", false),
        ("/home/other", false),
        ("/srv/me/", false),
        ("/srv", false),
    ] {
        let cli = app.cli("ops").env("HOME", "/srv/me").env("CLAUDE_PROJECT_DIR", project);
        hook(&cli, &[], input(PRE_TOOL_USE, "get_order")).await;

        let newest = &app.api("auditor").lists("/requests?order=desc").await[0];
        assert_eq!(newest["calls"][0]["workspace"], json!(is_kept.then_some(project)));
    }
}

#[tokio::test]
async fn a_hook_that_cannot_start_its_runtime_blocks() {
    let mut shell = tokio::process::Command::new("sh");
    shell.args(["-c", r#"ulimit -n 5; exec "$0" hook claude"#, env!("CARGO_BIN_EXE_sayso")]);

    let output = shell.env_clear().stdin(Stdio::null()).output().await.unwrap();

    assert_eq!(output.status.code(), Some(2));
    String::from_utf8_lossy(&output.stderr).into_owned().assert_contains("was not run");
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
    blocked(&cli.run(&["hook", "clod"]).await).assert_contains("clod");
    cli.run(&["hook", "claude", "--help"]).await.success().assert_lacks("permissionDecision");
}

#[tokio::test]
async fn input_that_is_broken_or_from_another_host_is_blocked() {
    let app = Sayso::start().await;
    let cli = app.cli("ops");
    let asking = input(PERMISSION_REQUEST, "get_order");
    let repeated_key = asking.to_string().replace(r#"{"command""#, r#"{"command":1,"command""#);
    for (input, cause) in [
        (String::new(), "EOF"),
        ("{not json".into(), "line 1"),
        (" ".repeat((16 << 20) + 1), "16 MiB"),
        (input("BeforeTool", "get_order").to_string(), "BeforeTool"),
        (input(PRE_TOOL_USE, "Bash").with(json!({"turn_id": "1"})).to_string(), "Codex"),
        (json!({"hook_event_name": PERMISSION_REQUEST}).to_string(), "tool_name"),
        (asking.with(json!({"tool_input": "{}"})).to_string(), "object"),
        (repeated_key, "twice"),
    ] {
        blocked(&cli.clone().typing(input.leak()).run(&["hook", "claude"]).await)
            .assert_contains(cause);
    }
    assert!(app.api("auditor").lists("/requests").await.is_empty());
}

#[tokio::test]
async fn input_that_never_ends_means_a_denial() {
    let cli = Cli::in_new_folder().env("SAYSO_AGENT", "a").env("SAYSO_SECRET", secret_of("a"));
    let mut command = cli.command(&["hook", "claude", "--timeout", "1s"]);
    let mut process = command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let _open = process.stdin.take();

    let output = process.wait_with_output().await.unwrap();
    assert_eq!(output.status.code(), Some(2));
    String::from_utf8_lossy(&output.stderr).into_owned().assert_contains("did not end");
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
