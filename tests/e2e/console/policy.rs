//! The Policy page.

use super::*;

const POLICY: &str = r#"
    groups.leads.tier = "manager"
    agents.billing.viewers = ["ada@example.com"]
    totals.paid = { tools = ["pay"], sum = "args.amount", window = "24h" }
    people = [
      { email = "otto@example.com", tier = "operator", groups = ["leads"] },
      { email = "mia@example.com", tier = "manager", groups = ["finance"] },
      { email = "ada@example.com", tier = "admin", groups = ["board"] },
      { email = "vic@example.com", tier = "viewer", groups = ["finance"] },
    ]
    rules = [
      { name = "pay", tools = ["pay"], verdict = "allow" },
      { name = "cap", tools = ["pay"], when = "totals.paid > 100", verdict = "ask", tier = "manager" },
      { name = "wires", agents = ["support"], tools = ["wire"], verdict = "ask", groups = ["finance"], escalate = { after = "1h", groups = ["board"] } },
      { name = "night", tools = ["page"], when = "now.getHours('Europe/Berlin') < 8", verdict = "deny" },
    ]
"#;

#[tokio::test]
async fn it_names_who_can_really_decide() {
    let app = Sayso::start_with(POLICY).await;

    let page = app.console(VIC).await.reads_cells("/policy").await;

    for words in [
        "For support: ada@example.com, mia@example.com and otto@example.com",
        "For billing: ada@example.com",
        "Who can decide mia@example.com Escalates after 1h, adding board",
        "Who can then ada@example.com and mia@example.com",
        "manager, through leads",
        "lowest first: viewer, operator, manager, admin",
        "all must be met",
        "No rule can allow a destructive call",
    ] {
        page.assert_contains(words);
    }
}

#[tokio::test]
async fn a_call_can_be_tried_and_leaves_no_trace() {
    let app = Sayso::start_with(POLICY).await;
    let vic = app.console(VIC).await;
    let pay = [("tool", "pay"), ("args", r#"{"amount": 5}"#), ("requested_by", "Mia@example.com")];
    for (fields, status, words) in [
        (&pay[..], 200, ">allow<"),
        (
            &[pay[0], pay[1], pay[2], ("totals", "paid=101")],
            200,
            "<dd>ada@example.com and otto@example.com</dd>",
        ),
        (&[("tool", "page"), ("now", "2027-07-01 05:59")], 200, ">deny<"),
        (&[("tool", "page"), ("now", "2027-07-01 06:00")], 200, "its condition is false"),
        (&[("tool", "pay"), ("args", "{")], 422, "Arguments:"),
        (&[("tool", "pay"), ("totals", "spent=1")], 422, "the choices are paid"),
    ] {
        let reply = vic.posts("/policy", &[&[("agent", "support")], fields].concat()).await;
        assert_eq!(reply.status, status);
        reply.text.split("<h2>Rules</h2>").next().unwrap().assert_contains(words);
    }
    assert!(app.api("auditor").lists("/requests").await.is_empty());
}
