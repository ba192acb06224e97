//! `sayso policy suggest`, and the same on Insights.

use crate::harness::*;

const RULES: &str = r#"
    tools.wipe.effect = "destructive"
    [[rules]]
    name = "deploys"
    tools = ["deploy"]
    verdict = "ask"
    [[rules]]
    name = "cases"
    tools = ["close_case"]
    when = "tenant == 'hr'"
    verdict = "ask"
    viewers = ["ada@example.com"]
"#;

async fn approves(app: &Sayso, tool: &str, all: impl IntoIterator<Item = Value>) {
    let calls = all.into_iter().map(|arguments| json!({"tool": tool, "arguments": arguments}));
    app.api(ADA)
        .approves(&app.agent().asks(json!({"calls": calls.collect::<Value>()})).await)
        .await;
}

async fn suggestions(app: &Sayso) -> Value {
    app.cli("ops").run(&["policy", "suggest", "--json"]).await.json()
}

#[tokio::test]
async fn a_suggested_rule_saves_what_it_says_and_covers_nothing_that_anyone_objected_to() {
    let mut app = Sayso::start_with(RULES).await;
    let credit = |amount: i64| json!({"order": amount + 7, "amount": amount, "currency": "EUR"});
    approves(&app, "credit", (1..=12).map(|step| credit(step * 100))).await;
    app.api(MIA).rejects(&app.agent().asks(call("Credit", credit(1050))).await).await;
    app.api(MIA)
        .edits(&app.agent().asks(call("credit", credit(850))).await, &credit(840).to_string())
        .await;
    let commands = ["git status", "git status", "git status", "ls", "ls", "ls", "rm -rf build"];
    approves(&app, "Bash", commands.map(|command| json!({"command": command}))).await;
    for tool in ["wipe", "deploy"] {
        approves(&app, tool, vec![json!({}); 9]).await;
    }
    approves(&app, "mail", (0..9).map(|number| json!({"to": format!("{number}@example.com")})))
        .await;
    let before = app.cli("ops").read("sayso.toml");

    suggestions(&app).await.assert_has(json!([
        {"tool": "credit", "saved": 8, "prompts": 12, "approvers": [ADA], "open_arguments": ["order"], "wants_a_total": true},
        {"tool": "Bash", "saved": 6, "prompts": 7},
    ]));
    app.console(OTTO)
        .await
        .reads("/insights")
        .await
        .assert_contains("Would have saved 8 of 12 prompts");
    let printed = app.cli("ops").run(&["policy", "suggest"]).await.success();
    assert_eq!(app.cli("ops").read("sayso.toml"), before);

    app.reload_with(&format!("{RULES}\n{printed}")).await;
    let replayed = app.cli("ops").run(&["policy", "replay", "--json"]).await.json();
    assert_eq!(replayed["totals"]["ask to allow"], 8 + 6);
    for (tool, arguments, status) in [
        ("credit", credit(450), "approved"),
        ("credit", credit(840), "pending"),
        ("credit", credit(450).with(json!({"currency": "BTC"})), "pending"),
        ("credit", credit(450).with(json!({"iban": "DE02"})), "pending"),
        ("Bash", json!({"command": "ls"}), "approved"),
        ("Bash", json!({"command": "rm -rf build"}), "pending"),
    ] {
        assert_eq!(
            app.agent().asks(call(tool, arguments.clone())).await.statuses(),
            [status],
            "{arguments}"
        );
    }
    assert_eq!(suggestions(&app).await, json!([]));
}

#[tokio::test]
async fn an_old_or_hidden_rejection_still_rules_a_suggestion_out() {
    let app = Sayso::start_with(RULES).await;
    let hidden = call("close_case", json!({"id": 1})).with(json!({"tenant": "hr"}));
    app.api(ADA).rejects(&app.agent().asks(hidden).await).await;
    app.advance(days(40)).await;
    approves(&app, "close_case", (2..12).map(|id| json!({"id": id}))).await;

    assert_eq!(
        app.cli("ops").run(&["policy", "suggest", "--since", "7d", "--json"]).await.json(),
        json!([])
    );
    app.console(OTTO).await.reads("/insights").await.assert_lacks("Would have saved");
}

#[tokio::test]
async fn a_suggestion_holds_no_secret_and_keeps_to_each_calls_audience() {
    let app = Sayso::start_with(&format!("agents.support.viewers = ['{ADA}']\n{RULES}")).await;
    approves(&app, "rotate", vec![json!({"service": "payroll", "password": "correct-horse-7"}); 6])
        .await;
    app.agent_named("billing").asks(batch(&["ping"])).await;

    let adas = app.console(ADA).await.reads("/insights").await;

    adas.assert_contains("payroll");
    adas.assert_lacks("correct-horse");
    app.console(MIA).await.reads("/insights").await.assert_lacks("payroll");
}
