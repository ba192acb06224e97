//! Totals across restarts, reloads and erasure, and in a replay.

use super::*;

#[tokio::test]
async fn a_new_or_changed_total_starts_from_history_and_outlasts_a_kill() {
    let mut app = Sayso::start_with("limits.requests_per_second = 10000").await;
    app.agent().asks(to_ana(&[20_000])).await;
    app.advance(hours(30)).await;
    // These fill more than one page of the audit log.
    for _ in 0..11 {
        app.agent().asks(to_ana(&[1; 50])).await;
    }
    app.api(MIA).rejects(&app.agent().asks(to_ana(&[40_000])).await).await;

    app.reload_with(&capped("")).await;
    assert_eq!(anas_total(&app).await, "5.50");
    app.agent().asks(to_ana(&[100])).await;
    app.restart().await;
    assert_eq!(anas_total(&app).await, "6.50");
    app.restart_with("totals.refunded.window = '48h'").await;
    assert_eq!(anas_total(&app).await, "206.50");
}

#[tokio::test]
async fn a_replica_counts_for_a_total_that_only_another_has() {
    let old = Sayso::start().await;
    if old.database.url.starts_with("sqlite") {
        return eprintln!("Skipped: replicas need PostgreSQL.");
    }
    old.agent().asks(to_ana(&[100])).await;
    let new =
        Sayso::start_with(&format!("database = '{}'\n{}", old.database.url, capped(""))).await;

    old.agent().asks(to_ana(&[20_000, 20_000])).await;

    assert_eq!(anas_total(&new).await, "401.00");
}

#[tokio::test]
async fn erasure_lowers_no_total_and_no_total_holds_its_key() {
    let app = Sayso::start_with(&format!(
        "audit.erase_payloads_after = '1m'\ndefaults.valid_for = '1m'\ntools.issue_refund.redact = ['customer']\n{}",
        capped("")
    ))
    .await;
    let refund = refunds(&[(json!("zephyrine"), json!(20_000))]);
    for _ in 0..2 {
        app.agent().asks(&refund).await;
    }

    let erased = async || app.database.tables_holding("zephyrine").await.is_empty().then_some(());
    app.fast_forward(minutes(1), eventually("the erasure", erased)).await;

    assert_eq!(status_of(&app, refund).await, "pending");
}

#[tokio::test]
async fn a_replay_works_out_the_totals_and_the_time_as_they_were() {
    let app = Sayso::start().await;
    for amounts in [&[20_000][..], &[20_000, 20_000], &[100]] {
        app.agent().asks(to_ana(amounts)).await;
    }
    app.advance(hours(25)).await;
    app.agent().asks(to_ana(&[20_000])).await;
    let cli = app.cli("ops");
    let later = format!(
        r#"{{ name = "later", when = "now > timestamp('{}')", verdict = "deny" }}"#,
        clock::now().to_rfc3339()
    );
    let proposed = format!("database = '{}'\n{}", app.database.url, capped(&later));
    cli.write("proposed.toml", &proposed);

    let report = cli.run(&["policy", "replay", "--config", "proposed.toml", "--json"]).await.json();

    report.assert_has(json!({"replayed": 5, "changed": 2, "changes": [
        {"call": "0", "after": "ask", "rules": ["cap"]},
        {"call": "1", "after": "ask", "rules": ["cap"]},
    ]}));
}
