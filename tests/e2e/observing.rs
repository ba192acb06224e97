//! Rules and agents on trial.

use chrono::TimeDelta;

use crate::harness::*;

const ON_TRIAL: &str = r#"
    rules = [
      { name = "lookups", tools = ["get_*"], verdict = "allow" },
      { name = "no-salaries", tools = ["get_salary"], verdict = "deny", observe = true, viewers = ["ada@example.com"] },
      { name = "exports", tools = ["get_export", "send_email"], verdict = "ask", tier = "admin", observe = true },
      { name = "restarts", tools = ["restart"], verdict = "allow", observe = true },
    ]
"#;

fn observed_for_a_day() -> String {
    let until = (clock::now() + TimeDelta::days(1)).format("%F %R");
    format!("agents.support.observe_until = '{until}'\ntools.wipe.effect = 'destructive'")
}

#[tokio::test]
async fn an_observing_rule_changes_nothing_and_reports_what_it_would_have_done() {
    let app = Sayso::start_with(ON_TRIAL).await;

    let request =
        app.agent().asks(batch(&["get_salary", "get_export", "send_email", "restart"])).await;

    assert_eq!(request.statuses(), ["approved", "approved", "pending", "pending"]);
    assert_eq!(app.api(OTTO).approves(&request).await.statuses(), ["approved"; 4]);
    app.audited(&request, "requested").await[0]["detail"]
        .assert_has(json!({"observed": [{"rule": "no-salaries", "would": "deny"}]}));
    app.api(OTTO).gets("/stats").await.json(200).assert_has(json!({"observing_rules": [
        {"name": "exports", "matched": 2, "would_ask": 1, "unchanged": 1},
        {"name": "no-salaries", "would_deny": 1},
        {"name": "restarts", "would_allow": 1},
    ]}));
    let report = app.cli("ops").run(&["policy", "observed"]).await.success();
    report.assert_contains("For rule no-salaries, sayso would have denied 1 call.");
    let words = app.console(OTTO).await.reads_words_of(&request).await;
    words.assert_contains("The observing rule exports would have asked about this call.");
}

#[tokio::test]
async fn an_observed_agent_passes_what_would_be_asked_until_its_date() {
    let app = Sayso::start_with(&observed_for_a_day()).await;

    let request = app.agent().asks(batch(&["send_email", "get_order", "drop_table", "wipe"])).await;

    request.assert_has(json!({"calls": [
        {"status": "approved", "via": "observe", "by": []},
        {"status": "approved", "via": "policy"},
        {"status": "rejected"},
        {"status": "pending"},
    ]}));
    assert_eq!(app.agent_named("billing").asks(refund()).await.statuses(), ["pending"]);
    app.api("auditor").gets("/stats").await.json(200).assert_has(json!({
        "observed_agents": [{"name": "support", "would_ask": 1}],
        "passed": {"by_observing": 1, "by_people": 0},
    }));
    let freeze = json!({"reason": "Stop.", "tools": ["send_email"], "for": "1h"});
    app.api("ops").posts("/freezes", freeze).await.json(201);
    assert_eq!(app.agent().asks(batch(&["send_email"])).await.statuses(), ["rejected"]);

    app.advance(days(1)).await;
    assert_eq!(app.agent().asks(batch(&["send_email"])).await.statuses(), ["pending"]);
}

#[tokio::test]
async fn observing_is_conspicuous_and_only_the_file_can_set_it() {
    let key = format!("signing_key = 'whsk_{}='", "A".repeat(43));
    let app = Sayso::start_with(&format!("{key}\n{ON_TRIAL}\n{}", observed_for_a_day())).await;

    for text in [app.cli("ops").run(&["check"]).await.stderr, app.log()] {
        text.assert_contains("only observes \"support\"");
        text.assert_contains("\"exports\" only observes");
    }
    app.console(VIC).await.reads("/").await.assert_contains("approved unseen");
    let agent = json!({"name": "newcomer", "observe_until": "2100-01-01"});
    let refused = app.api("ops").posts("/agents", agent).await.problem(422);
    refused["detail"].text().assert_contains("observe_until");
}

#[tokio::test]
async fn the_date_is_read_however_toml_or_a_person_writes_it() {
    let cli = Cli::in_new_folder();
    for date in [
        "2027-01-15",
        "'2027-01-15'",
        "' 2027-1-15 '",
        "2027-01-15T01:00:00+01:00",
        "'2027-01-15 00:00'",
    ] {
        cli.write(
            "sayso.toml",
            &format!("[agents.a]\nsecret = '{}'\nobserve_until = {date}", secret_of("a")),
        );
        cli.run(&["check"]).await.stderr.assert_contains("until 2027-01-15 00:00 UTC");
    }
    for date in ["'01/02/2027'", "'14d'", "true"] {
        cli.write(
            "sayso.toml",
            &format!("[agents.a]\nsecret = '{}'\nobserve_until = {date}", secret_of("a")),
        );
        cli.run(&["check"]).await.failure().assert_contains("expected a date");
    }
}
