//! Replicas that differ or fall behind. SQLite takes one server, so most of these need PostgreSQL.

use crate::harness::*;

const STRICTER: &str =
    "[[rules]]\nname = 'refunds'\ntools = ['issue_refund']\nverdict = 'ask'\ntier = 'admin'";

#[tokio::test]
async fn an_old_replica_leaves_the_callbacks_of_an_agent_that_it_does_not_know() {
    let old = Sayso::start().await;
    let Some(new) = old.replica_with("agents.sales.resume_url = '$RESUME/sales'").await else {
        return;
    };
    let sales = new.agent_named("sales");
    let mut requests = Vec::new();
    for _ in 0..8 {
        requests.push(sales.asks(refund()).await);
    }

    for request in &requests {
        old.api(MIA).approves(request).await;
    }

    for request in &requests {
        sales.awaits(request, "delivery", "delivered").await;
    }
}

#[tokio::test]
async fn an_old_replica_keeps_to_the_terms_that_a_newer_one_set() {
    let old = Sayso::start().await;
    let before = old.agent().asks(refund()).await;
    let Some(new) = old.replica_with(STRICTER).await else { return };
    let after = new.agent().asks(refund()).await;
    let path = format!("/requests/{}", before.id());
    let is_followed =
        async || new.api("ops").gets(&path).await.text.contains("admin").then_some(());
    eventually("the new terms", is_followed).await;

    for request in [&before, &after] {
        old.api(MIA).tries_to_approve(request).await.problem(403);
        let edit = json!({"decisions": {"0": {"action": "edit", "arguments": {"amount": 30_000}}}});
        old.api(ADA).decides(request, edit).await.problem(503);
        assert_eq!(old.api(ADA).approves(request).await.statuses(), ["approved"]);
    }
}

#[tokio::test]
async fn a_worker_that_lost_its_lease_changes_nothing() {
    let app = Sayso::start().await;
    app.resume.answers_next([Answer::Slow(seconds(1))]);
    let request = app.agent().asks(lookup()).await;
    app.resume.next_try().await;

    app.database.execute("UPDATE lanes SET holder = 'another replica'").await.unwrap();

    let has_noticed = async || app.log().contains("has taken over").then_some(());
    eventually("the refusal", has_noticed).await;
    assert_eq!(app.history(&request).await, ["requested", "approved"]);
}

#[tokio::test]
async fn a_server_stops_writing_once_a_newer_release_has_raised_the_format() {
    let app = Sayso::start().await;
    let request = app.agent().asks(refund()).await;

    app.database.execute("UPDATE audit_head SET format = format + 1").await.unwrap();

    app.api(MIA).tries_to_approve(&request).await.problem(503);
    app.get_without_credentials("/readyz").await.problem(503);
    app.log().assert_contains("a newer sayso");
}

#[tokio::test]
async fn a_job_or_request_that_cannot_be_read_holds_up_only_itself() {
    let mut app = Sayso::start().await;
    let expiring = || refund().with(json!({"expires_in": 60}));
    let (broken, sound) = (app.agent().asks(expiring()).await, app.agent().asks(expiring()).await);
    app.kill().await;
    let damage = format!(
        "UPDATE requests SET record = '{{}}' WHERE id = '{}';
         INSERT INTO jobs (id, request, task, lane, party, due_at, priority)
         VALUES ('later', '', '\"a_task_of_a_later_release\"', 'l', 'p', 0, 1)",
        broken.id()
    );
    app.database.execute(&damage).await.unwrap();
    app.advance(seconds(61)).await;

    app.restart().await;

    assert_eq!(app.resume.hears().await.id(), sound.id());
    assert_eq!(app.api("auditor").lists("/requests").await.len(), 1);
    app.get_without_credentials("/metrics")
        .await
        .text
        .assert_contains("sayso_unreadable_records 2");
    app.log().assert_contains(broken.id());
}
