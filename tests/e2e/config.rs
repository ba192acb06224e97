//! `sayso.toml`: how it is made, where its secrets come from, and how its faults are reported.

use std::os::unix::fs::PermissionsExt;

use crate::harness::*;

/// Two lines that configure an agent.
fn agent() -> String {
    format!("[agents.support]\nsecret = {:?}\n", secret_of("support"))
}

fn folder_with(config: &str) -> Cli {
    let cli = Cli::in_new_folder();
    cli.write("sayso.toml", config);
    cli
}

/// What `check` says of a file that it must refuse.
async fn complaint(config: &str) -> String {
    let complaint = folder_with(config).run(&["check"]).await.failure();
    complaint.assert_lacks(secret_of("support").trim_start_matches("whsec_"));
    complaint
}

#[track_caller]
fn assert_names_line(complaint: &str, line: usize) {
    let pattern = regex::Regex::new(&format!(r"(line |\.toml:){line}\b")).expect("a pattern");
    assert!(pattern.is_match(complaint), "expected line {line} in: {complaint}");
}

#[tokio::test]
async fn init_writes_a_private_valid_file_with_fresh_secrets() {
    let cli = Cli::in_new_folder();

    let printed = cli.run(&["init"]).await.success();
    cli.run(&["init", "--config", "other.toml"]).await.success();

    let secret_in = |file| {
        let config: toml::Table = cli.read(file).parse().expect("TOML");
        let (_, agent) =
            config["agents"].as_table().and_then(|agents| agents.iter().next()).expect("an agent");
        agent["secret"].as_str().expect("a secret").to_owned()
    };
    assert_ne!(secret_in("sayso.toml"), secret_in("other.toml"));
    printed.assert_contains("sayso.toml");
    assert_eq!(
        cli.path("sayso.toml").metadata().expect("the file").permissions().mode() & 0o777,
        0o600
    );
    cli.run(&["check"]).await.success().to_lowercase().assert_lacks("warning");
}

#[tokio::test]
async fn init_does_not_overwrite() {
    let cli = folder_with("# mine");

    cli.run(&["init"]).await.failure().assert_contains("sayso.toml");

    assert_eq!(cli.read("sayso.toml"), "# mine");
}

#[tokio::test]
async fn an_agent_is_all_that_is_needed_and_check_touches_nothing() {
    let cli = folder_with(&agent());

    cli.run(&["check"]).await.success();

    assert!(!cli.path("sayso.db").exists());
}

#[tokio::test]
async fn the_file_is_found_by_flag_or_variable_and_its_paths_start_at_its_folder() {
    let cli = Cli::in_new_folder();
    cli.write("etc/support.secret", &format!("{}\n", secret_of("support")));
    cli.write(
        "etc/prod.toml",
        "[agents]\nsupport.secret.file = 'support.secret'\nbilling.secret.env = 'BILLING'",
    );

    cli.run(&["check"]).await.failure().assert_contains("sayso.toml");
    cli.run(&["check", "--config", "etc/prod.toml"]).await.failure().assert_contains("BILLING");
    let cli = cli.env("BILLING", secret_of("billing"));
    cli.run(&["check", "--config", "etc/prod.toml"]).await.success();
    cli.env("SAYSO_CONFIG", "etc/prod.toml").run(&["check"]).await.success();
}

#[tokio::test]
async fn a_fault_is_named_with_its_line() {
    let rule = "[[rules]]\nname = 'r'\nverdict = 'ask'\n";
    let person = "[[people]]\ntier = 'admin'\n";
    let token = format!("[tokens.t]\ntoken = {:?}\n", token_of("t"));

    // The fault is on the last line of each.
    for (section, culprit) in [
        ("resume_ulr = 'x'".to_owned(), "resume_ulr"),
        ("resume_url = 'not a URL'".into(), "resume_url"),
        ("resume_url = 'http://127.0.0.1/{conversation}'".into(), "conversation"),
        ("channel = 'nowhere'".into(), "nowhere"),
        ("[defaults]\nverdict = 'allow'".into(), "allow"),
        ("[defaults]\nexpires = 'soonish'".into(), "defaults.expires"),
        ("[tools.wipe]\neffect = 'harmless'".into(), "tools.wipe.effect"),
        ("[tools.wipe]\nschema = 'missing.json'".into(), "missing.json"),
        ("[[people]]\nemail = 'a@example.com'\ntier = 'boss'".into(), "boss"),
        (format!("{person}email = 'nobody'"), "email"),
        (
            format!("{person}email = 'a@example.com'\n{person}email = 'A@example.com'"),
            "a@example.com",
        ),
        (format!("{rule}tier = 'boss'"), "boss"),
        (format!("{rule}channel = 'nowhere'"), "nowhere"),
        (format!("{rule}agents = ['suport']"), "suport"),
        (format!("{rule}notify = ['ghost@example.com']"), "ghost@example.com"),
        (format!("{rule}when = 'args.amount >'"), "when"),
        (format!("{rule}tool = ['wipe']"), "tool"),
        (format!("{token}scopes = ['root']"), "scopes"),
        (format!("{token}scopes = ['decide']\nperson = 'ghost@example.com'"), "ghost@example.com"),
    ] {
        let config = format!("{}{section}", agent());
        let complaint = complaint(&config).await;
        complaint.assert_says(culprit);
        assert_names_line(&complaint, config.lines().count());
    }
}

#[tokio::test]
async fn a_token_that_decides_needs_a_person() {
    let config = format!("{}[tokens.t]\ntoken = {:?}\nscopes = ['decide']", agent(), token_of("t"));

    let complaint = complaint(&config).await;

    complaint.assert_contains("person");
    complaint.assert_lacks(&token_of("t"));
}

#[tokio::test]
async fn a_malformed_secret_stops_start_up_without_being_printed() {
    let prefixed = format!("v1,{}", secret_of("support"));

    for (secret, fault) in [
        (&*prefixed, "v1,"),
        ("whsec_", "24"),
        ("whsec_c2hvcnRrZXk=", "24"),
        ("whsec_!!not-base64!!", "base64"),
    ] {
        let cli =
            folder_with(&format!("listen = '127.0.0.1:0'\nagents.support.secret = {secret:?}"));
        let complaint = cli.run(&["serve"]).await.failure();
        complaint.assert_contains(fault);
        assert_names_line(&complaint, 2);
        if let Some((_, key)) = secret.split_once('_').filter(|(_, key)| !key.is_empty()) {
            complaint.assert_lacks(key);
        }
    }
}

#[tokio::test]
async fn a_secret_on_a_broken_line_is_not_printed() {
    let secret = secret_of("support");

    for line in [
        format!("secret = \"{secret}"),
        format!("secert = {secret:?}"),
        format!("secret = {{ value = {secret:?} }}"),
    ] {
        assert_names_line(&complaint(&format!("[agents.support]\n{line}")).await, 2);
    }
    assert_names_line(&complaint(&format!("[agents]\nsupport = {secret:?}")).await, 2);
}

#[tokio::test]
async fn a_rule_that_allows_everything_draws_a_warning() {
    let rule = "[[rules]]\nname = 'anything-goes'\nverdict = 'allow'";

    let printed = folder_with(&format!("{}{rule}", agent())).run(&["check"]).await.success();

    printed.assert_says("warning");
    printed.assert_contains("anything-goes");
    Sayso::start_with(rule).await.log().assert_contains("anything-goes");
}

#[tokio::test]
async fn one_from_each_asks_for_groups_only_when_none_is_named() {
    let rule =
        format!("{}[[rules]]\nname = 'both'\nverdict = 'ask'\none_from_each = true\n", agent());

    complaint(&rule).await.assert_contains("needs `groups`");

    let misspelt = complaint(&format!("{rule}groups = ['finanse']")).await;
    misspelt.assert_contains("finanse");
    misspelt.assert_lacks("needs `groups`");
}

#[tokio::test]
async fn a_file_in_utf_16_is_to_be_saved_again_and_not_replaced() {
    for mark in ["\u{FEFF}", ""] {
        let cli = Cli::in_new_folder();
        let text = format!("{mark}{}", agent());
        let bytes = Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
        std::fs::write(cli.path("sayso.toml"), bytes).expect("a written file");

        let complaint = cli.run(&["check"]).await.failure();

        complaint.assert_contains("save it as UTF-8");
        complaint.assert_lacks("init");
    }
}

#[tokio::test]
async fn months_are_never_taken_for_minutes_where_that_loses_records_or_a_cap() {
    for setting in [
        "audit.keep = '6m'",
        "audit.erase_arguments_after = '3 M'",
        "audit.erase_payloads_after = '3M'",
        "totals.calls = { window = '1M' }",
    ] {
        let complaint = complaint(&format!("{setting}\n{}", agent())).await;
        complaint.assert_contains("minutes or months");
        assert_names_line(&complaint, 1);
    }
    let clear = "audit.erase_arguments_after = '6months'\ntotals.calls = { window = '1m' }";
    folder_with(&format!("{clear}\n{}", agent())).run(&["check"]).await.success();
}

#[tokio::test]
async fn a_token_that_starts_with_bearer_gets_a_warning() {
    let cli = folder_with("agents.support.token = 'Bearer made-up-token-of-an-agent'");

    let checked = cli.run(&["check"]).await;

    checked.success();
    (checked.stdout + &checked.stderr).assert_contains("give the token alone");
}
