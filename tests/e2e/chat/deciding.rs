//! Who can decide a call from its card, and what everyone then sees.

use futures_util::future::join_all;

use crate::harness::*;

with_any_directory![
    one_click_approves_and_resumes_the_agent,
    a_rejection_carries_its_comment,
    details_approves_with_a_comment,
    a_tier_too_low_is_refused_privately,
    with_nobody_configured_every_button_and_form_is_refused,
    a_tier_lost_while_a_form_is_open_is_refused,
    the_requester_can_reject_but_never_approve,
    a_late_click_or_form_is_told_who_decided,
    a_click_after_the_deadline_is_told_that_it_expired,
    a_cancelled_request_loses_its_buttons,
    a_withdrawal_shows_on_the_card,
    simultaneous_clicks_decide_once_without_waiting_for_the_agent,
    a_submission_repeated_at_once_makes_one_card_and_one_callback,
];

in_own_chats![
    one_click_approves_and_resumes_the_agent,
    a_rejection_carries_its_comment,
    details_approves_with_a_comment,
    a_tier_lost_while_a_form_is_open_is_refused,
    a_late_click_or_form_is_told_who_decided,
    a_click_after_the_deadline_is_told_that_it_expired,
    a_cancelled_request_loses_its_buttons,
    a_withdrawal_shows_on_the_card,
    simultaneous_clicks_decide_once_without_waiting_for_the_agent,
    a_submission_repeated_at_once_makes_one_card_and_one_callback,
];

async fn one_click_approves_and_resumes_the_agent(chat: Chat) {
    let app = Sayso::in_chat(&chat, "").await;
    let request = app.agent().asks(refund()).await;
    let card = chat.next_card().await;
    assert_eq!(card.labels(), ["Approve", "Reject", "Ask back", "Edit", "Details"]);

    chat.person(MIA).presses(&card.button("Approve")).await;

    let call = json!({
        "status": "approved", "via": "person", "by": [MIA], "arguments": {"amount": 40_000},
    });
    app.resume.hears().await.assert_has(json!({"id": request.id(), "calls": [call]}));
    let settled = card.settled().await;
    for words in ["approved", MIA, "issue_refund", "amount: 40000"] {
        settled.text.assert_says(words);
    }
    app.audited(&request, "approved").await.assert_has(json!([{"actor": MIA}]));
    assert_eq!(app.agent().reads(&request).await["notice"]["status"], "posted");
}

async fn a_rejection_carries_its_comment(chat: Chat) {
    let app = Sayso::in_chat(&chat, "").await;
    let request = app.agent().asks(refund()).await;
    let card = chat.next_card().await;

    let form = chat.person(MIA).opens(&card.button("Reject")).await;
    assert_eq!(app.statuses(&request).await, ["pending"]);
    form.fill("Comment", "Offer a voucher instead").submit().await;

    let rejected = app.resume.hears().await;
    rejected.assert_has(json!({
        "stop": false,
        "calls": [{"status": "rejected", "by": [MIA], "comment": "Offer a voucher instead"}],
    }));
    rejected.only_call()["message"].text().assert_contains("Offer a voucher instead");
    let settled = card.settled().await;
    for words in ["rejected", MIA, "Offer a voucher instead"] {
        settled.text.assert_says(words);
    }
}

async fn details_approves_with_a_comment(chat: Chat) {
    let app = Sayso::in_chat(&chat, "").await;
    app.agent().asks(refund()).await;
    let card = chat.next_card().await;

    let details = chat.person(MIA).opens(&card.button("Details")).await;
    details.page.text.assert_contains("amount: 40000");
    assert_eq!(details.page.submit.as_deref(), Some("Approve"));
    details.fill("Comment", "Photo checked").submit().await;

    app.resume
        .hears()
        .await
        .only_call()
        .assert_has(json!({"status": "approved", "comment": "Photo checked"}));
    card.settled().await.text.assert_contains("Photo checked");
}

async fn a_tier_too_low_is_refused_privately(chat: Chat) {
    let app = Sayso::in_chat(&chat, "").await;
    let request = app.agent().asks(refund()).await;
    let card = chat.next_card().await;

    for label in ["Approve", "Reject"] {
        chat.person(OTTO).is_refused(&card.button(label)).await.assert_contains("manager");
    }

    app.audited(&request, "refused").await.assert_has(json!([{"actor": OTTO}, {"actor": OTTO}]));
    a_quiet_moment().await;
    assert_eq!((card.now(), chat.messages().len()), (card.clone(), 1));
    chat.person(ADA).presses(&card.button("Approve")).await;
    assert_eq!(app.resume.hears().await.only_call()["by"], json!([ADA]));
}

async fn with_nobody_configured_every_button_and_form_is_refused(chat: Chat) {
    let mut app = Sayso::in_chat(&chat, "").await;
    let request = app.agent().asks(batch(&["send_email", "close_ticket"])).await;
    let card = chat.next_card().await;
    app.agent().awaits(&request, "notice", "posted").await;
    let forms = [
        chat.person(OTTO)
            .opens(&card.button_beside("send_email", "Reject"))
            .await
            .tick("Stop the run"),
        chat.person(MIA).opens(&card.button_beside("send_email", "Details")).await,
        chat.person(ADA).opens(&card.button("Reject all")).await,
    ];
    app.restart_with("people = []").await;

    for button in &card.buttons {
        chat.person(STRANGER).is_refused(button).await.assert_says("no role");
    }
    for form in forms {
        form.submit_refused().await.assert_says("no role");
    }

    assert_eq!(app.statuses(&request).await, ["pending", "pending"]);
    let actors = [vec![STRANGER; card.buttons.len()], vec![OTTO, MIA, ADA]].concat();
    let rows = actors.iter().map(|person| json!({"actor": chat.platform().stranger_name(person)}));
    app.audited(&request, "refused").await.assert_has(rows.collect());
}

async fn a_tier_lost_while_a_form_is_open_is_refused(chat: Chat) {
    let mut app = Sayso::in_chat(&chat, "").await;
    let request = app.agent().asks(refund()).await;
    let details = chat.person(MIA).opens(&chat.next_card().await.button("Details")).await;

    app.restart_with(&format!("people = [{{ email = {MIA:?}, tier = 'operator' }}]")).await;

    details.submit_refused().await.assert_contains("manager");
    assert_eq!(app.history(&request).await, ["requested", "refused"]);
}

async fn the_requester_can_reject_but_never_approve(chat: Chat) {
    let app = Sayso::in_chat(&chat, "").await;
    let request = app
        .agent()
        .asks(
            batch(&["send_email", "close_ticket"]).with(json!({"requested_by": "Ada@Example.COM"})),
        )
        .await;
    let card = chat.next_card().await;
    let ada = chat.person(ADA);

    for button in [card.button_beside("send_email", "Approve"), card.button("Approve all")] {
        ada.is_refused(&button).await.assert_says("someone else");
    }
    let details = ada.opens(&card.button_beside("send_email", "Details")).await;
    if details.page.submit.is_some() {
        details.submit_refused().await.assert_says("someone else");
    }
    assert_eq!(app.statuses(&request).await, ["pending", "pending"]);

    ada.opens(&card.button("Reject all")).await.submit().await;
    assert_eq!(app.resume.hears().await.statuses(), ["rejected", "rejected"]);
}

async fn a_late_click_or_form_is_told_who_decided(chat: Chat) {
    let app = Sayso::in_chat(&chat, "").await;
    let request = app.agent().asks(refund()).await;
    let card = chat.next_card().await;
    let details = chat.person(ADA).opens(&card.button("Details")).await;

    app.api(MIA).rejects(&request).await;

    card.settled().await.text.assert_contains(MIA);
    details.submit_refused().await.assert_contains(MIA);
    for label in ["Approve", "Reject"] {
        chat.person(ADA).is_refused(&card.button(label)).await.assert_contains(MIA);
    }
    app.agent()
        .reads(&request)
        .await
        .only_call()
        .assert_has(json!({"status": "rejected", "by": [MIA]}));
}

async fn a_click_after_the_deadline_is_told_that_it_expired(chat: Chat) {
    let app = Sayso::in_chat(&chat, "").await;
    let request = app.agent().asks(refund().with(json!({"expires_in": 3600}))).await;
    let card = chat.next_card().await;
    let details = chat.person(ADA).opens(&card.button("Details")).await;

    app.advance_past(request["expires_at"].time()).await;

    chat.person(MIA).is_refused(&card.button("Approve")).await.assert_says("expired");
    details.submit_refused().await.assert_says("expired");
    card.settled().await.text.assert_says("expired");
    assert_eq!(app.resume.hears().await.statuses(), ["expired"]);
}

async fn a_cancelled_request_loses_its_buttons(chat: Chat) {
    let app = Sayso::in_chat(&chat, "").await;
    let request = app.agent().asks(refund()).await;
    let card = chat.next_card().await;

    app.agent().cancels(&request).await.json(200);

    card.settled().await.text.assert_says("cancelled");
    chat.person(MIA).is_refused(&card.button("Approve")).await.assert_says("cancelled");
    assert_eq!(app.statuses(&request).await, ["cancelled"]);
}

async fn a_withdrawal_shows_on_the_card(chat: Chat) {
    let app = Sayso::in_chat(&chat, "").await;
    app.resume.answers_from_now_on(Answer::Status(503));
    let request = app.agent().asks(refund()).await;
    let card = chat.next_card().await;
    chat.person(MIA).presses(&card.button("Approve")).await;
    card.settled().await.text.to_lowercase().assert_lacks("withdrawn");

    app.api("ops").cancels(&request).await.json(200);

    card.once("says withdrawn", |page| page.text.to_lowercase().contains("withdrawn")).await;
}

async fn simultaneous_clicks_decide_once_without_waiting_for_the_agent(chat: Chat) {
    let app = Sayso::in_chat(&chat, "").await;
    app.resume.answers_from_now_on(Answer::Slow(seconds(20)));
    let request = app.agent().asks(refund()).await;
    let card = chat.next_card().await;
    let (mia, approve) = (chat.person(MIA), card.button("Approve"));
    let rejection = chat.person(ADA).opens(&card.button("Reject")).await;

    let ((), refusal) = tokio::join!(mia.presses(&approve), rejection.try_submit());

    let (status, winner, told) = match refusal {
        Some(told) => ("approved", MIA, told),
        None => ("rejected", ADA, mia.is_told().await),
    };
    told.assert_contains(winner);
    card.settled().await.text.assert_contains(winner);
    let now = app.agent().reads(&request).await;
    now.assert_has(
        json!({"calls": [{"status": status, "by": [winner]}], "delivery": {"status": "pending"}}),
    );
    assert_eq!(app.history(&request).await, ["requested", status, "refused"]);
}

async fn a_submission_repeated_at_once_makes_one_card_and_one_callback(chat: Chat) {
    let app = Sayso::in_chat(&chat, "").await;
    let agent = app.agent();

    let replies = join_all((0..20).map(|_| agent.submits_with_key("key", refund()))).await;
    let (created, repeats): (Vec<_>, Vec<_>) =
        replies.iter().partition(|reply| reply.status == 201);
    let [created] = created[..] else { panic!("{created:#?}") };
    let request = Request(created.json(201));
    assert!(repeats.iter().all(|reply| reply.json(200)["id"] == request["id"]));

    chat.person(MIA).presses(&chat.next_card().await.button("Approve")).await;
    assert_eq!(
        Request(agent.submits_with_key("key", refund()).await.json(200)).statuses(),
        ["approved"]
    );

    a_quiet_moment().await;
    assert_eq!((chat.messages().len(), app.resume.tries().len()), (1, 1));
    assert_eq!(app.history(&request).await, ["requested", "approved", "delivered"]);
}
