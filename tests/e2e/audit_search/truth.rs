//! The list says what happened, and an export says who made it and what it lacks.

use super::*;

/// The lines of the console's list, each without its details.
async fn lines(browser: &Browser, query: &str) -> Vec<String> {
    let page = browser.reads(&format!("/audit?{query}")).await;
    let lines = page.split("<summary>").skip(1).filter_map(|rest| rest.split("</summary>").next());
    lines.map(str::to_owned).collect()
}

#[tokio::test]
async fn the_giver_of_a_grant_is_not_listed_as_the_approver_of_a_later_call() {
    let rule = "[[rules]]\nname = 'refunds'\nverdict = 'ask'\ngrants = ['1h']";
    let app = Sayso::start_with(rule).await;
    let grant = json!({"decisions": {"0": {"action": "approve", "grant": "1h"}}});
    app.api(MIA).decides(&app.agent().asks(refund()).await, grant).await.json(200);
    app.agent().asks(refund()).await;

    let lines = lines(&app.console(ADA).await, "event=approved").await;

    lines[0].assert_contains(&format!(">a grant from {MIA}<"));
    lines[1].assert_contains(&format!(">{MIA}<"));
}

#[tokio::test]
async fn a_withdrawn_approval_is_marked_in_every_search_for_approvals() {
    let app = Sayso::start().await;
    app.agent().asks(lookup()).await;
    let request = app.agent().asks(batch(&["send_email", "close_ticket", "add_note"])).await;
    app.api(OTTO).approves_call(&request, "0").await;
    let stop = json!({"decisions": {"1": {"action": "reject"}}, "stop": true});
    app.api(MIA).decides(&request, stop).await.json(200);
    let (ada, auditor) = (app.console(ADA).await, app.api("auditor"));

    let approvals = lines(&ada, "event=approved").await;

    approvals[0].assert_contains("later withdrawn");
    approvals[1].assert_lacks("withdrawn");
    let page = auditor.gets("/audit?event=approved").await.json(200);
    assert_eq!(page["withdrawn"], json!([page["items"][1]["seq"]]));
    let csv = auditor.gets("/audit?event=approved&format=csv").await.text;
    assert_eq!(Vec::from_iter(csv.lines().map(|it| it.ends_with(",true"))), [false, false, true]);
    let listed = app.cli("auditor").run(&["audit", "list", "--event", "approved"]).await.success();
    let marks = listed.lines().map(|line| line.contains("approved (withdrawn)"));
    assert_eq!(Vec::from_iter(marks), [false, false, true]);
}

#[tokio::test]
async fn an_export_is_recorded_without_what_it_looked_for() {
    let app = Sayso::start().await;
    let mia = app.console(MIA).await;

    mia.reads("/audit/export/csv?tool=zebra&agent=&since=2020-01-01&when=args.zebra > 1").await;
    assert_eq!(mia.gets("/audit/export/csv?since=soon").await.status, 422);
    app.api("auditor").gets("/audit?format=csv&cursor=x").await.problem(422);
    let export = app.api("auditor").gets("/audit?format=jsonl&event=exported").await.text;

    let since = "2020-01-01T00:00:00.000000Z";
    json!(json_lines(&export)).assert_has(json!([
        {"actor": MIA, "detail": {"format": "csv", "filters": ["tool", "when"], "since": since}},
        {"actor": "token:auditor", "via": "admin", "detail": {"format": "jsonl"}},
    ]));
    export.assert_lacks("zebra");
}

#[tokio::test]
async fn a_partial_download_is_announced_and_is_not_called_a_broken_chain() {
    let app = Sayso::start_with(&format!("agents.support.viewers = ['{MIA}', '{VIC}']")).await;
    app.agent().asks(refund()).await;
    let cli = Cli::in_new_folder();

    for (person, is_partial, verdict) in [
        (MIA, false, "The audit chain is whole: "),
        (OTTO, true, "This file is partial. It has a gap at row 2"),
        (VIC, true, "Rows before 2 are not here"),
    ] {
        let browser = app.console(person).await;
        assert_eq!(browser.reads("/audit").await.contains(r#"id="partial""#), is_partial);
        cli.write("audit.jsonl", &browser.reads("/audit/export/jsonl").await);

        let output = cli.run(&["audit", "verify", "audit.jsonl"]).await;

        output.stdout.assert_contains(verdict);
        output.stdout.assert_lacks("broken");
        assert_eq!(output.code, Some(i32::from(person == OTTO)));
    }
}
