//! The agent gateway: who may call it, repeats, waiting, cancelling and limits.

use std::collections::HashSet;
use std::time::Instant;

use futures_util::future::join_all;
use reqwest::Method;

use crate::harness::*;

#[tokio::test]
async fn a_call_waits_for_a_person_and_comes_back_decided() {
    let app = Sayso::start().await;
    let submission = json!({
        "calls": [{
            "id": "call_1", "tool": "issue_refund", "arguments": {"amount": 40_000},
            "reason": "Arrived broken",
        }],
        "summary": "Refund for order 4192", "thread": "conv-42", "run": "run-7",
        "parent_run": "run-1", "tenant": "acme", "requested_by": OTTO,
        "state": {"step": [1, "two"]},
    });

    let request = app.agent().asks(&submission).await;
    request.assert_has(submission.clone());
    request.assert_has(json!({
        "agent": "support", "status": "pending", "decided_at": null, "notice": {"status": "none"},
    }));
    request
        .only_call()
        .assert_has(json!({"status": "pending", "revision": 1, "rules": ["refunds"]}));
    assert!(request.id().starts_with("req_"));
    assert_eq!(request.span("created_at", "expires_at").num_hours(), 24);

    let approval = json!({"action": "approve", "comment": "Shipping is not refunded"});
    app.api(MIA).decides(&request, json!({"decisions": {"call_1": approval}})).await.json(200);

    let decided = app.resume.hears().await;
    decided.assert_has(submission.with(json!({"id": request.id(), "stop": false})));
    let call = decided.only_call();
    call.assert_has(
        json!({"status": "approved", "via": "person", "by": [MIA], "comment": approval["comment"]}),
    );
    call["message"].text().assert_contains(MIA);
    call["message"].text().assert_contains("Shipping is not refunded");
    assert_eq!(decided.span("decided_at", "valid_until").num_hours(), 24);
    app.agent().awaits(&request, "delivery", "delivered").await;
}

#[tokio::test]
async fn only_a_fresh_signature_of_a_known_agent_is_accepted() {
    let app = Sayso::start().await;

    app.agent().signing_with(secret_of("billing")).submits(refund()).await.problem(401);
    app.agent_named("nobody").submits(refund()).await.problem(401);
    for clock_error in [-310, 310] {
        app.agent().with_clock_off_by(clock_error).submits(refund()).await.problem(401);
    }
    let signed = || app.agent().signed(Method::POST, "/requests", "key", refund().to_string());
    Reply::to(signed().body(lookup().to_string())).await.problem(401);
    for header in ["webhook-id", "webhook-timestamp", "webhook-signature"] {
        let (client, request) = signed().build_split();
        let mut request = request.expect("a request");
        request.headers_mut().remove(header);
        Reply::to(reqwest::RequestBuilder::from_parts(client, request)).await.problem(401);
    }
    assert!(app.api("auditor").lists("/requests").await.is_empty());

    for clock_error in [-280, 280] {
        app.agent().with_clock_off_by(clock_error).asks(refund()).await;
    }
}

#[tokio::test]
async fn a_signature_for_one_route_does_not_open_another() {
    let app = Sayso::start().await;
    let (request, other) = (
        app.agent().asks(refund().with(json!({"run": "r"}))).await,
        app.agent().asks(refund()).await,
    );
    let (id, other) = (request.id(), other.id());

    for (method, path, signed_for, body) in [
        (Method::POST, format!("/requests/{id}/cancel"), format!("get:{id}"), String::new()),
        (Method::POST, format!("/requests/{id}/cancel"), format!("cancel:{other}"), String::new()),
        (Method::GET, format!("/requests/{id}"), format!("get:{other}"), String::new()),
        (Method::POST, "/cancel".into(), "some-key".into(), json!({"run": "r"}).to_string()),
        (Method::POST, "/requests".into(), format!("get:{id}"), refund().to_string()),
        (Method::POST, "/requests".into(), "dotted.key".into(), refund().to_string()),
    ] {
        Reply::to(app.agent().signed(method, &path, &signed_for, body)).await.problem(401);
    }
    assert_eq!(app.api("auditor").lists("/requests?status=pending").await.len(), 2);
}

#[tokio::test]
async fn both_secrets_work_while_rotating_and_the_old_one_not_after() {
    let (old, new) = (secret_of("last year"), secret_of("support"));
    let mut app = Sayso::start_with(&format!("agents.support.secret = [{new:?}, {old:?}]")).await;

    app.agent().asks(refund()).await;
    app.agent().signing_with(old.clone()).asks(lookup()).await;
    let callback = app.resume.next_try().await;
    assert!(callback.is_signed_with(&old) && callback.is_signed_with(&new));

    app.restart_with(&format!("agents.support.secret = {new:?}")).await;
    app.agent().signing_with(old).submits(lookup()).await.problem(401);
}

#[tokio::test]
async fn a_key_names_one_request_of_one_agent() {
    let app = Sayso::start().await;
    let request = Request(app.agent().submits_with_key("key", refund()).await.json(201));

    app.agent()
        .submits_with_key("key", refund())
        .await
        .json(200)
        .assert_has(json!({"id": request.id(), "status": "pending"}));
    app.agent().submits_with_key("key", lookup()).await.problem(409);
    app.agent().submits_with_key("key", format!("{} ", refund())).await.problem(409);
    assert_ne!(
        app.agent_named("billing").submits_with_key("key", refund()).await.json(201)["id"],
        request["id"]
    );

    app.api(MIA).rejects(&request).await;
    app.agent()
        .submits_with_key("key", refund())
        .await
        .json(200)
        .assert_has(json!({"id": request.id(), "status": "decided"}));
    assert_eq!(app.agent().asks(refund()).await.statuses(), ["pending"]);
}

#[tokio::test]
async fn an_agent_cannot_see_or_cancel_the_requests_of_another() {
    let app = Sayso::start().await;
    let request = app.agent().asks(refund().with(json!({"thread": "t"}))).await;
    let billing = app.agent_named("billing");

    let foreign = billing.gets(request.id(), "").await.problem(404);
    assert_eq!(foreign["code"], billing.gets("req_unknown", "").await.problem(404)["code"]);
    billing.cancels(&request).await.problem(404);
    assert_eq!(
        billing.cancels_all(json!({"thread": "t"})).await.json(200),
        json!({"cancelled": []})
    );
    assert_eq!(app.statuses(&request).await, ["pending"]);
}

#[tokio::test]
async fn a_long_poll_is_held_until_the_whole_request_is_decided() {
    let app = Sayso::start().await;
    let agent = app.agent_named("billing");
    let request = agent.asks(batch(&["send_email", "close_ticket"])).await;

    let start = Instant::now();
    assert_eq!(agent.gets(request.id(), "?wait=1").await.json(200)["status"], "pending");
    assert!(start.elapsed() >= seconds(1));

    // The client gives up before 60 s, so only being woken passes.
    let (reply, _) = tokio::join!(agent.gets(request.id(), "?wait=60"), async {
        app.api(OTTO).approves_call(&request, "1").await;
        a_quiet_moment().await;
        app.api(OTTO).rejects(&request).await
    });
    assert_eq!(Request(reply.json(200)).statuses(), ["rejected", "approved"]);
    assert_eq!(agent.gets(request.id(), "?wait=60").await.json(200)["delivery"]["status"], "none");
    agent.gets(request.id(), "?wait=soon").await.problem(422);
}

#[tokio::test]
async fn a_long_poll_ends_at_the_deadline() {
    let app = Sayso::start().await;
    let request = app.agent().asks(refund().with(json!({"expires_in": 10}))).await;

    // The deadline is early in the wait, so the client gives up unless the deadline ends it.
    let agent = app.agent();
    let (reply, ()) = tokio::join!(agent.gets(request.id(), "?wait=60"), async {
        a_quiet_moment().await;
        app.advance(seconds(8)).await;
    });

    let expired = Request(reply.json(200));
    expired.only_call().assert_has(json!({"status": "expired", "via": "expiry"}));
}

#[tokio::test]
async fn an_agent_that_cancels_is_not_called_back() {
    let app = Sayso::start().await;
    let request = app.agent().asks(refund()).await;

    for _repeat in 0..2 {
        let cancelled = app.agent().cancels(&request).await.json(200);
        cancelled.assert_has(
            json!({"status": "decided", "calls": [{"status": "cancelled", "via": "agent"}]}),
        );
    }
    app.api(MIA).tries_to_approve(&request).await.problem(409);

    a_quiet_moment().await;
    assert!(app.resume.tries().is_empty());
    assert_eq!(app.agent().reads(&request).await["delivery"]["status"], "none");
    app.audited(&request, "cancelled").await.assert_has(json!([{"via": "agent"}]));
}

#[tokio::test]
async fn cancelling_a_run_takes_its_sub_agents_with_it() {
    let app = Sayso::start().await;
    let ask = async |context| app.agent().asks(refund().with(context)).await;
    let parent = ask(json!({"run": "parent"})).await;
    let child = ask(json!({"run": "child", "parent_run": "parent"})).await;
    let grandchild = ask(json!({"run": "grandchild", "parent_run": "child"})).await;
    let sibling = ask(json!({"run": "sibling", "parent_run": "parent"})).await;
    let chat = ask(json!({"run": "other", "thread": "conv-1"})).await;
    let cancel = async |scope| {
        let reply = app.agent().cancels_all(scope).await.json(200);
        reply["cancelled"].items().iter().map(|id| id.text().to_owned()).collect::<HashSet<_>>()
    };
    let ids = |requests: &[&Request]| {
        requests.iter().map(|request| request.id().to_owned()).collect::<HashSet<_>>()
    };

    app.agent().cancels_all(json!({})).await.problem(422);
    assert_eq!(cancel(json!({"run": "child"})).await, ids(&[&child, &grandchild]));
    assert_eq!(cancel(json!({"run": "parent"})).await, ids(&[&parent, &sibling]));
    assert_eq!(app.statuses(&grandchild).await, ["cancelled"]);
    assert_eq!(app.statuses(&chat).await, ["pending"]);
    assert_eq!(cancel(json!({"thread": "conv-1"})).await, ids(&[&chat]));
}

#[tokio::test]
async fn a_body_over_the_limit_is_refused() {
    let app = Sayso::start_with("limits.body_bytes = 2000").await;

    app.agent().asks(format!("{:<2000}", refund().to_string())).await;
    app.agent().submits(format!("{:<2001}", refund().to_string())).await.problem(413);
}

#[tokio::test]
async fn an_agent_with_too_much_pending_waits_for_a_decision() {
    let app = Sayso::start_with("limits.pending_per_agent = 2").await;
    let first = Request(app.agent().submits_with_key("first", refund()).await.json(201));
    app.agent().asks(refund()).await;

    app.agent().submits(refund()).await.problem(429);
    app.agent().submits_with_key("first", refund()).await.json(200);
    app.agent_named("billing").asks(refund()).await;

    app.api(MIA).rejects(&first).await;
    app.agent().asks(refund()).await;
}

#[tokio::test]
async fn the_rate_limit_counts_only_an_agents_own_signed_requests() {
    let app = Sayso::start_with("limits.requests_per_second = 2").await;
    let burst = async |agent: Agent| join_all((0..30).map(|_| agent.submits(refund()))).await;

    for forged in burst(app.agent_named("billing").signing_with(secret_of("impostor"))).await {
        forged.problem(401);
    }
    let (accepted, refused): (Vec<_>, Vec<_>) =
        burst(app.agent()).await.into_iter().partition(|reply| reply.status == 201);
    assert!(!accepted.is_empty() && !refused.is_empty(), "{} accepted", accepted.len());
    for reply in refused {
        reply.problem(429);
    }
    app.agent_named("billing").asks(refund()).await;
}

#[tokio::test]
async fn under_load_exactly_the_accepted_requests_are_stored() {
    let app = Sayso::start().await;
    let (agent, start) = (app.agent_named("billing"), Instant::now());
    let submitter = async |submission: Value| {
        let mut accepted = Vec::new();
        while start.elapsed() < seconds(10) {
            let reply = agent.submits(&submission).await;
            match reply.status {
                429 => tokio::time::sleep(seconds(1)).await,
                _ => accepted.push(reply.json(201)["id"].clone()),
            }
        }
        accepted
    };

    let accepted =
        join_all([lookup(), refund()].into_iter().cycle().take(64).map(submitter)).await.concat();

    let stored: Vec<_> = app
        .api("auditor")
        .lists("/requests?limit=1000")
        .await
        .iter()
        .map(|request| request["id"].clone())
        .collect();
    assert!(accepted.len() >= 64);
    assert_eq!(stored.len(), accepted.len());
    assert!(HashSet::<&Value>::from_iter(&stored) == HashSet::from_iter(&accepted));
    assert_eq!(app.verify_audit().await["ok"], true);
}
