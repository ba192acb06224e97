//! Searching the audit log with a condition, and exporting the matches.

mod dates;
mod explorer;
mod export;
mod truth;
mod when;

use crate::harness::*;

const LARGE_REFUNDS: &str = "event=approved&tool=issue_refund&since=7d&when=args.amount > 10000";

/// Approved refunds of 5,000, 15,000, 40,000 and "50000", a rejected one and a lookup.
async fn refunds(app: &Sayso) {
    let of = |amount: Value| call("issue_refund", json!({"amount": amount}));
    let billing = app.agent_named("billing");
    billing.asks(lookup()).await;
    billing.asks(of(json!(5000))).await;
    billing.asks(of(json!(15_000))).await;
    app.api(MIA).approves(&billing.asks(of(json!(40_000))).await).await;
    app.api(ADA).approves(&billing.asks(of(json!("50000"))).await).await;
    app.api(MIA).rejects(&billing.asks(of(json!(90_000))).await).await;
}

/// Pads a new log up to row `last`, with rows whose hashes are not valid.
async fn pad_to(app: &Sayso, last: u32) {
    let sql = format!(
        "WITH RECURSIVE n(i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM n WHERE i < {last})
         INSERT INTO audit (seq, at, event, detail, prev_hash, hash)
         SELECT i, (SELECT at FROM audit_head), 'escalated', '{{}}', '', '' FROM n;
         UPDATE audit_head SET seq = {last}"
    );
    app.database.execute(&sql).await.expect("padding");
}

fn amounts(rows: &[Value]) -> Value {
    rows.iter().map(|row| row["detail"]["arguments"]["amount"].clone()).collect()
}

fn json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).expect("a row")).collect()
}
