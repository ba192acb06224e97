//! `[totals]`: budgets, first times, and "only after that".

mod airline;
mod history;
mod judging;
mod showing;

use crate::harness::*;

/// Refunds up to 200 EUR are automatic, until a customer has had 500 EUR in a day.
fn capped(more_rules: &str) -> String {
    format!(
        r#"
        limits.requests_per_second = 10000
        tools.issue_refund.fields.amount = {{ as = "money", currency = "EUR", minor_units = true }}
        totals.refunded = {{ tools = ["issue_refund"], sum = "args.amount", per = "args.customer", window = "24h" }}
        rules = [
          {{ name = "small", tools = ["issue_refund"], when = "args.amount <= 20000", verdict = "allow" }},
          {{ name = "cap", tools = ["issue_refund"], when = "totals.refunded > 50000", verdict = "ask", tier = "manager" }},
          {more_rules}
        ]
        "#
    )
}

fn refunds(calls: &[(Value, Value)]) -> Value {
    let call = |(customer, amount): &(Value, Value)| json!({"tool": "issue_refund", "arguments": {"customer": customer, "amount": amount}});
    json!({"calls": calls.iter().map(call).collect::<Value>(), "callback": false})
}

fn to_ana(amounts: &[i64]) -> Value {
    refunds(&Vec::from_iter(amounts.iter().map(|amount| (json!("ana"), json!(amount)))))
}

async fn status_of(app: &Sayso, submission: Value) -> String {
    app.agent().asks(submission).await.statuses().join(" ")
}

/// Ana's total so far, as the card of a further refund would give it.
async fn anas_total(app: &Sayso) -> String {
    let probe = app.agent().asks(to_ana(&[100_000])).await;
    let shown = app.api("auditor").gets(&format!("/requests/{}", probe.id())).await.json(200);
    app.agent().cancels(&probe).await.json(200);
    let words = shown["calls"][0]["review"]["totals"][0].text();
    let euros = words.split(' ').nth(1).expect("a figure").replace(',', "");
    format!("{:.2}", euros.parse::<f64>().expect(words) - 1000.0)
}
