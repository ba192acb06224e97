//! The figures of `/admin/v1/stats`, for histories whose right answers are known.

use chrono::{TimeDelta, Timelike};
use futures_util::future::join_all;

use crate::harness::*;

const RULES: &str = r#"
    limits.requests_per_second = 1000
    rules = [
      { name = "anything", agents = ["billing"], verdict = "allow" },
      { name = "lookups", tools = ["get_*"], verdict = "allow" },
      { name = "no-drops", tools = ["drop_*"], verdict = "deny" },
      { name = "refunds", tools = ["issue_refund"], verdict = "ask" },
      { name = "restarts", tools = ["restart"], verdict = "ask", grants = ["always"] },
      { name = "payroll", tools = ["pay_salary"], verdict = "ask", viewers = ["ada@example.com"] },
    ]
"#;

async fn stats(app: &Sayso, holder: &str, query: &str) -> Value {
    app.api(holder).gets(&format!("/stats?{query}")).await.json(200)
}

fn sum(stats: &Value, verdict: &str) -> u64 {
    stats["series"].items().iter().filter_map(|slot| slot["verdicts"][verdict].as_u64()).sum()
}

#[tokio::test]
async fn every_way_that_a_call_can_end_is_counted_once() {
    let mut app = Sayso::start_with(RULES).await;
    let (agent, billing, mia) = (app.agent(), app.agent_named("billing"), app.api(MIA));
    billing.asks(batch(&["get_order", "wire_money", "drop_table"])).await;
    let claimed = mia.approves(&agent.asks(refund()).await).await;
    let unclaimed = mia.approves(&agent.asks(batch(&["Issue_Refund"])).await).await;
    app.api(ADA).rejects(&agent.asks(refund()).await).await;
    let lapsing = agent.asks(refund().with(json!({"expires_in": 240}))).await;
    agent.cancels(&agent.asks(batch(&["send_email"])).await).await.json(200);
    let grant = json!({"decisions": {"0": {"action": "approve", "grant": "always"}}});
    mia.decides(&agent.asks(batch(&["restart"])).await, grant).await.json(200);
    agent.asks(batch(&["restart", "restart", "restart"])).await;
    for _ in 0..2 {
        agent.submits_with_key("repeated", refund()).await;
        agent.claims(&claimed, "0", "worker").await.json(200);
    }
    for (request, status) in [(&claimed, "succeeded"), (&unclaimed, "failed")] {
        let reply = agent.reports(request, json!({"call": "0", "status": status})).await;
        assert_eq!(reply.status, 204);
    }
    app.advance_past(lapsing["expires_at"].time()).await;
    agent.gets(lapsing.id(), "?wait=10").await.json(200);
    app.restart().await;

    let stats = stats(&app, "auditor", "").await;

    stats.assert_has(json!({
        "calls": 13,
        "pending": 1,
        "verdicts": {"allow": 2, "ask": 10, "deny": 1},
        "outcomes": {
            "allowed": 2, "denied": 1, "granted": 3, "approved": 3, "rejected": 1, "expired": 1,
            "cancelled": 1, "rejection_rate": 0.2, "expiry_rate": 0.2,
        },
        "passed": {
            "total": 8, "by_people": 3, "by_grants": 3, "by_rules": 1, "by_blanket_rules": 1,
            "grant_share": 0.375, "blanket_share": 0.125,
        },
        "execution": {
            "approved": 8, "withdrawn": 0, "claimed": 1, "executed": 2, "failed": 1,
            "executed_unclaimed": 1,
        },
        "tools": [
            {"name": "issue_refund", "settled": 4, "rejection_rate": 0.25, "expiry_rate": 0.25},
            {"name": "restart", "settled": 4, "granted": 3, "rejection_rate": 0.0},
            {"name": "send_email", "cancelled": 1, "rejection_rate": null},
        ],
        "rules": [
            {"name": "refunds", "approved": 2, "rejected": 1, "expired": 1},
            {"name": "restarts", "approved": 1, "granted": 3},
            {"name": "anything", "allowed": 2},
            {"name": null, "cancelled": 1},
            {"name": "lookups", "allowed": 1},
            {"name": "no-drops", "denied": 1},
        ],
        "reviewers": [
            {"person": MIA, "decisions": 3, "approved": 3, "signs": null},
            {"person": ADA, "decisions": 1, "rejected": 1},
        ],
        "truncated": [],
    }));
    assert_eq!(["allow", "ask", "deny"].map(|verdict| sum(&stats, verdict)), [2, 10, 1]);
}

#[tokio::test]
async fn the_time_to_decide_runs_from_the_submission_and_is_rounded_up() {
    let app = Sayso::start().await;
    let request = app.agent().asks(refund()).await;
    // Thirteen minutes pass.
    let created = request["created_at"].text();
    let earlier = request["created_at"].time() - TimeDelta::minutes(13);
    let backdate = format!("replace(record, '{created}', '{}')", earlier.to_rfc3339());
    app.database.execute(&format!("UPDATE requests SET record = {backdate}")).await.unwrap();

    app.api(MIA).approves(&request).await;

    stats(&app, "auditor", "").await.assert_has(json!({
        "time_to_decide": {"median_seconds": 900, "p90_seconds": 900},
        "reviewers": [{"approved": 1, "fast": 0}],
    }));
}

#[tokio::test]
async fn signs_appear_with_the_twentieth_request_however_many_calls_each_holds() {
    let app = Sayso::start_with(RULES).await;
    let approve = async || app.api(MIA).approves(&app.agent().asks(batch(&["a", "b"])).await).await;
    let reviewer = async || stats(&app, "auditor", "").await["reviewers"][0].clone();
    for _ in 0..19 {
        approve().await;
    }
    reviewer().await.assert_has(json!({"decisions": 19, "signs": null}));

    approve().await;
    reviewer().await.assert_has(json!({"signs": ["fast_approvals", "never_rejects"]}));

    app.api(MIA).edits(&app.agent().asks(refund()).await, r#"{"amount":1}"#).await;
    reviewer().await.assert_has(json!({"edited": 1, "signs": ["fast_approvals"]}));
}

#[tokio::test]
async fn filters_and_narrowed_tokens_count_only_their_own() {
    let tokens = "tokens.acme = { scopes = ['read'], tenants = ['acme'] }
                  tokens.books = { scopes = ['read'], agents = ['billing'] }";
    let app = Sayso::start_with(&format!("{RULES}\n{tokens}")).await;
    let senders = [
        ("support", json!("acme"), 1),
        ("support", json!("globex"), 2),
        ("support", Value::Null, 4),
        ("billing", json!("acme"), 8),
    ];
    for (agent, tenant, count) in senders {
        let (agent, submission) =
            (app.agent_named(agent), lookup().with(json!({"tenant": tenant})));
        join_all((0..count).map(|_| agent.asks(&submission))).await;
    }

    for (holder, query, calls) in [
        ("auditor", "", 15),
        ("auditor", "agent=support", 7),
        ("auditor", "tenant=acme", 9),
        ("auditor", "tenant=acme&agent=support", 1),
        ("acme", "", 9),
        ("acme", "tenant=globex", 0),
        ("books", "", 8),
        ("books", "agent=support", 0),
    ] {
        assert_eq!(stats(&app, holder, query).await["calls"], calls, "{holder}: {query}");
    }
}

#[tokio::test]
async fn a_person_learns_nothing_of_requests_that_they_may_not_see() {
    let mut app = Sayso::start_with(RULES).await;
    let blank = stats(&app, MIA, "since=2020-01-01&until=2120-01-01").await;
    app.api(ADA).approves(&app.agent().asks(batch(&["pay_salary", "get_order"])).await).await;
    let later_hidden = app.agent().asks(batch(&["issue_refund", "send_email", "send_fax"])).await;
    app.api(ADA).approves_call(&later_hidden, "1").await;
    let tools = ["issue_refund", "send_email", "send_fax"].map(|name| json!({"name": name}));
    stats(&app, MIA, "").await.assert_has(json!({"calls": 4, "tools": tools}));

    app.reload_with("agents.support.viewers = ['ada@example.com']").await;
    app.api(ADA).approves_call(&later_hidden, "2").await;

    assert_eq!(stats(&app, MIA, "since=2020-01-01&until=2120-01-01").await, blank);
    for holder in [ADA, "auditor"] {
        stats(&app, holder, "").await.assert_has(json!({"calls": 5, "pending": 1}));
    }
}

#[tokio::test]
async fn a_period_is_whole_hours_and_a_bad_one_is_refused() {
    let app = Sayso::start().await;
    let created = app.agent().asks(lookup()).await["created_at"].time();
    let hour = created.format("%Y-%m-%dT%H:00:00Z");

    let week = stats(&app, "auditor", "").await;
    assert_eq!(week.span("since", "until").num_hours(), 7 * 24 + 1);
    assert_eq!((week["until"].time().minute(), &week["step_seconds"]), (0, &json!(86_400)));
    assert_eq!(stats(&app, "auditor", &format!("until={hour}")).await["calls"], 0);
    assert_eq!(stats(&app, "auditor", &format!("since={hour}")).await["calls"], 1);
    let morning = "since=2020-03-01T09:59:00Z&until=2020-03-01T10:01:00Z";
    stats(&app, "auditor", morning).await.assert_has(json!({
        "until": "2020-03-01T11:00:00.000000Z",
        "series": [{"start": "2020-03-01T09:00:00.000000Z"}, {"start": "2020-03-01T10:00:00.000000Z"}],
        "time_to_decide": {"median_seconds": null},
    }));
    let ages = stats(&app, "auditor", "since=9000y&until=9999-12-31").await;
    assert!(ages["series"].items().len() <= 92 && sum(&ages, "allow") == 1, "{ages}");
    for (query, cause) in [
        ("since=soon", "since: expected a date"),
        ("since=1d&until=2d", "must be before until"),
        ("tool=get_order", "unknown field"),
    ] {
        let problem = app.api("auditor").gets(&format!("/stats?{query}")).await.problem(422);
        problem["detail"].text().assert_contains(cause);
    }
}

#[tokio::test]
async fn made_up_tool_names_fill_one_table_and_leave_the_totals_whole() {
    let app = Sayso::start().await;
    let names = Vec::from_iter((0..50).map(|number| format!("tool_{number}")));
    let names = Vec::from_iter(names.iter().map(String::as_str));
    for tools in [&names[..], &["z\0", "z\\u0000"]] {
        app.api(ADA).rejects(&app.agent().asks(batch(tools)).await).await;
    }

    let stats = stats(&app, "auditor", "").await;

    stats.assert_has(json!({"outcomes": {"rejected": 52}, "truncated": ["tools"]}));
    assert_eq!((stats["tools"].items().len(), &stats["tools"][0]["settled"]), (50, &json!(2)));
}

#[tokio::test]
async fn the_page_draws_what_its_visitor_may_see_and_keeps_a_tools_name_as_text() {
    let app = Sayso::start_with(RULES).await;
    let (mia, ada) = (app.console(MIA).await, app.console(ADA).await);
    mia.reads("/insights").await.assert_contains("No calls in this period");
    app.api(ADA).rejects(&app.agent().asks(batch(&["pay_salary", "<img src=x>"])).await).await;

    let partial = mia.reads("/insights").await;
    partial.assert_contains("Ask 1");
    partial.assert_lacks("pay_salary");
    let page = ada.reads("/insights?since=24h&agent=support&tenant=").await;
    for part in ["pay_salary", "img src=x", "Ask 2", "100%", "Too few to tell"] {
        page.assert_contains(part);
    }
    page.assert_lacks("<img src=x>");
    assert_eq!(ada.gets("/insights?since=soon").await.status, 422);
}

#[tokio::test]
async fn a_call_counts_under_the_rule_that_asked_from_the_moment_it_does() {
    let app = Sayso::start_with("tools.get_and_purge.effect = 'destructive'").await;
    for _ in 0..3 {
        app.agent().asks(refund()).await;
    }
    let edited = app.agent().asks(refund()).await;
    app.api(MIA).edits(&edited, r#"{"order":4192,"amount":8000}"#).await;
    app.api(MIA).approves(&app.agent().asks(batch(&["get_and_purge"])).await).await;

    stats(&app, "auditor", "").await.assert_has(json!({"rules": [
        {"name": "refunds", "calls": 4, "asked": 4, "pending": 3, "settled": 1, "approved": 1},
        {"name": null, "calls": 1, "asked": 1, "approved": 1},
    ]}));
    app.console(MIA)
        .await
        .reads_cells("/insights")
        .await
        .assert_contains("refunds 4 0 0 4 3 1 0 0 0 0 0");
}

#[tokio::test]
async fn approving_many_requests_at_once_is_a_sign_however_long_they_waited() {
    let app = Sayso::start_with(RULES).await;
    let agent = app.agent();
    let requests = join_all((0..48).map(|_| agent.asks(refund()))).await;
    app.advance(minutes(1)).await;

    let mia = app.api(MIA);
    join_all(requests[..24].iter().map(|request| mia.approves(request))).await;
    for request in &requests[24..] {
        app.api(ADA).approves(request).await;
        app.advance(seconds(3)).await;
    }

    stats(&app, "auditor", "").await.assert_has(json!({"reviewers": [
        {"person": ADA, "approved": 24, "fast": 0, "in_bursts": 0, "signs": ["never_rejects"]},
        {"person": MIA, "approved": 24, "fast": 0, "signs": ["fast_approvals", "never_rejects"]},
    ]}));
}
