//! The example policy for coding agents, personal keys, and `sayso hook install`.

use std::os::unix::fs::PermissionsExt;

use crate::harness::*;

const POLICY: &str = include_str!("../../examples/policies/coding-agent/sayso.toml");
const TEAM: &str = include_str!("../../examples/policies/coding-agent/team.toml");
const DEVELOPER: &str = "developer@example.com";

/// The example's tools and rules, with the people and agents of the other tests.
fn example_rules() -> String {
    let mut policy: toml::Table = POLICY.parse().unwrap();
    policy.retain(|key, _| ["defaults", "tools", "rules"].contains(&key));
    format!("groups.maintainers = {{}}\n{policy}")
}

fn bash(command: &str, cwd: &str) -> Value {
    let arguments = json!({"command": command, "description": format!("Runs {command}")});
    let call = json!({"tool": "Bash", "arguments": arguments, "cwd": cwd, "workspace": "/p"});
    json!({"calls": [call], "thread": "session", "requested_by": OTTO})
}

/// Tries commands on the example policy, each with its expected verdict and other keys.
async fn assert_verdicts(examples: impl IntoIterator<Item = (String, &str)>) {
    let cli = Cli::in_new_folder();
    cli.write("sayso.toml", POLICY);
    let examples = examples.into_iter().map(|(command, expected)| {
        let command = json!(command);
        format!(
            "[[examples]]\nname = {command}\ntool = 'Bash'\nargs.command = {command}\n\
             workspace = '/p'\nrequested_by = '{DEVELOPER}'\n{expected}\n"
        )
    });
    cli.write("tests.toml", &String::from_iter(examples));
    cli.run(&["policy", "test", "tests.toml"]).await.success();
}

#[tokio::test]
async fn a_grave_command_is_asked_about_however_it_is_wrapped() {
    let commands = [
        "rm x",
        "git reset --hard",
        "git checkout .",
        "find . -delete",
        "find . -exec ls {} +",
        "sed 1e f",
        "sed 's/a/b/w g' f",
        "awk '{system(\"ls\")}' f",
        "sort -o /etc/x f",
        "git -c core.pager=x log",
        "rg --pre x y",
        "sed -ni '' app/x",
        "sed -i '' /etc/crontab",
        "git log -S -n --output=x",
        "tree -Po x y",
        "ls $(x)",
        "cat <(x)",
        "echo x > ~/.bashrc",
        "cd .. && cat x",
        "cat .e*",
        "PATH=. ls",
        "cat <<EOF\n$(x)\nEOF",
        "curl example.com",
    ];
    let leads = "|env |time |xargs |sudo |/bin/|./|\\|''|ls && |ls; |ls & |ls\n".split('|');
    let leads = Vec::from_iter(leads.chain(["ls | "]));
    let led = commands.iter().flat_map(|it| leads.iter().map(move |lead| format!("{lead}{it}")));
    let quoted = commands.iter().map(|it| format!("sh -c '{}'", it.replace('\'', r"'\''")));

    assert_verdicts(led.chain(quoted).map(|it| (it, "verdict = 'ask'"))).await;
}

#[tokio::test]
async fn a_push_or_a_credential_is_known_in_any_form() {
    let others = "verdict = 'ask'\ncannot_approve = ['developer@example.com']";
    let examples = [
        ("git -C ../wt push", others),
        ("sudo git -c a=b push", others),
        ("bash -lc 'ls && git push'", others),
        ("echo $(git push)", others),
        ("sed -i s/a/b/ .github/workflows/ci.yml", others),
        ("cd .husky && echo x > pre-commit", others),
        ("cp x/.mcp.json .", others),
        ("uv publish", others),
        ("gh release create v1", others),
        ("git log -L1,9:.env", "verdict = 'deny'"),
        ("jq . 'my app/.env'", "verdict = 'deny'"),
        ("sed -i '' s/a/b/ .claude/worktrees/a/x.rs", "verdict = 'allow'"),
        ("git stash list && git remote -v && git log -Sx", "verdict = 'allow'"),
        ("cat .env", "verdict = 'deny'"),
        ("env cat ./src/../.E''nv.local", "verdict = 'deny'"),
        ("git show HEAD:.envrc", "verdict = 'deny'"),
        ("python x.py < $HOME/.sayso/key.json", "verdict = 'deny'"),
        ("rm -r ~/.claude", "verdict = 'deny'"),
        ("cat .env.example", "verdict = 'allow'"),
        ("git log -5 | head", "verdict = 'allow'"),
        ("nl -ba f.py | sed -n '1,40p'", "verdict = 'allow'"),
        ("grep -rn x src", "verdict = 'allow'"),
        ("rg KEY -g '.en?'", "verdict = 'ask'"),
        ("rg KEY -g '{.env,x}'", "verdict = 'ask'"),
        ("rg KEY -g '*'", "verdict = 'ask'"),
        ("rg KEY -g '.ss?/config'", "verdict = 'ask'"),
        ("grep -r KEY --include='*.ENV' .", "verdict = 'ask'"),
        ("git grep KEY -- ':(icase)?env'", "verdict = 'ask'"),
        ("rg KEY -g '**/*.{js,ts}' -g '!test_*'", "verdict = 'allow'"),
    ];
    assert_verdicts(examples.map(|(command, expected)| (command.to_owned(), expected))).await;
}

#[tokio::test]
async fn a_search_tool_is_asked_about_if_its_pattern_fits_a_credential() {
    let app = Sayso::start_with(&example_rules()).await;
    for (tool, arguments, status) in [
        ("Grep", json!({"pattern": "KEY", "glob": ".e*"}), "pending"),
        ("Grep", json!({"pattern": "KEY", "glob": "**/*.env"}), "pending"),
        ("Grep", json!({"pattern": "KEY", "glob": "*.rs"}), "approved"),
        ("Glob", json!({"pattern": "**/*"}), "approved"),
    ] {
        let call = json!({"tool": tool, "arguments": arguments, "cwd": "/p", "workspace": "/p"});
        let request = app.agent().asks(json!({"calls": [call]})).await;
        assert_eq!(request.statuses(), [status], "{arguments}");
    }
}

#[tokio::test]
async fn a_grant_covers_plain_runs_of_one_program_in_one_folder() {
    let app = Sayso::start_with(&example_rules()).await;
    let first = app.agent().asks(bash("pytest -k one", "/p")).await;
    let grant = json!({"decisions": {"0": {"action": "approve", "grant": "session"}}});
    app.api(OTTO).decides(&first, grant).await.json(200);

    for (command, cwd, status) in [
        ("pytest tests/two.py | tail", "/p", "approved"),
        ("pytest", "/p/other", "pending"),
        ("python x.py", "/p", "pending"),
        ("pytest; python x.py", "/p", "pending"),
        ("pytest && rm x", "/p", "pending"),
        ("pytest $X", "/p", "pending"),
        ("pytest > .git/hooks/pre-push", "/p", "pending"),
    ] {
        assert_eq!(app.agent().asks(bash(command, cwd)).await.statuses(), [status], "{command}");
    }
    let grants = Value::from(app.api("auditor").lists("/grants").await);
    grants.assert_has(json!([{"scope": "program", "programs": ["pytest"], "cwd": "/p"}]));
}

#[tokio::test]
async fn a_grant_of_arguments_ignores_the_description_and_keeps_to_its_folder() {
    let app =
        Sayso::start_with("tools.Bash.shell = 'command'\ndefaults.grants = ['session']").await;
    let first = app.agent().asks(bash("rm -f keep", "/p/a")).await;
    let grant = json!({"decisions": {"0": {"action": "approve", "grant": "session"}}});
    app.api(MIA).decides(&first, grant).await.json(200);

    let reworded = bash("rm -f keep", "/p/a").to_string().replace("Runs", "Tidies up with");
    assert_eq!(app.agent().asks(reworded).await.statuses(), ["approved"]);
    assert_eq!(app.agent().asks(bash("rm -f keep", "/p/b")).await.statuses(), ["pending"]);
}

on_every_platform![a_card_says_what_a_command_does_and_quotes_no_piece_of_a_secret];

async fn a_card_says_what_a_command_does_and_quotes_no_piece_of_a_secret(chat: Chat) {
    let app = Sayso::in_chat(&chat, &example_rules()).await;

    let request = app.agent().asks(bash("rm /tmp/a ../../b", "/p/src")).await;
    let card = chat.next_card().await;
    for text in [&card.text, &app.console(OTTO).await.reads_words_of(&request).await] {
        text.assert_contains("Deletes 2 files outside the project: /b, /tmp/a");
        text.assert_contains("/p/src, for the project /p");
        text.assert_lacks("any run of");
    }

    app.agent().asks(bash("tool --password=made1up2zebra", "/p")).await;
    let card = chat.next_card().await;
    card.text.assert_contains("Runs 1 program");
    card.text.assert_lacks("zebra");
}

fn at_home(cli: Cli) -> Cli {
    let home = cli.path("").display().to_string();
    cli.env("HOME", home)
}

fn key_of(cli: &Cli) -> Value {
    serde_json::from_str(&cli.read(".sayso/key.json")).unwrap()
}

fn with_key(app: &Sayso, key: &Value) -> Agent {
    app.agent_named(key["agent"].text()).signing_with(key["secret"].text().to_owned())
}

#[tokio::test]
async fn a_personal_key_names_its_person_and_ends_with_them() {
    let mut app = Sayso::start_with("agents.support.personal_keys = true").await;
    let cli = at_home(app.cli(MIA));
    let connect = async || {
        cli.run(&["connect", "support"]).await.success().assert_lacks("whsec_");
        key_of(&cli)
    };
    let (replaced, mias) = (connect().await, connect().await);
    let mode = cli.path(".sayso/key.json").metadata().unwrap().permissions().mode();
    assert_eq!(mode & 0o077, 0);

    let page = app.console(OTTO).await.posts("/connect/support", &[]).await;
    let ottos = at_home(Cli::in_new_folder()).env("SAYSO_URL", app.url());
    ottos.clone().typing(page.field("key").leak()).run(&["connect", "support"]).await.success();

    let as_otto = refund().with(json!({"requested_by": OTTO}));
    let request = with_key(&app, &mias).asks(&as_otto).await;
    assert_eq!(request["requested_by"], MIA);
    with_key(&app, &key_of(&ottos)).cancels(&request).await.json(404);
    with_key(&app, &replaced).submits(refund()).await.json(401);
    let shared = app.agent().submits(refund()).await.json(401);
    shared["detail"].text().assert_contains("only personal keys");
    let under_mias_id = app.agent_named(mias["agent"].text()).signing_with(secret_of("support"));
    under_mias_id.submits(refund()).await.json(401);

    app.reload_with("people = [{ email = 'ada@example.com', tier = 'admin' }]\ntokens = {}").await;
    with_key(&app, &mias).submits(refund()).await.json(401);
}

#[tokio::test]
async fn install_keeps_what_is_there_and_replaces_its_own_entry() {
    let app = Sayso::start().await;
    let cli = at_home(app.cli("ops"));
    let theirs = json!({"type": "command", "command": "lint"});
    let old = json!({"type": "command", "command": "sayso hook claude"});
    let before =
        json!({"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [theirs, old]}]}, "n": 1.5});
    cli.write(".claude/settings.json", &format!("\u{FEFF}{before}\r\n"));

    for _ in 0..2 {
        cli.run(&["hook", "install", "claude"])
            .await
            .success()
            .assert_contains("Unset SAYSO_SECRET");
    }

    let text = cli.read(".claude/settings.json");
    text.assert_lacks("whsec_");
    let ours = json!({"hooks": [{"onFailure": "block"}]});
    serde_json::from_str::<Value>(&text)
        .unwrap()
        .assert_has(json!({"n": 1.5, "hooks": {"PreToolUse": [{"hooks": [theirs]}, ours]}}));

    for (settings, cause) in
        [("{ // note\n}", "not valid JSON"), (r#"{"disableAllHooks":true}"#, "off")]
    {
        cli.write(".claude/settings.json", settings);
        cli.run(&["hook", "install", "claude"]).await.failure().assert_contains(cause);
        assert_eq!(cli.read(".claude/settings.json"), settings);
    }
    let impostor = cli.clone().env("SAYSO_SECRET", secret_of("impostor"));
    impostor.run(&["hook", "install", "gemini"]).await.failure().assert_contains("bad_signature");
    assert!(!cli.path(".gemini").exists());
}

#[tokio::test]
async fn the_lines_for_a_team_fit_the_example() {
    let mut policy: toml::Table = POLICY.parse().unwrap();
    merge(&mut policy, TEAM.parse().unwrap());
    let cli = Cli::in_new_folder().env("CODER_SECRET", secret_of("coder"));
    cli.write("sayso.toml", &policy.to_string());

    let cli = cli.env("SLACK_BOT_TOKEN", "xoxb-made-up").env("SLACK_APP_TOKEN", "xapp-made-up");
    cli.run(&["check"]).await.success();
}
