//! The audit log: what it records, how it is searched, and how tampering shows.

use crate::harness::*;

/// Leaves rows of several kinds, agents, tenants and actors, and no work in the background that
/// would add more.
async fn busy_day(app: &Sayso) -> Request {
    let quiet = json!({"callback": false, "tenant": "acme"});
    app.agent().asks(lookup().with(quiet.clone())).await;
    let refund = app.agent().asks(refund().with(quiet)).await;
    app.api(OTTO).tries_to_approve(&refund).await.problem(403);
    app.api(MIA).approves(&refund).await;
    app.api(OTTO).rejects(&app.agent_named("billing").asks(batch(&["send_email"])).await).await;
    refund
}

#[tokio::test]
async fn a_settling_row_answers_an_auditor_by_itself() {
    let app = Sayso::start().await;
    let request =
        app.agent().asks(refund().with(json!({"tenant": "acme", "requested_by": OTTO}))).await;

    app.api(MIA)
        .decides(&request, json!({"rest": {"action": "approve", "comment": "Photo checked"}}))
        .await
        .json(200);

    let rows = app.audited(&request, "approved").await;
    rows.assert_has(json!([{
        "agent": "support", "tenant": "acme", "request": request.id(), "call": "0",
        "tool": "issue_refund", "actor": MIA, "via": "person",
        "detail": {
            "arguments": {"order": 4192, "amount": 40_000}, "requested_by": OTTO,
            "comment": "Photo checked", "rules": ["refunds"],
            "voters": [{"person": MIA, "surface": "api", "tier": "manager"}],
        },
    }]));
    let detail = &rows[0]["detail"];
    assert!(detail["voters"][0]["at"].time() <= rows[0]["at"].time());
    assert_eq!(detail["arguments_digest"].text().len(), 64);
    let configured = app.api("auditor").lists("/audit?event=configured").await;
    configured[0]["detail"].to_string().assert_contains(detail["policy_digest"].text());
}

#[tokio::test]
async fn each_call_is_requested_once_and_settled_once() {
    let app = Sayso::start().await;
    let request = app
        .agent_named("billing")
        .asks(batch(&["get_order", "drop_table", "send_email", "close_ticket"]))
        .await;
    app.api(OTTO)
        .decides(&request, json!({"decisions": {"2": {"action": "reject"}}}))
        .await
        .json(200);

    app.api(OTTO).approves(&request).await;

    app.audited(&request, "requested")
        .await
        .assert_has(json!([{"call": "0"}, {"call": "1"}, {"call": "2"}, {"call": "3"}]));
    let approved = json!([
        {"call": "0", "via": "policy", "actor": null},
        {"call": "3", "via": "person", "actor": OTTO},
    ]);
    app.audited(&request, "approved").await.assert_has(approved);
    app.audited(&request, "rejected")
        .await
        .assert_has(json!([{"call": "1", "via": "policy"}, {"call": "2", "actor": OTTO}]));
    assert_eq!(app.history(&request).await.len(), 8);
}

#[tokio::test]
async fn a_changed_policy_is_recorded_without_its_secrets() {
    let mut app = Sayso::start().await;

    app.restart_with("rules = [{ name = 'freeze', verdict = 'deny' }]").await;

    let rows = app.api("auditor").lists("/audit?event=configured").await;
    let [before, after] = &rows.iter().map(Value::to_string).collect::<Vec<_>>()[..] else {
        panic!("{rows:?}")
    };
    before.assert_contains("args.amount <= 20000");
    after.assert_contains("freeze");
    for secret in [secret_of("support"), token_of("auditor")] {
        after.assert_lacks(secret.trim_start_matches("whsec_"));
    }
}

#[tokio::test]
async fn filters_pick_exactly_the_matching_rows() {
    let app = Sayso::start().await;
    let refund = busy_day(&app).await;
    let auditor = app.api("auditor");
    let all = auditor.lists("/audit").await;
    let assert_picks = async |query: String, wanted: &dyn Fn(&Value) -> bool| {
        let expected: Vec<_> = all.iter().filter(|row| wanted(row)).cloned().collect();
        assert!(!expected.is_empty() && expected.len() < all.len(), "{query} tells nothing apart");
        assert_eq!(auditor.lists(&format!("/audit?limit=2&{query}")).await, expected, "{query}");
    };

    for (field, value) in [
        ("agent", "billing"),
        ("tenant", "acme"),
        ("request", refund.id()),
        ("tool", "get_order"),
        ("actor", OTTO),
        ("event", "refused"),
    ] {
        assert_picks(format!("{field}={value}"), &|row| row[field] == value).await;
    }
    assert_picks(format!("actor={OTTO}&agent=support"), &|row| row["event"] == "refused").await;
    let noon = &all[all.len() / 2]["at"];
    assert_picks(format!("since={}", noon.text()), &|row| row["at"].time() >= noon.time()).await;
    assert_picks(format!("until={}", noon.text()), &|row| row["at"].time() < noon.time()).await;
}

#[tokio::test]
async fn a_filter_that_is_not_understood_is_refused_rather_than_ignored() {
    let app = Sayso::start().await;

    for query in [
        "evnet=approved",
        "event=aproved",
        "since=yesterday",
        "order=random",
        "cursor=nonsense",
        "limit=many",
    ] {
        app.api("auditor").gets(&format!("/audit?{query}")).await.problem(422);
    }
}

#[tokio::test]
async fn pages_in_either_order_make_up_one_chain() {
    let app = Sayso::start().await;
    busy_day(&app).await;
    let auditor = app.api("auditor");

    assert_eq!(auditor.gets("/audit?limit=3").await.json(200)["items"].items().len(), 3);
    let rows = auditor.lists("/audit?limit=3").await;
    let mut newest_first = auditor.lists("/audit?limit=3&order=desc").await;

    newest_first.reverse();
    assert_eq!(rows, newest_first);
    for (seq, pair) in (1..).zip(rows.windows(2)) {
        pair[1].assert_has(json!({"seq": seq + 1, "prev_hash": pair[0]["hash"]}));
        assert!(pair[0]["at"].time() <= pair[1]["at"].time());
    }
    let head = &rows[rows.len() - 1]["hash"];
    app.verify_audit()
        .await
        .assert_has(json!({"ok": true, "rows": rows.len(), "head": head, "first_bad_seq": null}));
}

#[tokio::test]
async fn the_database_refuses_to_change_or_delete_a_row() {
    let app = Sayso::start().await;
    busy_day(&app).await;

    for sql in [
        "UPDATE audit SET actor = 'ada@example.com' WHERE seq = 3",
        "DELETE FROM audit WHERE seq = 3",
    ] {
        app.database.execute(sql).await.expect_err(sql).to_string().assert_says("append-only");
    }
    assert_eq!(app.verify_audit().await["ok"], true);
}

#[tokio::test]
async fn verification_finds_the_first_row_that_was_tampered_with() {
    for change in [
        "actor = 'ada@example.com'",
        "event = 'rejected'",
        "tenant = NULL",
        "at = at + 1",
        "detail = replace(detail, '4192', '4193')",
        "detail = 'not JSON'",
        "hash = prev_hash",
    ] {
        let app = Sayso::start().await;
        let refund = busy_day(&app).await;
        let seq = &app.audited(&refund, "approved").await[0]["seq"];

        app.database.tamper(&format!("UPDATE audit SET {change} WHERE seq = {seq}")).await;

        app.verify_audit().await.assert_has(json!({"ok": false, "first_bad_seq": seq}));
        app.cli("auditor")
            .run(&["audit", "verify"])
            .await
            .failure()
            .assert_contains(&seq.to_string());
    }
}

#[tokio::test]
async fn verification_finds_a_missing_row() {
    for seq in [1, 4] {
        let app = Sayso::start().await;
        busy_day(&app).await;

        app.database.tamper(&format!("DELETE FROM audit WHERE seq = {seq}")).await;

        let verdict = app.verify_audit().await;
        assert!(
            verdict["ok"] == false
                && [json!(seq), json!(seq + 1)].contains(&verdict["first_bad_seq"]),
            "{verdict}"
        );
    }
}
