//! Several voters, groups, comments and surfaces.

use super::*;

on_every_platform![
    the_card_shows_the_votes_until_each_group_has_given_one,
    one_rejection_outweighs_the_votes_so_far,
    a_required_comment_is_asked_for_in_a_form,
    a_call_approved_only_elsewhere_can_still_be_rejected_in_chat,
];

const BOTH_GROUPS: &str = "groups = ['finance', 'security']\none_from_each = true";

async fn the_card_shows_the_votes_until_each_group_has_given_one(chat: Chat) {
    let app = Sayso::in_chat(&chat, &asking(&format!("tier = 'manager'\n{BOTH_GROUPS}"))).await;
    let summary = json!({"summary": "Refund for a piano", "requested_by": "sam@example.com"});
    let submission = call("issue_refund", json!({"order": 5310, "amount": 740_000})).with(summary);
    let request = app.agent().asks(submission).await;
    let card = chat.next_card().await;
    card.text.assert_contains("one from finance and one from security");
    let approve = card.button("Approve");

    chat.person(MIA).presses(&approve).await;
    let so_far = format!("Approved so far: {MIA}");
    card.once("shows the vote", |page| page.text.contains(&so_far)).await;
    chat.person(MIA).is_refused(&approve).await.assert_says("already approved");
    assert_eq!(app.statuses(&request).await, ["pending"]);
    chat.person(SOL).presses(&approve).await;

    assert_eq!(app.resume.hears().await.only_call()["by"], json!([MIA, SOL]));
    card.settled().await.text.assert_contains(&format!("approved by {MIA} and {SOL}"));
    app.audited(&request, "voted").await.assert_has(json!([{"actor": MIA}]));
    let voters =
        json!([{"person": MIA, "groups": ["finance"]}, {"person": SOL, "groups": ["security"]}]);
    app.audited(&request, "approved").await.assert_has(json!([{"detail": {"voters": voters}}]));
}

async fn one_rejection_outweighs_the_votes_so_far(chat: Chat) {
    let app = Sayso::in_chat(&chat, &asking("quorum = 2")).await;
    app.agent().asks(refund()).await;
    let card = chat.next_card().await;

    chat.person(ADA).presses(&card.button("Approve")).await;
    chat.person(OTTO).opens(&card.button("Reject")).await.submit().await;

    app.resume.hears().await.only_call().assert_has(json!({"status": "rejected", "by": [OTTO]}));
    card.settled().await.text.assert_lacks("Approved so far");
}

async fn a_required_comment_is_asked_for_in_a_form(chat: Chat) {
    let app = Sayso::in_chat(&chat, &asking("require_comment = true\ngrants = ['always']")).await;
    let request = app.agent().asks(batch(&["send_email", "close_ticket"])).await;
    let card = chat.next_card().await;
    assert!(!card.labels().iter().any(|label| label.starts_with("Approve ")), "{:?}", *card);
    let (otto, approve) = (chat.person(OTTO), card.button_beside("send_email", "Approve"));

    let blank = otto.opens(&approve).await.fill("Comment", "  ");
    blank.submit_refused().await.assert_says("comment that says why");
    otto.opens(&approve).await.fill("Comment", "Asked for by phone").submit().await;

    let calls = json!([{"status": "approved", "comment": "Asked for by phone"}, {"comment": null}]);
    app.agent().reads(&request).await["calls"].assert_has(calls);
    let bare = app.api(MIA).tries_to_approve(&request).await.problem(422);
    assert_eq!(bare["code"], "comment_required");
}

async fn a_call_approved_only_elsewhere_can_still_be_rejected_in_chat(chat: Chat) {
    let app = Sayso::in_chat(&chat, &asking("surfaces = ['api']")).await;
    let request = app.agent().asks(batch(&["send_email", "close_ticket"])).await;
    let (card, mia) = (chat.next_card().await, chat.person(MIA));

    for label in ["Approve", "Edit"] {
        mia.is_refused(&card.button_beside("send_email", label)).await.assert_contains("API");
    }
    mia.is_refused(&card.button("Approve all")).await.assert_contains("API");
    mia.opens(&card.button_beside("close_ticket", "Reject")).await.submit().await;

    assert_eq!(app.api(MIA).approves(&request).await.statuses(), ["approved", "rejected"]);
}

#[tokio::test]
async fn each_group_needs_a_voter_of_its_own() {
    let app = Sayso::start_with(&asking(BOTH_GROUPS)).await;
    let request = app.agent().asks(refund()).await;
    let approve = json!({"action": "approve"});

    assert_eq!(refusal(&app.api(OTTO), &request, approve.clone(), 403).await, "not_in_group");
    let voted = app.api(ADA).approves(&request).await;
    voted.only_call().assert_has(json!({"status": "pending", "review": {"votes": [ADA]}}));
    assert_eq!(refusal(&app.api(ADA), &request, approve, 409).await, "already_voted");

    // Ada first counted for finance. With Mia's vote she counts for security.
    assert_eq!(app.api(MIA).approves(&request).await.only_call()["by"], json!([ADA, MIA]));
}

#[tokio::test]
async fn every_matching_rule_must_be_met() {
    let second = "[[rules]]\nname = 'second'\nverdict = 'ask'\ngroups = ['security']";
    let rules = asking(&format!("quorum = 2\ngroups = ['finance', 'leads']\n{second}"));
    let app = Sayso::start_with(&rules).await;
    let request = app.agent().asks(refund()).await;

    for (voter, status) in [(MIA, "pending"), (OTTO, "pending"), (SOL, "approved")] {
        assert_eq!(app.api(voter).approves(&request).await.statuses(), [status]);
    }
}

#[tokio::test]
async fn a_vote_outlives_a_restart_but_not_its_voters_role() {
    let mut app = Sayso::start_with(&asking("quorum = 2")).await;
    let request = app.agent().asks(refund()).await;
    app.api(OTTO).approves(&request).await;
    app.restart().await;
    let kept = app.api(MIA).gets(&format!("/requests/{}", request.id())).await.json(200);
    assert_eq!(kept["calls"][0]["review"]["votes"], json!([OTTO]));

    app.reload_with(&STAFF.replace("operator", "viewer")).await;

    let voted = app.api(MIA).approves(&request).await;
    voted.only_call().assert_has(json!({"status": "pending", "review": {"votes": [MIA]}}));
    assert_eq!(app.api(SOL).approves(&request).await.only_call()["by"], json!([MIA, SOL]));
}

#[tokio::test]
async fn votes_cast_at_once_all_count_and_settle_once() {
    let app = Sayso::start_with(&asking("quorum = 4")).await;
    let request = app.agent().asks(refund()).await;

    let voters = [OTTO, MIA, SOL, ADA].map(|voter| app.api(voter));
    futures_util::future::join_all(voters.iter().map(|api| api.approves(&request))).await;

    assert_eq!(app.resume.hears().await.only_call()["by"].items().len(), 4);
    let history = app.history(&request).await;
    assert_eq!(history[..5], ["requested", "voted", "voted", "voted", "approved"]);
}

#[tokio::test]
async fn check_warns_of_a_quorum_that_nobody_could_meet() {
    let mut app = Sayso::start_with(&asking("groups = ['security']\nquorum = 2")).await;
    app.cli("ops").run(&["check"]).await.success().assert_lacks("could never approve");

    app.reload_with(&asking("groups = ['security']\nquorum = 3")).await;

    let printed = app.cli("ops").run(&["check"]).await.success();
    printed.assert_contains("could never approve, since it needs 3 people from security");
}
